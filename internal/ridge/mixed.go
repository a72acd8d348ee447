package ridge

import (
	"context"
	"errors"

	"github.com/minnorm/minnorm/internal/chol"
	"github.com/minnorm/minnorm/internal/tile"
)

// mixed is the mixed-precision route: it factorises in float32, and refines against the float64 Gram matrix.
// It gives up at any difficulty, so that ranks and errors are always decided in float64.
type mixed struct{}

// estimate offers the route only at sizes where a float32 factor saves more time than refinement costs;
// BenchmarkMixed chose the thresholds. A kernel that needs a trend is usually too ill-conditioned. The
// formula for the time was fitted at larger sizes, and overestimates near the thresholds.
func (mixed) estimate(ctx context.Context, s shape, _ float64) (cost, bool) {
	const leastTiles, rowsPerTarget = 12, 150
	n := float64(s.rows)
	pays := s.rows >= leastTiles*tile.Edge(ctx, s.rows) && s.rows >= rowsPerTarget*s.needs.Targets && !s.keepsGram()
	return cost{
		bytes:   chol.Bytes(ctx, s.rows) + chol.MixedBytes(ctx, s.rows, s.needs.Targets),
		seconds: min(1.9e-12*n*n*n+5e-9*n*n, 0.99*choleskySeconds(n)),
	}, pays && !s.needs.Factor && !s.options.Solver.Iterates() && !s.kernel.NeedsTrend() && tile.SingleIsFaster()
}

func (mixed) solve(ctx context.Context, p *problem) (candidate, error) {
	if err := p.fill(ctx, true); err != nil {
		return candidate{}, err
	}
	refined, err := chol.SolveMixed(ctx, p.storage, p.options.Ridge, p.targets.scaled)
	if errors.Is(err, chol.ErrNeedsDouble) {
		return candidate{gaveUp: err}, nil
	}
	if err == nil {
		err = p.deflation.Restore(ctx, refined.X, refined.Product)
	}
	if err != nil {
		return candidate{}, err
	}
	c, err := p.measure(ctx, p.targets, refined.X, refined.Product)
	if err != nil {
		return candidate{}, err
	}
	c.Reachable, c.Rank, c.condition, c.diagonal = c.Residual, p.rows, refined.Condition, p.diagonal
	c.Fit, err = p.demand().WithRounding(ctx, c.Fit, p.operator(p.gram, p.diagonal), c.coef, p.targets.lengths)
	return c, err
}
