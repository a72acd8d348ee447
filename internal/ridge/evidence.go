package ridge

import (
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/kern"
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
// matrix has a row for each target.
type solution struct {
	coef      tile.Dense
	rest      tile.Dense // y − (K + Ridge·I)a
	energies  []float64  // aᵀKa
	residual  float64    // of the worst target, relative to it
	rank      int
	condition float64
}

// measure takes over the coefficients, and K times them.
func (s System) measure(t targets, coef, product tile.Dense) solution {
	next := solution{coef: coef, rest: product}
	for i := range t.count() {
		a, rest, y := coef.Row(i), product.Row(i), t.scaled.Row(i)
		next.energies = append(next.energies, simd.Dot(a, rest))
		simd.Axpy(rest, a, s.options.Ridge)
		next.residual = max(next.residual, relativeDistance(rest, y))
		floats.SubTo(rest, y, rest)
	}
	return next
}

// relativeDistance returns ‖got − want‖₂/‖want‖₂, or 0 if they are equal.
func relativeDistance(got, want []float64) float64 {
	distance := floats.Distance(got, want, 2)
	if distance == 0 {
		return 0
	}
	return distance / floats.Norm(want, 2)
}

// A Fit is a solution in the caller's units, which has passed its checks.
type Fit struct {
	Basis                      *kern.Basis
	Coef                       tile.Dense // a row for each target
	Norms                      []float64
	Rank                       int
	Ridge, Residual, Condition float64
}

// Predict returns the fit at each row of x, with a column for each target.
func (f Fit) Predict(ctx context.Context, x mat.Matrix) (tile.Dense, error) {
	return f.Basis.Combine(ctx, f.Coef, x)
}

// finish undoes the scaling of the targets, and judges the fit.
func (s System) finish(t targets, best solution) (Fit, error) {
	f := Fit{
		Basis: s.basis.ForPrediction(), Coef: best.coef, Norms: make([]float64, t.count()),
		Rank: best.rank, Ridge: s.options.Ridge, Residual: best.residual, Condition: best.condition,
	}
	for i, unit := range t.units {
		floats.Scale(unit, f.Coef.Row(i))
		f.Norms[i] = unit * math.Sqrt(max(best.energies[i], 0))
		if simd.FirstNotFinite(f.Coef.Row(i)) >= 0 || !input.IsFinite(f.Norms[i]+f.Residual) {
			return Fit{}, fmt.Errorf("%w: the fit to column %d of y overflows; rescale y or the kernel",
				errs.ErrNotFinite, i)
		}
	}
	if err := s.options.accept(f.Residual, f.Rank, f.Coef.Cols); err != nil {
		return Fit{}, err
	}
	return f, nil
}

// accept decides whether a fit to n rows with the given evidence may be returned.
func (o Options) accept(residual float64, rank, n int) error {
	if residual <= o.Tol || o.LeastSquares {
		return nil
	}
	return fmt.Errorf("%w: the residual is %.3g, above Tol = %g, at rank %d of %d rows and Ridge = %g; "+
		"set LeastSquares, a larger Ridge or a larger Tol",
		errs.ErrNotInterpolable, residual, o.Tol, rank, n, o.Ridge)
}
