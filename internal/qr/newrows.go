package qr

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/chol"
	"github.com/minnorm/minnorm/internal/evidence"
	"github.com/minnorm/minnorm/internal/scalar"
	"github.com/minnorm/minnorm/internal/tile"
)

// This file computes the variance and noise gain of the prediction at a new row a of A. That prediction is Σ
// λᵢyᵢ, where λ minimises
//
//	‖a − Aᵀλ‖² + Damping²·‖λ‖².
//
// Solving the normal equations for λ would lose the small columns in the rounding of the huge ones. So λ is
// first chosen, by triangular substitution, to match a exactly on the strong pivots, which are those larger
// than Damping. The normal equations then supply only a correction.

// An explanation is λ for some new rows, in Q's coordinates.
type explanation struct {
	lambda tile.Dense
	// For each new row, least is the square root of the minimum above. leastErrors and lambdaErrors estimate
	// the rounding errors of least and of ‖λ‖.
	least, leastErrors, lambdaErrors []float64
}

// explain computes λ for new rows, which are in the units of X. It overwrites them.
func (f *Factor) explain(ctx context.Context, rows tile.Dense) (e explanation, err error) {
	if f.hidden || f.blurred {
		return e, errHidden
	}
	tile.ScaleCols(rows, f.Weights)
	strong := 0
	for strong < f.rank && f.columns[strong].weight() > f.Damping {
		strong++
	}
	e.lambda = tile.New[float64](rows.Rows, f.rank)
	for i := range rows.Rows {
		for k, c := range f.columns[:strong] {
			e.lambda.Row(i)[k] = rows.Row(i)[c.index] / c.size
		}
	}
	tile.NewOps[float64]().SolveT(e.lambda.ColRange(0, strong), f.work.View(0, 0, strong, strong))
	given, gradient := rows.Clone(), e.lambda.Clone()
	tile.ScaleCols(gradient, f.scale)
	if err := tile.MulT(ctx, rows, -1, gradient, f.b); err != nil {
		return e, err
	}
	for i := range rows.Rows {
		length := floats.Norm(e.lambda.Row(i), 2)
		leastError, lambdaError := f.clean(rows.Row(i), given.Row(i), length, strong)
		e.least = append(e.least, math.Hypot(floats.Norm(rows.Row(i), 2), f.Damping*length))
		e.leastErrors, e.lambdaErrors = append(e.leastErrors, leastError), append(e.lambdaErrors, lambdaError)
		for k, scale := range f.scale {
			gradient.Row(i)[k] = -f.Damping * (f.Damping / scale) * e.lambda.Row(i)[k]
		}
	}
	if err := cmp.Or(tile.Mul(ctx, gradient, 1, rows, f.b), chol.Forward(ctx, f.normal, gradient)); err != nil {
		return e, err
	}
	for i, before := range e.least {
		gain := evidence.Share(floats.Norm(gradient.Row(i), 2), before)
		e.least[i] = before * math.Sqrt(max(1-gain*gain, 0))
		e.leastErrors[i] += min(1e-7*before, evidence.Share(1e-14*before*before, e.least[i]))
	}
	err = chol.Backward(ctx, f.normal, gradient)
	f.divideByScale(gradient)
	e.lambda.Add(1, gradient)
	return e, err
}

// clean zeroes the entries of the remainder a − Aᵀλ that are only rounding error. Those are the entries of
// the strong pivots, and of columns whose dependence on the others also holds in the new row. If every entry
// is within its rounding error, a is a combination of the training rows, and all are zeroed. clean returns
// the errors that the rounding of the entries causes in explanation.least and in λ.
func (f *Factor) clean(remainder, a []float64, lambda float64, strong int) (leastError, lambdaError float64) {
	rounding := func(c column) float64 { return scalar.Epsilon * (math.Abs(a[c.index]) + c.noise*c.size*lambda) }
	isClear := func(c column) bool { return math.Abs(remainder[c.index]) > 4*f.floor/scalar.Epsilon*rounding(c) }
	inSpan := !slices.ContainsFunc(f.columns[f.rank:], isClear)
	for k, c := range f.columns {
		switch {
		case k < strong:
			remainder[c.index], lambdaError = 0, math.Hypot(lambdaError, rounding(c)/f.scale[k])
			leastError = math.Hypot(leastError, f.Damping*rounding(c)/f.scale[k])
		case k >= f.rank && !c.doubtful && (inSpan || c.dropped && !isClear(c)):
			remainder[c.index] = 0
		default:
			reach := 0.0 // this entry's effect on λ; a doubtful column's entries of R may have been lost
			for at, v := range f.b.Row(c.index) {
				if c.doubtful {
					v = 1
				}
				reach = max(reach, math.Abs(v)/f.scale[at])
			}
			if c.dropped && f.nearlyRepeats { // the dropped part may be the difference of the two close rows
				weakest := slices.Min(f.scale)
				if f.rank < f.X.Rows {
					weakest = cmp.Or(f.Damping, weakest)
				}
				lambdaError = math.Hypot(lambdaError, scalar.Epsilon*c.noise*c.size/weakest*remainder[c.index]/weakest)
			}
			leastError, lambdaError = math.Hypot(leastError, rounding(c)), math.Hypot(lambdaError, reach*rounding(c))
		}
	}
	return 2 * leastError, 2 * lambdaError
}

// Gains sets dst to the noise gain ‖λ‖² of each new row, and overwrites the rows. If roots is not nil, each
// λᵢ is first multiplied by roots[i].
func (f *Factor) Gains(ctx context.Context, dst []float64, rows tile.Dense, roots []float64) error {
	e, err := f.explain(ctx, rows)
	if err != nil {
		return err
	}
	along, stretch := e.lambda, 1.0
	if f.rowScale != nil || roots != nil {
		along = tile.New[float64](along.Rows, f.X.Rows).Copy(along)
		err = f.fromCoordinates(ctx, along)
	}
	if roots != nil {
		tile.ScaleCols(along, roots)
		stretch = floats.Max(roots)
	}
	for i := range along.Rows {
		length := floats.Norm(along.Row(i), 2)
		dst[i] = length * length
		if !evidence.IsClear(length+1/math.Sqrt(float64(f.X.Rows)), stretch*e.lambdaErrors[i]) {
			return cmp.Or(err, evidence.ErrRoughGain)
		}
	}
	return err
}

// Variances sets dst to the posterior variance of each new row, which is the minimum ‖a‖² − (A·a)ᵀG⁺(A·a). It
// overwrites the rows.
func (f *Factor) Variances(ctx context.Context, dst []float64, rows tile.Dense) error {
	e, err := f.explain(ctx, rows)
	for i := 0; i < rows.Rows && err == nil; i++ {
		// The accuracy is judged on a prediction's error bar, which includes the standard deviation of the
		// noise. In these units that is Damping.
		dst[i] = e.least[i] * e.least[i]
		if f.Damping > 0 && !evidence.IsClear(math.Hypot(e.least[i], f.Damping), e.leastErrors[i]) {
			return evidence.ErrRoughVariance
		}
	}
	return err
}
