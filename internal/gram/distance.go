package gram

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/poly"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

// offCentre is the ratio of squared mean to variance above which the rows are centred. Centring then saves at
// least three bits, which is worth a copy of the rows.
const offCentre = 8

// Distance is exp(−Gamma·‖x−z‖²), or with Root exp(−Gamma·‖x−z‖).
type Distance struct {
	Gamma float64
	Root  bool
	// Factor, if set with Root, is a polynomial in Gamma·‖x−z‖ that multiplies the kernel.
	Factor []float64
}

func (Distance) Copies() int { return 1 }

func (Distance) Prepare(ctx context.Context, p, reference *Points) (err error) {
	if reference == nil {
		p.centre, err = p.distantMean(ctx)
	} else {
		p.centre = reference.centre
	}
	if err != nil {
		return err
	}
	p.coords, p.sizes = p.Rows, make([]float64, p.Rows.Rows)
	if p.centre != nil {
		p.coords = tile.New[float64](p.Rows.Rows, p.Rows.Cols)
	}
	return input.EachRow(ctx, p.Rows, func(i int) error {
		row := p.coords.Row(i)
		if p.centre != nil {
			floats.SubTo(row, p.Rows.Row(i), p.centre)
		}
		p.sizes[i] = simd.Dot(row, row)
		return nil
	})
}

// distantMean returns the mean row, or nil if it is near enough to the origin.
func (p *Points) distantMean(ctx context.Context) ([]float64, error) {
	mean, meanSquare, share := make([]float64, p.Rows.Cols), 0.0, 1/float64(p.Rows.Rows)
	err := input.EachRow(ctx, p.Rows, func(i int) error {
		row := p.Rows.Row(i)
		simd.Axpy(mean, row, share)
		meanSquare += share * simd.Dot(row, row)
		return nil
	})
	if square := simd.Dot(mean, mean); square <= offCentre*(meanSquare-square) {
		return nil, err
	}
	return mean, err
}

func (k Distance) filler(ctx context.Context, x, z *Points) tile.Filler {
	return mapProfile(ctx, x, z, k)
}

// mapSquares is mapRows on the squared distances, which it computes as ‖x‖² + ‖z‖² − 2⟨x,z⟩. That formula
// cancels for nearby rows, so a result below some fraction of ‖x‖² + ‖z‖² is recomputed from x − z. nearness
// returns that fraction, given the sum of the squared norms.
func mapSquares(
	ctx context.Context, x, z *Points, nearness func(norms float64) float64, finish func(v []float64),
) tile.Filler {
	var scratch tile.Dense
	return mapProducts(ctx, x, z, func(v []float64, i, j int) {
		norm, norms, share := x.sizes[i], z.sizes[j:], nearness(2*x.sizes[i])
		if simd.Distances(v, norms, norm, share) {
			for at, square := range v {
				if simd.Near(square, norm+norms[at], share) {
					v[at] = squaredNorm(&scratch, x.Rows.Row(i), z.Rows.Row(j+at), -1)
				}
			}
		}
		finish(v)
	})
}

const leastNearness = 1e-4

// nearness returns the threshold for mapSquares. A squared distance computed from inner products has an error
// of about ε·norms. Above the threshold, the kernel's slope turns that into an error of at most 8ε.
func (k Distance) nearness(norms float64) float64 {
	const allowed = 8
	switch {
	case k.Factor != nil:
		// A Matérn kernel's slope falls like a Gaussian's at first, and later like exp(−s).
		exponent := k.Gamma * k.Gamma * (0.5 - poly.Coefficient(k.Factor, 2)) * norms
		if allowed < exponent && exponent < 1e7 {
			fall := math.Log(exponent / allowed)
			return max(leastNearness, (fall+fall*fall/2)/exponent)
		}
	case k.Root:
		// The slope is steepest for rows at middling distances from the origin.
		square := k.Gamma * k.Gamma * norms
		return max(leastNearness, min(square/(4*allowed*allowed), 1/(2*math.E*allowed), 50/square))
	default:
		if exponent := k.Gamma * norms; allowed < exponent && exponent < 1e6 {
			return max(leastNearness, math.Log(exponent/allowed)/exponent)
		}
	}
	return leastNearness
}

// Beyond this many columns or targets, matrix products are quicker than the fused loop.
const fusedCols, fusedTargets = 48, 24

// Fused returns the Gram matrix of x, to be multiplied by about the given number of vectors at once. For a
// Distance kernel with few columns and vectors, a single loop computes the distances, the exponentials and
// the sums, without storing any block of the matrix.
func Fused(k Kernel, x *Points, targets int) tile.Source {
	s := Matrix(k, x, x)
	distance, radial := k.(Distance)
	hasLoop := radial && simd.HasRadial(distance.Gamma)
	if hasLoop && x.Rows.Cols <= fusedCols && targets <= fusedTargets {
		s.NewMultiplier = func() tile.Multiplier { return distance.multiplier(x.Rows) }
	}
	return s
}

func (k Distance) multiplier(rows tile.Dense) tile.Multiplier {
	loop, _ := k.Loop()
	loop.Dims = rows.Cols
	var left, right tile.Dense
	padded := func(count int) int { return tile.Count(count, simd.RadialPad) * simd.RadialPad }
	// lay packs the points and weights of one side of the block, and returns the space for its sums. Padding
	// has zero weight.
	lay := func(side *tile.Dense, weights tile.Dense, first int) tile.Dense {
		side.Reshape(loop.Dims+2*loop.Targets, loop.Stride).Zero()
		side.CopyTransposed(rows.RowRange(first, weights.Cols))
		side.RowRange(loop.Dims, loop.Targets).Copy(weights)
		return side.View(loop.Dims+loop.Targets, 0, loop.Targets, weights.Cols)
	}
	return func(u, v tile.Dense, row, col int) (toRows, toCols tile.Dense, err error) {
		loop.Targets, loop.Stride = u.Rows, padded(max(u.Cols, v.Cols))+simd.RadialPad
		toRows, toCols = lay(&left, u, row), lay(&right, v, col)
		loop.Multiply(left.Data, right.Data, padded(u.Cols), padded(v.Cols))
		return toRows, toCols, nil
	}
}

// Squares is a Kernel whose value is the squared distance, computed as accurately as its Profile needs.
type Squares struct{ Profile }

func (Squares) Copies() int { return Distance{}.Copies() }

func (Squares) Prepare(ctx context.Context, p, reference *Points) error {
	return Distance{}.Prepare(ctx, p, reference)
}

func (k Squares) filler(ctx context.Context, x, z *Points) tile.Filler {
	return mapSquares(ctx, x, z, k.nearness, func([]float64) {})
}
