package gram

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

// offCentre is the ratio of squared mean to variance from which centring saves
// enough digits, three bits, to be worth a copy of the rows.
const offCentre = 8

// Distance is exp(−Gamma·‖x−z‖²), or with Root exp(−Gamma·‖x−z‖).
type Distance struct {
	Gamma float64
	Root  bool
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
	var scratch tile.Dense
	return mapProducts(ctx, x, z, func(v []float64, i, j int) {
		norm, norms, nearness := x.sizes[i], z.sizes[j:], k.nearness(2*x.sizes[i])
		if simd.Distances(v, norms, norm, nearness) {
			for at, square := range v {
				if simd.Near(square, norm+norms[at], nearness) {
					v[at] = squaredNorm(&scratch, x.Rows.Row(i), z.Rows.Row(j+at), -1)
				}
			}
		}
		if k.Root {
			simd.Sqrt(v)
		}
		simd.Exp(v, -k.Gamma)
	})
}

// nearness returns the share of two squared norms below which a squared distance
// is recomputed from the rows. Inner products leave it wrong by ε times those norms,
// and beyond that share the kernel's slope makes at most 8ε of it.
func (k Distance) nearness(norms float64) float64 {
	const least, allowed = 1e-4, 8
	if k.Root {
		// The slope is steepest for rows at middling distances from the origin.
		square := k.Gamma * k.Gamma * norms
		return max(least, min(square/(4*allowed*allowed), 1/(2*math.E*allowed), 50/square))
	}
	if exponent := k.Gamma * norms; allowed < exponent && exponent < 1e6 {
		return max(least, math.Log(exponent/allowed)/exponent)
	}
	return least
}
