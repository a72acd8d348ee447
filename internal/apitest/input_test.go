package apitest

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm"
)

// A fitter fits x to the labels y, and returns a function that predicts.
type fitter func(x mat.Matrix, y mat.Vector) (func(z mat.Matrix) (mat.Matrix, error), error)

// fitters is every estimator, for the rules that hold throughout the package.
var fitters = map[string]fitter{
	"KernelInterpolant": func(x mat.Matrix, y mat.Vector) (func(mat.Matrix) (mat.Matrix, error), error) {
		f, err := minnorm.NewKernelInterpolant(smallTiles, minnorm.GaussianKernel{}, x, y, nil)
		return func(z mat.Matrix) (mat.Matrix, error) { return f.Predict(smallTiles, z) }, err
	},
	"RidgePath": func(x mat.Matrix, y mat.Vector) (func(mat.Matrix) (mat.Matrix, error), error) {
		path, err := minnorm.RidgePath(smallTiles, minnorm.NTK{}, x, y, []float64{0, 1}, nil)
		return func(z mat.Matrix) (mat.Matrix, error) { return path[1].Interpolant.Predict(smallTiles, z) }, err
	},
	"GramFactor": func(x mat.Matrix, y mat.Vector) (func(mat.Matrix) (mat.Matrix, error), error) {
		g, err := minnorm.NewGramFactor(smallTiles, minnorm.LinearKernel{}, x, nil)
		if err == nil {
			_, err = g.LeaveOneOut(smallTiles, y)
		}
		return func(z mat.Matrix) (mat.Matrix, error) { return g.NoiseGain(smallTiles, z) }, err
	},
	"MinL1Classifier": func(x mat.Matrix, y mat.Vector) (func(mat.Matrix) (mat.Matrix, error), error) {
		c, err := minnorm.NewMinL1Classifier(smallTiles, x, y, nil)
		return func(z mat.Matrix) (mat.Matrix, error) { return c.Decision(z) }, err
	},
	"MinL2Classifier": func(x mat.Matrix, y mat.Vector) (func(mat.Matrix) (mat.Matrix, error), error) {
		c, err := minnorm.NewMinL2Classifier(smallTiles, x, y, &minnorm.MarginOptions{Intercept: true})
		return func(z mat.Matrix) (mat.Matrix, error) { return c.Decision(z) }, err
	},
	"KernelClassifier": func(x mat.Matrix, y mat.Vector) (func(mat.Matrix) (mat.Matrix, error), error) {
		c, err := minnorm.NewKernelClassifier(smallTiles, minnorm.LaplaceKernel{}, x, y, nil)
		return func(z mat.Matrix) (mat.Matrix, error) { return c.Decision(smallTiles, z) }, err
	},
	"MinL1Interpolant": func(x mat.Matrix, y mat.Vector) (func(mat.Matrix) (mat.Matrix, error), error) {
		f, err := minnorm.NewMinL1Interpolant(smallTiles, x, y, nil)
		return func(z mat.Matrix) (mat.Matrix, error) { return f.Predict(z) }, err
	},
	"MinL2Interpolant": func(x mat.Matrix, y mat.Vector) (func(mat.Matrix) (mat.Matrix, error), error) {
		f, err := minnorm.NewMinL2Interpolant(smallTiles, x, y, nil)
		return func(z mat.Matrix) (mat.Matrix, error) { return f.Predict(z) }, err
	},
	"Boost": func(x mat.Matrix, y mat.Vector) (func(mat.Matrix) (mat.Matrix, error), error) {
		b, err := minnorm.NewBoost(x, y, nil)
		if err != nil {
			return nil, err
		}
		// The weights, by way of a model that predicts with them.
		weights := must(b, b.Run(ctx, minnorm.UntilRound(50))).Weights()
		f, err := minnorm.NewMinL2Interpolant(
			ctx, mat.NewDiagDense(weights.Len(), entries(ones(weights.Len()))), weights, nil)
		return func(z mat.Matrix) (mat.Matrix, error) { return f.Predict(z) }, err
	},
}

func randomLabels(seed uint64, n int) *mat.VecDense {
	rng, y := seeded(seed), mat.NewVecDense(n, nil)
	for i := range n {
		y.SetVec(i, float64(2*rng.IntN(2)-1))
	}
	return y
}

func TestEveryFormOfInputGivesTheSameResult(t *testing.T) {
	rng := seeded(1)
	x, y, z := gaussian(rng, 25, 33), randomLabels(1, 25), gaussian(rng, 6, 33)
	forms := map[string]func(m mat.Matrix) (mat.Matrix, func()){
		"view":       func(m mat.Matrix) (mat.Matrix, func()) { return padded(m) },
		"transposed": func(m mat.Matrix) (mat.Matrix, func()) { view, spoil := padded(m.T()); return view.T(), spoil },
		"opaque":     func(m mat.Matrix) (mat.Matrix, func()) { view, spoil := padded(m); return opaque{view}, spoil },
	}
	for name, fit := range fitters {
		want := must(must(fit(x, y))(z))
		for form, disguise := range forms {
			viewX, spoilX := disguise(x)
			viewY, spoilY := padded(y)
			viewZ, _ := disguise(z)
			predict := must(fit(viewX, viewY.ColView(0)))
			if !mat.Equal(viewX, x) || !mat.Equal(viewY, y) {
				t.Errorf("%s changed its input", name)
			}
			spoilX()
			spoilY()
			wantMatrix(t, name+" on a "+form, must(predict(viewZ)), want, 0)
		}
	}
}

func TestEveryEstimatorRefusesBadInput(t *testing.T) {
	x, y := gaussian(seeded(2), 4, 6), vector(1, -1, 1, 1)
	holed := mat.DenseCopyOf(x)
	holed.Set(2, 1, math.NaN())
	for name, fit := range fitters {
		t.Run(name, func(t *testing.T) {
			wantError(t, errorOf(fit(nil, y)), minnorm.ErrShape, "x is nil")
			wantError(t, errorOf(fit((*mat.Dense)(nil), y)), minnorm.ErrShape, "x is nil")
			wantError(t, errorOf(fit(&mat.Dense{}, y)), minnorm.ErrShape, "x is empty")
			wantError(t, errorOf(fit(x, nil)), minnorm.ErrShape, "y is nil")
			wantError(t, errorOf(fit(x, &mat.VecDense{})), minnorm.ErrShape, "y is empty")
			wantError(t, errorOf(fit(x, vector(1, -1))), minnorm.ErrShape, "y has 2", "x has 4")
			wantError(t, errorOf(fit(holed, y)), minnorm.ErrNotFinite, "x has NaN in row 2, column 1")
			wantError(t, errorOf(fit(x, vector(1, 1, -1, math.Inf(-1)))), minnorm.ErrNotFinite, "y has -Inf in row 3")
			wantError(t, errorOf(fit(huge{500_000, 500_000}, huge{500_000, 1})), minnorm.ErrTooLarge, "bytes")
			wantError(t, errorOf(fit(huge{math.MaxInt, math.MaxInt}, huge{math.MaxInt, 1})), minnorm.ErrTooLarge)

			predict := must(fit(x, y))
			wantError(t, errorOf(predict(nil)), minnorm.ErrShape, "x is nil")
			wantError(t, errorOf(predict(x.T())), minnorm.ErrShape, "4 columns", "needs 6")
			wantError(t, errorOf(predict(holed)), minnorm.ErrNotFinite, "row 2, column 1")
			wantError(t, errorOf(predict(huge{math.MaxInt, 6})), minnorm.ErrTooLarge)
		})
	}
}

func TestBadInterpolantOptions(t *testing.T) {
	k, x := minnorm.GaussianKernel{}, vector(1, 2)
	wantError(t, errorOf(minnorm.NewGramFactor(ctx, k, x, &minnorm.InterpolantOptions{Ridge: -1})),
		minnorm.ErrArgument, "Ridge")
	wantError(t, errorOf(minnorm.NewGramFactor(ctx, k, x, &minnorm.InterpolantOptions{Tol: math.NaN()})),
		minnorm.ErrNotFinite, "Tol")
	wantError(t, errorOf(minnorm.RidgePath(ctx, k, x, x, nil, nil)), minnorm.ErrShape, "ridges")
	wantError(t, errorOf(minnorm.RidgePath(ctx, k, x, x, []float64{0, -1}, nil)), minnorm.ErrArgument, "ridges[1]")
	wantError(t, errorOf(minnorm.RidgePath(ctx, k, x, x, []float64{0}, &minnorm.InterpolantOptions{Ridge: 1})),
		minnorm.ErrArgument, "Ridge")
	wantError(t, errorOf(minnorm.NewGramFactor(ctx, k, huge{500_000, 1}, nil)),
		minnorm.ErrTooLarge, "500000 rows", "bytes")
	wantError(t, errorOf(minnorm.Gram(ctx, k, huge{500_000, 1})), minnorm.ErrTooLarge)
}

func TestZeroValuesReturnErrors(t *testing.T) {
	x := vector(1, -1)
	for _, err := range []error{
		errorOf(new(minnorm.KernelInterpolant).Predict(ctx, x)),
		errorOf(new(minnorm.KernelInterpolant).MarshalBinary()),
		errorOf(new(minnorm.GramFactor).Interpolate(ctx, x)),
		errorOf(new(minnorm.GramFactor).LeaveOneOut(ctx, x)),
		errorOf(new(minnorm.GramFactor).NoiseGain(ctx, x)),
		errorOf(new(minnorm.MinL1Classifier).Predict(x)),
		errorOf(new(minnorm.MinL2Classifier).MarshalBinary()),
		errorOf(new(minnorm.KernelClassifier).Predict(ctx, x)),
		errorOf(new(minnorm.MinL1Interpolant).Predict(x)),
		new(minnorm.Boost).Run(ctx, minnorm.UntilRound(1)),
	} {
		wantError(t, err, minnorm.ErrArgument, "zero value")
	}
}
