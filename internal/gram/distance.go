package gram

import (
	"context"

	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

// offCentre is the ratio of squared mean to variance from which centring saves
// enough digits, three bits, to be worth a copy of the rows.
const offCentre = 8

// Distance is a kernel that maps squared distances in place.
type Distance func(squares []float64)

func (Distance) Copies() int { return 1 }

func (Distance) Prepare(p, reference *Points) error {
	p.coords = p.Rows
	p.measure()
	if reference == nil {
		p.centre = p.distantMean()
	} else {
		p.centre = reference.centre
	}
	if p.centre != nil {
		p.coords = p.Rows.Clone()
		for i := range p.coords.Rows {
			simd.Axpy(p.coords.Row(i), p.centre, -1)
		}
		p.measure()
	}
	return nil
}

// measure sets the sizes to the squared norms of the coordinates.
func (p *Points) measure() {
	p.sizes = make([]float64, p.coords.Rows)
	for i := range p.sizes {
		p.sizes[i] = simd.Dot(p.coords.Row(i), p.coords.Row(i))
	}
}

// distantMean returns the mean row, or nil if it is near enough to the origin.
func (p *Points) distantMean() []float64 {
	mean, meanSquare, share := make([]float64, p.Rows.Cols), 0.0, 1/float64(p.Rows.Rows)
	for i, norm := range p.sizes {
		simd.Axpy(mean, p.Rows.Row(i), share)
		meanSquare += share * norm
	}
	if square := simd.Dot(mean, mean); square <= offCentre*(meanSquare-square) {
		return nil
	}
	return mean
}

func (k Distance) filler(ctx context.Context, x, z *Points) tile.Filler {
	var scratch tile.Dense
	return mapProducts(ctx, x, z, func(v []float64, i, j int) {
		norm, norms := x.sizes[i], z.sizes[j:]
		if simd.Distances(v, norms, norm) {
			for at, square := range v {
				if simd.Near(square, norm+norms[at]) {
					v[at] = squaredNorm(&scratch, x.Rows.Row(i), z.Rows.Row(j+at), -1)
				}
			}
		}
		k(v)
	})
}
