package program

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/evidence"
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/lasso"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/vec"
)

const folds, stepsInDecade = 5, 10

// A fold is one cross-validation fold: the lasso without the held-out rows, solved along the grid of
// penalties.
type fold struct {
	Problem
	heldOut []int
	weights []float64 // the held-out rows' weights, as fractions of the total
	share   float64   // the training rows' fraction of the total weight, which scales the penalty

	reduced reduction
	descent *lasso.Path // nil if some rows must be fitted exactly
	// largest is the penalty at which the first column enters the fit. least is the penalty at which the
	// shortest column would enter, if it were as correlated with y as the best column.
	largest, least float64
}

// CrossValidate returns a falling grid of penalties for a lasso, and the mean squared error of each in five
// folds. Rows of infinite weight are in every fit, and are never scored.
func CrossValidate(ctx context.Context, p Problem, rng *rand.Rand) (penalties, errors []float64, err error) {
	// The grid stops growing once a decade lowers the error by less than the fraction flat, or the error is
	// below the fraction exact of the first.
	const flat, exact = 1e-6, 1e-16
	all, err := p.withAllWeights().split(rng)
	if err != nil {
		return nil, nil, err
	}
	inner := par.WithWorkers(par.Quiet(ctx), max(par.Workers(ctx)/folds, 1))
	if err := (par.Job{Tasks: folds}).Each(ctx, func(k int) error { return all[k].prepare(inner) }); err != nil {
		return nil, nil, err
	}
	for largest, steps := grid(all); ; steps = stepsInDecade / 2 {
		more := vec.Generate(steps, func(i int) float64 {
			return largest * math.Pow(10, -float64(len(penalties)+i)/stepsInDecade)
		})
		scores, err := score(ctx, inner, all, more)
		if err != nil {
			return nil, nil, err
		}
		penalties, errors = append(penalties, more...), append(errors, scores...)
		last := len(errors) - 1
		if floats.MinIdx(errors) < last || errors[last] <= exact*errors[0] ||
			errors[last] >= (1-flat)*errors[max(last-stepsInDecade, 0)] {
			return penalties, errors, nil
		}
	}
}

func (p Problem) split(rng *rand.Rand) (all []*fold, _ error) {
	scored := vec.Where(p.RowWeights, func(weight float64) bool { return weight > 0 && !vec.IsInfinite(weight) })
	if len(scored) < folds {
		return nil, fmt.Errorf("%w: only %d rows have a finite weight above zero, and cross-validation needs %d",
			errs.ErrShape, len(scored), folds)
	}
	rng.Shuffle(len(scored), func(i, j int) { scored[i], scored[j] = scored[j], scored[i] })
	weights := vec.Pick(p.RowWeights, scored)
	floats.Scale(1/floats.Sum(weights), weights)
	p.Held += folds * par.MatrixBytes(p.X.Rows, p.X.Cols) // the reductions, which are all held at once
	for k := range folds {
		first, end := k*len(scored)/folds, (k+1)*len(scored)/folds
		f := &fold{Problem: p, heldOut: scored[first:end], weights: weights[first:end]}
		f.share, f.RowWeights = floats.Sum(weights[:first])+floats.Sum(weights[end:]), slices.Clone(p.RowWeights)
		for _, i := range f.heldOut {
			f.RowWeights[i] = 0
		}
		all = append(all, f)
	}
	return all, nil
}

func (f *fold) prepare(ctx context.Context) (err error) {
	heaviest := evidence.Heaviest(f.RowWeights)
	f.reduced, err = f.reduce(ctx, vec.Map(f.RowWeights, func(weight float64) float64 { return min(weight, heaviest) }))
	if err != nil {
		return err
	}
	r := f.reduced
	descent := lasso.NewPath(ctx, r.X, r.Y, func(bytes float64) error { return r.claim(ctx, folds*bytes) })
	if !slices.ContainsFunc(f.RowWeights, vec.IsInfinite) {
		f.descent = descent
	}
	_, _, pulls := descent.Iterate()
	sizes, shortest, correlation := make([]float64, r.X.Cols), math.Inf(1), 0.0
	for i := range r.X.Rows {
		vec.AddAbs(sizes, r.X.Row(i), 1)
	}
	for _, j := range vec.Support(sizes) {
		shortest, correlation = min(shortest, sizes[j]), max(correlation, math.Abs(pulls[j])/sizes[j])
	}
	if f.largest, f.least = simd.Largest(pulls)/f.share, math.Inf(1); correlation > 0 {
		f.least = shortest * correlation / f.share
	}
	return input.FiniteResult("a column's product with y", tile.Vector(pulls))
}

// grid returns the smallest penalty at which θ = 0 in every fold, and the number of grid points from there
// down. Columns enter the fit at penalties proportional to their norms, so the grid spans the range of those
// and some decades more. Data with more columns than rows need fewer decades, since their fits soon
// interpolate.
func grid(all []*fold) (largest float64, steps int) {
	const mostDecades = 30
	least, decades := math.Inf(1), 4.0
	for _, f := range all {
		largest, least = max(largest, f.largest), min(least, f.least)
	}
	if x := all[0].reduced.X; x.Cols > x.Rows {
		decades = 2
	}
	if largest == 0 { // and so every penalty gives the same fit
		return 1, 1
	}
	return largest, int(stepsInDecade*min(decades+math.Log10(largest/least), mostDecades)) + 1
}

// score returns the mean squared error of each penalty. The folds work under the inner context.
func score(ctx, inner context.Context, all []*fold, penalties []float64) ([]float64, error) {
	squares := tile.New[float64](len(penalties), folds)
	err := par.Job{Stage: "folds", Tasks: len(squares.Data), Gates: folds}.Run(ctx, func(w *par.Worker) par.Task {
		return func(task int) error {
			at, k := task/folds, task%folds
			if err := w.Wait(k, at); err != nil {
				return err
			}
			misses, err := all[k].misses(inner, all[k].share*penalties[at])
			if err != nil {
				return cmp.Or(ctx.Err(), fmt.Errorf("%w (in fold %d of %d, at a penalty of %.3g)",
					err, k+1, folds, penalties[at]))
			}
			squares.Row(at)[k] = simd.Dot(all[k].weights, vec.Product(misses, misses))
			w.Advance(k)
			return nil
		}
	})
	errors := vec.Generate(len(penalties), func(at int) float64 { return floats.Sum(squares.Row(at)) })
	return errors, cmp.Or(err, input.FiniteResult("a squared error", tile.Vector(errors)))
}

// misses returns the residuals of the held-out rows. If ordinary float64 sums cannot show that coordinate
// descent has reached the optimum, as on columns that are not standardised, it calls Solve on the fold.
func (f *fold) misses(ctx context.Context, penalty float64) ([]float64, error) {
	if f.Penalty, f.reduced.Penalty = penalty, penalty; f.descent != nil {
		if err := f.descent.Descend(penalty); err != nil {
			return nil, err
		}
		if theta, rest, pull := f.descent.Iterate(); f.reduced.CanScore(theta, rest, pull) {
			return f.reduced.missesOn(ctx, f.heldOut, theta)
		}
	}
	s, err := Solve(ctx, f.Problem)
	if err == nil && s.Infeasible {
		err = NotInterpolable(f.Problem, penalty)
	}
	if err != nil {
		return nil, err
	}
	return vec.Pick(f.MeasurePrimal(ctx, s.Weights, s.Intercept).Misses, f.heldOut), nil
}
