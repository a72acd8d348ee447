package apitest

import (
	"context"
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm"
)

// fitBothWays fits on tiles so small that mixed precision is tried, and again
// through a float64 factor. It reports whether float32 got as far as refining.
func fitBothWays(
	t *testing.T, k minnorm.Kernel, x, y mat.Matrix, o *minnorm.InterpolantOptions,
) (f *minnorm.KernelInterpolant, refined bool) {
	t.Helper()
	watched := minnorm.WithCompute(smallTiles, minnorm.Compute{Progress: func(p minnorm.Progress) {
		refined = refined || p.Stage == "refine"
	}})
	f, err := minnorm.NewKernelInterpolant(watched, k, x, y, o)
	g, wantErr := minnorm.NewGramFactor(smallTiles, k, x, o)
	var want *minnorm.KernelInterpolant
	if wantErr == nil {
		want, wantErr = g.Interpolate(smallTiles, y)
	}
	if fmt.Sprint(err) != fmt.Sprint(wantErr) {
		t.Fatalf("got the error %v, and float64 %v", err, wantErr)
	}
	if err != nil {
		return nil, refined
	}
	if f.Rank() != want.Rank() || f.Residual() > 10*want.Residual()+1e-15 ||
		math.Abs(math.Log(f.Condition()/want.Condition())) > 0.2 {
		t.Errorf("got rank %d, residual %g and condition %g; float64 has %d, %g and %g",
			f.Rank(), f.Residual(), f.Condition(), want.Rank(), want.Residual(), want.Condition())
	}
	wantMatrix(t, "the coefficients", f.Coefficients(), want.Coefficients(), 1e-14*want.Condition())
	return f, refined
}

func TestMixedPrecisionMatchesDoubleAtAnyCondition(t *testing.T) {
	x, y := gaussian(seeded(1), 311, 5), gaussian(seeded(2), 311, 2)
	refinements := 0
	for gamma := 100.0; gamma > 0.001; gamma /= 2 {
		for _, o := range []*minnorm.InterpolantOptions{nil, {Ridge: 1e-4}, {Tol: 1e-17}} {
			if _, refined := fitBothWays(t, minnorm.GaussianKernel{Gamma: gamma}, x, y, o); refined {
				refinements++
			}
		}
	}
	if refinements < 20 || refinements > 45 {
		t.Errorf("%d of 51 fits were refined, so one route is barely tested", refinements)
	}
}

func TestMixedPrecisionBeyondTheRangeOfFloat32(t *testing.T) {
	x := gaussian(seeded(3), 305, 30)
	y := generate(305, 2, func(i, j int) float64 { return float64(j) * 1e100 * x.At(i, 0) * x.At(i, 1) })
	for _, size := range []float64{1e-150, 1e150} {
		f, refined := fitBothWays(t, minnorm.PolynomialKernel{Coef: []float64{size, size, size, size}}, x, y, nil)
		if f == nil || !refined {
			t.Errorf("a kernel of size %g was not fitted in mixed precision", size)
		}
	}
	fitBothWays(t, minnorm.PolynomialKernel{Coef: []float64{1, 1, -0.5, 1}}, x, y, nil)
}

// With a repeated row, float32 may factorise, and converge on y too.
func TestOnlyDoublePrecisionDecidesRank(t *testing.T) {
	const n = 250
	for seed := range uint64(60) {
		rng := seeded(seed)
		x, y, row := gaussian(rng, n, 8), gaussian(rng, n, 1), n-1-rng.IntN(n-1)
		x.SetRow(row, x.RawRowView(0))
		y.SetRow(row, y.RawRowView(0))
		if f, _ := fitBothWays(t, minnorm.LaplaceKernel{}, x, y, nil); f.Rank() != n-1 {
			t.Errorf("seed %d: the rank is %d", seed, f.Rank())
		}
	}
}

func TestAFitStaysWithinTheMemoryItHas(t *testing.T) {
	const n = 1500
	x, y := gaussian(seeded(4), n, 10), gaussian(seeded(5), n, 1)
	var fits []*minnorm.KernelInterpolant
	for _, limit := range []int64{5 * n * n, 8 * n * n} {
		fit := func(ctx context.Context) {
			fits = append(fits, must(minnorm.NewKernelInterpolant(ctx, minnorm.LaplaceKernel{}, x, y, nil)))
		}
		const scratch = 1 << 20
		bytes := allocated(func() { fit(minnorm.WithCompute(ctx, minnorm.Compute{Workers: 1, MaxBytes: limit})) })
		if bytes > float64(limit+scratch) {
			t.Errorf("a fit took %.0f bytes of %d", bytes, limit)
		}
	}
	wantMatrix(t, "the coefficients", fits[0].Coefficients(), fits[1].Coefficients(), 1e-11)
}
