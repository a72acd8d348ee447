package minnorm

import (
	"context"
	"errors"

	"github.com/minnorm/minnorm/internal/chol"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/tile"
)

func (s system) mixedBytes(ctx context.Context, t targets) float64 {
	return s.bytes + chol.MixedBytes(ctx, s.basis.size(), t.scaled.Rows)
}

// suitsMixed reports whether a factor in single precision fits in memory, and
// would save more than its refinement costs. BenchmarkMixed chose the sizes.
func (s system) suitsMixed(ctx context.Context, t targets) bool {
	const leastTiles, rowsPerTarget = 12, 150
	n := s.basis.size()
	return n >= leastTiles*tile.Edge(ctx, n) && n >= rowsPerTarget*t.scaled.Rows && !keepsGram(n, s.basis.d) &&
		s.mixedBytes(ctx, t) <= float64(par.MaxBytes(ctx)) && tile.SingleIsFaster()
}

// fitMixed factorises in float32, and refines against the float64 Gram matrix.
// If that fails, float64 takes over in the same tiles: it alone decides ranks
// and errors.
func (s system) fitMixed(ctx context.Context, t targets) (*KernelInterpolant, error) {
	// Nothing large is held yet, so this claim can wait like a first one.
	if err := par.Claim(ctx, "a fit in mixed precision", s.mixedBytes(ctx, t)); err != nil {
		return nil, err
	}
	n := s.basis.size()
	k := tile.NewLower[float64](ctx, n)
	if err := s.gram.FillLower(ctx, "Gram matrix", k); err != nil {
		return nil, err
	}
	refined, err := chol.SolveMixed(ctx, k, s.options.Ridge, t.scaled)
	if err == nil {
		if best := s.measure(t, refined.X, refined.Product); best.residual <= s.options.Tol {
			return s.finish(t, best, n, refined.Condition)
		}
	} else if !errors.Is(err, chol.ErrNeedsDouble) {
		return nil, err
	}
	factor, err := chol.Filled(ctx, k, s.gram, s.options.Ridge, s.bytes)
	if err != nil {
		return nil, err
	}
	return (&GramFactor{s, factor}).interpolate(ctx, t)
}
