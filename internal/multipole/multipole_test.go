package multipole

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/gram"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/vec"
)

// A known kernel has its value and its slope in closed form.
type known struct {
	gram.Profile
	value, slope func(r float64) float64
}

var kernels = map[string]known{
	"linear": {gram.Spline{Power: 1}, func(r float64) float64 { return -r }, func(float64) float64 { return -1 }},
	"thin plate": {
		gram.Spline{Power: 2},
		func(r float64) float64 { return r * r * math.Log(r+1e-300) },
		func(r float64) float64 { return r * (2*math.Log(r) + 1) },
	},
	"Matérn": {
		gram.Distance{Gamma: 8, Root: true, Factor: []float64{1, 1}},
		func(r float64) float64 { return (1 + 8*r) * math.Exp(-8*r) },
		func(r float64) float64 { return -64 * r * math.Exp(-8*r) },
	},
}

// withoutLoop makes a kernel take the way of a processor that has no fused loop.
type withoutLoop struct{ gram.Profile }

func (withoutLoop) Loop() (simd.Radial, bool) { return simd.Radial{}, false }

func settings(order, shift int) Settings {
	return Settings{Order: order, Shift: shift, Claim: func(float64) error { return nil }}
}

// draw returns points of the unit cube. If clustered, half are in a clump a thousand times as narrow.
func draw(seed uint64, n, d int, clustered bool) (points tile.Dense, coef []float64) {
	rng := rand.New(rand.NewPCG(seed, 1))
	points = tile.New[float64](n, d)
	for at := range points.Data {
		if points.Data[at] = rng.Float64(); clustered && at/d%2 == 0 {
			points.Data[at] = 0.4995 + points.Data[at]/1000
		}
	}
	return points, vec.Generate(n, func(int) float64 { return rng.NormFloat64() })
}

// direct returns the sum at x, and then its gradient.
func (k known) direct(x []float64, sources tile.Dense, coef []float64) []float64 {
	sums := make([]float64, 1+len(x))
	for j, a := range coef {
		r := floats.Distance(x, sources.Row(j), 2)
		sums[0] += a * k.value(r)
		for axis := 0; axis < len(x) && r > 0; axis++ {
			sums[1+axis] += a * k.slope(r) * (x[axis] - sources.Row(j)[axis]) / r
		}
	}
	return sums
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Each order gains a factor of about 6. The coefficients are random, so errors add as their length does.
func TestSumsAndGradientsMatchDirectOnes(t *testing.T) {
	for name, k := range kernels {
		for _, c := range []struct{ d, order int }{{2, 6}, {2, 15}, {3, 5}} {
			t.Run(fmt.Sprint(name, c), func(t *testing.T) {
				sources, coef := draw(1, 6000, c.d, true)
				targets, _ := draw(2, 5000, c.d, true)
				sources.RowRange(0, 500).Copy(sources.RowRange(500, 500))
				targets.RowRange(0, 1000).Copy(sources.RowRange(0, 1000))
				sum, err := New(t.Context(), k, targets, sources, settings(c.order, c.order%2))
				must(t, err)
				if len(sum.far.tasks) == 0 {
					t.Fatal("all pairs are near")
				}
				got := tile.New[float64](1+c.d, targets.Rows)
				must(t, sum.Apply(t.Context(), got.Row(0), coef))
				must(t, sum.Gradient(t.Context(), got.RowRange(1, c.d), coef))
				allowed := math.Pow(6, -float64(c.order)) * floats.Norm(coef, 2)
				for i := 0; i < targets.Rows; i += 101 {
					for r, want := range k.direct(targets.Row(i), sources, coef) {
						if miss := math.Abs(got.Row(r)[i] - want); !(miss <= allowed*[]float64{1, 1e3}[min(r, 1)]) {
							t.Fatalf("result %d of target %d is out by %.2g, beside %.2g", r, i, miss, allowed)
						}
					}
				}
			})
		}
	}
}

func TestASymmetricSumIsSymmetricAndReproducible(t *testing.T) {
	for d := 2; d <= 3; d++ {
		k := kernels["thin plate"]
		points, u := draw(3, 5000, d, true)
		_, v := draw(4, points.Rows, d, false)
		apply := func(k gram.Profile, workers int, coef []float64) []float64 {
			ctx, dst := par.WithWorkers(t.Context(), workers), make([]float64, points.Rows)
			sum, err := NewSymmetric(ctx, k, points, settings(4, 0))
			must(t, err)
			must(t, sum.Apply(ctx, dst, coef))
			return dst
		}
		ku := apply(k, 1, u)
		if miss := math.Abs(ku[7] - k.direct(points.Row(7), points, u)[0]); !(1e-9 < miss && miss < 0.05) {
			t.Errorf("in %d dimensions, a sum of order 4 is out by %g", d, miss)
		}
		if vku, ukv := floats.Dot(v, ku), floats.Dot(u, apply(k, 1, v)); math.Abs(vku-ukv) > 1e-10 {
			t.Errorf("in %d dimensions, vᵀKu is %v, and uᵀKv is %v", d, vku, ukv)
		}
		if !slices.Equal(ku, apply(k, 5, u)) {
			t.Errorf("in %d dimensions, the sum depends on the workers", d)
		}
		if !floats.EqualApprox(ku, apply(withoutLoop{k}, 2, u), 1e-12) {
			t.Errorf("in %d dimensions, the sum depends on the fused loop", d)
		}
	}
}

func TestTheWorkStaysLinearOnUnevenPoints(t *testing.T) {
	const n = 50_000
	for name, move := range map[string]func(i int, p []float64){
		"a remote outlier": func(i int, p []float64) { p[0] += 1e30 * float64(i/(n-1)) },
		"lines":            func(i int, p []float64) { p[0] = float64(i % 3) },
		"a far column":     func(_ int, p []float64) { p[0] = 1.7e18 },
		"nested clusters":  func(i int, p []float64) { floats.Scale(math.Pow(10, -float64(i%12)), p) },
		"two places":       func(i int, p []float64) { p[0], p[1] = float64(i%2), 0 },
	} {
		points, _ := draw(5, n, 2, false)
		for i := range n {
			move(i, points.Row(i))
		}
		sum, err := New(t.Context(), kernels["linear"], points, points, settings(8, 1))
		must(t, err)
		if values := len(sum.near.tasks) * taskValues; values > 1000*n {
			t.Errorf("with %s, each point takes %d kernel values", name, values/n)
		}
	}
}

func BenchmarkSum(b *testing.B) {
	for _, c := range []struct {
		kernel   string
		d, order int
	}{{"thin plate", 2, 16}, {"Matérn", 3, 8}, {"Matérn", 3, 12}} {
		for _, n := range []int{20_000, 100_000, 300_000, 1_000_000} {
			b.Run(fmt.Sprintf("%dD/order %d/%d", c.d, c.order, n), func(b *testing.B) {
				points, coef := draw(1, n, c.d, false)
				floats.Scale(0.99, points.Data)
				sum, err := NewSymmetric(b.Context(), kernels[c.kernel], points, settings(c.order, 0))
				must(b, err)
				b.Log(b.Elapsed())
				for dst := make([]float64, n); b.Loop(); {
					must(b, sum.Apply(b.Context(), dst, coef))
				}
			})
		}
	}
}
