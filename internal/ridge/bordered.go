package ridge

import (
	"cmp"
	"context"
	"errors"
	"math"

	"github.com/minnorm/minnorm/internal/chol"
	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/qr"
	"github.com/minnorm/minnorm/internal/tile"
)

// bordered is the route that factorises A = K + Ridge·I itself, and finds the trend by generalised least
// squares. The cholesky route projects the trend out of K instead, which mixes all rows. Where K's diagonal
// spans many orders of magnitude, as an ExpKernel's can, the rounding errors of the large rows then swamp the
// small rows. This route does not mix them.
type bordered struct{}

// estimate returns an infinite time, which makes this route a last resort.
func (bordered) estimate(ctx context.Context, s shape, room float64) (cost, bool) {
	c, direct := cholesky{}.estimate(ctx, s, room)
	c.seconds = math.Inf(1)
	return c, direct && s.monomials > 0 && s.features == 0 && s.kernel.IsSemidefinite() &&
		s.options.Ridge > 0 && !s.options.LeastSquares && !s.needs.Factor
}

func (bordered) solve(ctx context.Context, p *problem) (candidate, error) {
	p.filled = false
	if err := p.fill(ctx, false); err != nil {
		return candidate{}, err
	}
	for i := range p.rows {
		*p.storage.At(i, i) += p.options.Ridge
	}
	if err := chol.Plain(ctx, p.storage, 0); errors.Is(err, chol.ErrSmallPivot) {
		return candidate{gaveUp: errs.Imprecise("Ridge = %g is lost in the rounding of the Gram matrix; "+
			"set a larger Ridge", p.options.Ridge)}, nil
	} else if err != nil {
		return candidate{}, err
	}
	// With A = L·Lᵀ, the coefficients are L⁻ᵀr, where r is the least-squares residual of L⁻¹y on the whitened
	// trend basis L⁻¹Q.
	coef, trend := p.targets.scaled.Clone(), p.span.Q.Clone()
	if err := cmp.Or(chol.Forward(ctx, p.storage, coef), chol.Forward(ctx, p.storage, trend)); err != nil {
		return candidate{}, err
	}
	factor, err := qr.New(ctx, qr.Problem{X: trend.Transposed()})
	for t := 0; t < coef.Rows && err == nil; t++ {
		var fit qr.Solution
		fit, err = factor.Refined(ctx, coef.Row(t))
		copy(coef.Row(t), fit.Rest)
	}
	product := tile.New[float64](coef.Rows, coef.Cols)
	if err == nil {
		err = cmp.Or(chol.Backward(ctx, p.storage, coef), p.gram.Apply(ctx, "residual", product, coef))
	}
	if err != nil {
		return candidate{}, err
	}
	c, err := p.measure(ctx, p.targets, coef, product)
	if err != nil {
		return candidate{}, err
	}
	c.Reachable, c.Rank, c.condition, c.diagonal = c.Residual, p.rows, 1/chol.PivotFloor(p.rows), p.diagonal
	c.Fit, err = p.demand().WithRounding(ctx, c.Fit, p.operator(p.gram, p.diagonal), c.coef, p.targets.lengths)
	return c, err
}
