package ridge

import (
	"context"
	"errors"

	"github.com/minnorm/minnorm/internal/chol"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/tile"
)

// mixed factorises in float32, and refines against the float64 Gram matrix. It
// gives way at any difficulty: float64 alone decides ranks and errors.
type mixed struct{}

func (mixed) bytes(ctx context.Context, p *problem) float64 {
	return p.held + chol.MixedBytes(ctx, p.basis.Size(), p.targets.count())
}

// suits has the sizes from which a factor in single precision saves more than
// its refinement costs. BenchmarkMixed chose them.
func (m mixed) suits(ctx context.Context, p *problem) bool {
	const leastTiles, rowsPerTarget = 12, 150
	n := p.basis.Size()
	pays := n >= leastTiles*tile.Edge(ctx, n) && n >= rowsPerTarget*p.targets.count() && !keepsGram(n, p.basis.Cols)
	spline := p.basis.Kernel.IsSpline() // whose matrix is too ill-conditioned as a rule
	return pays && !spline && !p.isNarrow() && tile.SingleIsFaster() && m.bytes(ctx, p) <= float64(par.MaxBytes(ctx))
}

func (m mixed) solve(ctx context.Context, p *problem) (solution, error) {
	if err := p.claim(ctx, "a fit in mixed precision", m.bytes(ctx, p)); err != nil {
		return solution{}, err
	}
	if err := p.fill(ctx); err != nil {
		return solution{}, err
	}
	if err := p.deflate(ctx, &p.filled); err != nil {
		return solution{}, err
	}
	refined, err := chol.SolveMixed(ctx, p.filled.Lower, p.options.Ridge, p.targets.scaled)
	if errors.Is(err, chol.ErrNeedsDouble) {
		return solution{}, errGaveWay
	}
	if err != nil {
		return solution{}, err
	}
	if err := p.filled.deflation.Restore(ctx, refined.X, refined.Product); err != nil {
		return solution{}, err
	}
	best, err := p.measure(ctx, p.targets, refined.X, refined.Product)
	if err != nil {
		return solution{}, err
	}
	if !(best.residual <= p.options.Tol) {
		return solution{}, errGaveWay
	}
	best.rank, best.condition = p.basis.Size(), refined.Condition
	return best, p.addRounding(ctx, p.targets, &best, p.filled.diagonal)
}
