package qr

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/tile"
)

func table(n, p int, entry func(i, j int) float64) tile.Dense {
	x := tile.New[float64](n, p)
	for i := range x.Data {
		x.Data[i] = entry(i/p, i%p)
	}
	return x
}

func dense(x tile.Dense) *mat.Dense { return mat.NewDense(x.Rows, x.Cols, x.Data) }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func checkClose(t *testing.T, what string, got, want []float64, tol float64) {
	t.Helper()
	if off := floats.Distance(got, want, 2) / floats.Norm(want, 2); !(off <= tol) {
		t.Errorf("%s: off by %.3g, above %g", what, off, tol)
	}
}

// gramInverse returns (A·Aᵀ + ridge·I)⁺, by the singular values of A.
func gramInverse(a *mat.Dense, rank int, ridge float64) *mat.Dense {
	var svd mat.SVD
	var u, scaled, inverse mat.Dense
	svd.Factorize(a, mat.SVDFullU)
	svd.UTo(&u)
	values := svd.Values(nil)
	scaled.Apply(func(_, k int, v float64) float64 {
		if k < rank {
			return v / (values[k]*values[k] + ridge)
		}
		if ridge > 0 {
			return v / ridge
		}
		return 0
	}, &u)
	inverse.Mul(&scaled, u.T())
	return &inverse
}

// Sizes straddle the panel's width, and some rows are short enough to be levelled.
func TestAgreesWithTheSingularValues(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	normal := func(int, int) float64 { return rng.NormFloat64() }
	sizes := [][3]int{{1, 1, 1}, {5, 3, 3}, {3, 5, 3}, {33, 32, 32}, {90, 70, 70}, {70, 150, 70}, {80, 90, 41}}
	for _, c := range sizes {
		for _, damping := range []float64{0, 0.3} {
			n, p, rank := c[0], c[1], c[2]
			var x, a mat.Dense
			x.Mul(dense(table(n, rank, normal)), dense(table(rank, p, normal)))
			floats.Scale(0x1p-8, x.RawRowView(n/2))
			weights := table(1, p, func(int, int) float64 { return 0.5 + rng.Float64() }).Data
			y := table(1, n, normal).Data
			a.Mul(&x, mat.NewDiagDense(p, weights))
			f := must(New(t.Context(), Problem{X: tile.Dense(x.RawMatrix()), Weights: weights, Damping: damping}))
			if f.Rank() != rank {
				t.Fatalf("%v: the rank is %d", c, f.Rank())
			}

			var dual, theta, smoothed mat.VecDense
			inverse, s := gramInverse(&a, rank, damping*damping), must(f.Fit(t.Context(), y, 0))
			dual.MulVec(inverse, mat.NewVecDense(n, y))
			theta.MulVec(a.T(), &dual)
			checkClose(t, "the dual", must(f.Dual(t.Context(), s)), dual.RawVector().Data, 1e-8)
			checkClose(t, "θ", floats.DivTo(s.Coef, s.Coef, weights), theta.RawVector().Data, 1e-8)

			row, gain := table(1, p, normal), make([]float64, 1)
			dual.MulVec(&a, mat.NewVecDense(p, floats.MulTo(make([]float64, p), row.Data, weights)))
			smoothed.MulVec(inverse, &dual)
			must(0, f.Gains(t.Context(), gain, row, nil))
			checkClose(t, "the gain", gain, []float64{mat.Dot(&smoothed, &smoothed)}, 1e-8)

			if damping > 0 || rank == n {
				want := table(1, n, func(_, i int) float64 { return inverse.At(i, i) }).Data
				checkClose(t, "the inverse's diagonal", must(f.inverseDiagonal(t.Context())), want, 1e-8)
			}
		}
	}
}

// A duration is exactly the difference of two timestamps, and dummies sum to the
// constant. A column far smaller than the rounding in those must still count.
func TestRankOfARawTable(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for _, n := range []int{12, 1000, 300_000} {
		x := tile.New[float64](n, 9)
		for i := range n {
			start, duration := 1.7e9+float64(rng.IntN(1e6)), float64(rng.IntN(100))
			copy(x.Row(i), []float64{0, 0, 0, 1, start, start + duration, duration, start, 1e-12 * rng.NormFloat64()})
			x.Row(i)[i%3] = 1
		}
		f := must(New(t.Context(), Problem{X: x}))
		if f.Rank() != 6 {
			t.Errorf("%d rows: the rank is %d; want 6", n, f.Rank())
		}
		// The least norm spreads 3·duration as (−1, 2, 3, −1)·3/5 over its four columns.
		y := table(1, n, func(_, i int) float64 { return 3*x.Row(i)[6] + 1e12*x.Row(i)[8] }).Data
		s := must(f.Fit(t.Context(), y, 0))
		checkClose(t, "the times' weights", s.Coef[4:8], []float64{-0.6, 1.2, 1.8, -0.6}, 1e-6)
		checkClose(t, "the small column's weight", s.Coef[8:], []float64{1e12}, 1e-6)
	}
}

// The residual is a sixth difference, which no quintic sees: plain QR would lose
// the square of the condition number times its size.
func TestALargeResidualCostsNoDigits(t *testing.T) {
	x := table(7, 6, func(i, j int) float64 { return math.Pow(float64(30+i), float64(j)) })
	y := []float64{1, -6, 15, -20, 15, -6, 1}
	for i := range y {
		y[i] = 1e6*y[i] + floats.Sum(x.Row(i))
	}
	s := must(must(New(t.Context(), Problem{X: x})).Fit(t.Context(), y, 0))
	checkClose(t, "θ", s.Coef, []float64{1, 1, 1, 1, 1, 1}, 1e-3)
}

func BenchmarkFit(b *testing.B) {
	rng := rand.New(rand.NewPCG(5, 6))
	for name, size := range map[string][2]int{"tall": {2000, 500}, "wide": {500, 2000}} {
		x := table(size[0], size[1], func(int, int) float64 { return rng.NormFloat64() })
		y := table(1, size[0], func(int, int) float64 { return rng.NormFloat64() }).Data
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				must(must(New(b.Context(), Problem{X: x})).Fit(b.Context(), y, 0))
			}
		})
	}
}
