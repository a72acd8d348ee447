package apitest

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm"
)

var iterativeSolvers = []minnorm.Solver{minnorm.IterativeSolver, minnorm.MatrixFreeSolver}

// pastOneBlock is more rows than a preconditioner factorises whole, at up to 8 columns.
const pastOneBlock = 700

func uniform(seed uint64, rows, cols int) *mat.Dense {
	rng := seeded(seed)
	return generate(rows, cols, func(int, int) float64 { return rng.Float64() })
}

func solveBy(
	ctx context.Context, solver minnorm.Solver, k minnorm.Kernel, x, y mat.Matrix, o minnorm.InterpolantOptions,
) (*minnorm.KernelInterpolant, error) {
	o.Solver = solver
	return minnorm.NewKernelInterpolant(ctx, k, x, y, &o)
}

// wantAsDirect fits by each iterative solver, and compares all that a fit says.
func wantAsDirect(t *testing.T, name string, k minnorm.Kernel, x, y, z mat.Matrix, o minnorm.InterpolantOptions) {
	t.Helper()
	o.Tol = 1e-9
	want := must(solveBy(ctx, minnorm.DirectSolver, k, x, y, o))
	for _, solver := range iterativeSolvers {
		name := fmt.Sprintf("%s by solver %d", name, solver)
		got, err := solveBy(ctx, solver, k, x, y, o)
		if err != nil {
			t.Errorf("%s: %v", name, err)
			continue
		}
		wantMatrix(t, name, must(got.Predict(ctx, z)), must(want.Predict(ctx, z)), 1e-6)
		wantMatrix(t, name+", coefficients", got.Coefficients(), want.Coefficients(), 1e-6)
		wantMatrix(t, name+", norms", vector(got.Norms()...), vector(want.Norms()...), 1e-6)
		wantNear(t, name+", residual", got.Residual(), want.Residual(), o.Tol)
		wantNear(t, name+", log condition", math.Log10(got.Condition()), math.Log10(want.Condition()), 1)
		if got.Rank() != want.Rank() || got.Passes() < 2 || want.Passes() != 0 {
			t.Errorf("%s has rank %d after %d passes, and Cholesky %d after %d",
				name, got.Rank(), got.Passes(), want.Rank(), want.Passes())
		}
	}
}

func TestIterationServesEveryKernel(t *testing.T) {
	x, y, z := gaussian(seeded(1), pastOneBlock, 6), gaussian(seeded(2), pastOneBlock, 2), gaussian(seeded(3), 30, 6)
	laplace := minnorm.LaplaceKernel{}
	for _, c := range []struct {
		kernel minnorm.Kernel
		ridge  float64
	}{
		{laplace, 0},
		{laplace, 0.3},
		{minnorm.GaussianKernel{Gamma: 1}, 0},
		{minnorm.GaussianKernel{Gamma: 0.02}, 1e-3},
		{minnorm.ExpKernel{}, 0.01},
		{minnorm.NTK{}, 0},
		{minnorm.LinearKernel{}, 0.5},
		{minnorm.PolynomialKernel{Coef: []float64{1, 1, 1}}, 0.1},
		{must(minnorm.NewFiniteNTK(30, 6, seeded(4))), 0.1},
		{minnorm.KernelFunc(func(x, z []float64) float64 {
			return math.Exp(-math.Abs(x[0]-z[0]) - math.Abs(x[1]-z[1]))
		}), 0},
	} {
		wantAsDirect(t, fmt.Sprintf("%T", c.kernel), c.kernel, x, y, z, minnorm.InterpolantOptions{Ridge: c.ridge})
	}
	own, across := must(minnorm.Gram(ctx, laplace, x)), must(minnorm.CrossGram(ctx, laplace, z, x))
	wantAsDirect(t, "precomputed", minnorm.PrecomputedKernel{}, own, y, across, minnorm.InterpolantOptions{})
}

func TestIterationOnRawTables(t *testing.T) {
	const n = pastOneBlock
	rng, y := seeded(5), gaussian(seeded(6), n, 1)
	base, none := uniform(7, n, 3), minnorm.InterpolantOptions{}

	stamped := generate(n, 2, func(i, j int) float64 {
		return []float64{1.7e9 + 60*float64(i), 5e6 + 1e3*base.At(i, 0)}[j]
	})
	wantAsDirect(t, "sorted timestamps", minnorm.LaplaceKernel{Gamma: 1e-3}, stamped, y, stamped, none)

	units := generate(n, 3, func(i, j int) float64 { return base.At(i, j) * math.Pow(1e3, float64(j-1)) })
	wantAsDirect(t, "mixed units", minnorm.LaplaceKernel{}, units, y, units, none)

	lattice := generate(1000, 3, func(i, j int) float64 { return float64(i / int(math.Pow10(j)) % 10) })
	wantAsDirect(t, "ties", minnorm.LaplaceKernel{}, lattice, gaussian(rng, 1000, 1), base, none)

	again := func(m mat.Matrix) *mat.Dense {
		_, cols := m.Dims()
		return generate(n+200, cols, func(i, j int) float64 { return m.At(i%n%(n-50), j) })
	}
	wantAsDirect(t, "repeated rows", minnorm.LaplaceKernel{}, again(base), again(y), base, none)
	clashing := gaussian(rng, n+200, 2)
	wantAsDirect(t, "clashing rows", minnorm.LaplaceKernel{}, again(base), clashing, base, *leastSquares)
	wantAsDirect(t, "clashing rows and a ridge", minnorm.LaplaceKernel{}, again(base), clashing, base,
		minnorm.InterpolantOptions{Ridge: 0.1})
	for _, solver := range iterativeSolvers {
		wantError(t, errorOf(solveBy(ctx, solver, minnorm.LaplaceKernel{}, again(base), clashing, none)),
			minnorm.ErrNotInterpolable)
	}
}

func TestIterationHoldsEachTargetToItsOwnScale(t *testing.T) {
	rng, x, k := seeded(8), uniform(9, pastOneBlock, 3), minnorm.LaplaceKernel{}
	sizes := []float64{1, 0, 1e-150, 1e150}
	y := generate(pastOneBlock, 30, func(_, j int) float64 { return sizes[j%4] * rng.NormFloat64() })
	gram := must(minnorm.Gram(ctx, k, x))
	for _, solver := range iterativeSolvers {
		f := must(solveBy(ctx, solver, k, x, y, minnorm.InterpolantOptions{Tol: 1e-4}))
		var rest mat.Dense
		rest.Sub(product(gram, f.Coefficients()), y)
		worst := 0.0
		for j := range 30 {
			if left := mat.Norm(rest.ColView(j), 2); left != 0 {
				worst = max(worst, left/mat.Norm(y.ColView(j), 2))
			}
		}
		wantNear(t, "Residual", f.Residual(), worst, 1e-11)
		if !(worst <= 1e-4) || worst < 1e-9 {
			t.Errorf("solver %d stopped at %g, for a Tol of 1e-4", solver, worst)
		}
		zero := must(solveBy(ctx, solver, k, x, mat.NewVecDense(pastOneBlock, nil), minnorm.InterpolantOptions{}))
		if mat.Norm(zero.Coefficients(), 1) != 0 || zero.Residual() != 0 || zero.Rank() != pastOneBlock {
			t.Errorf("a zero target has residual %g and rank %d", zero.Residual(), zero.Rank())
		}
	}
}

func TestAChosenSolverStallsSoonAndSaysWhy(t *testing.T) {
	x, y := uniform(10, pastOneBlock, 3), gaussian(seeded(11), pastOneBlock, 1)
	indefinite := minnorm.KernelFunc(func(x, z []float64) float64 { return 1 + math.Abs(x[0]-z[0]) })
	for _, solver := range iterativeSolvers {
		for _, c := range []struct {
			kernel minnorm.Kernel
			y      mat.Matrix
			tol    float64
		}{
			{minnorm.GaussianKernel{}, y, 0},
			{minnorm.LinearKernel{}, x, 0}, // in the range of a singular K, whose rank only Cholesky can tell
			{indefinite, y, 0},
			{minnorm.LaplaceKernel{}, y, 1e-17},
		} {
			passes := 0
			counting := minnorm.WithCompute(ctx, minnorm.Compute{Progress: func(p minnorm.Progress) {
				if p.Stage == "passes" {
					passes = p.Done
				}
			}})
			_, err := solveBy(counting, solver, c.kernel, x, c.y, minnorm.InterpolantOptions{Tol: c.tol})
			wantError(t, err, minnorm.ErrNoConvergence, "residual", "Ridge")
			if passes > 30 {
				t.Errorf("%T stalled after %d passes", c.kernel, passes)
			}
		}
	}
}

func TestPassesAreReportedWithAnEstimate(t *testing.T) {
	var reports []minnorm.Progress
	watched := minnorm.WithCompute(ctx, minnorm.Compute{Progress: func(p minnorm.Progress) {
		if p.Stage == "passes" {
			reports = append(reports, p)
		}
	}})
	x, y := uniform(12, 2000, 8), gaussian(seeded(13), 2000, 1)
	f := must(solveBy(
		watched, minnorm.IterativeSolver, minnorm.LaplaceKernel{}, x, y, minnorm.InterpolantOptions{Tol: 1e-10}))
	rising := slices.IsSortedFunc(reports, func(a, b minnorm.Progress) int { return a.Done - b.Done })
	if last := reports[len(reports)-1]; !rising || last.Done != f.Passes() || last.Total != f.Passes() {
		t.Errorf("a fit of %d passes reported %v", f.Passes(), reports)
	}
	wantNear(t, "the estimate at half way", float64(reports[len(reports)/2].Total), float64(f.Passes()), 3)
}

func TestMatrixFreeFitsWhereNoGramMatrixDoes(t *testing.T) {
	const n, limit = 5000, 16 << 20 // the triangle alone takes 100 MB
	x, y, k := uniform(14, n, 4), gaussian(seeded(15), n, 1), minnorm.LaplaceKernel{}
	tight := minnorm.WithCompute(ctx, minnorm.Compute{MaxBytes: limit})
	for _, solver := range []minnorm.Solver{minnorm.AutoSolver, minnorm.DirectSolver, minnorm.IterativeSolver} {
		wantError(t, errorOf(solveBy(tight, solver, k, x, y, minnorm.InterpolantOptions{})),
			minnorm.ErrTooLarge, "MatrixFreeSolver")
	}
	f := must(solveBy(tight, minnorm.MatrixFreeSolver, k, x, y, minnorm.InterpolantOptions{}))
	wantMatrix(t, "the fit at its rows", must(f.Predict(ctx, x)), y, 1e-5)
	wantError(t, errorOf(solveBy(
		ctx, minnorm.MatrixFreeSolver, k, huge{1 << 30, 3}, huge{1 << 30, 1}, minnorm.InterpolantOptions{})),
		minnorm.ErrTooLarge)
}

func TestMatrixFreeIsAdvisedOnlyWhereItFits(t *testing.T) {
	tight := minnorm.WithCompute(ctx, minnorm.Compute{MaxBytes: 16 << 20})
	for _, x := range []huge{{5000, 1 << 20}, {5000, 400}, {1 << 20, 1}} {
		for _, solver := range []minnorm.Solver{minnorm.AutoSolver, minnorm.MatrixFreeSolver} {
			n, _ := x.Dims()
			err := errorOf(solveBy(tight, solver, minnorm.LaplaceKernel{}, x, huge{n, 1}, minnorm.InterpolantOptions{}))
			wantError(t, err, minnorm.ErrTooLarge, "held densely")
			if strings.Contains(fmt.Sprint(err), "MatrixFreeSolver") {
				t.Errorf("%q advises a solver that refuses too", err)
			}
		}
	}
}

func TestCallsThatNeedAFactorRefuseToIterate(t *testing.T) {
	x, y, k := draw(sphere, 20, 30, 1), randomLabels(1, 20), minnorm.NTK{}
	for _, solver := range iterativeSolvers {
		o := &minnorm.InterpolantOptions{Solver: solver}
		for _, err := range []error{
			errorOf(minnorm.NewGramFactor(ctx, k, x, o)),
			errorOf(minnorm.RidgePath(ctx, k, x, y, []float64{1}, o)),
			errorOf(minnorm.MeasureRisk(ctx, k, firstCoordinate, x, x, o)),
			errorOf(minnorm.NewMinL2Interpolant(ctx, x, y, o)),
		} {
			wantError(t, err, minnorm.ErrArgument, "factorisation", "DirectSolver")
		}
	}
	for _, solver := range []minnorm.Solver{-1, 4} {
		wantError(t, errorOf(solveBy(ctx, solver, k, x, y, minnorm.InterpolantOptions{})),
			minnorm.ErrArgument, "Solver")
	}
}

func iterateAndPredict(solver minnorm.Solver) longCall {
	x, y := uniform(16, pastOneBlock, 4), gaussian(seeded(17), pastOneBlock, 2)
	return func(ctx context.Context) (mat.Matrix, error) {
		f, err := solveBy(ctx, solver, minnorm.LaplaceKernel{}, x, y, minnorm.InterpolantOptions{})
		if err != nil {
			return nil, err
		}
		return f.Predict(ctx, x)
	}
}

// At 5,000 rows of 3 columns, a few passes cost less than Cholesky or the multipole route.
func TestAutoSolverIteratesOnlyWhereItGivesCholeskysAnswer(t *testing.T) {
	const n = 5000
	x, y, z := uniform(18, n, 3), gaussian(seeded(19), n, 1), uniform(20, 50, 3)
	for _, c := range []struct {
		kernel   minnorm.Kernel
		y        mat.Matrix
		iterates bool
	}{
		{minnorm.LaplaceKernel{Gamma: 10}, y, true},
		{minnorm.PolynomialKernel{Coef: []float64{1, 1, 1}}, x, false}, // of rank 10
	} {
		want := must(solveBy(ctx, minnorm.DirectSolver, c.kernel, x, c.y, minnorm.InterpolantOptions{}))
		got := must(minnorm.NewKernelInterpolant(ctx, c.kernel, x, c.y, nil))
		wantMatrix(t, "AutoSolver's fit", must(got.Predict(ctx, z)), must(want.Predict(ctx, z)), 1e-9)
		if got.Passes() > 0 != c.iterates || got.Rank() != want.Rank() || got.Residual() > 1e-10 {
			t.Errorf("%T has rank %d and residual %g after %d passes",
				c.kernel, got.Rank(), got.Residual(), got.Passes())
		}
	}
}
