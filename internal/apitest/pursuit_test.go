package apitest

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm"
)

func TestPursuitRecoversASparseSignal(t *testing.T) {
	rng := seeded(1)
	for _, size := range [][2]int{{60, 200}, {200, 900}, {300, 40}, {40, 40}} {
		x, theta := gaussian(rng, size[0], size[1]), mat.NewVecDense(size[1], nil)
		want := slices.Sorted(slices.Values(rng.Perm(size[1])[:7]))
		for _, j := range want {
			theta.SetVec(j, rng.NormFloat64())
		}
		y := product(x, theta).ColView(0)
		f := must(minnorm.NewMinL1Interpolant(smallTiles, x, y, nil))
		if !slices.Equal(f.Support(), want) || f.Residual() > 1e-13 || f.Gap() > 1e-9 {
			t.Errorf("%v: support %v, want %v; residual %g, gap %g", size, f.Support(), want, f.Residual(), f.Gap())
		}
		wantMatrix(t, "θ", f.Weights(), theta, 1e-12)
		wantMatrix(t, "the prediction", must(f.Predict(x)), y, 1e-13)
		wantNear(t, "‖Xᵀα‖∞", floats.Norm(entries(product(x.T(), f.Dual())), math.Inf(1)), 1, 1e-12)
		wantNear(t, "yᵀα", mat.Dot(y, f.Dual())/f.Norm(), 1, 1e-9)
	}
}

func TestInterpolantsOnDependentRows(t *testing.T) {
	x := matrix([]float64{1, 2, 0}, []float64{2, 4, 0}, []float64{0, 0, 0})
	wantMatrix(t, "L1",
		must(minnorm.NewMinL1Interpolant(ctx, x, vector(5, 10, 0), nil)).Weights(), vector(0, 2.5, 0), 0)
	wantMatrix(t, "L2",
		must(minnorm.NewMinL2Interpolant(ctx, x, vector(5, 10, 0), nil)).Weights(), vector(1, 2, 0), 1e-15)
	wantMatrix(t, "L1 of zero",
		must(minnorm.NewMinL1Interpolant(ctx, x, vector(0, 0, 0), nil)).Weights(), vector(0, 0, 0), 0)
	wantMatrix(t, "L2 of zero",
		must(minnorm.NewMinL2Interpolant(ctx, x, vector(0, 0, 0), nil)).Weights(), vector(0, 0, 0), 0)
	for _, y := range []*mat.VecDense{vector(5, 10.001, 0), vector(5, 10, 1)} {
		wantError(t, errorOf(minnorm.NewMinL1Interpolant(ctx, x, y, nil)), minnorm.ErrNotInterpolable, "Tol")
		wantError(t, errorOf(minnorm.NewMinL2Interpolant(ctx, x, y, nil)), minnorm.ErrNotInterpolable, "LeastSquares")
	}
	wantNear(t, "the residual",
		must(minnorm.NewMinL1Interpolant(ctx, x, vector(5, 10.001, 0), &minnorm.PursuitOptions{Tol: 0.01})).Residual(),
		0, 1e-4)
}

func TestMinL2InterpolantIsThePseudoInverse(t *testing.T) {
	rng := seeded(2)
	for _, size := range [][3]int{{1, 1, 1}, {30, 70, 30}, {70, 30, 30}, {41, 41, 41}, {50, 60, 12}, {60, 50, 12}} {
		n, p, rank := size[0], size[1], size[2]
		x, y := product(gaussian(rng, n, rank), gaussian(rng, rank, p)), gaussian(rng, n, 1).ColView(0)
		want := pseudoSolve(x, y)
		f := must(minnorm.NewMinL2Interpolant(smallTiles, x, y, leastSquares))
		wantMatrix(t, fmt.Sprint("θ at ", size), f.Weights(), want, 1e-10)
		wantNear(t, "the norm", f.Norm()/mat.Norm(want, 2), 1, 1e-10)
		if f.Rank() != rank {
			t.Errorf("%v: rank %d", size, f.Rank())
		}
		wantMatrix(t, "θ for huge x",
			must(minnorm.NewMinL2Interpolant(ctx, scaled(1e200, x), y, leastSquares)).Weights(),
			scaled(1e-200, want), 1e-10)

		o := &minnorm.InterpolantOptions{Ridge: 0.3}
		ridged := must(must(minnorm.NewKernelInterpolant(ctx, minnorm.LinearKernel{}, x, y, o)).Predict(ctx, x))
		wantMatrix(t, "the ridge fit", must(must(minnorm.NewMinL2Interpolant(ctx, x, y, o)).Predict(x)), ridged, 1e-11)
	}
}

func TestInterpolantsWithMixedUnits(t *testing.T) {
	rng := seeded(3)
	units := func(j int) float64 { return []float64{1e8, 1, 1, 1, 1}[j%5] }
	for _, p := range []int{30, 60} {
		plain, y := gaussian(rng, 30, p), gaussian(rng, 30, 1).ColView(0)
		x := generate(30, p, func(i, j int) float64 { return plain.At(i, j) * units(j) })
		l1, l2 := must(minnorm.NewMinL1Interpolant(ctx, x, y, nil)), must(minnorm.NewMinL2Interpolant(ctx, x, y, nil))
		wantMatrix(t, "the L1 fit", product(x, l1.Weights()), y, 1e-12)
		wantMatrix(t, "the L2 fit", product(x, l2.Weights()), y, 1e-12)
		if l2.Rank() != 30 || l1.Norm() > mat.Norm(l2.Weights(), 1)*(1+1e-9) ||
			l2.Norm() > mat.Norm(l1.Weights(), 2)*(1+1e-9) {
			t.Errorf("p = %d: rank %d; one fit beats the other in its own norm", p, l2.Rank())
		}
	}
}
