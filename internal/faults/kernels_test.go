package faults

import (
	"math"
	"math/rand/v2"
	"regexp"
	"strconv"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm"
)

// noisyWave returns a wave along the first column of x, with noise.
func noisyWave(seed uint64, x *mat.Dense, frequency, noise float64) *mat.VecDense {
	z := normal(seed, x.RawMatrix().Rows, 1, noise)
	return perRow(x, func(i int, r []float64) float64 { return math.Sin(frequency*r[0]) + z.At(i, 0) })
}

// namedRidge finds the first number after the last mention of Ridge.
var namedRidge = regexp.MustCompile(`^.*Ridge\D*(\d+(?:\.\d+)?(?:e[-+]?\d+)?)`)

// wantFairRidgeAdvice accepts a spline that interpolates. If it is refused, the error must name
// a Ridge that gets a fit. That fit must stay near the targets, unless a much smaller Ridge is refused.
func wantFairRidgeAdvice(t *testing.T, k minnorm.SplineKernel, x *mat.Dense, y *mat.VecDense) {
	t.Helper()
	fit := func(ridge float64) (*minnorm.KernelInterpolant, error) {
		return minnorm.NewKernelInterpolant(t.Context(), k, x, y, &minnorm.InterpolantOptions{Ridge: ridge})
	}
	f, err := fit(0)
	if !refused(t, err) {
		wantPredictions(t, f, x, y, 1e-5)
		return
	}
	match := namedRidge.FindStringSubmatch(err.Error())
	if match == nil {
		t.Fatal("the error names no Ridge")
	}
	named, err := strconv.ParseFloat(match[1], 64)
	if err != nil {
		t.Fatal(err)
	}
	if f, err = fit(named); err != nil {
		t.Fatalf("the error names a Ridge of %g, which is refused too: %v", named, err)
	}
	if _, err := fit(named / 30); err == nil {
		wantPredictions(t, f, x, y, 0.01)
	}
}

// wantFeatureFit is for random features that are dependent to rounding, whose exact least
// squares no float64 weights can hold. So it demands only a fit about as close to y as the
// one on the singular values above a millionth of the largest, and a true Residual.
func wantFeatureFit(
	t *testing.T, k *minnorm.RandomFeatures, f *minnorm.KernelInterpolant, x *mat.Dense, y *mat.VecDense,
) {
	t.Helper()
	phi, err := k.Features(t.Context(), x)
	if err != nil {
		t.Fatal(err)
	}
	var svd mat.SVD
	if !svd.Factorize(phi, mat.SVDThin) {
		t.Fatal("the features have no singular value decomposition")
	}
	var weights, truncated mat.VecDense
	svd.SolveVecTo(&weights, y, svd.Rank(1e-6))
	truncated.MulVec(phi, &weights)
	got, err := f.Predict(t.Context(), x)
	if err != nil {
		t.Fatal(err)
	}
	left, want := distance(got, y), distance(&truncated, y)
	if !(left <= 1.05*want && math.Abs(f.Residual()/left-1) <= 0.05) {
		t.Errorf("the fit leaves %.4g of y, and Residual is %.4g; a truncated SVD leaves %.4g", left, f.Residual(), want)
	}
}

// posteriorMean returns k(at, X)(K + ridge·I)⁻¹y, from math/big.
func posteriorMean(k minnorm.Kernel, x *mat.Dense, y *mat.VecDense, ridge float64, at *mat.Dense) *mat.VecDense {
	rows, a := exactRows(x), solve(exactGram(k, x), ridge, exactVector(y))
	return perRow(at, func(_ int, r []float64) float64 {
		point, sum := exactVector(vector(r...)), exact(0)
		for i, row := range rows {
			sum = add(sum, mul(a[i], exactKernel(k, point, row)))
		}
		return rounded(sum)
	})
}

// May refuse, with advice that refits bear out. Two of the sites nearly coincide.
func TestRefusedSplineNamesAFairRidge(t *testing.T) {
	x := uniform(1, 120, 2, 1)
	x.SetRow(1, []float64{x.At(0, 0) + 1e-8, x.At(0, 1)})
	wantFairRidgeAdvice(t, minnorm.SplineKernel{Power: 2}, x, noisyWave(1, x, 6, 0.1))
}

// Must answer. Least squares has a fit at the numerical rank, and this column is standard already.
func TestLeastSquaresOnRandomFeatures(t *testing.T) {
	x := normal(1, 200, 1, 1)
	y := noisyWave(2, x, 2, 0.1)
	for _, width := range []int{20, 40, 100} {
		k, err := minnorm.NewRandomFeatures(minnorm.GaussianKernel{}, width, 1, rand.NewPCG(1, 2))
		if err != nil {
			t.Fatal(err)
		}
		f, err := minnorm.NewKernelInterpolant(t.Context(), k, x, y, &minnorm.InterpolantOptions{LeastSquares: true})
		if err != nil {
			t.Errorf("width %d: %v", width, err)
			continue
		}
		wantFeatureFit(t, k, f, x, y)
	}
}

// Must answer. At this ridge the rounding of K alone leaves a residual above 1e-6, so none
// is demanded. But plain Cholesky gets the predictions to five digits (math/big), and
// three are demanded.
func TestGaussianProcessWithATinyRidge(t *testing.T) {
	k, x, at := minnorm.GaussianKernel{Gamma: 0.5}, uniform(1, 50, 1, 5), column(0.5, 1.25, 2, 2.75, 3.5, 4.5)
	y := noisyWave(2, x, 1, 0.2)
	wantKernelFit(t, k, x, y, &minnorm.InterpolantOptions{Ridge: 1e-10}, at, posteriorMean(k, x, y, 1e-10, at), 1e-3)
}

// naturalSpline returns the knots and the points midway between them, and the natural
// cubic spline there. Its second derivatives solve a diagonally dominant tridiagonal system.
func naturalSpline(x *mat.Dense, y *mat.VecDense) (at *mat.Dense, values *mat.VecDense) {
	n := y.Len()
	knots, order, v := mat.Col(nil, 0, x), make([]int, n), make([]float64, n)
	floats.Argsort(knots, order)
	for i, from := range order {
		v[i] = y.AtVec(from)
	}
	upper, second := make([]float64, n), make([]float64, n)
	for i := 1; i < n-1; i++ {
		left, right := knots[i]-knots[i-1], knots[i+1]-knots[i]
		pivot := 2*(left+right) - left*upper[i-1]
		upper[i] = right / pivot
		second[i] = (6*((v[i+1]-v[i])/right-(v[i]-v[i-1])/left) - left*second[i-1]) / pivot
	}
	for i := n - 2; i > 0; i-- {
		second[i] -= upper[i] * second[i+1]
	}
	for i := range n - 1 {
		h := knots[i+1] - knots[i]
		knots = append(knots, knots[i]+h/2)
		v = append(v, (v[i]+v[i+1])/2-h*h*(second[i]+second[i+1])/16)
	}
	return column(knots...), vector(v...)
}

// wantCubicSpline demands that fit give the natural cubic spline, at the knots and between them.
func wantCubicSpline(
	t *testing.T, x *mat.Dense, y *mat.VecDense, fit func(x, y mat.Matrix) (*minnorm.KernelInterpolant, error),
) {
	t.Helper()
	f, err := fit(x, y)
	if err != nil {
		t.Error(err)
		return
	}
	at, want := naturalSpline(x, y)
	wantPredictions(t, f, x, y, 1e-5)
	wantPredictions(t, f, at, want, 1e-5)
}

// Must answer. The natural cubic spline is well conditioned however the knots are spaced,
// and a tridiagonal solve finds it.
func TestCubicSplineOnUnevenKnots(t *testing.T) {
	fit := func(x, y mat.Matrix) (*minnorm.KernelInterpolant, error) {
		return minnorm.NewKernelInterpolant(t.Context(), minnorm.SplineKernel{Power: 3}, x, y, nil)
	}
	t.Run("four decades", func(t *testing.T) {
		x := column(0.3, 0.5, 1, 2, 10, 100, 1000, 4000, 8000)
		wantCubicSpline(t, x, perRow(x, func(_ int, r []float64) float64 { return math.Log(r[0]) }), fit)
	})
	t.Run("random and noisy", func(t *testing.T) {
		for seed := range uint64(4) {
			x := uniform(seed, 110, 1, 1)
			wantCubicSpline(t, x, noisyWave(seed, x, 6, 0.1), fit)
		}
	})
}
