package ridge

import (
	"cmp"
	"context"
	"errors"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/chol"
	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/evidence"
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/refine"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

// normalEquations is the route for ridge regression on a feature matrix Φ with fewer columns than rows. It
// factorises ΦᵀΦ + Ridge·I, which takes half the arithmetic of QR and no copy of Φ, and refines the solution
// against Φ itself. It gives up where that matrix is too ill-conditioned for refinement to reach the accuracy
// of QR.
type normalEquations struct{}

const (
	worstNormalCondition = 1e11
	// normalBatch rows are transposed together.
	normalBatch = 1024
)

func (normalEquations) estimate(ctx context.Context, s shape, room float64) (cost, bool) {
	stable, serves := featureQR{}.estimate(ctx, s, room)
	bytes := chol.Bytes(ctx, s.features) + par.MatrixBytes(s.features, min(s.rows, normalBatch)+2*s.monomials)
	return cost{bytes: bytes + par.MatrixBytes(s.rows, s.monomials), seconds: stable.seconds / 2},
		serves && s.hasFewFeatures() && s.options.Ridge > 0 && !s.needs.Factor
}

func (normalEquations) solve(ctx context.Context, p *problem) (candidate, error) {
	c := candidate{features: p.whole.Features(), trend: p.targets.trend.Clone()}
	table, err := c.features.Problem(ctx, p.basis)
	if err != nil {
		return c, err
	}
	e := normal{System: p.System, x: table.X}
	c.Rank = p.rows
	c.condition, err = e.factorise(ctx)
	if errors.Is(err, chol.ErrSmallPivot) || errors.Is(err, errs.ErrNotFinite) {
		return candidate{gaveUp: errs.Imprecise("the normal equations of the features are ill-conditioned")}, nil
	}
	if err != nil {
		return c, err
	}
	if c.weights, c.coef, c.Rounding, err = e.refined(ctx, p.targets); err != nil {
		return c, err
	}
	// The residual is measured afresh, from the weights that will predict.
	rest, err := e.apply(ctx, -1, c.weights)
	rest.Add(1, p.targets.scaled)
	err = cmp.Or(err, p.span.Extract(ctx, c.trend, rest))
	c.Misfit = evidence.Worst(rest, p.targets.lengths)
	rest.Add(-1, c.coef)
	c.Residual, c.norms = evidence.Worst(rest, p.targets.lengths), lengths(c.weights)
	c.Floor, c.Reachable = c.Rounding, c.Residual
	for i := range c.coef.Data {
		c.coef.Data[i] /= p.options.Ridge
	}
	return c, err
}

// normal holds the normal equations of a system. Φ is x with the row weights applied and the trend projected
// out.
type normal struct {
	System
	x      tile.Dense
	factor *chol.Factor
}

// factorise factorises ΦᵀΦ + Ridge·I. It returns the condition number of K + Ridge·I, whose smallest
// eigenvalue is Ridge.
func (e *normal) factorise(ctx context.Context) (condition float64, err error) {
	products := tile.NewLower[float64](ctx, e.x.Cols)
	var columns tile.Dense
	for first := 0; first < e.rows && err == nil; first += normalBatch {
		batch := e.x.RowRange(first, normalBatch)
		err = input.Transpose(ctx, columns.Reshape(batch.Cols, batch.Rows), batch)
		if e.Roots != nil {
			tile.ScaleCols(columns, e.Roots[first:])
		}
		err = cmp.Or(err, tile.AddOuter(ctx, products, 1, columns))
		par.Report(ctx, "normal equations", first+batch.Rows, e.rows)
	}
	// The trace bounds the largest eigenvalue. It is tested before the trend is projected out, because the
	// rounding errors are proportional to that larger matrix.
	if err == nil && !(floats.Sum(products.Diagonal()) <= worstNormalCondition*e.options.Ridge) {
		err = chol.ErrSmallPivot
	}
	if err == nil && e.span != nil {
		along := tile.New[float64](e.span.Size(), e.x.Cols)
		err = tile.Mul(ctx, along, 1, e.Weigh(e.span.Q.Clone()), e.x)
		err = cmp.Or(err, tile.AddOuter(ctx, products, -1, along.Transposed()))
	}
	if err != nil {
		return 0, err
	}
	v, largest := tile.Vector(chol.Probe(e.x.Cols)), 0.0
	for step := 0; step < 6 && err == nil && simd.Largest(v.Data) > 0; step++ { // the power method
		floats.Scale(1/floats.Norm(v.Data, 2), v.Data)
		next := tile.New[float64](1, v.Cols)
		err = tile.Stored(products).Apply(ctx, "", next, v)
		v, largest = next, floats.Norm(next.Data, 2)
	}
	if err == nil {
		e.factor, err = chol.Definite(par.Quiet(ctx), products, e.options.Ridge)
	}
	return 1 + largest/e.options.Ridge, err
}

// apply returns alpha·x·θ for each row θ of weights. It applies the row weights, but does not project out the
// trend.
func (e *normal) apply(ctx context.Context, alpha float64, weights tile.Dense) (tile.Dense, error) {
	values := tile.New[float64](weights.Rows, e.rows)
	err := tile.MulT(ctx, values, alpha, weights, e.x)
	return e.Weigh(values), err
}

// refined solves by iterative refinement. It returns the weights θ, the misfits y − Φθ, and the relative size
// of the last correction to the misfits. It updates the misfits instead of recomputing them from y, so that
// Φᵀ·misfit = Ridge·θ holds to the rounding of the misfits, and not only to the rounding of y.
func (e *normal) refined(ctx context.Context, t targets) (weights, misfits tile.Dense, last float64, err error) {
	weights, misfits = tile.New[float64](t.count(), e.x.Cols), t.scaled.Clone()
	var step, change tile.Dense
	correction := func() float64 {
		step = tile.New[float64](weights.Rows, weights.Cols)
		step.Add(-e.options.Ridge, weights)
		err = cmp.Or(tile.Mul(ctx, step, 1, e.Weigh(misfits.Clone()), e.x), e.factor.Solve(ctx, step))
		if err == nil {
			change, err = e.apply(ctx, -1, step)
		}
		if err == nil {
			_, err = e.span.Remove(ctx, change)
			last = evidence.Worst(change, t.lengths)
		}
		return last
	}
	for size := range refine.Steps(refine.Usual, 2, correction) {
		if err != nil {
			break
		}
		weights.Add(1, step)
		if misfits.Add(1, change); size <= evidence.Negligible {
			break
		}
	}
	return weights, misfits, last, err
}
