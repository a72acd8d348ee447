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

func (k Tangent) Prepare(ctx context.Context, p, _ *Points) error {
	if !k.Unit {
		return p.directions(ctx, k.Bias)
	}
	if err := p.directions(ctx, 0); err != nil {
		return err
	}
	units := Points{Rows: p.coords}
	err := units.directions(ctx, k.Bias)
	p.coords = units.coords
	return err
}

func (Tangent) filler(ctx context.Context, x, z *Points) tile.Filler {
	var a angles
	return mapProducts(ctx, x, z, func(v []float64, i, j int) {
		a.measure(v, x, z, i, j)
		theta, sine, gap := a.theta[:len(v)], a.sine[:len(v)], a.gap[:len(v)]
		for at := range v {
			v[at] = tangent(theta[at], sine[at], gap[at])
		}
	})
}

func tangent(theta, sine, gap float64) float64 {
	return 0.75*(1-theta*(1/math.Pi))*(1-gap) + sine*(0.25/math.Pi)
}

// Eval returns the kernel on one pair of rows, or NaN where it has no value.
func (k Tangent) Eval(x, z []float64) float64 {
	bias := k.Bias
	if k.Unit {
		bias = 0
	}
	u, v, ok := directions(x, z, 1, bias)
	if !ok || u.length == 0 || v.length == 0 {
		return math.NaN()
	}
	if k.Unit {
		u, v = u.withBias(k.Bias), v.withBias(k.Bias)
	}
	return tangent(angleOfChords(chords(u, v)))
}

// DeepTangent is the neural tangent kernel of a ReLU network with Depth hidden layers, whose weights and
// biases have the standard deviations Weight and Bias.
//
// The usual recursion on covariances loses half its digits between nearly parallel rows, at every layer. This
// one runs on unit vectors instead. Let s and b be the standard deviations of a layer's signal and bias, as
// fractions of the total, so that s² + b² = 1. Let s′ and b′ be those for the other row. Then the gap
// g = 1 − cos θ and the kernel T of unit vectors obey
//
//	g ← ss′·(g − (sin θ − θ cos θ)/π) + ((s − s′)² + (b − b′)²)/2
//	T ← 1 − g + ss′·T·(1 − θ/π)
type DeepTangent struct {
	Depth        int
	Weight, Bias float64
}

func (DeepTangent) Copies() int { return 1 }

func (k DeepTangent) Prepare(ctx context.Context, p, _ *Points) (err error) {
	p.sizes, err = p.normalise(ctx, k.Weight/math.Sqrt(float64(p.Rows.Cols)), k.Bias)
	return err
}

// propagate gives each point a column of dst: s and b for each layer, then the
// last layer's standard deviation.
func (k DeepTangent) propagate(dst *tile.Dense, first []float64) {
	deviations := dst.Reshape(2*k.Depth+1, len(first)).Zero().Row(2 * k.Depth)
	copy(deviations, first)
	for layer := range k.Depth {
		signal, bias := dst.Row(2*layer), dst.Row(2*layer+1)
		for i, before := range deviations {
			deviations[i], signal[i], bias[i] = k.pass(before)
		}
	}
}

// pass takes a point's standard deviation through a layer, and gives its s and b.
func (k DeepTangent) pass(before float64) (after, signal, bias float64) {
	passed := before * k.Weight / math.Sqrt2
	after = math.Hypot(passed, k.Bias)
	if after == 0 {
		return 0, 0, 0
	}
	return after, passed / after, k.Bias / after
}

// nextGap returns the update of g in DeepTangent's recursion, given ss′, s − s′ and b − b′.
func nextGap(theta, sine, gap, both, ds, db float64) float64 {
	return both*(gap-(sine-theta*(1-gap))*(1/math.Pi)) + (ds*ds+db*db)/2
}

// nextTangent returns the update of T in that recursion.
func nextTangent(t, theta, nextGap, both float64) float64 {
	return 1 - nextGap + both*t*(1-theta*(1/math.Pi))
}

// Eval returns the kernel on one pair of rows, or NaN where it has no value.
func (k DeepTangent) Eval(x, z []float64) float64 {
	u, v, ok := directions(x, z, k.Weight/math.Sqrt(float64(len(x))), k.Bias)
	if !ok {
		return math.NaN()
	}
	if u.length == 0 || v.length == 0 {
		return 0
	}
	theta, sine, gap := angleOfChords(chords(u, v))
	t, left, right := 1-gap, u.length, v.length
	for range k.Depth {
		var s, b, otherS, otherB float64
		left, s, b = k.pass(left)
		right, otherS, otherB = k.pass(right)
		g := nextGap(theta, sine, gap, s*otherS, s-otherS, b-otherB)
		t, gap = nextTangent(t, theta, g, s*otherS), math.Abs(g)
		theta, sine, _ = angleOfChords(gap, 2-gap)
	}
	return finiteOrNaN(t * (left * right))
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
				both := s * signals[at]
				g := nextGap(theta[at], sine[at], gap[at], both, s-signals[at], b-biases[at])
				gap[at] = math.Abs(g) // rounding can make a zero gap slightly negative
				v[at] = nextTangent(t, theta[at], g, both)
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
