package smo

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/chol"
	"github.com/minnorm/minnorm/internal/refine"
	"github.com/minnorm/minnorm/internal/scalar"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/vec"
)

// An activeSet holds some coefficients at their limits, and solves for the others, which are free.
//
// It factorises the Gram matrix of the free rows, with two changes. A constant is added to every entry, which
// the intercept compensates for. A small ridge is added to the diagonal, which affects the steps but not the
// optimum. If the matrix is singular, as it is with repeated rows or a smooth kernel, a step along a
// direction of zero curvature is then long but finite, and ends at a bound.
type activeSet struct {
	Problem
	coef                []float64
	intercept, constant float64
	free                []int
	factor              chol.Updatable
}

// stepRidge is that ridge, as a share of each diagonal entry.
const stepRidge = 0x1p-42

// Finish is an active-set method that starts from nearly optimal coefficients. It makes at most the given
// number of changes to the active set, and returns the coefficients and intercept that it has reached.
func (p Problem) Finish(
	ctx context.Context, coef []float64, intercept float64, changes int,
) ([]float64, float64, error) {
	s := &activeSet{Problem: p, coef: slices.Clone(coef), intercept: intercept}
	least := math.Inf(1)
	for i, a := range coef {
		if low, high := p.limits(i); low < a && a < high {
			s.free = append(s.free, i)
		}
		if square := p.Gram.Row(i)[i]; square > 0 && p.Intercept {
			least = min(least, square)
			s.constant = least
		}
	}
	var err error
	s.factor, _, err = chol.NewUpdatable(ctx, tile.Principal(p.Gram, s.free).Changed(s.regularised), len(s.free), 0)
	if err != nil || len(s.factor) < len(s.free) { // the matrix is not semidefinite to within the ridge
		return s.coef, s.intercept, err
	}
	plain := func(from float64, x, y []float64) float64 { return from - simd.Dot(x, y) }
	for range changes {
		if s.settle(plain) && !s.freeWorst(ctx) || ctx.Err() != nil {
			break
		}
	}
	s.settle(simd.Remainder)
	return s.coef, s.intercept, ctx.Err()
}

func (s *activeSet) regularised() tile.Change {
	return func(block tile.Dense, row, col int) {
		for i := range block.Rows {
			if floats.AddConst(s.constant, block.Row(i)); row == col {
				block.Row(i)[i] *= 1 + stepRidge
			}
		}
	}
}

// settle moves toward the point where every free row is on the margin. If a coefficient reaches
// a limit first, it fixes that one and returns false. remainder returns from − ⟨x,y⟩.
func (s *activeSet) settle(remainder func(from float64, x, y []float64) float64) bool {
	if len(s.free) == 0 {
		return true
	}
	var step []float64
	shift, byIntercept := 0.0, s.solve(vec.Ones(len(s.free)))
	correction := func() float64 {
		imbalance := -remainder(0, s.coef, vec.Ones(len(s.coef)))
		step = vec.Map(s.free, func(i int) float64 {
			return remainder(s.targets()[i]-s.intercept, s.Gram.Row(i), s.coef) - s.constant*imbalance
		})
		size := floats.Norm(step, 2)
		if s.solve(step); s.Intercept {
			shift = (floats.Sum(step) + imbalance) / floats.Sum(byIntercept)
			simd.Axpy(step, byIntercept, -shift)
		}
		return size
	}
	for range refine.Steps(2, 2, correction) {
		if !s.advance(step, shift) {
			return false
		}
	}
	return true
}

func (s *activeSet) solve(v []float64) []float64 {
	s.factor.Forward(v)
	s.factor.Backward(v)
	return v
}

// advance takes as much of the step as the bounds allow. If a coefficient reaches a bound, it fixes that one
// and returns false. With an intercept, a single free row only determines the intercept, and stays free.
func (s *activeSet) advance(step []float64, shift float64) bool {
	length, blocker, limit := 1.0, -1, 0.0
	for at, i := range s.free {
		low, high := s.limits(i)
		if to := s.coef[i] + length*step[at]; (to < low || to > high) && (len(step) > 1 || !s.Intercept) {
			blocker, limit = at, min(max(to, low), high)
			length = (limit - s.coef[i]) / step[at]
		}
	}
	s.intercept += length * shift
	for at, i := range s.free {
		low, high := s.limits(i)
		s.coef[i] = min(max(s.coef[i]+length*step[at], low), high)
	}
	if blocker >= 0 {
		s.coef[s.free[blocker]], s.free = limit, slices.Delete(s.free, blocker, blocker+1)
		s.factor.Remove(blocker, func(int, float64, float64) {})
	}
	return blocker < 0
}

// freeWorst frees the fixed row that is furthest on the wrong side of its margin. It returns false
// if none is out by more than rounding.
func (s *activeSet) freeWorst(ctx context.Context) bool {
	values, worst, row := tile.MulVec(ctx, make([]float64, len(s.Y)), s.Gram, s.coef), 1e-13, -1
	for i, value := range values {
		rest := s.targets()[i] - s.intercept - value
		low, high := s.limits(i)
		if math.Abs(rest) > worst && (rest > 0 && s.coef[i] <= low || rest < 0 && s.coef[i] >= high) &&
			!slices.Contains(s.free, i) && math.Abs(rest) > scalar.Epsilon*simd.AbsDot(s.coef, s.Gram.Row(i)) {
			worst, row = math.Abs(rest), i
		}
	}
	if row < 0 {
		return false
	}
	added := vec.Map(s.free, func(j int) float64 { return s.Gram.Row(row)[j] + s.constant })
	square := s.Gram.Row(row)[row] + s.constant
	s.factor.Forward(added)
	pivot := max(square-simd.Dot(added, added), 0) + stepRidge*square
	s.factor, s.free = append(s.factor, append(added, math.Sqrt(pivot))), append(s.free, row)
	return pivot > 0
}
