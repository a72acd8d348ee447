package learn

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/ridge"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/vec"
)

func skewedSearch(rng *rand.Rand, n int) search {
	t := table{x: tile.New[float64](n, 3), y: tile.New[float64](n, 2)}
	copy(t.x.Data, vec.Generate(3*n, func(int) float64 { return rng.ExpFloat64() }))
	copy(t.y.Data, vec.Generate(2*n, func(int) float64 { return rng.NormFloat64() }))
	t.weighting = newWeighting(vec.Generate(n, func(int) float64 { return 0.5 + rng.Float64() }))
	return newSearch(t, forValues)
}

func TestGradientMatchesCentralDifferences(t *testing.T) {
	const step = 1e-5
	rng := rand.New(rand.NewPCG(1, 1))
	s := skewedSearch(rng, 50)
	blocks := s.newBlocks([][]int{vec.Indices(50)[:20], vec.Indices(50)[20:]})
	p := vec.Map(s.means, func(mean float64) float64 { return mean + rng.NormFloat64()/2 })
	for _, nu := range []float64{0.5, 1.5, 2.5, math.Inf(1)} {
		for _, free := range []int{s.warps, s.all} {
			_, gradient, _ := s.objective(t.Context(), blocks, p, free, nu)
			for i := range free {
				at := func(change float64) float64 {
					moved := slices.Clone(p)
					moved[i] += change
					value, _, _ := s.objective(t.Context(), blocks, moved, free, nu)
					return value
				}
				if want := (at(step) - at(-step)) / (2 * step); !(math.Abs(gradient[i]-want) <= 1e-6*(1+math.Abs(want))) {
					t.Errorf("ν = %v: derivative %d of %d is %v, want %v", nu, i, free, gradient[i], want)
				}
			}
		}
	}
}

// With no more rows than neighbours the variance is exact, and with more it can only be larger.
func TestLocalVarianceBoundsTheExactOne(t *testing.T) {
	for n, most := range map[int]float64{neighbours: 1 + 1e-9, 400: 1.5} {
		s, z := skewedSearch(rand.New(rand.NewPCG(2, 2)), n), skewedSearch(rand.New(rand.NewPCG(3, 3)), 30).x
		found := s.setting(s.means, s.all, 1.5)
		system, _ := s.system(t.Context(), found, ridge.Direct, ridge.Needs{Factor: true})
		factor, _ := system.Factorise(t.Context())
		want, _ := factor.Variance(t.Context(), input.Adopt(z))
		fit, _ := factor.Fit(t.Context(), input.Adopt(s.y))
		points, _ := fit.Basis.Kernel.Maps.Apply(t.Context(), z, nil, "z", 0)
		ratios := make([]float64, z.Rows)
		if err := newKriging(fit.Basis, s.noise(found)).variances(t.Context(), ratios, points, nil); err != nil {
			t.Fatal(err)
		}
		floats.Div(ratios, want.RawVector().Data)
		if !(floats.Min(ratios) > 1-1e-9 && floats.Max(ratios) < most) {
			t.Errorf("on %d rows, the local variance is from %v to %v of the exact one",
				n, floats.Min(ratios), floats.Max(ratios))
		}
	}
}
