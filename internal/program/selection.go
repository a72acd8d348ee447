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
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/vec"
)

const folds, stepsInDecade = 5, 12

// A fold is the lasso without some rows.
type fold struct {
	Problem
	heldOut []int
	share   float64 // of the total weight that it keeps, and so of the penalty
}

// CrossValidate returns a falling grid of penalties for a lasso, and the mean squared error of each in five
// folds. Rows of infinite weight are in every fit, and are never scored.
func CrossValidate(ctx context.Context, p Problem, rng *rand.Rand) (penalties, errors []float64, err error) {
	const flat, exact = 1e-6, 1e-16 // a gain and an error that are not worth a longer grid, as shares
	all, err := p.split(rng)
	if err != nil {
		return nil, nil, err
	}
	largest, steps, err := p.grid(ctx, all)
	for err == nil {
		more := vec.Generate(steps, func(i int) float64 {
			return largest * math.Pow(10, -float64(len(penalties)+i)/stepsInDecade)
		})
		var scores []float64
		if scores, err = p.score(ctx, all, more); err != nil {
			break
		}
		penalties, errors, steps = append(penalties, more...), append(errors, scores...), stepsInDecade
		last := len(errors) - 1
		if floats.MinIdx(errors) < last || errors[last] <= exact*errors[0] ||
			errors[last] >= (1-flat)*errors[max(last-stepsInDecade, 0)] {
			break
		}
	}
	return penalties, errors, err
}

func (p Problem) split(rng *rand.Rand) (all []fold, _ error) {
	weights := p.withAllWeights().RowWeights
	scored := vec.Where(weights, func(weight float64) bool { return weight > 0 && !vec.IsInfinite(weight) })
	if len(scored) < folds {
		return nil, fmt.Errorf("%w: only %d rows have a finite weight above zero, and cross-validation needs %d",
			errs.ErrShape, len(scored), folds)
	}
	rng.Shuffle(len(scored), func(i, j int) { scored[i], scored[j] = scored[j], scored[i] })
	for k := range folds {
		first, end := k*len(scored)/folds, (k+1)*len(scored)/folds
		kept := floats.Sum(vec.Pick(weights, scored[:first])) + floats.Sum(vec.Pick(weights, scored[end:]))
		f := fold{Problem: p, heldOut: scored[first:end], share: kept / floats.Sum(vec.Pick(weights, scored))}
		f.RowWeights = slices.Clone(weights)
		for _, i := range f.heldOut {
			f.RowWeights[i] = 0
		}
		all = append(all, f)
	}
	return all, nil
}

// grid returns the least penalty under which no fold has a weight, and how many steps to go down from there.
// Columns join at penalties in proportion to their lengths. So the grid spans those lengths, and three decades more.
func (p Problem) grid(ctx context.Context, all []fold) (largest float64, steps int, _ error) {
	const decades, mostDecades = 3, 30
	least := math.Inf(1)
	for _, f := range all {
		heaviest := evidence.Heaviest(f.RowWeights)
		r, err := f.withAllWeights().reduce(ctx, vec.Map(f.RowWeights, func(w float64) float64 { return min(w, heaviest) }))
		if err != nil {
			return 0, 0, err
		}
		columns, shortest, correlation := r.X.Transposed(), math.Inf(1), 0.0
		for j := range columns.Rows {
			if length := floats.Norm(columns.Row(j), 2); length > 0 {
				pull := math.Abs(simd.Dot(columns.Row(j), r.Y)) / f.share
				largest, shortest, correlation = max(largest, pull), min(shortest, length), max(correlation, pull/length)
			}
		}
		if correlation > 0 {
			least = min(least, shortest*correlation)
		}
	}
	if largest == 0 { // and so every penalty gives the same fit
		return 1, 1, nil
	}
	return largest, int(stepsInDecade*min(decades+math.Log10(largest/least), mostDecades)) + 1, nil
}

// score returns the mean squared error of each penalty.
func (p Problem) score(ctx context.Context, all []fold, penalties []float64) ([]float64, error) {
	weights, total := p.withAllWeights().RowWeights, 0.0
	// Each fold holds about five copies of the table.
	atOnce := max(min(par.Workers(ctx), folds, int(float64(par.MaxBytes(ctx))/(8*p.Held))), 1)
	squares := tile.New[float64](folds, len(penalties))
	inner := par.WithWorkers(par.Quiet(ctx), max(par.Workers(ctx)/atOnce, 1))
	err := par.Job{Stage: "folds", Tasks: folds}.Each(par.WithWorkers(ctx, atOnce), func(k int) error {
		f := all[k]
		f.Held *= float64(5*atOnce - 4)
		path, refusals, err := Path(inner, f.Problem, vec.Scaled(f.share, penalties))
		for at, s := range path {
			if refusals[at] == nil && s.Infeasible {
				refusals[at] = NotInterpolable(p, penalties[at])
			}
			if refusals[at] != nil {
				return fmt.Errorf("%w (in fold %d of %d, at a penalty of %.3g)", refusals[at], k+1, folds, penalties[at])
			}
			for _, i := range f.heldOut {
				miss := p.Y[i] - s.Intercept - simd.Dot(s.Weights, p.X.Row(i))
				squares.Row(k)[at] += weights[i] * miss * miss
			}
		}
		return err
	})
	errors := make([]float64, len(penalties))
	for k, f := range all {
		floats.Add(errors, squares.Row(k))
		total += floats.Sum(vec.Pick(weights, f.heldOut))
	}
	floats.Scale(1/total, errors)
	return errors, cmp.Or(err, input.FiniteResult("a squared error", tile.Vector(errors)))
}
