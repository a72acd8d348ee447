package faults

import (
	"errors"
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm"
)

// checkResidual compares Residual with what the coefficients leave under the
// kernel's own Eval, summed exactly. It allows a factor of ten.
func checkResidual(t *testing.T, k minnorm.Kernel, x *mat.Dense, y mat.Vector, o *minnorm.InterpolantOptions) {
	t.Helper()
	f, err := minnorm.NewKernelInterpolant(t.Context(), k, x, y, o)
	if refused(t, err, minnorm.ErrNotInterpolable) {
		return
	}
	g := table(y.Len(), y.Len(), func(i, j int) float64 { return k.Eval(x.RawRowView(i), x.RawRowView(j)) })
	fitted := roundedVector(times(exactRows(g), exactVector(f.Coefficients().ColView(0))))
	if residual := distance(fitted, y); !(residual <= 10*f.Residual()+1e-12) {
		t.Errorf("Residual is %.3g, but the coefficients leave %.3g", f.Residual(), residual)
	}
}

// May refuse. Residual is that of the caller's kernel, also for rows far from their mean.
func TestResidualOnALongGrid(t *testing.T) {
	x := table(300, 1, func(i, _ int) float64 { return 1.01 * float64(i) })
	checkResidual(t, minnorm.GaussianKernel{Gamma: 0.1}, x, normal(1, 300, 1, 1).ColView(0), nil)
}

// A function that is asymmetric on most pairs is no kernel, though adjacent rows hide it.
func TestAsymmetricKernelFuncIsRefused(t *testing.T) {
	k := minnorm.KernelFunc(func(x, z []float64) float64 {
		lag := x[0] - z[0]
		if lag > 1 {
			return 0
		}
		return math.Exp(-math.Abs(lag))
	})
	x := table(12, 1, func(i, _ int) float64 { return float64(i) })
	_, err := minnorm.NewKernelInterpolant(t.Context(), k, x, normal(1, 12, 1, 1), nil)
	if !errors.Is(err, minnorm.ErrNotPositiveSemidefinite) {
		t.Errorf("got %v; want ErrNotPositiveSemidefinite, as k(0, 2) = 0.135 and k(2, 0) = 0", err)
	}
}
