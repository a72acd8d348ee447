package likelihood

import (
	"context"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/gram"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/vec"
)

var kernels = map[string]gram.Distance{
	"Gaussian": {Gamma: 0.5},
	"Laplace":  {Gamma: 1, Root: true},
	"Matérn":   {Gamma: 2, Root: true, Factor: []float64{1, 1, 1.0 / 3}},
}

func normal(rng *rand.Rand, rows, cols int) tile.Dense {
	m := tile.New[float64](rows, cols)
	copy(m.Data, vec.Generate(rows*cols, func(int) float64 { return rng.NormFloat64() }))
	return m
}

// byContrasts is the definition: the likelihood of differences from the first row, up to a constant.
func byContrasts(k gram.Distance, points, targets tile.Dense, noise []float64) float64 {
	n := points.Rows
	entry := func(i, j int) float64 {
		v := []float64{gram.SquaredDistance(points.Row(i), points.Row(j))}
		if k.Values(v, []float64{0}); i == j {
			return v[0] + noise[i]
		}
		return v[0]
	}
	covariance := mat.NewSymDense(n-1, nil)
	for i := 1; i < n; i++ {
		for j := i; j < n; j++ {
			covariance.SetSym(i-1, j-1, entry(i, j)-entry(i, 0)-entry(0, j)+entry(0, 0))
		}
	}
	var factor mat.Cholesky
	factor.Factorize(covariance)
	energy, free := 0.0, float64(targets.Rows*(n-1))
	for t := range targets.Rows {
		y := mat.NewVecDense(n-1, vec.Map(targets.Row(t)[1:], func(v float64) float64 { return v - targets.Row(t)[0] }))
		var solved mat.VecDense
		_ = factor.SolveVecTo(&solved, y)
		energy += mat.Dot(y, &solved)
	}
	return free*math.Log(energy/free)/2 + float64(targets.Rows)*factor.LogDet()/2
}

func TestValueAndDerivativesMatchTheDefinition(t *testing.T) {
	const step = 1e-5
	for name, k := range kernels {
		for _, n := range []int{2, 7, 2*edge + 5} {
			rng := rand.New(rand.NewPCG(1, uint64(n)))
			points, targets, noise := normal(rng, n, 3), normal(rng, 2, n), vec.Filled(n, 0.1)
			b := NewBlock(targets)
			if err := b.Factorise(t.Context(), k, points.Clone(), noise); err != nil {
				t.Fatal(err)
			}
			value, variance := Value([]*Block{b})
			if want := byContrasts(k, points, targets, noise); !(math.Abs(value-want) <= 1e-8) {
				t.Errorf("%s on %d rows: the value is %v, want %v", name, n, value, want)
			}
			byPoints, byNoise, err := b.Differentiate(t.Context(), variance)
			if err != nil {
				t.Fatal(err)
			}
			for moved, got := range map[*float64]float64{
				&points.Row(n - 1)[2]: byPoints.Row(2)[n-1], &points.Row(0)[1]: byPoints.Row(1)[0], &noise[n/2]: byNoise[n/2],
			} {
				*moved += step
				above := byContrasts(k, points, targets, noise)
				*moved -= 2 * step
				want := (above - byContrasts(k, points, targets, noise)) / (2 * step)
				if *moved += step; !(math.Abs(got-want) <= 1e-5*(1+math.Abs(want))) {
					t.Errorf("%s on %d rows: a derivative is %v, want %v", name, n, got, want)
				}
			}
		}
	}
}

// Rows that are far apart are each predicted by the mean of the others.
func TestMisses(t *testing.T) {
	b := NewBlock(tile.Vector([]float64{1, 2, 6}))
	err := b.Factorise(t.Context(), kernels["Gaussian"], tile.Column([]float64{0, 100, 200}), vec.Ones(3))
	if _, _, last := b.Differentiate(t.Context(), 1); err != nil || last != nil {
		t.Fatal(err, last)
	}
	if !floats.EqualApprox(b.Misses, []float64{9, 2.25, 20.25}, 1e-12) {
		t.Errorf("the squared errors are %v", b.Misses)
	}
}

func TestASingularBlockHasNoValue(t *testing.T) {
	b := NewBlock(tile.Vector([]float64{1, 2, 3}))
	err := b.Factorise(t.Context(), kernels["Gaussian"], tile.New[float64](3, 1), make([]float64, 3))
	if value, _ := Value([]*Block{b}); err != nil || !math.IsInf(value, 1) {
		t.Errorf("got %v and %v", value, err)
	}
}

func BenchmarkBlock(b *testing.B) {
	const n, d = 450, 20
	rng, ctx := rand.New(rand.NewPCG(1, 1)), context.Background()
	points, noise := normal(rng, n, d), vec.Filled(n, 0.1)
	for name, k := range kernels {
		block := NewBlock(normal(rng, 1, n))
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if err := block.Factorise(ctx, k, points, noise); err != nil {
					b.Fatal(err)
				}
				if _, _, err := block.Differentiate(ctx, 1); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
