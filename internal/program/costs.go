package program

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/linear"
	"github.com/minnorm/minnorm/internal/vec"
)

// A solveOn solves a classifier on the given rows. part has the labels and costs of those rows, and no
// RowWeights.
type solveOn func(rows []int, part Problem) (Solution, error)

// classifyWeighted drops the rows of zero weight, and multiplies the costs of the others by their weights. It
// returns the answer of its last call of solve, extended to have a multiplier for each of the caller's rows.
func (p Problem) classifyWeighted(solve solveOn) (Solution, error) {
	costs := p.RowWeights
	if p.IsSoft() {
		costs = vec.Product(p.Costs, p.RowWeights)
	}
	kept := vec.Support(costs)
	if kept == nil {
		return Solution{}, fmt.Errorf("%w: Cost times RowWeights underflows in every row; rescale them",
			errs.ErrArgument)
	}
	if err := input.CheckLabels(vec.Pick(p.Y, kept), p.Intercept); err != nil {
		return Solution{}, fmt.Errorf("%w (counting only the rows whose RowWeights are not zero)", err)
	}
	switch hard := vec.Where(costs, vec.IsInfinite); {
	case !p.IsSoft():
		return p.classifyRows(solve, kept, nil)
	case hard == nil:
		return p.classifyRows(solve, kept, costs)
	default:
		return p.classifyWithHardRows(solve, kept, hard, costs)
	}
}

// classifyRows solves on the given rows. costs has an entry for every row of p, or is nil for a hard margin.
func (p Problem) classifyRows(solve solveOn, rows []int, costs []float64) (Solution, error) {
	part := p
	if part.Y, part.Costs, part.RowWeights = vec.Pick(p.Y, rows), nil, nil; costs != nil {
		part.Costs = vec.Pick(costs, rows)
	}
	s, err := solve(rows, part)
	if err != nil {
		return s, err
	}
	s.Dual = linear.Sparse{Columns: rows, Values: s.Dual}.Dense(len(p.Y))
	for at, i := range s.OnMargin {
		s.OnMargin[at] = rows[i]
	}
	return s, nil
}

// classifyWithHardRows handles rows of infinite cost by giving them a large finite one. The hinge loss is an
// exact penalty: if a row's multiplier is below its cost, the row is on or outside its margin. A large enough
// cost exists if the hard rows alone are separable.
func (p Problem) classifyWithHardRows(solve solveOn, kept, hard []int, costs []float64) (Solution, error) {
	const growth = 1000
	for _, i := range hard {
		costs[i] = 0
	}
	cost, labels := floats.Sum(costs), vec.Pick(p.Y, hard)
	if !p.Intercept || slices.Contains(labels, -labels[0]) { // one class is separated by the intercept alone
		alone, err := p.classifyRows(solve, hard, nil)
		if err != nil || alone.Infeasible {
			return alone, err
		}
		cost += math.Pow(alone.Norm, p.Q) // which is the sum of their multipliers
	}
	for cost *= 4; ; cost *= growth {
		for _, i := range hard {
			costs[i] = cost
		}
		s, err := p.classifyRows(solve, kept, costs)
		if err != nil || slices.Max(vec.Pick(s.Dual, hard)) <= cost/2 {
			return s, err
		}
	}
}
