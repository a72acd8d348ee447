package apitest

import (
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm"
	"github.com/minnorm/minnorm/internal/mnist"
)

var leastSquares = &minnorm.InterpolantOptions{LeastSquares: true}

func withRidge(k mat.Matrix, ridge float64) *mat.Dense {
	a := mat.DenseCopyOf(k)
	for i := range a.RawMatrix().Rows {
		a.Set(i, i, a.At(i, i)+ridge)
	}
	return a
}

// pseudoSolve returns A⁺B, by the singular value decomposition.
func pseudoSolve(a, b mat.Matrix) *mat.Dense {
	var svd mat.SVD
	var x mat.Dense
	svd.Factorize(a, mat.SVDThin)
	svd.SolveTo(&x, b, svd.Rank(1e-11))
	return &x
}

func TestInterpolantMatchesADenseSolve(t *testing.T) {
	rng, k := seeded(1), minnorm.LaplaceKernel{}
	for _, n := range []int{1, 2, 3, 4, 7, 8, 9, 19, 20, 21, 40, 41, 95, 96, 97} {
		for i, ridge := range []float64{0, 0.1} {
			d, targets := []int{1, 6}[n%2], 1+4*i
			x, y, z := gaussian(rng, n, d), gaussian(rng, n, targets), gaussian(rng, 25, d)
			gram := pairwise(k.Eval, x, x)
			a := pseudoSolve(withRidge(gram, ridge), y)
			for _, ctx := range contexts {
				f := must(minnorm.NewKernelInterpolant(ctx, k, x, y, &minnorm.InterpolantOptions{Ridge: ridge}))
				tol := 1e-14 * f.Condition()
				wantMatrix(t, "the coefficients", f.Coefficients(), a, tol)
				wantMatrix(t, "the prediction", must(f.Predict(ctx, z)), product(pairwise(k.Eval, z, x), a), tol)
				norm := math.Sqrt(mat.Inner(a.ColView(targets-1), gram, a.ColView(targets-1)))
				wantNear(t, "the norm", f.Norms()[targets-1], norm, tol*norm)
				if f.Rank() != n || f.Residual() > tol || f.Ridge() != ridge {
					t.Errorf("n = %d: rank %d, residual %g, ridge %g", n, f.Rank(), f.Residual(), f.Ridge())
				}
			}
		}
	}
}

func TestLinearInterpolantOfTwoRows(t *testing.T) {
	f := must(minnorm.NewKernelInterpolant(
		ctx, minnorm.LinearKernel{}, matrix([]float64{1, 0, 1}, []float64{0, 1, 1}), vector(1, 1), nil))
	wantMatrix(t, "the weights",
		must(f.Predict(ctx, mat.NewDiagDense(3, []float64{1, 1, 1}))), vector(1.0/3, 1.0/3, 2.0/3), 1e-15)
}

func TestRepeatedRowsChangeNothing(t *testing.T) {
	rng := seeded(2)
	x, y, z := gaussian(rng, 4, 5), gaussian(rng, 4, 1), gaussian(rng, 10, 5)
	var twiceX, twiceY mat.Dense
	twiceX.Stack(x, x)
	twiceY.Stack(y, y)
	for _, d := range definitions {
		once := must(minnorm.NewKernelInterpolant(ctx, d.kernel, x, y, nil))
		twice := must(minnorm.NewKernelInterpolant(ctx, d.kernel, &twiceX, &twiceY, nil))
		if twice.Rank() != 4 {
			t.Errorf("%T: rank %d", d.kernel, twice.Rank())
		}
		wantMatrix(t, "the prediction", must(twice.Predict(ctx, z)), must(once.Predict(ctx, z)), 1e-12)
		wantNear(t, "the norm", twice.Norms()[0], once.Norms()[0], 1e-12)
	}
}

func TestConflictingLabels(t *testing.T) {
	k, x, y := minnorm.GaussianKernel{}, vector(3, 3), vector(0, 2)
	wantError(t, errorOf(minnorm.NewKernelInterpolant(ctx, k, x, y, nil)),
		minnorm.ErrNotInterpolable, "LeastSquares", "Ridge")
	f := must(minnorm.NewKernelInterpolant(ctx, k, x, y, leastSquares))
	wantMatrix(t, "the prediction", must(f.Predict(ctx, x)), vector(1, 1), 1e-15)
	wantNear(t, "the residual", f.Residual(), math.Sqrt(0.5), 1e-15)
}

func TestSmoothKernelFitsOnlySmoothTargets(t *testing.T) {
	k, x := minnorm.GaussianKernel{Gamma: 1}, generate(80, 1, func(i, _ int) float64 { return float64(i) / 79 })
	f := must(minnorm.NewKernelInterpolant(
		ctx, k, x, generate(80, 1, func(i, _ int) float64 { return math.Sin(3 * x.At(i, 0)) }), nil))
	if f.Rank() < 10 || f.Rank() > 11 || f.Residual() > 1e-7 {
		t.Errorf("rank %d, residual %g", f.Rank(), f.Residual())
	}
	wantNear(t, "the prediction", must(f.Predict(ctx, vector(0.31))).At(0, 0), math.Sin(0.93), 1e-7)
	wantError(t, errorOf(minnorm.NewKernelInterpolant(ctx, k, x, gaussian(seeded(3), 80, 1), nil)),
		minnorm.ErrNotInterpolable)
}

func TestRankIsJudgedAtUnitDiagonal(t *testing.T) {
	rng := seeded(4)
	x := gaussian(rng, 60, 30)
	x.SetRow(17, scaled(7, x.RowView(17).T()).RawRowView(0))
	g := must(minnorm.NewGramFactor(smallTiles, minnorm.ExpKernel{}, x, nil))
	if g.Rank() != 60 || g.Condition() > 1e5 {
		t.Errorf("rank %d, condition %g", g.Rank(), g.Condition())
	}
	if f := must(minnorm.NewKernelInterpolant(ctx, minnorm.ExpKernel{}, x, gaussian(rng, 60, 1), nil)); f.Rank() != 60 {
		t.Errorf("rank %d", f.Rank())
	}
}

func TestLinearKernelOnBothSidesOfTheThreshold(t *testing.T) {
	const n = 50
	rng := seeded(5)
	for _, p := range []int{1, 10, 25, 26, n - 1, n, n + 1, 200} {
		x, y, z := gaussian(rng, n, p), gaussian(rng, n, 2), gaussian(rng, 7, p)
		g := must(minnorm.NewGramFactor(smallTiles, minnorm.LinearKernel{}, x, leastSquares))
		if g.Rank() != min(n, p) {
			t.Errorf("p = %d: rank %d", p, g.Rank())
		}
		tol := 1e-14 * max(g.Condition(), 100)
		wantMatrix(t, fmt.Sprint("the prediction at p = ", p),
			must(must(g.Interpolate(ctx, y)).Predict(ctx, z)), product(z, pseudoSolve(x, y)), tol)
		weights := pseudoSolve(x.T(), z.T())
		gains := generate(7, 1, func(i, _ int) float64 { return mat.Dot(weights.ColView(i), weights.ColView(i)) })
		wantMatrix(t, fmt.Sprint("the noise gain at p = ", p), must(g.NoiseGain(smallTiles, z)), gains, tol)
	}
}

func TestZeroKernelAndZeroTargets(t *testing.T) {
	zeros := mat.NewDense(5, 2, nil)
	f := must(minnorm.NewKernelInterpolant(ctx, minnorm.LinearKernel{}, zeros, zeros, nil))
	if f.Rank() != 0 || f.Residual() != 0 || mat.Norm(f.Coefficients(), 1) != 0 {
		t.Errorf("rank %d, residual %g", f.Rank(), f.Residual())
	}
	wantError(t, errorOf(minnorm.NewKernelInterpolant(ctx, minnorm.LinearKernel{}, zeros, vector(1, 1, 1, 1, 1), nil)),
		minnorm.ErrNotInterpolable)
}

func TestTargetsOfAnySize(t *testing.T) {
	rng, k := seeded(6), minnorm.GaussianKernel{}
	x, y := gaussian(rng, 10, 5), gaussian(rng, 10, 1)
	unit := must(minnorm.NewKernelInterpolant(ctx, k, x, y, nil))
	for _, size := range []float64{1e-250, 1e250} {
		f := must(minnorm.NewKernelInterpolant(ctx, k, x, scaled(size, y), nil))
		wantMatrix(t, "the fit", must(f.Predict(ctx, x)), scaled(size, y), 1e-13)
		wantNear(t, "the norm", f.Norms()[0]/size, unit.Norms()[0], 1e-13)
	}
}

func TestSmallRidgeRescuesASingularKernel(t *testing.T) {
	rng := seeded(7)
	x, y := gaussian(rng, 600, 4), gaussian(rng, 600, 1)
	k := minnorm.ExpKernel{Scale: 0.1}
	wantError(t, errorOf(minnorm.NewKernelInterpolant(ctx, k, x, y, nil)), minnorm.ErrNotInterpolable)
	f := must(minnorm.NewKernelInterpolant(ctx, k, x, y, &minnorm.InterpolantOptions{Ridge: 1e-8}))
	if f.Rank() != 600 {
		t.Errorf("rank %d", f.Rank())
	}
}

func TestLeaveOneOutMatchesRefits(t *testing.T) {
	const n = 45
	rng, k := seeded(8), minnorm.NTK{Bias: true}
	x, y := gaussian(rng, n, 4), gaussian(rng, n, 2)
	ridges := []float64{0.3, 0, 1e-3}
	for at, fit := range must(minnorm.RidgePath(smallTiles, k, x, y, ridges, nil)) {
		o := &minnorm.InterpolantOptions{Ridge: ridges[at]}
		want := mat.NewDense(n, 2, nil)
		for out := range n {
			without := func(m *mat.Dense) *mat.Dense {
				return generate(n-1, m.RawMatrix().Cols, func(i, j int) float64 { return m.At((out+1+i)%n, j) })
			}
			f := must(minnorm.NewKernelInterpolant(ctx, k, without(x), without(y), o))
			want.SetRow(out, must(f.Predict(ctx, x.RowView(out).T())).RawRowView(0))
		}
		g := must(minnorm.NewGramFactor(smallTiles, k, x, o))
		wantMatrix(t, "LeaveOneOut", must(g.LeaveOneOut(smallTiles, y)), want, 1e-11)
		wantMatrix(t, "the path's fit",
			fit.Interpolant.Coefficients(), must(g.Interpolate(ctx, y)).Coefficients(), 1e-12)
		want.Sub(want, y)
		wantNear(t, "the path's error", fit.LeaveOneOut[1], mat.Dot(want.ColView(1), want.ColView(1))/n, 1e-11)
	}
}

func TestLeaveOneOutRefusesASingularMatrix(t *testing.T) {
	k, x, y := minnorm.GaussianKernel{}, vector(0, 1, 1), vector(1, 2, 2)
	wantError(t, errorOf(must(minnorm.NewGramFactor(ctx, k, x, nil)).LeaveOneOut(ctx, y)),
		minnorm.ErrNotInterpolable, "Ridge")
	path := must(minnorm.RidgePath(ctx, k, x, y, []float64{0, 1}, nil))
	if path[0].LeaveOneOut != nil || path[1].LeaveOneOut == nil {
		t.Errorf("the path is %+v", path)
	}
}

func loadMNIST(t testing.TB) (train, test mnist.Set) {
	train, test, err := mnist.Load("../../testdata/mnist")
	if err != nil {
		t.Fatal(err)
	}
	return train, test
}

// The expected values were computed with NumPy.
func TestMNISTPairs(t *testing.T) {
	train, test := loadMNIST(t)
	for pair, want := range map[[2]byte][]float64{
		{2, 5}: {.0926, .0930, .0962, .1271}, {3, 8}: {.2262, .2268, .2325, .2800},
		{4, 9}: {.2038, .2042, .2086, .2629},
	} {
		x, y := train.Pair(pair[0], pair[1])
		testX, testY := test.Pair(pair[0], pair[1])
		k, ridges := minnorm.GaussianKernel{Gamma: mnist.Gamma}, []float64{0, 0.01, 0.1, 1}
		for i, fit := range must(minnorm.RidgePath(ctx, k, x, y, ridges, nil)) {
			miss := must(fit.Interpolant.Predict(ctx, testX))
			miss.Sub(miss, testY)
			wantNear(t, fmt.Sprint("the test error of ", pair),
				math.Pow(mat.Norm(miss, 2), 2)/float64(testY.Len()), want[i], 1e-4)
		}
	}
}

func TestMNISTTenClasses(t *testing.T) {
	train, test := loadMNIST(t)
	f := must(minnorm.NewKernelInterpolant(
		ctx, minnorm.GaussianKernel{Gamma: mnist.Gamma}, train.Images, train.OneHot(), nil))
	wantNear(t, "the errors", float64(test.Errors(must(f.Predict(ctx, test.Images)))), 67, 1)
	wantNear(t, "the residual", f.Residual(), 0, 1e-13)
}
