package minnorm

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/tile"
)

// A RegressionModel draws x from a law, and y = f*(x) + σ·ε with a standard
// normal ε.
type RegressionModel struct {
	Law    Law     // nil means [GaussianLaw]
	Target Target  // f*; nil means 0
	Noise  float64 // σ
}

// A RegressionSample is rows and targets drawn from a [RegressionModel].
type RegressionSample struct {
	X     *mat.Dense
	Y     *mat.VecDense
	Truth *mat.VecDense // f* at each row: Y without its noise
}

// Sample draws n rows of d columns.
func (m RegressionModel) Sample(n, d int, src rand.Source) (*RegressionSample, error) {
	rng, err := startDrawing(n, d, "d", src, floatBytes(n, d))
	if err != nil {
		return nil, err
	}
	l, err := m.check(int64(d))
	if err != nil {
		return nil, err
	}
	x, y := tile.New[float64](n, d), make([]float64, n)
	for i := range y {
		if err := l.draw(rng, x.Row(i)); err != nil {
			return nil, err
		}
		y[i] = m.Noise * rng.NormFloat64()
	}
	truth, err := m.truth(context.Background(), "the sample", adopt(x))
	if err != nil {
		return nil, err
	}
	floats.Add(y, truth)
	if err := finiteResult("the noisy target", tile.Vector(y)); err != nil {
		return nil, err
	}
	return &RegressionSample{adopt(x), mat.NewVecDense(n, y), mat.NewVecDense(n, truth)}, nil
}

// startDrawing checks the size and source of a sample.
func startDrawing(n, cols int, colsName string, src rand.Source, bytes float64) (*rand.Rand, error) {
	if n <= 0 || cols <= 0 {
		return nil, fmt.Errorf("%w: n is %d and %s is %d; both must be positive", ErrShape, n, colsName, cols)
	}
	if isNil(src) {
		return nil, fmt.Errorf("%w: src is nil; pass a source such as rand.NewPCG(1, 2)", ErrArgument)
	}
	what := fmt.Sprintf("a sample of %d rows and %d columns", n, cols)
	return rand.New(src), par.Claim(context.Background(), what, bytes+floatBytes(n, 2))
}

func (m RegressionModel) check(d int64) (law, error) {
	l, err := resolveLaw(m.Law)
	return l, cmp.Or(err, nonNegative("Noise", m.Noise), checkTarget("Target", m.Target, d))
}

// truth returns the target at each row of x.
func (m RegressionModel) truth(ctx context.Context, name string, x mat.Matrix) ([]float64, error) {
	n, _ := x.Dims()
	values := make([]float64, n)
	for i := 0; i < n && !isNil(m.Target); i++ {
		row, err := borrowRows(name, x, i, 1)
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		if values[i] = m.Target.Eval(slices.Clip(row.Row(0))); math.IsNaN(values[i] - values[i]) {
			return nil, fmt.Errorf("%w: the target is %v at row %d of %s", ErrNotFinite, values[i], i, name)
		}
	}
	return values, nil
}

// Risk is the mean squared distance from a fit to f*, over new rows and over the
// noise in y. It leaves out the σ² of a new row's own noise.
type Risk struct {
	Bias      float64 // the risk without noise: squared bias, and the variance from the design
	NoiseGain float64 // V = E‖(K + Ridge·I)⁺k(X,x)‖²
	Total     float64 // Bias + σ²·NoiseGain
}

func newRisk(bias, gain, noise float64) Risk {
	if noise*noise == 0 { // even an infinite gain adds nothing
		return Risk{bias, gain, bias}
	}
	return Risk{bias, gain, bias + noise*noise*gain}
}

// MeasureRisk returns the risk of a [KernelInterpolant] on the design x, for the
// model's target and noise, as a mean over the rows of test. The noise is
// averaged exactly, so none is drawn. [PredictRisk] predicts the result.
//
// A singular Gram matrix cannot interpolate noise, and gets [ErrNotInterpolable]
// unless the options allow LeastSquares.
func MeasureRisk(ctx context.Context, k Kernel, m RegressionModel, x, test mat.Matrix, o *InterpolantOptions) (Risk, error) {
	n, d, err := dims("x", x)
	if err != nil {
		return Risk{}, err
	}
	if _, given := dereference(k).(PrecomputedKernel); given && !isNil(m.Target) {
		return Risk{}, fmt.Errorf("%w: with PrecomputedKernel there are no rows to evaluate Target at", ErrArgument)
	}
	count, err := requireCols("test", test, d)
	if err := cmp.Or(err, errorOf(m.check(int64(d)))); err != nil {
		return Risk{}, err
	}
	s, err := newSystem(ctx, k, x, o, func(n int) float64 { return targetBytes(n, 1) + floatBytes(count, 3) })
	if err != nil {
		return Risk{}, err
	}
	y, err1 := m.truth(ctx, "x", x)
	want, err2 := m.truth(ctx, "test", test)
	if err := cmp.Or(err1, err2); err != nil {
		return Risk{}, err
	}
	g, err := s.factorise(ctx)
	if err != nil {
		return Risk{}, err
	}
	if g.Rank() < n && !s.options.LeastSquares {
		return Risk{}, fmt.Errorf("%w: the Gram matrix has rank %d of %d, so it cannot fit noise; set a Ridge, or LeastSquares", ErrNotInterpolable, g.Rank(), n)
	}
	gains, err := g.NoiseGain(ctx, test)
	if err != nil {
		return Risk{}, err
	}
	f, err := g.Interpolate(ctx, mat.NewVecDense(n, y))
	if err != nil {
		return Risk{}, err
	}
	got, err := f.basis.combine(ctx, f.coef, test)
	if err != nil {
		return Risk{}, err
	}
	r := newRisk(math.Pow(floats.Distance(got.Data, want, 2), 2)/float64(count), mat.Sum(gains)/float64(count), m.Noise)
	return r, finite("the risk", r.Total)
}
