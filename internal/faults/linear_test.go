package faults

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm"
)

// regression returns normal rows, and the target 3 + x₁ − 2x₂ + x₃/2 with noise.
func regression(seed uint64, n, d int, noise float64) (*mat.Dense, *mat.VecDense) {
	x, z := normal(seed, n, d, 1), normal(seed+50, n, 1, noise)
	return x, perRow(x, func(i int, r []float64) float64 { return 3 + r[0] - 2*r[1] + r[2]/2 + z.At(i, 0) })
}

// putInUnits turns the first column of x into whole numbers of the given centre and spread.
func putInUnits(x *mat.Dense, centre, spread float64) {
	for i := range x.RawMatrix().Rows {
		x.Set(i, 0, math.Round(centre+spread*x.At(i, 0)))
	}
}

// weightsWith returns n weights of 1, but for the given rows.
func weightsWith(n int, weight float64, rows ...int) *mat.VecDense {
	w := vector(slices.Repeat([]float64{1}, n)...)
	for _, i := range rows {
		w.SetVec(i, weight)
	}
	return w
}

// exactWeightedFit returns the fitted values of the θ and b that minimise
// Σ wᵢ(xᵢᵀθ + b − yᵢ)² + d·ridge·‖θ‖², from the normal equations in math/big. An infinite
// weight is taken as 2²⁵⁶, which is the limit to seventy digits.
func exactWeightedFit(x *mat.Dense, y, w *mat.VecDense, ridge float64, intercept bool) *mat.VecDense {
	n, d := x.Dims()
	if intercept {
		var wider mat.Dense
		wider.Augment(x, weightsWith(n, 1))
		x = &wider
	}
	weigh := func(v []*big.Float) (weighted []*big.Float) {
		for i := range v {
			weighted = append(weighted, mul(v[i], exact(min(w.AtVec(i), 0x1p256))))
		}
		return weighted
	}
	columns := exactRows(x.T())
	g := pairs(columns, func(u, v []*big.Float) *big.Float { return dot(weigh(u), v) })
	for j := range d {
		g[j][j] = add(g[j][j], exact(float64(d)*ridge))
	}
	return roundedVector(times(exactRows(x), solve(g, 0, times(columns, weigh(exactVector(y))))))
}

// exactLeaveOneOut refits without each row in turn. It returns the predictions
// at those rows, and their mean squared error.
func exactLeaveOneOut(x *mat.Dense, y *mat.VecDense, ridge float64, intercept bool) (*mat.VecDense, float64) {
	n := y.Len()
	left := perRow(x, func(i int, _ []float64) float64 {
		return exactWeightedFit(x, y, weightsWith(n, 0, i), ridge, intercept).AtVec(i)
	})
	return left, math.Pow(distance(left, y)*mat.Norm(y, 2), 2) / float64(n)
}

// wantKernelFit demands a KernelInterpolant whose values at the rows of at are want, to a relative tol.
func wantKernelFit(t *testing.T, k minnorm.Kernel, x *mat.Dense, y mat.Vector, o *minnorm.InterpolantOptions,
	at *mat.Dense, want mat.Vector, tol float64) {
	t.Helper()
	f, err := minnorm.NewKernelInterpolant(t.Context(), k, x, y, o)
	if err != nil {
		t.Error(err)
		return
	}
	wantPredictions(t, f, at, want, tol)
}

// wantPredictions compares a kernel fit at x with want, to a relative tol.
func wantPredictions(t *testing.T, f *minnorm.KernelInterpolant, x *mat.Dense, want mat.Vector, tol float64) {
	t.Helper()
	got, err := f.Predict(t.Context(), x)
	if err != nil {
		t.Fatal(err)
	}
	if off := distance(got, want); !(off <= tol) {
		t.Errorf("the predictions are off by %.3g, above %g; Rank is %d, Residual %.3g", off, tol, f.Rank(), f.Residual())
	}
}

// wantWeightedLine demands a MinL2Interpolant with the fitted values of exact arithmetic.
func wantWeightedLine(t *testing.T, x *mat.Dense, y, w *mat.VecDense, intercept bool) {
	t.Helper()
	o := &minnorm.InterpolantOptions{LeastSquares: true, RowWeights: w, Intercept: intercept}
	f, err := minnorm.NewMinL2Interpolant(t.Context(), x, y, o)
	if err != nil {
		t.Error(err)
		return
	}
	got, err := f.Predict(x)
	if err != nil {
		t.Fatal(err)
	}
	if off := distance(got, exactWeightedFit(x, y, w, 0, intercept)); !(off <= 1e-6) {
		t.Errorf("the fitted values are off by %.3g; Rank is %d", off, f.Rank())
	}
}

// wantCurve demands a learning curve of linear ridge. At the pilot's own size it is the
// leave-one-out error, and with so few columns it is nearly level from there on.
func wantCurve(t *testing.T, x *mat.Dense, y *mat.VecDense, o *minnorm.InterpolantOptions) {
	t.Helper()
	c, err := minnorm.NewLearningCurve(t.Context(), minnorm.LinearKernel{}, x, y, rand.NewPCG(1, 2), o)
	if err != nil {
		t.Error(err)
		return
	}
	_, want := exactLeaveOneOut(x, y, o.Ridge, o.Intercept)
	if f, err := c.At(int64(y.Len())); err != nil || !(math.Abs(f.MSE/want-1) <= 1e-3) {
		t.Errorf("at the pilot's size the error is %.6g (%v); refits give %.6g", f.MSE, err, want)
	}
	if f, err := c.At(int64(2 * y.Len())); err != nil || !(want/2 <= f.MSE && f.MSE <= 1.2*want) {
		t.Errorf("at twice the pilot the error is %.6g (%v); want a little below %.6g", f.MSE, err, want)
	}
}

// exactLasso returns the lasso's weights and fitted values on a few independent columns.
// It tries each pattern of signs in math/big, until one meets the conditions of optimality.
func exactLasso(x *mat.Dense, y *mat.VecDense, penalty float64, intercept bool) (weights, fitted *mat.VecDense) {
	n, d := x.Dims()
	columns := exactRows(x.T())
	if intercept {
		columns = append(columns, exactVector(weightsWith(n, 1)))
	}
	g, b := pairs(columns, dot), times(columns, exactVector(y))
	for pattern := range int(math.Pow(3, float64(d))) {
		signs, theta := make([]int, len(b)), exactVector(mat.NewVecDense(len(b), nil))
		var used []int
		for j := range b {
			if j < d {
				signs[j], pattern = pattern%3-1, pattern/3
			}
			if j == d || signs[j] != 0 {
				used = append(used, j)
			}
		}
		part, right := make([][]*big.Float, len(used)), make([]*big.Float, len(used))
		for at, i := range used {
			right[at] = sub(b[i], exact(penalty*float64(signs[i])))
			for _, j := range used {
				part[at] = append(part[at], g[i][j])
			}
		}
		for at, v := range solve(part, 0, right) {
			theta[used[at]] = v
		}
		optimal := true
		for j := range d {
			slope := math.Abs(rounded(sub(b[j], dot(g[j], theta))))
			optimal = optimal && theta[j].Sign() == signs[j] && (signs[j] != 0 || slope <= penalty)
		}
		if optimal {
			return roundedVector(theta[:d]), perRow(x, func(_ int, r []float64) float64 {
				row := append(exactVector(vector(r...)), exact(1))
				return rounded(dot(theta, row))
			})
		}
	}
	panic("no pattern of signs is optimal")
}

// wantLasso compares each weight of a fit, and its fitted values, with the exact ones.
func wantLasso(
	t *testing.T, f *minnorm.MinL1Interpolant, x *mat.Dense, y *mat.VecDense, penalty float64, intercept bool,
) {
	t.Helper()
	weights, fitted := exactLasso(x, y, penalty, intercept)
	for j, want := range weights.RawVector().Data {
		if got := f.Weights().AtVec(j); !(math.Abs(got-want) <= 1e-4*math.Abs(want)) {
			t.Errorf("penalty %g: weight %d is %.7g; want %.7g", penalty, j, got, want)
		}
	}
	got, err := f.Predict(x)
	if err != nil {
		t.Fatal(err)
	}
	if off := distance(got, fitted); !(off <= 1e-6) {
		t.Errorf("penalty %g: the fitted values are off by %.3g", penalty, off)
	}
}

// wantLassoPath demands the lasso at each positive penalty. At zero, where nothing
// interpolates, it takes either least squares, which is the limit, or nil with an error.
func wantLassoPath(t *testing.T, x *mat.Dense, y *mat.VecDense, penalties []float64, intercept bool) {
	t.Helper()
	path, err := minnorm.LassoPath(t.Context(), x, y, penalties, &minnorm.PursuitOptions{Intercept: intercept})
	if len(path) != len(penalties) {
		t.Errorf("got %d fits for %d penalties; the error is %v", len(path), len(penalties), err)
		return
	}
	for i, f := range path {
		if f != nil {
			wantLasso(t, f, x, y, penalties[i], intercept)
		} else if penalties[i] > 0 || !errors.Is(err, minnorm.ErrNotInterpolable) {
			t.Errorf("penalty %g has no fit; the error is %v", penalties[i], err)
		}
	}
}

// almostConstant returns n copies of c, with every third one float64 higher.
func almostConstant(n int, c float64) *mat.VecDense {
	y := vector(slices.Repeat([]float64{c}, n)...)
	for i := 0; i < n; i += 3 {
		y.SetVec(i, math.Nextafter(c, math.Inf(1)))
	}
	return y
}

// Must answer, and rightly. One very heavy row is fitted, and the others settle the rest
// (math/big). QR with the heavy row first finds that at any weight.
func TestOneVeryHeavyRow(t *testing.T) {
	x, y := regression(1, 20, 3, 0.3)
	for _, weight := range []float64{1e28, 1e32, 1e40} {
		w := weightsWith(20, weight, 7)
		for name, o := range map[string]*minnorm.InterpolantOptions{
			"plain":     {LeastSquares: true, RowWeights: w},
			"intercept": {LeastSquares: true, RowWeights: w, Intercept: true},
			"trend":     {LeastSquares: true, RowWeights: w, Degree: 1},
		} {
			t.Run(fmt.Sprint(name, " ", weight), func(t *testing.T) {
				wantKernelFit(t, minnorm.LinearKernel{}, x, y, o, x, exactWeightedFit(x, y, w, 0, name != "plain"), 1e-6)
			})
		}
	}
}

// Must answer. An infinite weight means that the row is fitted exactly, and the others
// by least squares under that constraint (math/big).
func TestInfiniteWeightPinsARow(t *testing.T) {
	x, y := regression(2, 15, 3, 0.5)
	wantWeightedLine(t, x, y, weightsWith(15, math.Inf(1), 4), true)
}

// Must answer. Ridge regression has a fit beside a column of prices, and so has a
// leave-one-out error (refits in math/big).
func TestLearningCurveBesidePrices(t *testing.T) {
	x, y := regression(3, 60, 4, 0.5)
	putInUnits(x, 3e6, 1e6)
	wantCurve(t, x, y, &minnorm.InterpolantOptions{Ridge: 0.01, Intercept: true})
}

// Must answer. Least squares has a leave-one-out error (refits in math/big), and on a noisy
// linear target it is far below that of a kernel that interpolates.
func TestSelectKernelScoresLeastSquares(t *testing.T) {
	x, y := regression(4, 50, 3, 0.3)
	kernels := []minnorm.Kernel{minnorm.GaussianKernel{}, minnorm.LinearKernel{}}
	o := &minnorm.InterpolantOptions{LeastSquares: true, Intercept: true}
	s, err := minnorm.SelectKernel(t.Context(), kernels, x, y, []float64{0}, o)
	if err != nil {
		t.Fatal(err)
	}
	if _, want := exactLeaveOneOut(x, y, 0, true); !(math.Abs(s.Errors.At(1, 0)/want-1) <= 1e-6) {
		t.Errorf("least squares scores %.6g, but refits give %.6g", s.Errors.At(1, 0), want)
	}
	if s.Best.Kernel() != kernels[1] {
		t.Errorf("the choice is %T, which scores %.3g; want the linear kernel", s.Best.Kernel(), s.Errors.At(0, 0))
	}
}

// Must answer. Nothing interpolates 30 noisy rows of 4 columns, but the fits at the
// positive penalties exist (math/big), and are returned.
func TestLassoPathDownToZero(t *testing.T) {
	x, y := regression(5, 30, 4, 0.5)
	wantLassoPath(t, x, y, []float64{30, 5, 0.5, 0}, false)
}

// Must answer. The intercept takes up the offset of a date, in microseconds or nanoseconds.
// Only the weights and fitted values are demanded (math/big), and nothing of Dual.
func TestLassoBesideFineDates(t *testing.T) {
	for _, perSecond := range []float64{1e6, 1e9} {
		for seed := range uint64(4) {
			x, y := regression(seed, 50, 4, 0.3)
			putInUnits(x, 1.7e9*perSecond, 3600*perSecond)
			f, err := minnorm.NewMinL1Interpolant(t.Context(), x, y, &minnorm.PursuitOptions{Penalty: 1, Intercept: true})
			if err != nil {
				t.Errorf("%g ticks a second, seed %d: %v", perSecond, seed, err)
				continue
			}
			wantLasso(t, f, x, y, 1, true)
		}
	}
}

// Must answer. The target is 0.3 or 0.1 + 0.2, so the intercept alone fits it to the last bit.
func TestTargetConstantButForItsLastBit(t *testing.T) {
	x, y := normal(6, 30, 1, 1), almostConstant(30, 0.3)
	t.Run("lasso", func(t *testing.T) {
		f, err := minnorm.NewMinL1Interpolant(t.Context(), x, y, &minnorm.PursuitOptions{Penalty: 0.1, Intercept: true})
		if err != nil {
			t.Fatal(err)
		}
		wantLasso(t, f, x, y, 0.1, true)
	})
	t.Run("kernel", func(t *testing.T) {
		wantKernelFit(t, minnorm.GaussianKernel{}, x, y, &minnorm.InterpolantOptions{Intercept: true}, x, y, 1e-12)
	})
}
