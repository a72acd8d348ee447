package ridge

import (
	"context"

	"github.com/minnorm/minnorm/internal/evidence"
	"github.com/minnorm/minnorm/internal/multipole"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/tile"
)

// check measures the residual of coefficients on the sites, with a new multipole product of the given order
// and shift. It compares that product with direct sums at a sample of sites. The sample estimates the
// product's error, and the floor that rounding the coefficients puts under the residual.
func (it *multipoleIteration) check(
	ctx context.Context, coef tile.Dense, order, shift int,
) (c candidate, floor float64, err error) {
	multiply, err := it.product(ctx, order, shift, 0)
	product := tile.New[float64](coef.Rows, coef.Cols)
	if err == nil {
		err = multiply(ctx, product, coef)
	}
	if err != nil {
		return c, 0, err
	}
	it.Passes++
	par.Report(ctx, "passes", it.Passes, it.Passes)
	plain := coef.Clone()
	tile.ScaleCols(plain, it.roots)
	chosen, weights := it.sample()
	direct, err := multipole.Sample(ctx, it.rough, it.points, chosen, plain)
	if err == nil {
		c, err = it.measure(ctx, it.targets, it.expand(coef), it.expand(product))
	}
	if err != nil {
		return c, 0, err
	}
	var sampled evidence.Sampled
	for t, sums := range direct {
		var one evidence.Sampled
		for at, sum := range sums {
			one.Add(weights[at], product.Row(t)[chosen[at]]/it.roots[chosen[at]]-sum.Sum, sum.Length, sum.Size)
			c.condition = max(c.condition, (sum.RowSize+it.options.Ridge)/it.leastVariance, 1)
		}
		sampled = sampled.OrWorse(one, it.targets.lengths[t])
	}
	c.Rounding, c.Floor = max(sampled.ProductError(), sampled.Rounding()), sampled.Floor()
	if c.Rank = len(it.roots); it.options.Ridge > 0 {
		c.Rank = it.rows
	}
	// Choose an order for predicting new rows whose relative error is under 1e-6, however large Tol is.
	const predictionError, gainOfStep = 3e-7, 30
	c.order = order
	for e := sampled.ProductError(); e > predictionError && c.order < it.checking+mostRaise; e /= gainOfStep {
		c.order += orderStep
	}
	return c, sampled.Rounding(), nil
}
