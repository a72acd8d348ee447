package gram

import (
	"context"
	"math"

	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

// Tangent is (3(π−θ)cos θ + sin θ)/4π, where θ is the angle between rows that
// have had the coordinate Bias appended.
type Tangent struct {
	Bias float64
	Unit bool // scales the rows to unit length first
}

func (k Tangent) Copies() int {
	if k.Unit {
		return 2
	}
	return 1
}

func (k Tangent) Prepare(p, _ *Points) error {
	if !k.Unit {
		return p.requireDirections(p.normalise(1, k.Bias))
	}
	err := p.requireDirections(p.normalise(1, 0))
	units := Points{Rows: p.coords}
	units.normalise(1, k.Bias)
	p.coords = units.coords
	return err
}

func (Tangent) filler(ctx context.Context, x, z *Points) tile.Filler {
	var a angles
	return mapProducts(ctx, x, z, func(v []float64, i, j int) {
		a.measure(v, x, z, i, j)
		theta, sine, gap := a.theta[:len(v)], a.sine[:len(v)], a.gap[:len(v)]
		for at := range v {
			v[at] = 0.75*(1-theta[at]*(1/math.Pi))*(1-gap[at]) + sine[at]*(0.25/math.Pi)
		}
	})
}

// DeepTangent is the tangent kernel of a ReLU network with Depth hidden layers,
// whose weights and biases have the standard deviations Weight and Bias.
//
// The usual recursion on covariances loses half its digits between nearly
// parallel rows, at every layer. This one runs on unit vectors instead. If the
// signal has a share s of a layer's standard deviation and the bias b, with
// s² + b² = 1, then the gap g = 1 − cos θ and the kernel T of unit vectors obey
//
//	g ← ss′·(g − (sin θ − θ cos θ)/π) + ((s − s′)² + (b − b′)²)/2
//	T ← 1 − g + ss′·T·(1 − θ/π)
type DeepTangent struct {
	Depth        int
	Weight, Bias float64
}

func (DeepTangent) Copies() int { return 1 }

func (k DeepTangent) Prepare(p, _ *Points) error {
	p.sizes = p.normalise(k.Weight/math.Sqrt(float64(p.Rows.Cols)), k.Bias)
	return nil
}

// propagate gives each point a column of dst: s and b for each layer, then the
// last layer's standard deviation.
func (k DeepTangent) propagate(dst *tile.Dense, first []float64) {
	deviations := dst.Reshape(2*k.Depth+1, len(first)).Zero().Row(2 * k.Depth)
	copy(deviations, first)
	for layer := range k.Depth {
		signal, bias := dst.Row(2*layer), dst.Row(2*layer+1)
		for i, before := range deviations {
			passed := before * k.Weight / math.Sqrt2
			if deviations[i] = math.Hypot(passed, k.Bias); deviations[i] > 0 {
				signal[i], bias[i] = passed/deviations[i], k.Bias/deviations[i]
			}
		}
	}
}

func (k DeepTangent) filler(ctx context.Context, x, z *Points) tile.Filler {
	var (
		a         angles
		own, rest tile.Dense
	)
	fill := mapProducts(ctx, x, z, func(v []float64, i, j int) {
		k.propagate(&own, x.sizes[i:i+1])
		trait := func(row int) (float64, []float64) { return own.Data[row], rest.Row(row)[:len(v)] }
		a.measure(v, x, z, i, j)
		theta, sine, gap := a.theta[:len(v)], a.sine[:len(v)], a.gap[:len(v)]
		for layer := range k.Depth {
			if layer > 0 {
				simd.Angles(gap, theta, sine)
			}
			s, signals := trait(2 * layer)
			b, biases := trait(2*layer + 1)
			for at, t := range v {
				both, ds, db := s*signals[at], s-signals[at], b-biases[at]
				g := both*(gap[at]-(sine[at]-theta[at]*(1-gap[at]))*(1/math.Pi)) + (ds*ds+db*db)/2
				gap[at] = math.Abs(g) // rounding may take a zero below
				v[at] = 1 - g + both*t*(1-theta[at]*(1/math.Pi))
			}
		}
		deviation, deviations := trait(2 * k.Depth)
		for at := range v {
			v[at] *= deviation * deviations[at]
		}
	})
	return func(dst tile.Dense, row, col int) error {
		k.propagate(&rest, z.sizes[col:][:dst.Cols])
		return fill(dst, row, col)
	}
}
