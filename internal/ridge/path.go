package ridge

import (
	"context"
	"errors"
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/tile"
)

// A Step is the fit at one ridge of a path.
type Step struct {
	Fit Fit
	// LeaveOneOut is each target's weighted mean squared error. Where it is nil, Unscored says why.
	LeaveOneOut []float64
	Unscored    error
}

// PathNeeds is what Path holds.
func PathNeeds(targets, ridges int) Needs {
	return Needs{Targets: targets, Ridges: ridges, Gram: true, LeaveOneOut: true}
}

// Path fits y at each of the ridges, from one computation of the Gram matrix. A ridge
// that has no fit leaves its step zero, and joins the error.
func (s System) Path(ctx context.Context, y mat.Matrix, ridges []float64) ([]Step, error) {
	t, err := s.readTargets(ctx, y)
	if err != nil {
		return nil, err
	}
	factorise := System.Factorise
	if !s.isNarrow() {
		if err := s.storeGram(ctx); err != nil {
			return nil, err
		}
		work := tile.NewLower[float64](ctx, s.basis.Size())
		factorise = func(s System, ctx context.Context) (*Factor, error) { return s.factoriseIn(ctx, work) }
	}
	path := make([]Step, len(ridges))
	var failures []error
	for i, ridge := range ridges {
		s.options.Ridge = ridge
		step, err := s.step(par.Quiet(ctx), t, factorise)
		switch {
		case err == nil:
			path[i] = step
		case ctx.Err() != nil || errors.Is(err, errs.ErrTooLarge):
			return nil, err
		default:
			failures = append(failures, fmt.Errorf("%w (at ridges[%d])", err, i))
		}
		par.Report(ctx, "ridge path", i+1, len(ridges))
	}
	if len(failures) == len(ridges) {
		path = nil
	}
	return path, errors.Join(failures...)
}

func (s System) step(
	ctx context.Context, t targets, factorise func(System, context.Context) (*Factor, error),
) (_ Step, err error) {
	shares := s.shares()
	if s.roots != nil && s.options.mustInterpolate() { // see Options.weighting
		s.roots = nil
		if err := s.prepare(ctx); err != nil {
			return Step{}, err
		}
		if t, err = s.readTargets(ctx, input.Adopt(t.given)); err != nil {
			return Step{}, err
		}
	}
	f, err := factorise(s, ctx)
	if err != nil {
		return Step{}, err
	}
	fit, err := f.fit(ctx, t)
	if unscored := f.canLeaveOneOut(); err != nil || unscored != nil {
		return Step{Fit: fit, Unscored: unscored}, err
	}
	misses, err := f.leaveOneOutMisses(ctx, t)
	if err != nil {
		return Step{}, err
	}
	squares := make([]float64, t.count())
	for i, unit := range t.units {
		for j, miss := range misses.Row(i) {
			squares[i] += (unit * miss) * (unit * miss) * shares[j]
		}
	}
	return Step{Fit: fit, LeaveOneOut: squares}, input.FiniteResult("the leave-one-out error", tile.Vector(squares))
}
