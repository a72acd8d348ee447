package ridge

import (
	"context"
	"errors"
	"fmt"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/trend"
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
	return Needs{Targets: targets, Ridges: ridges, Factor: true, LeaveOneOut: true}
}

// Path fits y at each of the ridges, from one computation of the Gram matrix. A ridge
// that has no fit leaves its step zero, and joins the error.
func (s System) Path(ctx context.Context, y mat.Matrix, ridges []float64) ([]Step, error) {
	t, err := s.readTargets(ctx, y)
	if err != nil {
		return nil, err
	}
	p, path := &problem{System: s}, make([]Step, len(ridges)) // every ridge uses the same storage
	var failures []error
	for i, ridge := range ridges {
		p.options.Ridge, p.gramFactor = ridge, nil
		step, err := p.step(par.Quiet(ctx), t)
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

func (p *problem) step(ctx context.Context, t targets) (_ Step, err error) {
	shares := trend.Weights(p.Roots, p.rows)
	floats.Scale(1/floats.Sum(shares), shares)
	if p.Roots != nil && p.options.mustInterpolate() {
		p = &problem{System: p.System, storage: p.storage}
		p.Roots = nil
		if err := p.prepare(ctx); err != nil {
			return Step{}, err
		}
		if t, err = p.newTargets(ctx, t.given); err != nil {
			return Step{}, err
		}
	}
	f, err := p.factorise(ctx)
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
