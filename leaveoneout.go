package minnorm

import (
	"context"
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/tile"
)

// LeaveOneOut returns, in row i, the prediction at xᵢ of the fit to all rows
// but i. With A = K + Ridge·I, that is yᵢ − (A⁻¹y)ᵢ/(A⁻¹)ᵢᵢ, which costs about
// as much as the factorisation did.
//
// The formula is wrong for a singular A, which gets [ErrNotInterpolable].
func (g *GramFactor) LeaveOneOut(ctx context.Context, y mat.Matrix) (*mat.Dense, error) {
	if g.factor == nil {
		return nil, errZeroValue
	}
	n := g.system.basis.size()
	t, err := g.readTargets(ctx, y, leaveOneOutBytes(ctx, n))
	if err != nil {
		return nil, err
	}
	if g.Rank() < n {
		return nil, fmt.Errorf("%w: leave-one-out needs full rank, and the Gram matrix has rank %d of %d; set a larger Ridge",
			ErrNotInterpolable, g.Rank(), n)
	}
	predictions, err := g.leaveOneOutMisses(ctx, t)
	if err != nil {
		return nil, err
	}
	predictions.Add(1, t.scaled)
	predictions = predictions.Transposed()
	tile.ScaleCols(predictions, t.units)
	if err := finiteResult("the leave-one-out prediction", predictions); err != nil {
		return nil, err
	}
	return adopt(predictions), nil
}

func leaveOneOutBytes(ctx context.Context, n int) float64 {
	return floatBytes(n, min(n, tile.Edge(ctx, n)))
}

// leaveOneOutMisses returns each prediction less its target, laid out and
// scaled as the targets are.
func (g *GramFactor) leaveOneOutMisses(ctx context.Context, t targets) (tile.Dense, error) {
	factors, err := g.factor.InverseDiagonal(ctx)
	if err != nil {
		return tile.Dense{}, err
	}
	for i, v := range factors {
		factors[i] = -1 / v
	}
	misses := t.scaled.Clone()
	err = g.factor.Solve(ctx, misses)
	tile.ScaleCols(misses, factors)
	return misses, err
}

// A RidgeFit is one step of a [RidgePath].
type RidgeFit struct {
	Interpolant *KernelInterpolant
	// LeaveOneOut is each target's mean squared leave-one-out error. It is nil
	// where K + Ridge·I is singular; see [GramFactor.LeaveOneOut].
	LeaveOneOut []float64
}

// RidgePath fits y at each of the ridges, in their order. It computes the Gram
// matrix once and keeps it beside each factorisation, in about 8n² bytes. The
// fits share one copy of x. The options' own Ridge must be zero.
func RidgePath(ctx context.Context, k Kernel, x, y mat.Matrix, ridges []float64, o *InterpolantOptions) ([]RidgeFit, error) {
	if err := checkRidges(ridges, o); err != nil {
		return nil, err
	}
	s, t, err := newFit(ctx, k, x, y, o, func(n, targets int) float64 {
		return tile.LowerBytes(ctx, n) + leaveOneOutBytes(ctx, n) + float64(len(ridges))*floatBytes(n, targets)
	})
	if err != nil {
		return nil, err
	}
	if err := s.storeGram(ctx); err != nil {
		return nil, err
	}
	work := tile.NewLower[float64](ctx, s.basis.size())
	path := make([]RidgeFit, len(ridges))
	for i, ridge := range ridges {
		s.options.Ridge = ridge
		if path[i], err = s.fitRidge(par.Quiet(ctx), work, t); err != nil {
			return nil, err
		}
		par.Report(ctx, "ridge path", i+1, len(ridges))
	}
	return path, nil
}

func checkRidges(ridges []float64, o *InterpolantOptions) error {
	if len(ridges) == 0 {
		return fmt.Errorf("%w: ridges is empty", ErrShape)
	}
	if ridge := orZero(o).Ridge; ridge != 0 {
		return fmt.Errorf("%w: the options have Ridge = %v; put it among the ridges", ErrArgument, ridge)
	}
	for i, ridge := range ridges {
		if err := nonNegative(fmt.Sprintf("ridges[%d]", i), ridge); err != nil {
			return err
		}
	}
	return nil
}

func (s system) fitRidge(ctx context.Context, work tile.Lower[float64], t targets) (RidgeFit, error) {
	g, err := s.factoriseIn(ctx, work)
	if err != nil {
		return RidgeFit{}, err
	}
	f, err := g.interpolate(ctx, t)
	if err != nil || g.Rank() < work.N {
		return RidgeFit{Interpolant: f}, err
	}
	misses, err := g.leaveOneOutMisses(ctx, t)
	if err != nil {
		return RidgeFit{}, err
	}
	squares := make([]float64, len(t.units))
	for i, unit := range t.units {
		for _, miss := range misses.Row(i) {
			squares[i] += (unit * miss) * (unit * miss) / float64(work.N)
		}
	}
	return RidgeFit{f, squares}, finiteResult("the leave-one-out error", tile.Vector(squares))
}
