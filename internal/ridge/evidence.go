package ridge

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/kern"
	"github.com/minnorm/minnorm/internal/qr"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

// targets holds the columns of y as rows, each divided by a power of two so
// that its squares neither overflow nor vanish.
type targets struct {
	scaled tile.Dense
	units  []float64
}

func readTargets(ctx context.Context, y mat.Matrix) (targets, error) {
	columns, err := input.Borrow(ctx, "y", y)
	if err != nil {
		return targets{}, err
	}
	t := targets{scaled: columns.Transposed(), units: make([]float64, columns.Cols)}
	for i := range t.units {
		t.units[i] = simd.Normalise(t.scaled.Row(i))
	}
	return t, nil
}

func (t targets) count() int { return len(t.units) }

// A solution is coefficients for the scaled targets, with their evidence. Each
// matrix has a row for each target, and each error is that of the worst target,
// relative to it.
type solution struct {
	coef  tile.Dense
	rest  tile.Dense // y − (K + Ridge·I)a
	norms []float64  // √(aᵀKa)
	// The weights on the features predict in place of coef, if there are any.
	features kern.Features
	weights  tile.Dense

	residual float64 // the length of rest
	missed   float64 // of its part in the range of K, if that was needed
	misfit   float64 // of y − Ka
	rounding float64 // by which the true Ka may differ from the computed one

	rank      int
	cutShort  bool // the true rank may be higher
	condition float64
	passes    int
}

// measure takes over the coefficients, and K times them.
func (s System) measure(t targets, coef, product tile.Dense) solution {
	next := solution{coef: coef, rest: product}
	for i := range t.count() {
		a, rest, y := coef.Row(i), product.Row(i), t.scaled.Row(i)
		next.norms = append(next.norms, math.Sqrt(max(simd.Dot(a, rest), 0)))
		floats.SubTo(rest, y, rest)
		next.misfit = max(next.misfit, share(floats.Norm(rest, 2), y))
		simd.Axpy(rest, a, -s.options.Ridge)
		next.residual = max(next.residual, share(floats.Norm(rest, 2), y))
	}
	return next
}

// share returns length/‖y‖₂, or 0 if the length is.
func share(length float64, y []float64) float64 {
	if length == 0 {
		return 0
	}
	return length / floats.Norm(y, 2)
}

// addRounding estimates what the errors in K's entries add to Ka: the root of the
// sum of their squares. That takes a pass over K, unless a bound shows that it
// would not matter.
func (s System) addRounding(ctx context.Context, t targets, best *solution, diagonal []float64) error {
	largest := slices.Max(diagonal)
	if largest <= 0 {
		return nil
	}
	// With K at unit diagonal, no square overflows.
	lengths, scale := make([]float64, len(diagonal)), make([]float64, len(diagonal))
	for i, v := range diagonal {
		if v > 0 {
			lengths[i], scale[i] = math.Sqrt(v), 1/math.Sqrt(v)
		}
	}
	terms, perEntry := best.coef.Clone(), s.basis.Kernel.Rounding(largest)
	tile.ScaleCols(terms, lengths)
	bound, units := 0.0, make([]float64, t.count())
	for i := range units {
		row := terms.Row(i)
		units[i] = perEntry * simd.Normalise(row)
		bound = max(bound, share(floats.Norm(lengths, 2)*floats.Norm(row, 2)*units[i], t.scaled.Row(i)))
		floats.Mul(row, row)
	}
	if bound <= max(4*best.residual, 2*negligible) && bound <= max(s.options.Tol, negligible) {
		return nil
	}
	sums := tile.New[float64](terms.Rows, terms.Cols)
	err := s.gram.Squares(scale).Apply(ctx, "rounding", sums, terms)
	for i, unit := range units {
		row := sums.Row(i)
		simd.Sqrt(row)
		floats.Mul(row, lengths)
		best.rounding = max(best.rounding, share(floats.Norm(row, 2)*unit, t.scaled.Row(i)))
	}
	return err
}

// A Fit is a solution in the caller's units, which has passed its checks.
type Fit struct {
	Basis *kern.Basis
	Coef  tile.Dense // a row for each target
	// Features is nil unless the fit predicts by Weights on them.
	Features                   kern.Features
	Weights                    tile.Dense
	Norms                      []float64
	Rank, Passes               int
	Ridge, Residual, Condition float64
}

// Predict returns the fit at each row of x, with a column for each target.
func (f Fit) Predict(ctx context.Context, x mat.Matrix) (tile.Dense, error) {
	if f.Features != nil {
		return kern.Combine(ctx, f.Features, f.Weights, x)
	}
	return kern.Combine(ctx, f.Basis, f.Coef, x)
}

// finish undoes the scaling of the targets, and judges the fit.
func (s System) finish(ctx context.Context, t targets, best solution) (Fit, error) {
	if err := s.addWeights(ctx, &best); err != nil {
		return Fit{}, err
	}
	f := Fit{
		Basis: s.basis.ForPrediction(), Coef: best.coef, Features: best.features, Weights: best.weights,
		Norms: best.norms, Rank: best.rank, Ridge: s.options.Ridge, Residual: best.trueResidual(),
		Condition: best.condition, Passes: best.passes,
	}
	for i, unit := range t.units {
		floats.Scale(unit, f.Coef.Row(i))
		floats.Scale(unit, f.Weights.Row(i))
		f.Norms[i] *= unit
		finite := simd.FirstNotFinite(f.Coef.Row(i)) < 0 && simd.FirstNotFinite(f.Weights.Row(i)) < 0
		if !finite || !input.IsFinite(f.Norms[i]+f.Residual) {
			return Fit{}, fmt.Errorf("%w: the fit to column %d of y overflows; rescale y or the kernel",
				errs.ErrNotFinite, i)
		}
	}
	if err := s.options.accept(best, f.Coef.Cols); err != nil {
		return Fit{}, err
	}
	return f, nil
}

const (
	epsilon = 0x1p-52
	// negligible is the rounding that any residual is understood to have.
	negligible = 2.5e-13
)

func (s solution) trueResidual() float64 {
	if s.rounding <= negligible {
		return s.residual
	}
	return max(s.residual, s.rounding)
}

// accept decides whether a fit to n rows may be returned.
func (o Options) accept(s solution, n int) error {
	// Beyond this, rounding has more say in a least-squares fit than is fair to hide.
	const mostRounding = 0.05
	residual, rounding := s.trueResidual(), max(s.missed, s.rounding)
	switch {
	case !(s.misfit <= qr.NoWorseThanZero && rounding <= max(mostRounding, o.Tol)):
		return errs.Imprecise("rounding moves it by %.2g of y, at rank %d of %d rows and Ridge = %g; "+
			"standardise the columns of x, or set a larger Ridge", rounding, s.rank, n, o.Ridge)
	case residual <= o.Tol || o.LeastSquares:
		return nil
	case s.rank == n || s.cutShort || residual <= 4*rounding:
		return errs.Imprecise("rounding leaves a residual of %.3g, above Tol = %g, at rank %d of %d rows and "+
			"Ridge = %g; standardise the columns of x, or set LeastSquares, a larger Ridge or a larger Tol",
			residual, o.Tol, s.rank, n, o.Ridge)
	}
	return fmt.Errorf("%w: the residual is %.3g, above Tol = %g, at rank %d of %d rows and Ridge = %g; "+
		"set LeastSquares, a larger Ridge or a larger Tol",
		errs.ErrNotInterpolable, residual, o.Tol, s.rank, n, o.Ridge)
}
