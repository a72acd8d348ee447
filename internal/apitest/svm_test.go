package apitest

import (
	"flag"
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm"
)

func wantKernelCertificate(t *testing.T, gram mat.Matrix, y mat.Vector, intercept bool, err error) {
	t.Helper()
	weights := signed(certificate(t, y, intercept, err), y).ColView(0)
	wantNear(t, "the mixture's squared length", mat.Inner(weights, gram, weights), 0, 1e-12*mat.Max(gram))
}

func TestKernelClassifierWithOneLongRow(t *testing.T) {
	x, y := gaussian(seeded(6), 60, 30), randomLabels(6, 60)
	x.SetRow(17, entries(scaled(7, x.RowView(17))))
	wantMatrix(t, "the labels",
		must(must(minnorm.NewKernelClassifier(ctx, minnorm.ExpKernel{}, x, y, nil)).Predict(ctx, x)), y, 0)
}

func TestLinearKernelClassifierIsTheMinL2One(t *testing.T) {
	rng := seeded(4)
	x, y, z := gaussian(rng, 70, 50), randomLabels(4, 70), gaussian(rng, 9, 50)
	for _, intercept := range []bool{false, true} {
		o := &minnorm.MarginOptions{Intercept: intercept}
		want := must(minnorm.NewMinL2Classifier(ctx, x, y, o))
		c := must(minnorm.NewKernelClassifier(smallTiles, minnorm.KernelFunc(floats.Dot), x, y, o))
		wantNear(t, "the margin", c.Margin()/want.Margin(), 1, 1e-10)
		wantMatrix(t, "the decision", must(c.Decision(ctx, z)), must(want.Decision(z)), 1e-9)
		given := must(minnorm.NewKernelClassifier(ctx, minnorm.PrecomputedKernel{}, product(x, x.T()), y, o))
		wantMatrix(t, "the precomputed decision",
			must(given.Decision(ctx, product(z, x.T()))), must(want.Decision(z)), 1e-9)
	}
}

func TestKernelClassifiersMeetTheirDuals(t *testing.T) {
	rng := seeded(5)
	for trial := range 6 {
		n, intercept := []int{2, 30, 110}[trial/2], trial%2 == 1
		x, y := gaussian(rng, n, 5), randomLabels(5, n)
		y.SetVec(0, -y.AtVec(1))
		if n > 2 { // a repeated row
			x.SetRow(3, x.RawRowView(2))
			y.SetVec(3, y.AtVec(2))
		}
		for _, d := range definitions {
			gram := pairwise(d.formula, x, x)
			c, err := minnorm.NewKernelClassifier(smallTiles, d.kernel, x, y,
				&minnorm.MarginOptions{Intercept: intercept})
			if err != nil {
				wantKernelCertificate(t, gram, y, intercept, err)
				continue
			}
			a, signedDual := c.Coefficients(), signed(c.Dual(), y).ColView(0)
			wantProbabilities(t, c.Dual())
			wantNear(t, "Margin·‖f‖", c.Margin()*math.Sqrt(mat.Inner(a, gram, a)), 1, 1e-9)
			wantNear(t, "the bound over the margin",
				math.Sqrt(mat.Inner(signedDual, gram, signedDual))/c.Margin(), 1, 1e-8)
			wantNear(t, "the least margin", mat.Min(signed(must(c.Decision(ctx, x)), y)), 1, 1e-8)
			wantNear(t, "b·Σηy", c.Intercept()*mat.Sum(signedDual), 0, 1e-9)
			wantMatrix(t, "the labels", must(c.Predict(ctx, x)), y, 0)
		}
	}
}

func TestKernelClassifierRefusals(t *testing.T) {
	x, y := vector(0, 1, 1), vector(1, 1, -1)
	k := minnorm.GaussianKernel{}
	wantKernelCertificate(t, must(minnorm.Gram(ctx, k, x)), y, false,
		errorOf(minnorm.NewKernelClassifier(ctx, k, x, y, nil)))
	distance := minnorm.KernelFunc(func(x, z []float64) float64 { return math.Abs(x[0] - z[0]) })
	wantError(t, errorOf(minnorm.NewKernelClassifier(ctx, distance, x, y, nil)), minnorm.ErrNotPositiveSemidefinite)
}

// A smooth kernel on few columns can separate random labels only with a margin
// near or below rounding. It may give up, but never calls distinct rows inseparable.
func TestSmoothKernelsSeparateOrGiveUp(t *testing.T) {
	separated := 0
	for seed := range uint64(*smoothProblems) {
		rng := seeded(seed)
		n, intercept := 5+rng.IntN(120), seed%2 == 1
		x, y := gaussian(rng, n, 1+rng.IntN(3)), randomLabels(seed, n)
		y.SetVec(0, -y.AtVec(1))
		k := minnorm.GaussianKernel{Gamma: math.Pow(10, 2*rng.Float64()-1)}
		c, err := minnorm.NewKernelClassifier(ctx, k, x, y, &minnorm.MarginOptions{Intercept: intercept})
		if err != nil {
			wantError(t, err, minnorm.ErrNoConvergence, "less smooth")
			continue
		}
		wantMatrix(t, "the labels", must(c.Predict(ctx, x)), y, 0)
		separated++
	}
	if separated < *smoothProblems/2 {
		t.Errorf("only %d of %d problems were separated", separated, *smoothProblems)
	}
}

var smoothProblems = flag.Int("smooth", 40, "the number of random problems for smooth kernels")
