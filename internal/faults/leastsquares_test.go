package faults

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm"
)

var cubic = minnorm.PolynomialKernel{Coef: []float64{1, 3, 3, 1}}

// Must answer. The fit is the least-squares cubic, of residual 0.0656 (math/big). Scaled
// features find it, and coefficients on the four shortest rows can hold it.
func TestCubicKernelLeastSquaresOverFourDecades(t *testing.T) {
	x := column(1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000, 10000)
	y := perRow(x, func(_ int, r []float64) float64 { return math.Round(10 * math.Sqrt(r[0])) })
	f, err := minnorm.NewKernelInterpolant(t.Context(), cubic, x, y, leastSquares)
	if err != nil {
		t.Fatal(err)
	}
	_, want := exactLinearFit(powers(x, 3), y, 0)
	checkPredictions(t, f, x, want, 0.01)
}

// May refuse. Least squares is never worse than predicting zero, whose residual is 1.
func TestExpKernelLeastSquaresIsNoWorseThanZero(t *testing.T) {
	x, y := normal(1, 50, 1, 3), normal(2, 50, 1, 1).ColView(0)
	f, err := minnorm.NewKernelInterpolant(t.Context(), minnorm.ExpKernel{}, x, y, leastSquares)
	if refused(t, err, minnorm.ErrNotInterpolable) {
		return
	}
	checkPredictions(t, f, x, y, 1)
}

// Must answer. The slope against Unix time is 0.01; the exact fit is from math/big.
func TestLineThroughTimestamps(t *testing.T) {
	x := table(100, 2, func(i, j int) float64 { return []float64{1, 1.7e9 + float64(i)}[j] })
	y := perRow(x, func(i int, _ []float64) float64 { return 20 + 0.01*float64(i) + 0.01*math.Sin(float64(i)) })
	checkLinearFit(t, x, y, leastSquares, 1e-4)
}

// Must answer. Four independent columns have one least-squares fit (math/big).
func TestCubicInCalendarYears(t *testing.T) {
	years := table(31, 1, func(i, _ int) float64 { return 1990 + float64(i) })
	y := perRow(years, func(i int, _ []float64) float64 { return math.Sin(float64(i) / 5) })
	checkLinearFit(t, powers(years, 3), y, leastSquares, 1e-4)
}

// Must answer. With one row repeated or not, a condition number of 4e7 leaves eight
// digits of the solution (math/big).
func TestNearlyParallelRowsAreInterpolated(t *testing.T) {
	x := mat.NewDense(3, 2, []float64{1, 1, 1, 1 + 1e-7, 1, 1})
	checkLinearFit(t, x, vector(1, 2, 1), &minnorm.InterpolantOptions{}, 1e-6)
}

// Must answer. Gaussian rows are independent whatever the variances of the columns,
// so the rank is 200 and the residual 0. QR of Xᵀ finds both.
func TestFastFallingVariancesKeepTheirRank(t *testing.T) {
	x := normal(1, 200, 600, 1)
	x.Apply(func(_, j int, v float64) float64 { return v * math.Pow(float64(j+1), -5) }, x)
	y := perRow(x, func(_ int, r []float64) float64 { return floats.Sum(r) })
	f, err := minnorm.NewMinL2Interpolant(t.Context(), x, y, nil)
	if err != nil {
		t.Fatal(err)
	}
	var fitted mat.VecDense
	fitted.MulVec(x, f.Weights())
	if residual := distance(&fitted, y); f.Rank() != 200 || !(residual <= 1e-6) {
		t.Errorf("the rank is %d and the residual %.3g; want 200 and at most 1e-6", f.Rank(), residual)
	}
}

// Must answer. The weights are about (0, 0.997, −0.997), from math/big.
func TestWideRidgeWithADateColumn(t *testing.T) {
	x := mat.NewDense(2, 3, []float64{1.7e9, 1, 0, 1.7e9 + 60, 0, 1})
	checkLinearFit(t, x, vector(1, -1), &minnorm.InterpolantOptions{Ridge: 1e-3}, 1e-4)
}

// Must answer. The constant 1 is k(·, 0), so it is the interpolant, between the rows too.
func TestConstantIsACubic(t *testing.T) {
	x := table(21, 1, func(i, _ int) float64 { return 5 * float64(i) })
	y := perRow(x, func(int, []float64) float64 { return 1 })
	f, err := minnorm.NewKernelInterpolant(t.Context(), cubic, x, y, nil)
	if err != nil {
		t.Fatal(err)
	}
	checkPredictions(t, f, column(0, 2.5, 42, 99), vector(1, 1, 1, 1), 1e-5)
}

// Must answer. A ridge fit always exists (math/big), and a plain Cholesky solve
// gets these predictions to better than the tolerance.
func TestPolynomialRidgeOnARawTable(t *testing.T) {
	// Rooms, age in years, and floor area.
	mean, deviation := []float64{4, 40, 1500}, []float64{1, 15, 400}
	x, noise := normal(1, 60, 3, 1), normal(2, 60, 1, 10)
	x.Apply(func(_, j int, v float64) float64 { return math.Round(mean[j] + deviation[j]*v) }, x)
	y := perRow(x, func(i int, r []float64) float64 { return 10*r[0] - r[1] + 0.1*r[2] + noise.At(i, 0) })
	k := minnorm.PolynomialKernel{Coef: []float64{1, 2, 1}}
	f, err := minnorm.NewKernelInterpolant(t.Context(), k, x, y, &minnorm.InterpolantOptions{Ridge: 1})
	if err != nil {
		t.Fatal(err)
	}
	checkPredictions(t, f, x, exactKernelFit(k, x, y, 1), 0.01)
}

// Must answer. Tol is the largest Residual to accept, and θ = 1 leaves 0.001.
func TestPursuitHonoursTol(t *testing.T) {
	y := vector(0.999, 1.001)
	f, err := minnorm.NewMinL1Interpolant(t.Context(), column(1, 1), y, &minnorm.PursuitOptions{Tol: 0.01})
	if err != nil {
		t.Fatal(err)
	}
	theta := f.Weights().AtVec(0)
	if residual := distance(vector(theta, theta), y); !(residual <= 0.01*(1+1e-9)) {
		t.Errorf("θ = %v leaves a residual of %.3g, above Tol", theta, residual)
	}
}

// Must answer. Nothing interpolates at ridge 0, but the other fits exist (math/big)
// and are returned, with an error for the missing one or without.
func TestRidgePathKeepsTheFitsThatExist(t *testing.T) {
	k, x, y := minnorm.GaussianKernel{Gamma: 1}, column(0, 1, 1, 2), vector(0, 1, 2, 0)
	path, err := minnorm.RidgePath(t.Context(), k, x, y, []float64{0, 0.1, 1}, nil)
	found := 0
	for _, step := range path {
		if f := step.Interpolant; f != nil && f.Ridge() > 0 {
			found++
			checkPredictions(t, f, x, exactKernelFit(k, x, y, f.Ridge()), 1e-9)
		}
	}
	if found != 2 {
		t.Errorf("got %d of the 2 fits with a positive ridge; the error is %v", found, err)
	}
}
