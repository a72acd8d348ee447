package apitest

import (
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm"
)

func savedAndLoaded[T any, P interface {
	*T
	saveable
}](model P) P {
	loaded := P(new(T))
	must(0, loaded.UnmarshalBinary(must(model.MarshalBinary())))
	return loaded
}

// Whatever is asked of a MetricKernel is that of its base on the rows times the metric.
func TestMetricKernelIsItsBaseOnMappedRows(t *testing.T) {
	rng := seeded(1)
	weights := generate(110, 1, func(i, _ int) float64 { return float64(i % 4) }).ColView(0)
	for _, m := range []mat.Matrix{scaled(0.4, gaussian(rng, 5, 7)), mat.NewDiagDense(5, []float64{1, 2, -1, 0.5, 0.1})} {
		_, d := m.Dims()
		x, y, z := gaussian(rng, 110, d), gaussian(rng, 110, 1), gaussian(rng, 8, d)
		x.SetRow(109, x.RawRowView(1))
		u, v := product(x, m.T()), product(z, m.T())
		for _, base := range append(builtInKernels(), minnorm.KernelFunc(minnorm.LaplaceKernel{}.Eval)) {
			k, name := must(minnorm.NewMetricKernel(base, m)), fmt.Sprintf("%T on %d columns", base, d)
			wantNear(t, name, k.Eval(x.RawRowView(0), z.RawRowView(1)), base.Eval(u.RawRowView(0), v.RawRowView(1)), 1e-12)
			wantMatrix(t, name, must(minnorm.CrossGram(ctx, k, z, x)), must(minnorm.CrossGram(ctx, base, v, u)), 1e-12)
			if spline, _ := base.(minnorm.SplineKernel); spline.Power > 1 && d > 5 { // whose trend is in all of x
				continue
			}
			o := &options{Ridge: 0.1, Intercept: true, RowWeights: weights}
			got, want := must(minnorm.NewGramFactor(ctx, k, x, o)), must(minnorm.NewGramFactor(ctx, base, u, o))
			wantMatrix(t, name, must(got.Variance(ctx, z)), must(want.Variance(ctx, v)), 1e-7)
			wantMatrix(t, name, must(got.LeaveOneOut(ctx, y)), must(want.LeaveOneOut(ctx, y)), 1e-7)
			f := must(got.Interpolate(ctx, y))
			wantMatrix(t, name, must(f.Predict(ctx, z)), must(must(want.Interpolate(ctx, y)).Predict(ctx, v)), 1e-7)
			if _, err := must(want.Interpolate(ctx, y)).MarshalBinary(); err == nil {
				wantMatrix(t, name, must(savedAndLoaded(f).Predict(ctx, z)), must(f.Predict(ctx, z)), 0)
				wantMatrix(t, name, must(minnorm.Gram(ctx, savedAndLoaded(f).Kernel(), z)), must(minnorm.Gram(ctx, k, z)), 0)
			}
		}
	}
}

func TestMetricKernelOnEveryRoute(t *testing.T) {
	rng := seeded(2)
	x, z, m := gaussian(rng, 1300, 4), gaussian(rng, 5, 4), gaussian(rng, 3, 4)
	y, labels, base := gaussian(rng, 1300, 1), randomLabels(2, 200), minnorm.MaternKernel{Nu: 2.5}
	// The same metric, in two steps.
	halved := must(minnorm.NewMetricKernel(base, mat.NewDiagDense(3, []float64{0.5, 0.5, 0.5})))
	k, u, v := must(minnorm.NewMetricKernel(halved, scaled(2, m))), product(x, m.T()), product(z, m.T())
	f := must(minnorm.NewKernelInterpolant(ctx, base, u, y, &options{Ridge: 0.1}))
	for solver := minnorm.AutoSolver; solver <= minnorm.MatrixFreeSolver; solver++ {
		o := &options{Ridge: 0.1, Solver: solver, Tol: 1e-9}
		got := savedAndLoaded(must(minnorm.NewKernelInterpolant(ctx, k, x, y, o)))
		wantMatrix(t, fmt.Sprint("solver ", solver), must(got.Predict(ctx, z)), must(f.Predict(ctx, v)), 1e-7)
		wantMatrix(t, "the gradient", must(got.Gradient(ctx, z, 0)), product(must(f.Gradient(ctx, v, 0)), m), 1e-6)
	}

	few, mapped, soft := x.Slice(0, 200, 0, 4), u.Slice(0, 200, 0, 3), &minnorm.MarginOptions{Cost: 1}
	got := savedAndLoaded(must(minnorm.NewKernelClassifier(ctx, k, few, labels, soft)))
	want := must(minnorm.NewKernelClassifier(ctx, base, mapped, labels, soft))
	wantMatrix(t, "the decisions", must(got.Decision(ctx, z)), must(want.Decision(ctx, v)), 1e-7)
	forecast := func(k minnorm.Kernel, x mat.Matrix) float64 {
		return must(must(minnorm.NewLearningCurve(ctx, k, x, labels, seeded(3), &options{Ridge: 0.1})).At(400)).MSE
	}
	wantNear(t, "the forecast", forecast(k, few), forecast(base, mapped), 1e-6)
}

// The metric times a date in nanoseconds would be rounded by more than neighbouring rows differ.
func TestMetricKernelOnTimestamps(t *testing.T) {
	ticks := generate(30, 2, func(i, j int) float64 { return float64(256 * (i*(j+1) + i%3*j)) })
	x := generate(30, 2, func(i, j int) float64 { return 1.7e18 + ticks.At(i, j) })
	k := must(minnorm.NewMetricKernel(minnorm.MaternKernel{}, matrix([]float64{1e-3, 3e-4}, []float64{0, 7e-4})))
	wantMatrix(t, "the Gram matrix", must(minnorm.Gram(ctx, k, x)), must(minnorm.Gram(ctx, k, ticks)), 1e-13)
	wantNear(t, "one value", k.Eval(x.RawRowView(0), x.RawRowView(1)), k.Eval(ticks.RawRowView(0), ticks.RawRowView(1)), 0)
}

func TestMetricKernelRefusals(t *testing.T) {
	m, base := gaussian(seeded(1), 2, 3), minnorm.GaussianKernel{}
	k := must(minnorm.NewMetricKernel(base, m))
	wantError(t, errorOf(minnorm.NewMetricKernel(nil, m)), minnorm.ErrArgument, "nil")
	wantError(t, errorOf(minnorm.NewMetricKernel(base, nil)), minnorm.ErrShape, "metric")
	wantError(t, errorOf(minnorm.NewMetricKernel(base, vector(1, math.NaN()))), minnorm.ErrNotFinite, "metric")
	wantError(t, errorOf(minnorm.NewMetricKernel(minnorm.PrecomputedKernel{}, m)), minnorm.ErrArgument, "no rows")
	wantError(t, errorOf(minnorm.NewMetricKernel(k, m)), minnorm.ErrShape, "metric has 3")
	wantError(t, errorOf(minnorm.Gram(ctx, k, m.T())), minnorm.ErrShape, "metric has 3")
	wantError(t, errorOf(minnorm.Gram(ctx, new(minnorm.MetricKernel), m)), minnorm.ErrArgument)
	huge := must(minnorm.NewMetricKernel(base, scaled(1e300, m)))
	wantError(t, errorOf(minnorm.Gram(ctx, huge, scaled(1e300, m))), minnorm.ErrNotFinite, "overflows")
	for _, base := range []minnorm.Kernel{base, must(minnorm.NewRandomFeatures(base, 50, 20, seeded(1)))} {
		k := must(minnorm.NewMetricKernel(base, gaussian(seeded(1), 20, 20)))
		_, err := minnorm.PredictRisk(k, minnorm.RegressionModel{Noise: 1}, 100, 20, 0)
		wantError(t, err, minnorm.ErrArgument, "MetricKernel")
	}
	if !math.IsNaN(k.Eval([]float64{1}, []float64{1})) || !math.IsNaN(new(minnorm.MetricKernel).Eval(nil, nil)) {
		t.Error("rows of the wrong length have a value")
	}
}
