package ridge

import (
	"context"

	"github.com/minnorm/minnorm/internal/kern"
	"github.com/minnorm/minnorm/internal/tile"
)

// isNarrow reports whether a kernel is made of fewer random features than there are rows.
// Its direct route then works on those, and no Gram matrix is ever made.
func isNarrow(k kern.Kernel, n int) bool { return 0 < k.Width() && k.Width() < n }

func (s System) isNarrow() bool { return isNarrow(s.basis.Kernel, s.basis.Size()) }

// addWeights lets a fit on random features predict by them, and not by its rows.
func (s System) addWeights(ctx context.Context, best *solution) error {
	if s.basis.Kernel.Width() == 0 || best.features != nil {
		return nil
	}
	best.features, best.weights = s.whole.Features(), tile.New[float64](best.coef.Rows, s.basis.Kernel.Width())
	problem, err := best.features.Problem(ctx, s.whole)
	if err != nil {
		return err
	}
	return tile.Mul(ctx, best.weights, 1, best.coef, problem.X)
}
