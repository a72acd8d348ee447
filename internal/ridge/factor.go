package ridge

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/kern"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/vec"
)

// A Factor is a factorised system. It is immutable. On a nil Factor, the methods that can fail return an
// error.
type Factor struct {
	system    System
	inverse   inverse
	rank      int
	condition float64
}

// An inverse is one factorisation of A = K + Ridge·I. With a trend, A⁻¹ stands for the matrix that maps y to
// the kernel coefficients a.
type inverse interface {
	solve(ctx context.Context, t targets) (candidate, error)
	// noiseGain and variance each return a pass that computes the quantity at new rows, and the functions
	// (kernel basis or features) that the pass evaluates there.
	noiseGain() (kern.Span, kern.Pass)
	variance() (kern.Span, kern.Pass)
	// leaveOneOut returns the residual of each weighted target at each row, under the fit to the other rows.
	leaveOneOut(ctx context.Context, t targets) (tile.Dense, error)
	// logDet returns log det A, with A restricted to the vectors orthogonal to the trend.
	logDet() float64
}

// Factorise factorises K + Ridge·I, which may be singular. The system must have been made with Needs.Factor.
func (s System) Factorise(ctx context.Context) (*Factor, error) {
	return (&problem{System: s}).factorise(ctx)
}

func (p *problem) factorise(ctx context.Context) (*Factor, error) {
	c, err := p.solve(ctx)
	return c.factor, p.basis.Advise(err)
}

func (f *Factor) solve(ctx context.Context, t targets) (best candidate, err error) {
	if t.count() > 0 {
		best, err = f.inverse.solve(ctx, t)
	}
	best.Rank, best.condition, best.factor = f.rank, f.condition, f
	return best, err
}

// Rank returns the numerical rank of K + Ridge·I.
func (f *Factor) Rank() int { return input.OrZero(f).rank }

// Condition estimates the condition number of K + Ridge·I after scaling to unit diagonal.
func (f *Factor) Condition() float64 { return input.OrZero(f).condition }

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
		return Fit{}, f.system.basis.Advise(err)
	}
	return f.system.finish(ctx, t, best)
}

// readTargets checks the shape of y and claims memory, before it copies y.
func (f *Factor) readTargets(ctx context.Context, y mat.Matrix, needs Needs) (targets, error) {
	if f == nil {
		return targets{}, errs.ErrZeroValue
	}
	count, err := input.RequireRows("y", y, f.system.Total)
	if err != nil {
		return targets{}, err
	}
	needs.Targets = count
	bytes := f.system.bytes(ctx, needs, f.system.Total)
	if err := par.Claim(ctx, fmt.Sprintf("a fit to %d targets", count), bytes); err != nil {
		return targets{}, err
	}
	return f.system.readTargets(ctx, y)
}

// requireFullRank returns an error if A is singular, on behalf of the named call, which needs A⁻¹ itself.
func (f *Factor) requireFullRank(call string) error {
	if f.Rank() == f.system.rows {
		return nil
	}
	return fmt.Errorf("%w: %s needs full rank, and the Gram matrix has rank %d of %d; set a larger Ridge",
		errs.ErrNotInterpolable, call, f.Rank(), f.system.rows)
}

// LogLikelihood returns the log-likelihood of each target under a Gaussian process of covariance
// K + Ridge·diag(1/w), where w holds the row weights. With a trend it is the restricted (REML) likelihood:
// that of orthonormal contrasts, which are combinations of y that the trend does not affect.
func (f *Factor) LogLikelihood(ctx context.Context, y mat.Matrix) ([]float64, error) {
	t, err := f.readTargets(ctx, y, Needs{})
	if err == nil {
		err = f.requireFullRank("the likelihood")
	}
	if err != nil {
		return nil, err
	}
	best, err := f.solve(ctx, t)
	if err := cmp.Or(f.system.basis.Advise(err), f.system.refusal(best)); err != nil {
		return nil, err
	}
	s, logDet := f.system, f.inverse.logDet()
	for _, root := range s.Roots {
		logDet -= 2 * math.Log(root)
	}
	if s.span != nil {
		logDet += s.span.LogDet - s.span.PlainLogDet
	}
	logs := make([]float64, t.count())
	for i, unit := range t.units {
		energy := unit * simd.Dot(t.scaled.Row(i), best.coef.Row(i)) * unit
		if best.energies != nil {
			energy = unit * best.energies[i] * unit
		}
		if s.ties != nil {
			energy += math.Pow(unit*floats.Norm(t.contrasts.Row(i), 2), 2) / s.options.Ridge
		}
		logs[i] = -(energy + logDet + float64(f.system.rows-s.span.Size())*math.Log(2*math.Pi)) / 2
	}
	return logs, input.FiniteResult("the likelihood", tile.Vector(logs))
}

// Risk fits y, and returns its mean squared distance from want on the rows of
// test, with the mean noise gain there.
func (s System) Risk(ctx context.Context, y []float64, test mat.Matrix, want []float64) (bias, gain float64, _ error) {
	f, err := s.Factorise(ctx)
	if err != nil {
		return 0, 0, err
	}
	if f.Rank() < f.system.rows && !s.options.LeastSquares {
		return 0, 0, fmt.Errorf("%w: the Gram matrix has rank %d of %d, so it cannot fit noise; "+
			"set a Ridge, or LeastSquares", errs.ErrNotInterpolable, f.Rank(), f.system.rows)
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
	return math.Pow(floats.Distance(got.Data, want, 2), 2) / count, mat.Sum(gains) / count, nil
}

// LeaveOneOut returns, in row i, the prediction at xᵢ of the fit to the other rows.
func (f *Factor) LeaveOneOut(ctx context.Context, y mat.Matrix) (tile.Dense, error) {
	t, err := f.readTargets(ctx, y, Needs{LeaveOneOut: true})
	if err == nil {
		err = f.canLeaveOneOut()
	}
	if err != nil {
		return tile.Dense{}, err
	}
	misses, err := f.leaveOneOutMisses(ctx, t)
	if err != nil {
		return tile.Dense{}, err
	}
	predictions := f.system.Spread(misses).Transposed()
	for i := range predictions.Rows {
		for j, unit := range t.units {
			predictions.Row(i)[j] = (predictions.Row(i)[j] + t.given.Row(i)[j]/unit) * unit
		}
	}
	if err := f.predictDropped(ctx, predictions, t); err != nil {
		return tile.Dense{}, err
	}
	return predictions, input.FiniteResult("the leave-one-out prediction", predictions)
}

func (f *Factor) canLeaveOneOut() error {
	if s := f.system; s.span != nil && s.span.Essential >= 0 {
		return fmt.Errorf("%w: row %d cannot be left out, as the others do not determine the trend; "+
			"add rows, or take a smaller trend", errs.ErrArgument, s.Place(s.span.Essential))
	}
	if f.system.options.LeastSquares && f.system.options.Ridge == 0 {
		return nil
	}
	return f.requireFullRank("leave-one-out")
}

// predictDropped fills in the predictions for rows of zero weight. The full fit already leaves those rows
// out, so it gives their leave-one-out predictions.
func (f *Factor) predictDropped(ctx context.Context, predictions tile.Dense, t targets) error {
	dropped := f.system.Dropped()
	if dropped == nil {
		return nil
	}
	fit, err := f.fit(ctx, t)
	if err != nil {
		return err
	}
	values, err := fit.Predict(ctx, input.Adopt(f.system.unused))
	for from := range values.Rows {
		copy(predictions.Row(dropped[from]), values.Row(from))
	}
	return err
}

// leaveOneOutMisses returns each leave-one-out prediction minus its target. The result has the layout and the
// scaling of t.scaled, but not the row weights.
func (f *Factor) leaveOneOutMisses(ctx context.Context, t targets) (tile.Dense, error) {
	misses, err := f.inverse.leaveOneOut(ctx, t)
	if err != nil {
		return tile.Dense{}, f.system.basis.Advise(err)
	}
	tile.ScaleCols(misses, vec.Generate(misses.Cols, func(i int) float64 { return -1 / f.system.Root(i) }))
	return misses, nil
}
