package faults

import (
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm"
)

var leastSquares = &minnorm.InterpolantOptions{LeastSquares: true}

// checkPredictions compares a kernel fit at x with want, to a relative tol.
func checkPredictions(t *testing.T, f *minnorm.KernelInterpolant, x *mat.Dense, want mat.Vector, tol float64) {
	t.Helper()
	got, err := f.Predict(t.Context(), x)
	if err != nil {
		t.Fatal(err)
	}
	if off := distance(got, want); !(off <= tol) {
		t.Errorf("the predictions are off by %.3g, above %g; Rank is %d, Residual %.3g",
			off, tol, f.Rank(), f.Residual())
	}
}

// checkLinearFit demands a MinL2Interpolant whose weights and fitted values are
// those of exact arithmetic, to a relative tol.
func checkLinearFit(t *testing.T, x *mat.Dense, y *mat.VecDense, o *minnorm.InterpolantOptions, tol float64) {
	t.Helper()
	f, err := minnorm.NewMinL2Interpolant(t.Context(), x, y, o)
	if err != nil {
		t.Fatal(err)
	}
	got, err := f.Predict(x)
	if err != nil {
		t.Fatal(err)
	}
	weights, fitted := exactLinearFit(x, y, o.Ridge)
	if a, b := distance(f.Weights(), weights), distance(got, fitted); !(a <= tol && b <= tol) {
		t.Errorf("the weights are off by %.3g and the fitted values by %.3g, above %g; Rank is %d", a, b, tol, f.Rank())
	}
}
