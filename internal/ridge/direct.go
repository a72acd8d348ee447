package ridge

import (
	"context"

	"github.com/minnorm/minnorm/internal/chol"
	"github.com/minnorm/minnorm/internal/tile"
)

// direct is Cholesky's factorisation in float64, with pivots if K is singular.
type direct struct{}

func (direct) suits(context.Context, *problem) bool { return true }

func (direct) solve(ctx context.Context, p *problem) (solution, error) {
	factorise := p.Factorise
	if p.filled.N > 0 {
		factorise = func(ctx context.Context) (*Factor, error) { return p.factoriseFilled(ctx, p.filled) }
	}
	f, err := factorise(ctx)
	if err != nil {
		return solution{}, err
	}
	return f.solve(ctx, p.targets)
}

// A Factor is a factorised system. It is immutable.
type Factor struct {
	system   System
	cholesky *chol.Factor
}

// Factorise factorises K + Ridge·I, which may be singular.
func (s System) Factorise(ctx context.Context) (*Factor, error) {
	if keepsGram(s.basis.Size(), s.basis.Cols) {
		if err := s.storeGram(ctx); err != nil {
			return nil, err
		}
	}
	return s.factoriseIn(ctx, tile.NewLower[float64](ctx, s.basis.Size()))
}

func (s System) factoriseIn(ctx context.Context, storage tile.Lower[float64]) (*Factor, error) {
	if err := s.gram.FillLower(ctx, "Gram matrix", storage); err != nil {
		return nil, err
	}
	return s.factoriseFilled(ctx, storage)
}

func (s System) factoriseFilled(ctx context.Context, storage tile.Lower[float64]) (*Factor, error) {
	cholesky, err := chol.Filled(ctx, storage, s.gram, s.options.Ridge, s.held)
	if err != nil {
		return nil, err
	}
	return &Factor{system: s, cholesky: cholesky}, nil
}

func (f *Factor) solve(ctx context.Context, t targets) (solution, error) {
	zero := solution{coef: tile.New[float64](t.count(), f.Size()), rest: t.scaled}
	best, err := f.improve(ctx, t, zero)
	if err != nil {
		return solution{}, err
	}
	// At full rank the residual is all rounding, some of it the factor's.
	if best.residual > f.system.options.Tol && f.Rank() == f.Size() {
		refined, err := f.improve(ctx, t, best)
		if err != nil {
			return solution{}, err
		}
		if refined.residual < best.residual {
			best = refined
		}
	}
	best.rank, best.condition = f.Rank(), f.Condition()
	return best, nil
}

// improve solves for what a solution leaves of the targets, and measures the
// sum against the Gram matrix itself.
func (f *Factor) improve(ctx context.Context, t targets, from solution) (solution, error) {
	coef, product := from.rest.Clone(), tile.New[float64](t.count(), f.Size())
	if err := f.cholesky.Solve(ctx, coef); err != nil {
		return solution{}, err
	}
	coef.Add(1, from.coef)
	if err := f.system.gram.Apply(ctx, "residual", product, coef); err != nil {
		return solution{}, err
	}
	return f.system.measure(t, coef, product), nil
}
