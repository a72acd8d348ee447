package gram

import (
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

// Cosine is a kernel that is a function of the cosine between rows. The function replaces each cosine by the
// kernel's value.
type Cosine func(cosines []float64)

func (Cosine) Copies() int { return 1 }

func (Cosine) Prepare(ctx context.Context, p, _ *Points) error { return p.directions(ctx, 0) }

func (k Cosine) filler(ctx context.Context, x, z *Points) tile.Filler {
	return Inner(k).filler(ctx, x, z)
}

// Directions returns the rows at unit length. None may be zero.
func Directions(ctx context.Context, p Points) (tile.Dense, error) {
	err := p.directions(ctx, 0)
	return p.coords, err
}

// normalise sets the coordinates to the unit vectors along (weight·x, bias),
// and returns the lengths of those vectors. A zero vector stays zero.
func (p *Points) normalise(ctx context.Context, weight, bias float64) ([]float64, error) {
	d, lengths := p.Rows.Cols, make([]float64, p.Rows.Rows)
	width := d
	if bias != 0 {
		width++
	}
	p.coords = tile.New[float64](p.Rows.Rows, width)
	return lengths, input.EachRow(ctx, p.coords, func(i int) error {
		row := p.coords.Row(i)
		simd.Axpy(row, p.Rows.Row(i), weight)
		if bias != 0 {
			row[d] = bias
		}
		if square := simd.Dot(row, row); 1e-280 < square && square < 1e280 {
			lengths[i] = math.Sqrt(square)
			floats.Scale(1/lengths[i], row)
		} else if largest := floats.Norm(row, math.Inf(1)); largest > 0 {
			for j := range row {
				row[j] /= largest
			}
			length := floats.Norm(row, 2)
			floats.Scale(1/length, row)
			lengths[i] = length * largest
		}
		return nil
	})
}

// directions is like normalise, but returns an error for a zero vector, on which an angular kernel is
// undefined.
func (p *Points) directions(ctx context.Context, bias float64) error {
	lengths, err := p.normalise(ctx, 1, bias)
	if err != nil {
		return err
	}
	for i, length := range lengths {
		if length == 0 {
			return fmt.Errorf("%w: row %d of %s is zero, so it makes no angle; drop it, or use a kernel with a bias",
				errs.ErrArgument, p.First+i, p.Name)
		}
	}
	return nil
}

// nearlyParallel is the value of 1 − |cos θ| below which θ is not computed from the cosine. The error in θ is
// the cosine's error divided by sin θ, which would then exceed about 16ε.
const nearlyParallel = 2e-3

// angles holds θ, sin θ and the gap 1 − cos θ for one row of a block.
type angles struct {
	theta, sine, gap []float64
	storage, scratch tile.Dense
}

// measure sets the angles from the cosines between row i of x and the rows from j on of z. Near 0 and π the
// arccosine loses half its digits, so there the angle is computed from the chords ‖u − v‖ and ‖u + v‖ of the
// unit vectors u and v.
func (a *angles) measure(cosines []float64, x, z *Points, i, j int) {
	rows := a.storage.Reshape(3, len(cosines))
	a.theta, a.sine, a.gap = rows.Row(0), rows.Row(1), rows.Row(2)
	near := false
	for at, c := range cosines {
		a.gap[at] = 1 - c
		near = near || math.Abs(c) > 1-nearlyParallel
	}
	simd.Angles(a.gap, a.theta, a.sine)
	for at := 0; near && at < len(cosines); at++ {
		if math.Abs(cosines[at]) > 1-nearlyParallel {
			u, v := x.coords.Row(i), z.coords.Row(j+at)
			apart, together := squaredNorm(&a.scratch, u, v, -1), squaredNorm(&a.scratch, u, v, 1)
			a.theta[at], a.sine[at], a.gap[at] = angleOfChords(apart, together)
		}
	}
}

// angleOfChords returns θ, sin θ and 1 − cos θ from ‖u − v‖² and ‖u + v‖².
func angleOfChords(apart, together float64) (theta, sine, gap float64) {
	theta = 2 * math.Atan2(math.Sqrt(apart), math.Sqrt(together))
	return theta, 2 * math.Sqrt(apart*together) / (apart + together), 2 * apart / (apart + together)
}

// Arc is the arc-cosine kernel of degree 1, ‖x‖·‖z‖·(sin θ + (π − θ)·cos θ)/πd, where θ is the angle between
// the rows.
type Arc struct{}

func (Arc) Copies() int { return 1 }

func (Arc) Prepare(ctx context.Context, p, _ *Points) (err error) {
	p.sizes, err = p.normalise(ctx, 1/math.Sqrt(float64(p.Rows.Cols)), 0)
	return err
}

func (Arc) filler(ctx context.Context, x, z *Points) tile.Filler {
	var a angles
	return mapProducts(ctx, x, z, func(v []float64, i, j int) {
		a.measure(v, x, z, i, j)
		theta, sine, gap, sizes := a.theta[:len(v)], a.sine[:len(v)], a.gap[:len(v)], z.sizes[j:][:len(v)]
		for at := range v {
			v[at] = x.sizes[i] * sizes[at] * arc(theta[at], sine[at], gap[at])
		}
	})
}

func arc(theta, sine, gap float64) float64 {
	return (1-theta*(1/math.Pi))*(1-gap) + sine*(1/math.Pi)
}

// Eval returns the kernel on one pair of rows, or NaN where it has no value.
func (Arc) Eval(x, z []float64) float64 {
	u, v, ok := directions(x, z, 1/math.Sqrt(float64(len(x))), 0)
	if !ok {
		return math.NaN()
	}
	if u.length == 0 || v.length == 0 {
		return 0
	}
	return finiteOrNaN(u.length * v.length * arc(angleOfChords(chords(u, v))))
}
