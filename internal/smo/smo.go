// Package smo is sequential minimal optimisation, for the dual of a kernel classifier. For a Gram matrix K
// and labels y, it finds the coefficients a that maximise yᵀa − ½aᵀKa, with each yᵢaᵢ between 0 and its cost.
//
// It changes one coefficient at a time, or two if there is an intercept, so that Σa stays 0. Once that has
// shown which coefficients are at a bound, an active-set method finishes exactly.
package smo

import (
	"context"
	"math"
	"slices"

	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/scalar"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

// A Problem is a Gram matrix with its labels.
type Problem struct {
	Gram      tile.Dense
	Y         []float64
	Costs     []float64 // nil for a hard margin
	Intercept bool
	// Targets, if set, stand in for y in the objective. They are the values at which the rows' hinges start.
	Targets []float64
	// Reverse, if set, lets each yᵢaᵢ fall that far below 0.
	Reverse []float64
}

func (p Problem) targets() []float64 {
	if p.Targets == nil {
		return p.Y
	}
	return p.Targets
}

// A Solver descends on a problem whose Gram matrix has a positive diagonal.
type Solver struct {
	Problem
	Steps int

	diagonal, coef, low, high []float64
	rest                      []float64 // y − Ka; it equals the intercept where a coefficient is free
	// These are +Inf where a coefficient is at its lower or upper bound, and otherwise 0. Combining them with
	// rest excludes such rows from a search without a branch that the processor would mispredict.
	atLow, atHigh []float64
}

// New starts with every coefficient at zero.
func New(p Problem) *Solver {
	zeros := func() []float64 { return make([]float64, len(p.Y)) }
	s := &Solver{
		Problem: p, rest: slices.Clone(p.targets()),
		diagonal: zeros(), coef: zeros(), low: zeros(), high: zeros(), atLow: zeros(), atHigh: zeros(),
	}
	for i := range p.Y {
		s.diagonal[i] = p.Gram.Row(i)[i]
		s.low[i], s.high[i] = p.limits(i)
		s.set(i, 0)
	}
	return s
}

func (p Problem) limits(i int) (low, high float64) {
	cost := math.Inf(1)
	if p.Costs != nil {
		cost = p.Costs[i]
	}
	other := 0.0
	if p.Reverse != nil {
		other = -p.Y[i] * p.Reverse[i]
	}
	return min(p.Y[i]*cost, other), max(p.Y[i]*cost, other)
}

// Iterate returns the present coefficients, which must not be changed, and the middle of the
// intercepts that the rows allow.
func (s *Solver) Iterate() (coef []float64, intercept float64) {
	if !s.Intercept {
		return s.coef, 0
	}
	up, down := s.extremes()
	return s.coef, (s.at(up, s.at(down, 0)) + s.at(down, s.at(up, 0))) / 2
}

// Descend takes steps until no row violates the optimality conditions by more than tol. It reports whether it
// got there before s.Steps reached budget.
func (s *Solver) Descend(ctx context.Context, tol float64, budget int) bool {
	for ; s.Steps < budget; s.Steps++ {
		if s.Steps%256 == 0 {
			par.Report(ctx, "pairwise descent", s.Steps, 0)
			if ctx.Err() != nil {
				return false
			}
		}
		up, down := s.extremes()
		highest, lowest := s.at(up, math.Inf(-1)), s.at(down, math.Inf(1))
		switch {
		case s.Intercept && !(highest-lowest > tol), !s.Intercept && !(max(highest, -lowest) > tol):
			return true
		case s.Intercept:
			s.trade(up, s.partner(up))
		case highest > -lowest:
			s.move(up, s.coef[up]+highest/s.diagonal[up])
		default:
			s.move(down, s.coef[down]+lowest/s.diagonal[down])
		}
	}
	return false
}

func (s *Solver) at(i int, otherwise float64) float64 {
	if i < 0 {
		return otherwise
	}
	return s.rest[i]
}

// extremes returns the maximal violating pair. up has the highest rest among the rows whose coefficient can
// rise, and down has the lowest among those whose coefficient can fall. Either is −1 if there is no such row.
func (s *Solver) extremes() (up, down int) {
	up, down = -1, -1
	highest, lowest := math.Inf(-1), math.Inf(1)
	atLow, atHigh := s.atLow[:len(s.rest)], s.atHigh[:len(s.rest)]
	for i, r := range s.rest {
		if r-atHigh[i] > highest {
			up, highest = i, r
		}
		if r+atLow[i] < lowest {
			down, lowest = i, r
		}
	}
	return up, down
}

// curvature returns the curvature of the dual objective when coefficient i rises as j falls. between is Kᵢⱼ.
func (s *Solver) curvature(i, j int, between float64) float64 {
	return max(s.diagonal[i]+s.diagonal[j]-2*between, scalar.Epsilon*s.diagonal[i])
}

// partner returns the row whose coefficient should fall as that of up rises. It uses the second-order
// working-set selection of Fan, Chen and Lin, which maximises the gain in the objective.
func (s *Solver) partner(up int) (down int) {
	row, highest, own, gain := s.Gram.Row(up), s.rest[up], s.diagonal[up], 0.0
	rest, atLow, diagonal := s.rest[:len(row)], s.atLow[:len(row)], s.diagonal[:len(row)]
	for j, between := range row {
		gap := highest - rest[j] - atLow[j]
		if gap*math.Abs(gap) > gain*(own+diagonal[j]-2*between) && gap > 0 {
			down, gain = j, gap*gap/s.curvature(up, j, between)
		}
	}
	return down
}

func (s *Solver) trade(up, down int) {
	rise, fall := s.high[up]-s.coef[up], s.coef[down]-s.low[down]
	step := min((s.rest[up]-s.rest[down])/s.curvature(up, down, s.Gram.Row(up)[down]), rise, fall)
	raised, lowered := s.coef[up]+step, s.coef[down]-step
	if step == rise {
		raised = s.high[up]
	}
	if step == fall {
		lowered = s.low[down]
	}
	s.move(up, raised)
	s.move(down, lowered)
}

func (s *Solver) move(i int, to float64) {
	to = min(max(to, s.low[i]), s.high[i])
	simd.Axpy(s.rest, s.Gram.Row(i), s.coef[i]-to)
	s.set(i, to)
}

func (s *Solver) set(i int, coef float64) {
	s.coef[i], s.atLow[i], s.atHigh[i] = coef, 0, 0
	if coef <= s.low[i] {
		s.atLow[i] = math.Inf(1)
	}
	if coef >= s.high[i] {
		s.atHigh[i] = math.Inf(1)
	}
}
