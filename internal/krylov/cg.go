package krylov

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

const stage = "passes"

// A Product sets each row of dst to a symmetric matrix times that row of v.
type Product func(ctx context.Context, dst, v tile.Dense) error

// A Method is conjugate gradients for one matrix and its preconditioner.
type Method struct {
	Multiply, Precondition Product
	// Passes counts the products with the matrix so far.
	Passes int

	c constraints
}

// Improve solves for each row of y, and adds the solution to that row of coef. It iterates until the norm of
// the recursively updated residual is within that row's goal. After a Stall, coef holds the progress so far.
func (s *Method) Improve(ctx context.Context, coef, y tile.Dense, goals []float64, budget Budget) error {
	var searches []*search
	for t, goal := range goals {
		searches = append(searches, newSearch(slices.Clone(y.Row(t)), nil, goal))
	}
	err := s.converge(ctx, searches, budget)
	for t, one := range searches {
		floats.Add(coef.Row(t), one.x)
	}
	return err
}

// A search is the state of conjugate gradients for one right-hand side.
type search struct {
	x, rest, direction []float64
	energy             float64   // rᵀMr, for the residual r and the preconditioner M
	weights            []float64 // of the residual's entries; nil for none
	goal               float64
}

// newSearch takes ownership of the right-hand side y.
func newSearch(y, weights []float64, goal float64) *search {
	return &search{
		x: make([]float64, len(y)), rest: y, direction: make([]float64, len(y)),
		energy: 1, weights: weights, goal: goal,
	}
}

// gap returns log(‖residual‖/goal), or 0 if the goal is met.
func (s *search) gap(scratch []float64) float64 {
	rest := s.rest
	if s.weights != nil {
		rest = floats.MulTo(scratch, rest, s.weights)
	}
	length := floats.Norm(rest, 2)
	if length <= s.goal {
		return 0
	}
	return math.Log(length) - math.Log(s.goal)
}

// turn sets the next search direction, given the preconditioned residual. It reports false on a breakdown.
func (s *search) turn(z []float64) bool {
	energy := simd.Dot(s.rest, z)
	floats.AddScaledTo(s.direction, z, energy/s.energy, s.direction)
	s.energy = energy
	return energy > 0
}

// advance steps along the search direction, given the matrix times that direction. It reports false on a
// breakdown.
func (s *search) advance(image []float64) bool {
	step := s.energy / simd.Dot(s.direction, image)
	if !(step > 0) || math.IsInf(step, 0) {
		return false
	}
	simd.Axpy(s.x, s.direction, step)
	simd.Axpy(s.rest, image, -step)
	return true
}

// converge runs the searches together, so that they share each pass over the matrix.
func (s *Method) converge(ctx context.Context, searches []*search, budget Budget) error {
	var (
		in, out, scratch tile.Dense
		course           course
	)
	open, n := slices.Clone(searches), len(searches[0].x)
	for {
		for _, one := range open {
			if err := subtract(ctx, tile.Vector(one.rest), tile.Vector(one.rest), s.c.plain); err != nil {
				return err
			}
		}
		worst := 0.0
		open = slices.DeleteFunc(open, func(one *search) bool {
			gap := one.gap(scratch.Reshape(1, n).Data)
			worst = max(worst, gap)
			return gap == 0
		})
		if len(open) == 0 {
			return ctx.Err()
		}
		course.record(worst)
		if course.isHopeless(budget(s.Passes)) {
			return stall("after %d passes, the residual falls too slowly", s.Passes)
		}
		par.Report(ctx, stage, s.Passes, course.total(s.Passes, budget(s.Passes)))

		in.Reshape(len(open), n)
		out.Reshape(len(open), n)
		for t, one := range open {
			copy(in.Row(t), one.rest)
		}
		if err := cmp.Or(s.Precondition(ctx, out, in), subtract(ctx, out, in, s.c.preconditioned)); err != nil {
			return err
		}
		for t, one := range open {
			if !one.turn(out.Row(t)) {
				return errSingular
			}
			copy(in.Row(t), one.direction)
		}
		if err := s.Multiply(ctx, out, in); err != nil {
			return err
		}
		s.Passes++
		for t, one := range open {
			if !one.advance(out.Row(t)) {
				return errSingular
			}
		}
	}
}

// A course is the history of convergence: the smallest gap so far, recorded before each pass. The gap is a
// logarithm, so it falls almost linearly.
type course []float64

func (c *course) record(gap float64) {
	if len(*c) > 0 {
		gap = min(gap, (*c)[len(*c)-1])
	}
	*c = append(*c, gap)
}

// passesLeft estimates the remaining passes, by extrapolating the second half of the course linearly.
func (c course) passesLeft() float64 {
	last := len(c) - 1
	return c[last] * float64(last-last/2) / (c[last/2] - c[last])
}

func (c course) isHopeless(budget float64) bool {
	const trial = 20
	return len(c) > trial && !(c.passesLeft() <= budget)
}

// total estimates the total number of passes, including the final check of the residual. It returns 0 if the
// goal does not look reachable within the budget.
func (c course) total(done int, budget float64) int {
	if left := c.passesLeft(); left <= budget {
		return done + int(math.Ceil(left)) + 1
	}
	return 0
}
