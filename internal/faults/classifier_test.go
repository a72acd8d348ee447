package faults

import (
	"errors"
	"math"
	"reflect"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm"
)

// looseGap is a million times the default Tol: room enough for "a few roundings".
const looseGap = 1e-3

// labelled returns normal rows, labelled by the sign of their first entry plus noise.
func labelled(seed uint64, n, d int, deviation, noise float64) (*mat.Dense, *mat.VecDense) {
	x, z := normal(seed, n, d, deviation), normal(seed+50, n, 1, noise)
	return x, perRow(x, func(i int, r []float64) float64 { return sign(r[0] + z.At(i, 0)) })
}

// priced returns rows that the sign of their second entry separates. The first
// is a price near the given one.
func priced(seed uint64, n, d int, price float64) (*mat.Dense, *mat.VecDense) {
	x := normal(seed, n, d, 1)
	for i := range n {
		x.Set(i, 0, math.Round(price*(1+0.2*x.At(i, 0))))
	}
	return x, perRow(x, func(_ int, r []float64) float64 { return sign(r[1]) })
}

// contradict makes the last row a copy of the first, with the other label.
func contradict(x *mat.Dense, y *mat.VecDense) {
	x.SetRow(y.Len()-1, x.RawRowView(0))
	y.SetVec(y.Len()-1, -y.AtVec(0))
}

// gapIsHonest compares Margin and Gap with what the coefficients and Dual prove.
func gapIsHonest(t *testing.T, c *minnorm.KernelClassifier, k minnorm.Kernel, x *mat.Dense, y *mat.VecDense) bool {
	t.Helper()
	reached, bound := marginBounds(c, k, x, y)
	if off := max(1-reached/bound, math.Abs(1-c.Margin()/bound)); !(off <= 2*c.Gap()+looseGap) {
		t.Errorf("Margin is %.4g with Gap %.2g, but the coefficients reach %.4g and Dual proves %.4g, a gap of %.2g",
			c.Margin(), c.Gap(), reached, bound, off)
		return false
	}
	return true
}

// checkSeparable is for data that the kernel does separate.
func checkSeparable(t *testing.T, k minnorm.Kernel, x *mat.Dense, y *mat.VecDense, intercept, mayRefuse bool) {
	t.Helper()
	c, err := minnorm.NewKernelClassifier(t.Context(), k, x, y, &minnorm.MarginOptions{Intercept: intercept})
	if mayRefuse && errors.Is(err, minnorm.ErrNoConvergence) {
		return
	}
	if err != nil {
		t.Errorf("%T on separable data: %v", k, err)
		return
	}
	if gapIsHonest(t, c, k, x, y) && !(c.Gap() <= looseGap) {
		t.Errorf("Gap is %.2g with a nil error", c.Gap())
	}
}

// checkNoCycle allows any verdict within 20 steps a row, as Progress counts them.
func checkNoCycle(t *testing.T, k minnorm.Kernel, x *mat.Dense, y *mat.VecDense, intercept bool) {
	t.Helper()
	steps := 0
	ctx := minnorm.WithCompute(t.Context(), minnorm.Compute{Progress: func(p minnorm.Progress) {
		if p.Total == 0 {
			steps = max(steps, p.Done)
		}
	}})
	c, err := minnorm.NewKernelClassifier(ctx, k, x, y, &minnorm.MarginOptions{Intercept: intercept})
	if !refused(t, err, minnorm.ErrNotSeparable) {
		_, steps = c.Iterations()
	}
	if steps > 20*y.Len() {
		t.Errorf("%d pivots on %d rows", steps, y.Len())
	}
}

// checkInseparable demands a certificate that meets its documented bound.
func checkInseparable(t *testing.T, k minnorm.Kernel, x *mat.Dense, y *mat.VecDense, intercept bool) {
	t.Helper()
	_, err := minnorm.NewKernelClassifier(t.Context(), k, x, y, &minnorm.MarginOptions{Intercept: intercept})
	var proof *minnorm.NotSeparableError
	if !errors.As(err, &proof) {
		t.Errorf("got %v; want a *NotSeparableError", err)
		return
	}
	var signed mat.VecDense
	signed.MulElemVec(proof.Certificate, y)
	g := table(y.Len(), y.Len(), func(i, j int) float64 { return k.Eval(x.RawRowView(i), x.RawRowView(j)) })
	square := mat.Inner(&signed, g, &signed) / mat.Max(g)
	if !(square <= 1.01e-12 && math.Abs(mat.Norm(&signed, 1)-1) <= 1e-9) {
		t.Errorf("the certificate sums to %v and leaves %.3g of the largest k(x, x); want 1 and at most 1e-12",
			mat.Sum(proof.Certificate), square)
	}
}

// checkFits calls check on the fit of each seed's data that gets one, until it fails.
func checkFits(
	t *testing.T, k minnorm.Kernel, intercept bool, seeds uint64, data func(seed uint64) (*mat.Dense, *mat.VecDense),
	check func(*testing.T, *minnorm.KernelClassifier, minnorm.Kernel, *mat.Dense, *mat.VecDense) bool,
) {
	t.Helper()
	for seed := range seeds {
		x, y := data(seed)
		c, err := minnorm.NewKernelClassifier(t.Context(), k, x, y, &minnorm.MarginOptions{Intercept: intercept})
		if err == nil && !check(t, c, k, x, y) {
			t.Logf("that was seed %d", seed)
			return
		}
	}
}

// gapIsSmall holds an accepted fit to looseGap.
func gapIsSmall(t *testing.T, c *minnorm.KernelClassifier, _ minnorm.Kernel, _ *mat.Dense, _ *mat.VecDense) bool {
	t.Helper()
	if !(c.Gap() <= looseGap) {
		t.Errorf("Gap is %.2g with a nil error, though Tol is 1e-9", c.Gap())
		return false
	}
	return true
}

// checkSinglePrecision rounds the Gram matrix of separable data to float32. It
// accepts a fit that separates them, or an error that asks for no missing option.
func checkSinglePrecision(t *testing.T, k minnorm.Kernel, x *mat.Dense, y *mat.VecDense, intercept bool) {
	t.Helper()
	g := table(y.Len(), y.Len(), func(i, j int) float64 {
		return float64(float32(k.Eval(x.RawRowView(i), x.RawRowView(j))))
	})
	c, err := minnorm.NewKernelClassifier(t.Context(), minnorm.PrecomputedKernel{}, g, y,
		&minnorm.MarginOptions{Intercept: intercept})
	if err != nil {
		_, hasRidge := reflect.TypeFor[minnorm.MarginOptions]().FieldByName("Ridge")
		if errors.Is(err, minnorm.ErrNotSeparable) || !hasRidge && strings.Contains(err.Error(), "Ridge") {
			t.Errorf("the data are separable and MarginOptions has no Ridge, but the error is: %v", err)
		}
		return
	}
	if got, err := c.Predict(t.Context(), g); err != nil || !mat.Equal(got, y) {
		t.Errorf("the fit does not give back the labels; the error is %v", err)
	}
}

// May refuse, but promptly: an active set that makes progress needs a few pivots a row.
func TestKernelClassifierDoesNotCycle(t *testing.T) {
	x, y := labelled(45, 300, 3, 1, 100)
	checkNoCycle(t, minnorm.GaussianKernel{Gamma: 0.05}, x, y, true)
}

// Must answer. Half the weight on each of two equal rows with opposite labels is a certificate.
func TestContradictoryRowsAreNotSeparable(t *testing.T) {
	x, y := labelled(1, 50, 5, 4, 1)
	contradict(x, y)
	checkInseparable(t, minnorm.ExpKernel{}, x, y, true)
}

// May refuse, but not as inseparable: the second column separates the labels, by construction.
func TestPriceColumnIsSeparable(t *testing.T) {
	x, y := priced(1, 40, 2, 1e6)
	checkSeparable(t, minnorm.LinearKernel{}, x, y, false, true)
	checkSeparable(t, minnorm.PolynomialKernel{Coef: []float64{1, 2, 1}}, x, y, false, true)
}

// Must answer. These data have a fit without an intercept, and at unit diagonal their
// Gram matrix is well conditioned. The margin is checked in math/big.
func TestExpKernelWithAnIntercept(t *testing.T) {
	x, y := labelled(1, 50, 5, 4, 100)
	checkSeparable(t, minnorm.ExpKernel{Scale: 1}, x, y, true, false)
}

// May refuse. A nil error means a Gap near Tol, and not one of several percent.
func TestAcceptedGapIsSmall(t *testing.T) {
	data := func(seed uint64) (*mat.Dense, *mat.VecDense) { return labelled(27+seed, 20, 1, 1, 3) }
	checkFits(t, minnorm.GaussianKernel{Gamma: 1}, false, 40, data, gapIsSmall)
}

// May refuse. Gap bounds the error of Margin, with the Gram matrix's own rounding
// counted in. The true gap is from the coefficients and Dual, in math/big.
func TestReportedGapIsHonest(t *testing.T) {
	data := func(seed uint64) (*mat.Dense, *mat.VecDense) { return labelled(97+seed, 14, 1, 1, 3) }
	checkFits(t, minnorm.GaussianKernel{Gamma: 0.3}, false, 200, data, gapIsHonest)
}

// May refuse, with a remedy that exists. The first column separates the labels.
func TestSinglePrecisionGramMatrix(t *testing.T) {
	x, y := labelled(1, 60, 4, 1, 0)
	checkSinglePrecision(t, minnorm.LinearKernel{}, x, y, false)
}
