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

// This file is about a new row a of A. The fit predicts Σ λᵢyᵢ there, where λ minimises
//
//	‖a − Aᵀλ‖² + Damping²·‖λ‖².
//
// The normal equations of that lose the small columns beside the huge ones. So λ first meets the
// pivots that outweigh Damping exactly, by substitution, and they only correct it for the rest.

// An explanation is λ for some new rows, in Q's coordinates.
type explanation struct {
	lambda tile.Dense
	// least is the root of that minimum, for each row. The errors are those of it and of ‖λ‖.
	least, leastErrors, lambdaErrors []float64
}

// explain is given the rows of X, and overwrites them.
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

// clean clears the entries of the remainder a − Aᵀλ that are zero but for rounding. Those are the
// strong pivots', and those of columns that depend on others in the new row as they do in the old
// ones. If every entry is within its rounding, a is a combination of the old rows, and all go.
// It returns what the rounding of the other entries does to the minimum's root, and to λ.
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
			reach := 0.0 // of this entry on λ; a doubtful column's entries of R may have been lost
			for at, v := range f.b.Row(c.index) {
				if c.doubtful {
					v = 1
				}
				reach = max(reach, math.Abs(v)/f.scale[at])
			}
			if c.dropped && f.nearlyRepeats { // what was taken for rounding may be how those rows differ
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

// Gains sets dst to ‖λ‖² for each new row of X, which it overwrites. Each entry of λ is first
// multiplied by its root, if there are any.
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
		if dst[i] = length * length; !evidence.IsClear(length+1/math.Sqrt(float64(f.X.Rows)), stretch*e.lambdaErrors[i]) {
			return cmp.Or(err, evidence.ErrRoughGain)
		}
	}
	return err
}

// Variances is as Gains for the minimum itself, ‖a‖² − (A·a)ᵀG⁺(A·a).
func (f *Factor) Variances(ctx context.Context, dst []float64, rows tile.Dense) error {
	e, err := f.explain(ctx, rows)
	for i := 0; i < rows.Rows && err == nil; i++ {
		// An error bar adds the noise's deviation, which is Damping in these units.
		dst[i] = e.least[i] * e.least[i]
		if f.Damping > 0 && !evidence.IsClear(math.Hypot(e.least[i], f.Damping), e.leastErrors[i]) {
			return evidence.ErrRoughVariance
		}
	}
	return err
}
