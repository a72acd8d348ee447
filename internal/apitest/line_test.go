package apitest

import (
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm"
)

// Under a metric of 1, the same spline is fitted by Cholesky's factorisation.
func TestSplinesOnALineMatchTheDenseFit(t *testing.T) {
	const n = 40
	rng := seeded(1)
	spread := generate(n, 1, func(i, _ int) float64 { return 2000 + float64(17*i%n) + rng.Float64()/2 })
	tied := generate(n, 1, func(i, _ int) float64 { return spread.At(i%23, 0) })
	y, z := gaussian(rng, n, 2), stacked(vector(1990, 2003.7, 2021, 2060), spread)
	weights := generate(n, 1, func(i, _ int) float64 { return float64(i%5) / 2 }).ColView(0)
	for _, power := range []int{1, 3} {
		for at, c := range []struct {
			x *mat.Dense
			o options
		}{
			{spread, options{}}, {spread, options{Ridge: 0.3}}, {spread, options{Ridge: 300, RowWeights: weights}},
			{tied, options{Ridge: 2}}, {tied, options{Ridge: 0.1, RowWeights: weights}}, {tied, options{LeastSquares: true}},
		} {
			k, name := minnorm.SplineKernel{Power: power}, fmt.Sprintf("power %d, case %d: ", power, at)
			got := must(minnorm.NewGramFactor(ctx, k, c.x, &c.o))
			want := must(minnorm.NewGramFactor(ctx, must(minnorm.NewMetricKernel(k, vector(1))), c.x, &c.o))
			wantMatrix(t, name+"Variance", must(got.Variance(ctx, z)), must(want.Variance(ctx, z)), 1e-7)
			wantMatrix(t, name+"NoiseGain", must(got.NoiseGain(ctx, z)), must(want.NoiseGain(ctx, z)), 1e-7)
			wantMatrix(t, name+"LeaveOneOut", must(got.LeaveOneOut(ctx, y)), must(want.LeaveOneOut(ctx, y)), 1e-7)
			if !c.o.LeastSquares {
				logs := func(g *minnorm.GramFactor) mat.Matrix { return vector(must(g.LogLikelihood(ctx, y))...) }
				wantMatrix(t, name+"LogLikelihood", logs(got), logs(want), 1e-7)
			}
			f, dense := savedAndLoaded(must(got.Interpolate(ctx, y))), must(want.Interpolate(ctx, y))
			wantMatrix(t, name+"Predict", must(f.Predict(ctx, z)), must(dense.Predict(ctx, z)), 1e-7)
			wantMatrix(t, name+"Gradient", must(f.Gradient(ctx, z, 1)), must(dense.Gradient(ctx, z, 1)), 1e-7)
			wantMatrix(t, name+"Coefficients", f.Coefficients(), dense.Coefficients(), 1e-7)
			wantMatrix(t, name+"Trend", f.Trend(), dense.Trend(), 1e-7)
			wantMatrix(t, name+"Norms", vector(f.Norms()...), vector(dense.Norms()...), 1e-7)
			wantNear(t, name+"Residual", f.Residual(), dense.Residual(), 1e-7)
			wantNear(t, name+"Rank", float64(f.Rank()), float64(dense.Rank()), 0)
		}
	}
	_, err := minnorm.NewKernelInterpolant(ctx, minnorm.SplineKernel{Power: 3}, tied, y, nil)
	wantError(t, err, minnorm.ErrNotInterpolable, "rank 23 of 40")
}

func TestSplinesOnTheFewestKnots(t *testing.T) {
	fit := func(power int, x, y mat.Matrix) *mat.Dense {
		f := must(minnorm.NewKernelInterpolant(ctx, minnorm.SplineKernel{Power: power}, x, y, &options{Ridge: 1}))
		return must(f.Predict(ctx, vector(0, 2, 5)))
	}
	wantMatrix(t, "a cubic on two knots", fit(3, vector(1, 3, 3), vector(1, 4, 6)), vector(-1, 3, 9), 1e-14)
	wantMatrix(t, "a linear spline on one", fit(1, vector(1, 1), vector(4, 6)), vector(5, 5, 5), 1e-14)
}

// noisySeries has irregular timestamps a minute apart on average, with ties, and a daily wave.
func noisySeries(n int) (x, y, wave *mat.Dense) {
	rng := seeded(2)
	x = generate(n, 1, func(int, int) float64 { return 1.7e9 + float64(rng.IntN(60*n)) })
	wave = generate(n, 1, func(i, _ int) float64 { return math.Sin(2 * math.Pi * x.At(i, 0) / 86400) })
	return x, generate(n, 1, func(i, _ int) float64 { return wave.At(i, 0) + 0.1*rng.NormFloat64() }), wave
}

// A dense fit to these rows would take 40 GB.
func TestSmoothingALongSeries(t *testing.T) {
	x, y, wave := noisySeries(100_000)
	small := minnorm.WithCompute(ctx, minnorm.Compute{MaxBytes: 200 << 20})
	kernels, ridges := []minnorm.Kernel{minnorm.SplineKernel{Power: 3}}, []float64{1e-6, 1e6, 1e12, 1e18}
	s := must(minnorm.SelectKernel(small, kernels, x, y, ridges, nil))
	wantNear(t, "the best error", mat.Min(s.Errors), 0.01, 5e-4)
	wantMatrix(t, "the wave", must(s.Best.Predict(ctx, x)), wave, 0.1)
	wantNear(t, "Residual", s.Best.Residual(), 0, 1e-12)
}

// Version 4 adds the pieces. The natural spline through (0,0), (1,1), (2,0) is (3x − x³)/2 up to 1.
func TestSavedPiecesPredictAsTheyDid(t *testing.T) {
	data := pinnedFile(t, "KernelInterpolant.v4.bin", func() []byte {
		f := must(minnorm.NewKernelInterpolant(ctx, minnorm.SplineKernel{Power: 3}, vector(2, 0, 1), vector(0, 0, 1), nil))
		return must(f.MarshalBinary())
	})
	f := new(minnorm.KernelInterpolant)
	must(0, f.UnmarshalBinary(data))
	wantMatrix(t, "the spline", must(f.Predict(ctx, vector(0.5, -2))), vector(0.6875, -3), 1e-14)
	wantNothingLost(t, "the spline", f, data)
}

func BenchmarkSmoothingSpline(b *testing.B) {
	const n = 200_000
	rng := seeded(1)
	x := generate(n, 1, func(i, _ int) float64 { return 1.7e9 + float64(60*i+rng.IntN(30)) })
	y := gaussian(rng, n, 1)
	for b.Loop() {
		f := must(minnorm.NewKernelInterpolant(ctx, minnorm.SplineKernel{Power: 3}, x, y, &options{Ridge: 1e12}))
		must(f.Predict(ctx, x))
	}
}
