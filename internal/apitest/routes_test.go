package apitest

import (
	"errors"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm"
)

// people returns an age, a year and a price in each row, with noisy labels.
func people(seed uint64, n int) (*mat.Dense, *mat.VecDense) {
	rng := seeded(seed)
	z, y := gaussian(rng, n, 3), mat.NewVecDense(n, nil)
	for i := range n {
		y.SetVec(i, math.Copysign(1, z.At(i, 0)+z.At(i, 1)-z.At(i, 2)+rng.NormFloat64()))
	}
	centres, spreads := []float64{40, 2005, 3e5}, []float64{15, 8, 1e5}
	return generate(n, 3, func(i, j int) float64 { return math.Round(centres[j] + spreads[j]*z.At(i, j)) }), y
}

// The linear kernel on d columns has the objective of the linear classifier at Cost/d, times d.
func TestLinearKernelClassifierOnRawColumns(t *testing.T) {
	for seed := range uint64(10) {
		x, y := people(seed, 200)
		for _, intercept := range []bool{false, true} {
			c := must(minnorm.NewKernelClassifier(ctx, minnorm.LinearKernel{}, x, y,
				&minnorm.MarginOptions{Cost: 3, Intercept: intercept}))
			plain := must(minnorm.NewMinL2Classifier(ctx, x, y, &minnorm.MarginOptions{Cost: 1, Intercept: intercept}))
			loaded := new(minnorm.KernelClassifier)
			must(0, loaded.UnmarshalBinary(must(c.MarshalBinary())))
			wantMatrix(t, "the decisions", must(c.Decision(ctx, x)), must(plain.Decision(x)), 1e-6)
			wantMatrix(t, "the saved decisions", must(loaded.Decision(ctx, x)), must(c.Decision(ctx, x)), 0)
			wantNear(t, "the margin", c.Margin()*math.Sqrt(3), plain.Margin(), 1e-6)
		}
	}
}

// The boundary is midway between the nearest rows, which is out of reach of any coefficients.
func TestSavedFeatureWeightsDecideAsTheyDid(t *testing.T) {
	x, o := vector(1.7e9, 1.7e9+10, 1.7e9+14, 1.7e9+30), &minnorm.MarginOptions{Intercept: true}
	fitted := must(minnorm.NewKernelClassifier(ctx, minnorm.LinearKernel{}, x, vector(-1, -1, 1, 1), o))
	data := pinnedFile(t, "KernelClassifier.v2.bin", func() []byte { return must(fitted.MarshalBinary()) })
	loaded := new(minnorm.KernelClassifier)
	for i := range data {
		wantError(t, loaded.UnmarshalBinary(resealed(data[:i])), minnorm.ErrEncoding)
	}
	must(0, loaded.UnmarshalBinary(data))
	wantNothingLost(t, "the classifier", loaded, data)
	for _, c := range []*minnorm.KernelClassifier{fitted, loaded} {
		wantMatrix(t, "the decisions", must(c.Decision(ctx, vector(1.7e9+12, 1.7e9+20))), vector(0, 4), 1e-5)
	}
}

func TestFeaturesServeWhereTheGramMatrixIsTooLarge(t *testing.T) {
	const n = 3000
	small := minnorm.WithCompute(ctx, minnorm.Compute{MaxBytes: n * n})
	x, y := people(1, n)
	f := must(minnorm.NewKernelInterpolant(small, minnorm.LinearKernel{}, x, y, &options{Ridge: 1}))
	line := must(minnorm.NewMinL2Interpolant(ctx, x, y, &options{Ridge: 1}))
	wantMatrix(t, "the fit", must(f.Predict(ctx, x)), must(line.Predict(x)), 1e-9)
	c := must(minnorm.NewKernelClassifier(small, minnorm.LinearKernel{}, x, y, &minnorm.MarginOptions{Cost: 3}))
	plain := must(minnorm.NewMinL2Classifier(ctx, x, y, &minnorm.MarginOptions{Cost: 1}))
	wantMatrix(t, "the decisions", must(c.Decision(ctx, x)), must(plain.Decision(x)), 1e-6)
}

// Two neurons on two columns have six features, so twenty rows have a singular Gram matrix.
func TestANetworksFeaturesHaveItsKernel(t *testing.T) {
	k, x := must(minnorm.NewFiniteNTK(2, 2, seeded(1))), gaussian(seeded(2), 20, 2)
	y, gram := gaussian(seeded(3), 20, 1), must(minnorm.Gram(ctx, k, x))
	f := must(minnorm.NewKernelInterpolant(ctx, k, x, y, &options{Ridge: 1e-14}))
	wantMatrix(t, "the fit", must(f.Predict(ctx, x)), product(gram, pseudoSolve(gram, y)), 1e-7)
	wantNear(t, "the squared norm", f.Norms()[0]*f.Norms()[0]/product(y.T(), pseudoSolve(gram, y)).At(0, 0), 1, 1e-6)
}

// At this ridge the rounding of K alone leaves a residual above the default Tol.
func TestARidgeFitIsNotHeldToTol(t *testing.T) {
	x, y := uniform(1, 60, 1), gaussian(seeded(2), 60, 1)
	k, o := minnorm.GaussianKernel{}, &options{Ridge: 1e-10}
	if f := must(minnorm.NewKernelInterpolant(ctx, k, x, y, o)); !(1e-6 < f.Residual() && f.Residual() < 1e-3) {
		t.Errorf("the residual is %v", f.Residual())
	}
	log := must(must(minnorm.NewGramFactor(ctx, k, x, o)).LogLikelihood(ctx, y))[0]
	var eigen mat.EigenSym
	var vectors mat.Dense
	eigen.Factorize(must(minnorm.Gram(ctx, k, x)), true)
	eigen.VectorsTo(&vectors)
	want, along := -30*math.Log(2*math.Pi), product(vectors.T(), y)
	for i, value := range eigen.Values(nil) {
		want -= (along.At(i, 0)*along.At(i, 0)/(value+o.Ridge) + math.Log(value+o.Ridge)) / 2
	}
	wantNear(t, "the likelihood", log/want, 1, 1e-4)
}

func TestStandardColumnsAreNotToldToStandardise(t *testing.T) {
	x, y := gaussian(seeded(1), 200, 2), randomLabels(1, 200)
	smooth := minnorm.GaussianKernel{Gamma: 0.01}
	for _, err := range []error{
		errorOf(minnorm.NewKernelInterpolant(ctx, smooth, x, y, nil)),
		errorOf(minnorm.NewKernelInterpolant(ctx, smooth, x, y, &options{Solver: minnorm.IterativeSolver})),
		errorOf(minnorm.NewKernelClassifier(ctx, smooth, x, y, nil)),
		errorOf(minnorm.NewLearningCurve(ctx, smooth, x, y, seeded(1), nil)),
	} {
		if err == nil || strings.Contains(err.Error(), "standardise") {
			t.Errorf("got %v", err)
		}
	}
	x.Apply(func(_, j int, v float64) float64 { return v * math.Pow(1e-4, float64(j)) }, x)
	wantError(t, errorOf(minnorm.NewKernelInterpolant(ctx, smooth, x, y, nil)), minnorm.ErrNoConvergence,
		"Column 1", "standardise")
}

func TestEveryMemoryLimitIsHonouredInOrder(t *testing.T) {
	x, y := gaussian(seeded(1), 150, 3), randomLabels(1, 150)
	stamps := generate(150, 1, func(i, _ int) float64 { return 1.7e9 + 0.01*float64(i) })
	halves := generate(150, 1, func(i, _ int) float64 { return math.Copysign(1, float64(i)-74.5) }).ColView(0)
	k, fitted := featuresOf(minnorm.GaussianKernel{}, 10, 3), false
	for bytes := 2e4; bytes < 2e6; bytes *= 1.05 {
		limited := minnorm.WithCompute(ctx, minnorm.Compute{MaxBytes: int64(bytes)})
		_, err := minnorm.NewKernelClassifier(limited, k, x, y, &minnorm.MarginOptions{Cost: 1})
		if err != nil && (fitted || !errors.Is(err, minnorm.ErrTooLarge)) {
			t.Errorf("within %.0f bytes: %v", bytes, err)
		}
		fitted = fitted || err == nil
		o := &minnorm.MarginOptions{Intercept: true}
		if _, err := minnorm.NewKernelClassifier(limited, minnorm.LinearKernel{}, stamps, halves, o); errors.Is(
			err, minnorm.ErrNotSeparable) {
			t.Errorf("within %.0f bytes: %v", bytes, err)
		}
	}
}

func TestANarrowNetworkProvesLabelsInseparable(t *testing.T) {
	k, z := must(minnorm.NewFiniteNTK(2, 2, rand.NewPCG(1, 2))), gaussian(seeded(1), 50, 2)
	x := generate(50, 2, func(i, j int) float64 { return 100/float64(1+2*j) + z.At(i, j) })
	y := generate(50, 1, func(i, _ int) float64 { return float64(1 - 2*(i%2)) }).ColView(0)
	_, err := minnorm.NewKernelClassifier(ctx, k, x, y, &minnorm.MarginOptions{Intercept: true})
	wantKernelCertificate(t, must(minnorm.Gram(ctx, k, x)), y, true, err)
}
