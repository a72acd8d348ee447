package ridge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/kern"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/trend"
)

// A Step is the fit at one ridge of a path.
type Step struct {
	Fit Fit
	// LeaveOneOut is each target's weighted mean squared leave-one-out error. If it is nil, Unscored says
	// why.
	LeaveOneOut []float64
	Unscored    error
}

// PathNeeds returns the Needs of a system on which Path will be called.
func PathNeeds(targets, ridges int) Needs {
	return Needs{Targets: targets, Ridges: ridges, Factor: true, LeaveOneOut: true}
}

// Path fits y at each of the ridges, computing the Gram matrix once. If the fit fails at one ridge, that step
// is left zero, and its error is joined to the returned error.
func (s System) Path(ctx context.Context, y mat.Matrix, ridges []float64) ([]Step, error) {
	s.options.Ridge = slices.Max(ridges)
	if err := s.prepare(ctx); err != nil {
		return nil, err
	}
	t, err := s.readTargets(ctx, y)
	if err != nil {
		return nil, err
	}
	p, path := &problem{System: s}, make([]Step, len(ridges)) // every ridge uses the same storage
	// Fill the Gram matrix here so that its progress is reported. The steps run without progress reports.
	if s.routes[0].route == (cholesky{}) {
		if err := p.keepGram(ctx); err != nil {
			return nil, err
		}
	}
	var failures []error
	for i, ridge := range ridges {
		p.options.Ridge, p.gramFactor = ridge, nil
		step, err := p.step(par.Quiet(ctx), t)
		switch {
		case err == nil:
			path[i] = step
		case ctx.Err() != nil || errors.Is(err, errs.ErrTooLarge):
			return nil, cmp.Or(ctx.Err(), err)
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
	shares := trend.Weights(input.Weighting{Roots: p.givenRoots}.Bounded(0, 1), p.rows)
	floats.Scale(1/floats.Sum(shares), shares)
	if p.options.Ridge == 0 && (p.Roots != nil || p.ties != nil) {
		p = &problem{System: p.System, storage: p.storage}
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
	if errors.Is(err, errs.ErrNoConvergence) {
		return Step{Fit: fit, Unscored: err}, nil
	}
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

// Select returns the fit with the smallest leave-one-out error, taking the first if several tie. It also
// returns a table of that error for each kernel and ridge: the mean over the targets, or +Inf where it could
// not be computed.
func Select(
	ctx context.Context, kernels []kern.Kernel, x, y mat.Matrix, ridges []float64, o Options,
) (best Fit, _ tile.Dense, _ error) {
	n, d := x.Dims()
	_, targets := y.Dims()
	for i, k := range kernels {
		if err := k.Check(d); err != nil {
			return Fit{}, tile.Dense{}, fmt.Errorf("%w (at kernels[%d])", err, i)
		}
	}
	needs := PathNeeds(targets, len(ridges)+1)
	needs.Other = 2*par.MatrixBytes(n, d) + par.MatrixBytes(len(kernels), len(ridges)) // the best fit's rows
	table, least := tile.New[float64](len(kernels), len(ridges)), math.Inf(1)
	copy(table.Data, slices.Repeat([]float64{least}, len(table.Data)))

	var failure error // the first, in case all fail
	for i, k := range kernels {
		steps, err := pathOf(par.Quiet(ctx), k, x, y, ridges, o, needs)
		if err != nil && (ctx.Err() != nil || errors.Is(err, errs.ErrTooLarge)) {
			return Fit{}, tile.Dense{}, err
		}
		for j, step := range steps {
			if err = cmp.Or(err, step.Unscored); step.LeaveOneOut == nil {
				continue
			}
			table.Row(i)[j] = stat.Mean(step.LeaveOneOut, nil)
			if table.Row(i)[j] < least {
				best, least = step.Fit, table.Row(i)[j]
			}
		}
		failure = cmp.Or(failure, err)
		par.Report(ctx, "kernels", i+1, len(kernels))
	}
	if best.Basis == nil {
		failure = cmp.Or(failure, input.Finite("the leave-one-out error", least))
		return Fit{}, tile.Dense{}, fmt.Errorf("%w; no other kernel or ridge has a fit either", failure)
	}
	return best, table, nil
}

func pathOf(
	ctx context.Context, k kern.Kernel, x, y mat.Matrix, ridges []float64, o Options, needs Needs,
) ([]Step, error) {
	s, err := NewSystem(ctx, k, x, o, needs)
	if err != nil {
		return nil, err
	}
	return s.Path(ctx, y, ridges)
}
