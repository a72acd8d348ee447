package apitest

import (
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm"
)

var featureKernels = []minnorm.Kernel{minnorm.ReLUKernel{}, minnorm.GaussianKernel{}, minnorm.LaplaceKernel{Gamma: 0.6}}

func featuresOf(k minnorm.Kernel, width, d int) *minnorm.RandomFeatures {
	return must(minnorm.NewRandomFeatures(k, width, d, seeded(1)))
}

func TestRandomFeaturesTendToTheirKernel(t *testing.T) {
	const width = 40_000
	x := draw(sphere, 12, 7, 2)
	for _, limit := range featureKernels {
		k, name := featuresOf(limit, width, 7), fmt.Sprintf("%T", limit)
		gram, phi := must(minnorm.Gram(ctx, k, x)), must(k.Features(ctx, x))
		// One feature's product has a deviation of at most √5, and these are 78 entries.
		wantMatrix(t, name, gram, must(minnorm.Gram(ctx, limit, x)), 4*math.Sqrt(5.0/width))
		wantMatrix(t, name+" as ΦΦᵀ", product(phi, phi.T()), gram, 1e-12)
		wantNear(t, name+" by Eval", k.Eval(mat.Row(nil, 3, x), mat.Row(nil, 5, x)), gram.At(3, 5), 1e-12)
		narrow := must(featuresOf(limit, 100, 7).Features(ctx, x))
		wantMatrix(t, name+", narrower", narrow, scaled(20, phi.Slice(0, 12, 0, 100)), 1e-10)
	}
}

// Each call on the features must give what it gives on their Gram matrix.
func TestFitsOnFeaturesMatchTheirGramMatrix(t *testing.T) {
	const n = 150
	x, y, z := gaussian(seeded(3), n, 6), gaussian(seeded(4), n, 2), gaussian(seeded(5), 20, 6)
	for i, width := range []int{1, 40, 149, 150, 600} {
		for _, ridge := range []float64{0, 0.05} {
			k, name := featuresOf(featureKernels[i%3], width, 6), fmt.Sprintf("width %d and ridge %v", width, ridge)
			o := &minnorm.InterpolantOptions{Ridge: ridge, LeastSquares: true}
			across := must(minnorm.CrossGram(ctx, k, z, x))
			want := must(minnorm.NewGramFactor(ctx, minnorm.PrecomputedKernel{}, must(minnorm.Gram(ctx, k, x)), o))
			got, wantFit := must(minnorm.NewGramFactor(smallTiles, k, x, o)), must(want.Interpolate(ctx, y))
			fit, tol := must(minnorm.NewKernelInterpolant(ctx, k, x, y, o)), 1e-13*max(want.Condition(), 1e3)
			wantMatrix(t, name, must(fit.Predict(ctx, z)), must(wantFit.Predict(ctx, across)), tol)
			wantMatrix(t, name+", coefficients", fit.Coefficients(), wantFit.Coefficients(), tol)
			wantMatrix(t, name+", gain", must(got.NoiseGain(ctx, z)), must(want.NoiseGain(ctx, across)), tol)
			if fit.Rank() != want.Rank() || !(1 <= fit.Condition() && fit.Condition() <= 3*want.Condition()) {
				t.Errorf("%s has rank %d and condition %g, want %d and %g",
					name, fit.Rank(), fit.Condition(), want.Rank(), want.Condition())
			}
			if ridge > 0 {
				wantMatrix(t, name+", left out",
					must(got.LeaveOneOut(smallTiles, y)), must(want.LeaveOneOut(ctx, y)), tol)
				path := must(minnorm.RidgePath(ctx, k, x, y, []float64{1, ridge}, nil))
				wantMatrix(t, name+", on a path",
					must(path[1].Interpolant.Predict(ctx, z)), must(fit.Predict(ctx, z)), tol)
			}
		}
	}
	wantError(t, errorOf(minnorm.NewKernelInterpolant(ctx, featuresOf(featureKernels[0], 40, 6), x, y, nil)),
		minnorm.ErrNotInterpolable, "LeastSquares")
	wantAsDirect(t, "features",
		featuresOf(featureKernels[1], 300, 6), gaussian(seeded(6), pastOneBlock, 6), randomLabels(6, pastOneBlock), z,
		minnorm.InterpolantOptions{Ridge: 0.1})
}

func TestFewFeaturesNeedNoGramMatrix(t *testing.T) {
	const n = 100_000 // whose triangle would take 40 GB
	x, k := gaussian(seeded(7), n, 3), featuresOf(minnorm.ReLUKernel{}, 20, 3)
	y := product(must(k.Features(ctx, x)), gaussian(seeded(8), 20, 1))
	tight := minnorm.WithCompute(ctx, minnorm.Compute{MaxBytes: 500 << 20})
	f := must(minnorm.NewKernelInterpolant(tight, k, x, y, nil))
	wantMatrix(t, "a target in their span", must(f.Predict(ctx, x)), y, 1e-12)
	if path := must(minnorm.RidgePath(tight, k, x, y, []float64{1e-6}, nil)); !(path[0].LeaveOneOut[0] < 1e-12) {
		t.Errorf("left out, its error is %v", path[0].LeaveOneOut)
	}
}

// Smooth features of timestamps are ill-conditioned, so the rounding of each phase must not show.
func TestFeaturesOfTimestamps(t *testing.T) {
	stamps := func(shift float64) *mat.Dense {
		return generate(200, 1, func(i, _ int) float64 { return 1.7e12 + 5*float64(i) + shift })
	}
	wave := func(x *mat.Dense) *mat.Dense {
		return generate(200, 1, func(i, _ int) float64 { return math.Sin((x.At(i, 0) - 1.7e12) / 150) })
	}
	k := featuresOf(minnorm.GaussianKernel{Gamma: 1e-5}, 60, 1)
	f := must(minnorm.NewKernelInterpolant(ctx, k, stamps(0), wave(stamps(0)),
		&minnorm.InterpolantOptions{Ridge: 1e-20, LeastSquares: true}))
	loaded := new(minnorm.KernelInterpolant)
	if err := loaded.UnmarshalBinary(must(f.MarshalBinary())); err != nil {
		t.Fatal(err)
	}
	wantMatrix(t, "the wave between the rows", must(loaded.Predict(ctx, stamps(0.5))), wave(stamps(0.5)), 1e-8)
	wantError(t, errorOf(featuresOf(featureKernels[1], 5, 1).Features(ctx, vector(1.7e18))),
		minnorm.ErrNoConvergence, "standardise")
}

func TestClassifiersOnFeatures(t *testing.T) {
	x, y := gaussian(seeded(9), 60, 4), randomLabels(9, 60)
	k := featuresOf(featureKernels[1], 200, 4)
	want := must(minnorm.NewMinL2Classifier(ctx, must(k.Features(ctx, x)), y, nil))
	wantNear(t, "the margin",
		must(minnorm.NewKernelClassifier(ctx, k, x, y, nil)).Margin(), want.Margin(), 1e-6*want.Margin())
	for _, o := range []*minnorm.MarginOptions{nil, {Intercept: true}} {
		wantError(t, errorOf(minnorm.NewKernelClassifier(ctx, featuresOf(featureKernels[1], 5, 4), x, y, o)),
			minnorm.ErrNotSeparable)
	}
}

func TestRisksOfFeaturesMatchTheReference(t *testing.T) {
	for _, r := range curveRecords("features") {
		k := featureKernels[0]
		if width := int(r.number("width")); width > 0 {
			k = featuresOf(k, width, 20)
		}
		wantRisk(t, fmt.Sprint(r),
			must(minnorm.PredictRisk(k, threeTerms(sphere), 400, 20, r.number("ridge"))), r.risk(), 1e-6)
	}
}

// At a large d all rows have one length, so two different sets of equations must agree.
func TestRisksOfFeaturesUnderALawTendToTheSpheres(t *testing.T) {
	const d = 3000
	for i, width := range []int{100, 390, 410, 900} {
		for _, ridge := range []float64{0, 0.3} {
			k := featuresOf(featureKernels[i%3], width, d)
			got := must(minnorm.PredictRisk(k, threeTerms(nil), 400, d, ridge))
			want := must(minnorm.PredictRisk(k, threeTerms(sphere), 400, d, ridge))
			wantRisk(t, fmt.Sprint("width ", width, " and ridge ", ridge), got, want, 10.0/d)
		}
	}
}

func TestRisksOfWavesOverTheWholeRange(t *testing.T) {
	for _, limit := range []minnorm.Kernel{
		minnorm.GaussianKernel{}, minnorm.GaussianKernel{Gamma: 1e-6}, minnorm.GaussianKernel{Gamma: 30},
		minnorm.LaplaceKernel{}, minnorm.LaplaceKernel{Gamma: 1e-5}, minnorm.LaplaceKernel{Gamma: 30},
	} {
		for i, size := range [][3]int{
			{1, 1, 12}, {1, 50, 12}, {50, 1, 12}, {300, 299, 20}, {300, 301, 20}, {100, 5000, 50}, {1e9, 400, 500},
		} {
			n, width, d := size[0], size[1], size[2]
			ridge := []float64{1e-3, 0, 1e9, 0, 0, 0, 1}[i]
			r, err := minnorm.PredictRisk(featuresOf(limit, width, d), threeTerms(sphere), int64(n), int64(d), ridge)
			if err != nil || !(r.Bias > 0 && r.NoiseGain >= 0 && r.Total < 1e7) {
				t.Errorf("%#v at %v: %+v, %v", limit, size, r, err)
			}
			if width < n && ridge == 0 { // least squares, on any features
				wantNear(t, fmt.Sprint(limit, size), r.NoiseGain, float64(width)/float64(n-width), 1e-6*r.NoiseGain)
			}
		}
	}
}

func TestBadFeaturesAreRefused(t *testing.T) {
	k := featuresOf(featureKernels[0], 5, 3)
	wantError(t, errorOf(minnorm.NewRandomFeatures(minnorm.NTK{}, 5, 3, seeded(1))), minnorm.ErrArgument, "ReLUKernel")
	wantError(t, errorOf(minnorm.NewRandomFeatures(nil, 5, 3, seeded(1))), minnorm.ErrArgument, "nil")
	wantError(t, errorOf(minnorm.NewRandomFeatures(minnorm.GaussianKernel{Gamma: -1}, 5, 3, seeded(1))),
		minnorm.ErrArgument, "Gamma")
	wantError(t, errorOf(minnorm.NewRandomFeatures(featureKernels[0], 0, 3, seeded(1))), minnorm.ErrArgument, "width")
	wantError(t, errorOf(minnorm.NewRandomFeatures(featureKernels[0], 1<<30, 1<<30, seeded(1))), minnorm.ErrTooLarge)
	wantError(t, errorOf(k.Features(ctx, vector(1, 2))), minnorm.ErrShape)
	wantError(t, errorOf(minnorm.Gram(ctx, k, vector(1, 2))), minnorm.ErrShape, "made for 3")
	wantError(t, errorOf(minnorm.PredictRisk(k, firstCoordinate, 10, 30, 0)), minnorm.ErrShape, "made for 3")
	zero := new(minnorm.RandomFeatures)
	wantError(t, errorOf(zero.Features(ctx, vector(1))), minnorm.ErrArgument)
	wantError(t, errorOf(minnorm.Gram(ctx, zero, vector(1))), minnorm.ErrArgument, "NewRandomFeatures")
	wantError(t, errorOf(minnorm.PredictRisk(zero, firstCoordinate, 10, 30, 0)), minnorm.ErrArgument)
}

// On one column, smooth features are all but dependent. A ridge makes that harmless.
func TestARidgeOnDependentFeaturesIsSolvedToRounding(t *testing.T) {
	const n, ridge = 99, 1e-3
	x, y := generate(n, 1, func(i, _ int) float64 { return float64(i) }), gaussian(seeded(8), n, 1)
	k := must(minnorm.NewRandomFeatures(minnorm.GaussianKernel{Gamma: 0.01}, 20, 1, seeded(9)))
	f := must(minnorm.NewKernelInterpolant(ctx, k, x, y, &options{Ridge: ridge}))
	system := mat.DenseCopyOf(must(minnorm.Gram(ctx, k, x)))
	for i := range n {
		system.Set(i, i, system.At(i, i)+ridge)
	}
	wantMatrix(t, "(K + ridge)a", product(system, f.Coefficients()), y, 1e-10)
	wantNear(t, "Residual", f.Residual(), 0, 1e-10)
}
