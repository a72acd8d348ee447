package gram

import (
	"context"
	"math"

	"github.com/minnorm/minnorm/internal/tile"
)

// Arc is ‖x‖·‖z‖·(sin θ + (π − θ)·cos θ)/πd, where θ is the angle between the rows.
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
