package apitest

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"reflect"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm"
)

type options = minnorm.InterpolantOptions

func TestSplinesAndProcessesMatchThePeers(t *testing.T) {
	var r struct {
		X, New, Y, Weights, Knots, Between, Natural []float64

		Cases []struct {
			Power, Degree                   int
			Nu, Gamma, Ridge, LogLikelihood float64
			Weighted                        bool
			Mean, Variance                  []float64
		}
	}
	must(0, json.Unmarshal(must(os.ReadFile("../../testdata/reference/splines.json")), &r))
	x, z, y := mat.NewDense(len(r.Y), 2, r.X), mat.NewDense(len(r.New)/2, 2, r.New), vector(r.Y...)
	for _, c := range r.Cases {
		var k minnorm.Kernel = minnorm.SplineKernel{Power: c.Power}
		if c.Nu > 0 {
			k = minnorm.MaternKernel{Nu: c.Nu, Gamma: c.Gamma}
		}
		o := &options{Ridge: c.Ridge}
		if c.Degree > c.Power/2 {
			o.Degree = c.Degree
		}
		if c.Weighted {
			o.RowWeights = vector(r.Weights...)
		}
		name, g := fmt.Sprintf("%#v at ridge %v", k, c.Ridge), must(minnorm.NewGramFactor(ctx, k, x, o))
		wantMatrix(t, name, must(must(g.Interpolate(ctx, y)).Predict(ctx, z)), vector(c.Mean...), 1e-8)
		if c.Nu > 0 {
			wantMatrix(t, "the variance of "+name, must(g.Variance(ctx, z)), vector(c.Variance...), 1e-8)
			wantMatrix(t, "the likelihood of "+name,
				vector(must(g.LogLikelihood(ctx, y))...), vector(c.LogLikelihood), 1e-8)
		}
	}
	f := must(minnorm.NewKernelInterpolant(ctx, minnorm.SplineKernel{Power: 3}, vector(r.Knots...), y, nil))
	wantMatrix(t, "the natural spline", must(f.Predict(ctx, vector(r.Between...))), vector(r.Natural...), 1e-8)
}

func TestMapCoordinatesAndDatesFitAsCentredOnes(t *testing.T) {
	rng := seeded(1)
	whole := func(int, int) float64 { return float64(rng.IntN(4000)) }
	x, z, y := generate(150, 2, whole), generate(9, 2, whole), gaussian(rng, 150, 1)
	for _, origin := range [][]float64{{4.5e5, 5.4e6}, {1.7e9, 2020}} {
		moved := func(m *mat.Dense) *mat.Dense {
			return generate(m.RawMatrix().Rows, 2, func(i, j int) float64 { return m.At(i, j) + origin[j] })
		}
		for _, k := range []minnorm.Kernel{
			minnorm.SplineKernel{}, minnorm.SplineKernel{Power: 1}, minnorm.MaternKernel{Gamma: 1e-2},
		} {
			o := &options{Degree: 2}
			near, far := must(minnorm.NewGramFactor(ctx, k, x, o)), must(minnorm.NewGramFactor(ctx, k, moved(x), o))
			wantMatrix(t, "the fit", must(must(far.Interpolate(ctx, y)).Predict(ctx, moved(z))),
				must(must(near.Interpolate(ctx, y)).Predict(ctx, z)), 1e-8)
			wantMatrix(t, "the variance", must(far.Variance(ctx, moved(z))), must(near.Variance(ctx, z)), 1e-8)
		}
	}
}

func TestTrendIsReadOnTheRawColumns(t *testing.T) {
	rng := seeded(2)
	x := generate(40, 2, func(_, j int) float64 { return float64(3*j+1)*rng.Float64() + float64(5*j) })
	y := generate(40, 1, func(i, _ int) float64 {
		u, v := x.At(i, 0), x.At(i, 1)
		return 1 + 2*u + 3*v + 4*u*u + 5*u*v + 6*v*v
	})
	for _, k := range []minnorm.Kernel{minnorm.SplineKernel{}, minnorm.LaplaceKernel{}, minnorm.LinearKernel{}} {
		f := must(minnorm.NewKernelInterpolant(ctx, k, x, y, &options{Degree: 2}))
		wantMatrix(t, "the trend", f.Trend(), vector(1, 2, 3, 4, 5, 6), 1e-9)
		wantNear(t, "the norm", f.Norms()[0], 0, 1e-9)
	}
	if must(minnorm.NewKernelInterpolant(ctx, minnorm.LaplaceKernel{}, x, y, nil)).Trend() != nil {
		t.Error("a fit with no trend has one")
	}
}

func TestSplinesAndTrendsRefuseClearly(t *testing.T) {
	x, y := gaussian(seeded(3), 60, 2), randomLabels(3, 60)
	plate, laplace := minnorm.SplineKernel{}, minnorm.LaplaceKernel{}
	fit := func(k minnorm.Kernel, x mat.Matrix, o *options) error {
		return errorOf(minnorm.NewKernelInterpolant(ctx, k, x, y, o))
	}
	curve := func(k minnorm.Kernel, o *options) error {
		return errorOf(minnorm.NewLearningCurve(ctx, k, x, y, seeded(1), o))
	}
	road := generate(60, 2, func(i, j int) float64 { return 5e6 + x.At(i, 0)*float64(j+1)/300 })
	circle := generate(60, 2, func(i, j int) float64 { return math.Sin(float64(i) + float64(j)*math.Pi/2) })
	spur := mat.DenseCopyOf(road)
	spur.Set(7, 0, 5e6+1)
	gram := must(minnorm.Gram(ctx, laplace, x))
	for phrase, err := range map[string]error{
		"points on a line":    fit(plate, road, nil),
		"one curve":           fit(laplace, circle, &options{Degree: 2}),
		"more terms":          fit(laplace, x, &options{Degree: 10}),
		"Degree is -1":        fit(laplace, x, &options{Degree: -1}),
		"by iteration only":   fit(plate, x, &options{Solver: minnorm.IterativeSolver}),
		"Power is 13":         fit(minnorm.SplineKernel{Power: 13}, x, nil),
		"half-integer":        fit(minnorm.MaternKernel{Nu: 2}, x, nil),
		"no rows to take":     fit(minnorm.PrecomputedKernel{}, gram, &options{Degree: 1}),
		"RowWeights[":         fit(laplace, x, &options{RowWeights: y}),
		"all zero":            fit(laplace, x, &options{RowWeights: mat.NewVecDense(60, nil)}),
		"takes no Degree":     errorOf(minnorm.NewMinL2Interpolant(ctx, x, y, &options{Degree: 1})),
		"takes Intercept":     curve(laplace, &options{Degree: 1}),
		"or RowWeights":       curve(laplace, &options{RowWeights: y}),
		"a true kernel":       curve(plate, nil),
		"needs a true kernel": errorOf(minnorm.NewKernelClassifier(ctx, plate, x, y, nil)),
		"a polynomial trend":  errorOf(minnorm.PredictRisk(plate, minnorm.RegressionModel{}, 100, 10, 0)),
		"row 7 cannot be left": errorOf(
			must(minnorm.NewGramFactor(ctx, plate, spur, &options{Ridge: 1})).LeaveOneOut(ctx, y)),
		"needs k(x,x)": errorOf(
			must(minnorm.NewGramFactor(ctx, minnorm.PrecomputedKernel{}, gram, nil)).Variance(ctx, gram)),
	} {
		wantError(t, err, minnorm.ErrArgument, phrase)
	}
	wantError(t, fit(laplace, x, &options{RowWeights: vector(1, 2)}), minnorm.ErrShape, "RowWeights")
	for _, ridge := range []float64{0, 1e-3} {
		wantError(t, fit(minnorm.KernelFunc(plate.Eval), x, &options{Ridge: ridge}),
			minnorm.ErrNotPositiveSemidefinite, "SplineKernel")
	}
	singular := must(minnorm.NewGramFactor(ctx, minnorm.LinearKernel{}, x, nil))
	wantError(t, errorOf(singular.LogLikelihood(ctx, y)), minnorm.ErrNotInterpolable, "full rank")
}

func TestSelectKernelScoresEachPairByRefitting(t *testing.T) {
	const n = 25
	rng := seeded(4)
	x := gaussian(rng, n, 2)
	x.SetRow(1, x.RawRowView(0))
	y := generate(n, 2, func(i, j int) float64 { return math.Sin(x.At(i, j)) + 0.1*rng.NormFloat64() })
	weights := generate(n, 1, func(i, _ int) float64 { return float64((i + 1) % 4) }).ColView(0)
	kernels := []minnorm.Kernel{
		minnorm.LinearKernel{}, minnorm.SplineKernel{Power: 12}, minnorm.SplineKernel{}, minnorm.MaternKernel{},
	}
	ridges := []float64{0, 0.01, 1}
	s := must(minnorm.SelectKernel(ctx, kernels, x, y, ridges, &options{Intercept: true, RowWeights: weights}))
	for i, k := range kernels {
		for j, ridge := range ridges {
			got, want := s.Errors.At(i, j), 0.0
			if i == 1 || ridge == 0 { // too few rows for the trend, or contradictory ones
				wantNear(t, "one over an error", 1/got, 0, 0)
				continue
			}
			for out := range n {
				others := mat.VecDenseCopyOf(weights)
				others.SetVec(out, 0)
				f := must(minnorm.NewKernelInterpolant(ctx, k, x, y,
					&options{Ridge: ridge, Intercept: true, RowWeights: others}))
				for target, value := range must(f.Predict(ctx, x)).RawRowView(out) {
					want += weights.AtVec(out) * math.Pow(value-y.At(out, target), 2) / 2 / mat.Sum(weights)
				}
			}
			wantNear(t, "an error", got, want, 1e-9*want)
			if isBest := s.Best.Kernel() == k && s.Best.Ridge() == ridge; isBest != (got == mat.Min(s.Errors)) {
				t.Errorf("%#v at %v has error %v, and the best is %#v at %v",
					k, ridge, got, s.Best.Kernel(), s.Best.Ridge())
			}
		}
	}
	wantError(t, errorOf(minnorm.SelectKernel(ctx, kernels[2:], x, y, ridges[:1], nil)),
		minnorm.ErrNotInterpolable, "no other")
	wantError(t, errorOf(minnorm.SelectKernel(ctx, append(kernels, nil), x, y, ridges, nil)),
		minnorm.ErrArgument, "kernels[4]")
	wantError(t, errorOf(minnorm.SelectKernel(ctx, nil, x, y, ridges, nil)), minnorm.ErrShape, "kernels")
}

func TestLoadedFitsGiveBackTheirKernels(t *testing.T) {
	x := gaussian(seeded(5), 4, 4)
	x = product(x, x.T())
	for name, k := range savedKernels {
		loaded := new(minnorm.KernelInterpolant)
		fitted := must(minnorm.NewKernelInterpolant(ctx, k, x, x, &options{Ridge: 1}))
		must(0, loaded.UnmarshalBinary(must(fitted.MarshalBinary())))
		got, drawn := loaded.Kernel(), reflect.TypeOf(k).Kind() == reflect.Pointer
		if drawn {
			wantMatrix(t, name, must(minnorm.Gram(ctx, got, x)), must(minnorm.Gram(ctx, k, x)), 0)
		} else if !reflect.DeepEqual(got, k) {
			t.Errorf("%s came back as %#v", name, got)
		}
	}
}

// The natural spline through (0,0), (1,1) and (2,0) is 11/16 midway, and goes on straight.
func TestSavedTrendsPredictAsTheyDid(t *testing.T) {
	x, y := vector(2000, 2001, 2002), vector(0, 1, 0)
	for name, c := range map[string]struct {
		fitted, loaded saveable
		want           *mat.VecDense
	}{
		"KernelInterpolant.v3.bin": {
			fitted: must(minnorm.NewKernelInterpolant(ctx, minnorm.SplineKernel{Power: 3}, x, y, nil)),
			loaded: new(minnorm.KernelInterpolant), want: vector(11.0/16, -1.5),
		},
		"MinL2Interpolant.v2.bin": {
			fitted: must(minnorm.NewMinL2Interpolant(ctx, x, vector(1, 3, 5), &options{Intercept: true})),
			loaded: new(minnorm.MinL2Interpolant), want: vector(2, 7),
		},
	} {
		data := pinnedFile(t, name, func() []byte { return must(c.fitted.MarshalBinary()) })
		for i := range data {
			wantError(t, c.loaded.UnmarshalBinary(resealed(data[:i])), minnorm.ErrEncoding)
		}
		must(0, c.loaded.UnmarshalBinary(data))
		wantMatrix(t, name, must(evaluate(c.loaded, vector(2000.5, 2003))), c.want, 1e-11)
		wantNothingLost(t, name, c.loaded, data)
	}
}

func TestARefusedSplineNamesARidgeThatWorks(t *testing.T) {
	rng := seeded(6)
	x, y := generate(300, 1, func(int, int) float64 { return 1.7e9 + 3e7*rng.Float64() }), gaussian(rng, 300, 1)
	for _, k := range []minnorm.Kernel{minnorm.SplineKernel{Power: 4}, minnorm.SplineKernel{Power: 5}} {
		err := errorOf(minnorm.NewKernelInterpolant(ctx, k, x, y, nil))
		wantError(t, err, minnorm.ErrNoConvergence, "units of x")
		var ridge float64
		_, advice, _ := strings.Cut(err.Error(), "and about ")
		must(fmt.Sscan(advice, &ridge))
		must(minnorm.NewKernelInterpolant(ctx, k, x, y, &options{Ridge: ridge}))
	}
}

// So far out, every quadratic is all but free, and the variance is that of a fitted parabola.
func TestVarianceOnTimestamps(t *testing.T) {
	stamp := func(day float64) float64 { return 1.7e9 + 86400*day }
	x := generate(10, 1, func(i, _ int) float64 { return stamp(float64(i)) })
	powers := generate(10, 3, func(i, j int) float64 { return math.Pow(float64(i), float64(j)) })
	var inverse mat.Dense
	must(0, inverse.Inverse(product(powers.T(), powers)))
	at, k := vector(1, 2.5, 2.5*2.5), minnorm.PolynomialKernel{Coef: []float64{1, 2, 1}}
	for degree := 1; degree <= 2; degree++ {
		g := must(minnorm.NewGramFactor(ctx, k, x, &options{Ridge: 1, Degree: degree}))
		wantMatrix(t, "the variance", must(g.Variance(ctx, vector(stamp(2.5)))), vector(mat.Inner(at, &inverse, at)), 1e-6)
	}
}
