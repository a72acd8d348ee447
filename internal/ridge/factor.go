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
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/tile"
)

// A Factor is a factorised system. It is immutable.
type Factor struct {
	system    System
	inverse   inverse
	rank      int
	condition float64
}

// An inverse is one factorisation of A = K + Ridge·I.
type inverse interface {
	solve(ctx context.Context, t targets) (solution, error)
	// noiseGain returns a pass that gives ‖A⁺k(X,x)‖², and the functions that it reads.
	noiseGain() (kern.Span, kern.Pass)
	// leaveOneOut returns A⁻¹y for each target, and the diagonal of A⁻¹.
	leaveOneOut(ctx context.Context, t targets) (coef tile.Dense, diagonal []float64, err error)
}

func (f *Factor) solve(ctx context.Context, t targets) (solution, error) {
	best, err := f.inverse.solve(ctx, t)
	best.rank, best.condition = f.rank, f.condition
	return best, err
}

// Size returns the number of rows.
func (f *Factor) Size() int { return f.system.basis.Size() }

// Rank returns the numerical rank of K + Ridge·I.
func (f *Factor) Rank() int { return f.rank }

// Condition estimates its condition number at unit diagonal.
func (f *Factor) Condition() float64 { return f.condition }

// Fit solves for y.
func (f *Factor) Fit(ctx context.Context, y mat.Matrix) (Fit, error) {
	t, err := f.readTargets(ctx, y, Needs{})
	if err != nil {
		return Fit{}, err
	}
	return f.fit(ctx, t)
}

func (f *Factor) fit(ctx context.Context, t targets) (Fit, error) {
	best, err := f.solve(ctx, t)
	if err != nil {
		return Fit{}, err
	}
	return f.system.finish(ctx, t, best)
}

// readTargets checks the shape of y and claims memory, before it copies y.
func (f *Factor) readTargets(ctx context.Context, y mat.Matrix, needs Needs) (targets, error) {
	count, err := input.RequireRows("y", y, f.Size())
	if err != nil {
		return targets{}, err
	}
	needs.Targets = count
	if err := par.Claim(ctx, fmt.Sprintf("a fit to %d targets", count), needs.bytes(ctx, f.Size())); err != nil {
		return targets{}, err
	}
	return readTargets(ctx, y)
}

// NoiseGain returns ‖(K + Ridge·I)⁺k(X,x)‖² for each row of x.
func (f *Factor) NoiseGain(ctx context.Context, x mat.Matrix) ([]float64, error) {
	span, pass := f.inverse.noiseGain()
	pass.Stage, pass.Cols = "noise gain", 1
	gains, err := pass.Over(ctx, span, x)
	if err != nil {
		return nil, err
	}
	return gains.Data, input.FiniteResult("the noise gain", gains)
}

// LeaveOneOut returns, in row i, the prediction at xᵢ of the fit to the other rows.
func (f *Factor) LeaveOneOut(ctx context.Context, y mat.Matrix) (tile.Dense, error) {
	t, err := f.readTargets(ctx, y, Needs{LeaveOneOut: true})
	if err != nil {
		return tile.Dense{}, err
	}
	if f.Rank() < f.Size() {
		return tile.Dense{}, fmt.Errorf("%w: leave-one-out needs full rank, and the Gram matrix has rank %d of %d; "+
			"set a larger Ridge", errs.ErrNotInterpolable, f.Rank(), f.Size())
	}
	predictions, err := f.leaveOneOutMisses(ctx, t)
	if err != nil {
		return tile.Dense{}, err
	}
	predictions.Add(1, t.scaled)
	predictions = predictions.Transposed()
	tile.ScaleCols(predictions, t.units)
	return predictions, input.FiniteResult("the leave-one-out prediction", predictions)
}

// leaveOneOutMisses returns each prediction less its target, laid out and
// scaled as the targets are.
func (f *Factor) leaveOneOutMisses(ctx context.Context, t targets) (tile.Dense, error) {
	misses, factors, err := f.inverse.leaveOneOut(ctx, t)
	if err != nil {
		return tile.Dense{}, err
	}
	for i, v := range factors {
		factors[i] = -1 / v
	}
	tile.ScaleCols(misses, factors)
	return misses, nil
}

// Risk fits y, and returns its mean squared distance from want on the rows of
// test, with the mean noise gain there.
func (s System) Risk(ctx context.Context, y []float64, test mat.Matrix, want []float64) (bias, gain float64, _ error) {
	f, err := s.Factorise(ctx)
	if err != nil {
		return 0, 0, err
	}
	if f.Rank() < f.Size() && !s.options.LeastSquares {
		return 0, 0, fmt.Errorf("%w: the Gram matrix has rank %d of %d, so it cannot fit noise; "+
			"set a Ridge, or LeastSquares", errs.ErrNotInterpolable, f.Rank(), f.Size())
	}
	gains, err := f.NoiseGain(ctx, test)
	if err != nil {
		return 0, 0, err
	}
	fit, err := f.Fit(ctx, mat.NewVecDense(len(y), y))
	if err != nil {
		return 0, 0, err
	}
	got, err := fit.Predict(ctx, test)
	if err != nil {
		return 0, 0, err
	}
	count := float64(len(want))
	return math.Pow(floats.Distance(got.Data, want, 2), 2) / count, floats.Sum(gains) / count, nil
}
