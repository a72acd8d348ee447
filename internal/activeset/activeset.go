// Package activeset is Goldfarb and Idnani's dual active-set method, for the classifier of
// least norm in a Euclidean space or a kernel's.
package activeset

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/scalar"
	"github.com/minnorm/minnorm/internal/scaled"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

// A method holds the θ of least norm for which the active rows, which are the leading rows of Z, meet their
// targets exactly. Violated rows become active one by one. Package scaled defines Z, θ and the multipliers α.
//
// The method changes θ only by increments, and checks each on Z itself. If θ were recomputed from α, it would
// violate constraints on badly scaled data.
type method struct {
	*span
	point
	listener   context.Context
	infeasible bool // if true, α is the certificate of infeasibility
	pivots     int
}

// Solve runs the active-set method. It starts from the rows that the interior-point method predicts to be
// active (start.RowPromise), but would reach the optimum from any start.
func Solve(ctx context.Context, p *scaled.Program, start scaled.Iterate) (scaled.Iterate, error) {
	promised := p.Rows.BringForward(p.Rows.Promising(start.RowPromise))
	rows, err := newSpan(par.Quiet(ctx), p, min(len(promised), 2*p.Z.Cols))
	if err != nil {
		return scaled.Iterate{}, err
	}
	s := &method{span: rows, point: point{make([]float64, p.Z.Cols), make([]float64, rows.size())}, listener: ctx}
	err = s.run()
	alpha := p.Rows.ByIndex(s.alpha)
	return scaled.Iterate{Theta: s.theta, Alpha: alpha, Infeasible: s.infeasible, Steps: s.pivots}, err
}

// run makes violated rows active until there are none.
//
// The intercept should be free, so it is handled by a proximal-point iteration: the norm includes the
// intercept's distance from an anchor, and after each solve the anchor moves to the intercept, until that
// distance is zero or stops falling.
func (s *method) run() error {
	const pivotsPerRow = 16 // a method that makes progress needs a few
	last := math.Inf(1)
	for limit := pivotsPerRow * s.Z.Rows; !s.infeasible && s.pivots < limit && s.ctx.Err() == nil; {
		s.reach(s.point, s.Rows.Targets(s.size()))
		if s.dropNegative() {
			continue
		}
		if row, shortfall := s.mostViolated(); shortfall != 0 {
			if err := s.admit(row, shortfall); err != nil {
				return err
			}
			continue
		}
		imbalance := s.imbalance()
		if imbalance == 0 || !(math.Abs(imbalance) < 0.9*last) {
			break
		}
		s.theta[s.Weights] += imbalance
		last = math.Abs(imbalance)
	}
	return s.ctx.Err()
}

// imbalance returns the intercept's entry of Zᵀα, which is the intercept's distance from its anchor.
func (s *method) imbalance() (sum float64) {
	for i := 0; s.Intercept && i < len(s.alpha); i++ {
		sum += s.alpha[i] * s.Z.Row(i)[s.Weights]
	}
	return sum
}

func (s *method) dropNegative() (dropped bool) {
	noise := scalar.Epsilon * floats.Norm(s.alpha, math.Inf(1))
	for i := s.size() - 1; i >= 0; i-- {
		if s.alpha[i] < -noise {
			simd.Axpy(s.theta, s.alone(i).theta, -s.alpha[i])
			s.drop(i)
			dropped = true
		}
	}
	return dropped
}

// drop makes a row inactive, and moves it behind the rows that have a multiplier.
func (s *method) drop(at int) {
	for i := at + 1; i < len(s.alpha); i++ {
		s.Rows.Swap(i-1, i)
	}
	s.remove(at)
	s.alpha = slices.Delete(s.alpha, at, at+1)
}

// mostViolated returns the inactive row with the largest relative violation, and the amount by which it falls
// short of its target. That amount is 0 if no row is violated.
func (s *method) mostViolated() (row int, shortfall float64) {
	exactness, worst := min(1e-12, s.Tol/8), 0.0
	values := tile.MulVec(s.ctx, make([]float64, s.Z.Rows), s.Z, s.theta)
	for i := s.size(); i < len(values); i++ {
		target := s.Rows.Lines[i].Low
		violation := (target - values[i]) / target
		if violation > max(worst, exactness) && target-values[i] > 4*scalar.Epsilon*simd.AbsDot(s.theta, s.Z.Row(i)) {
			row, shortfall, worst = i, target-values[i], violation
		}
	}
	return row, shortfall
}

// admit raises a row's α until the row meets its target, dropping each active
// row whose α falls to zero on the way.
func (s *method) admit(row int, shortfall float64) error {
	if err := s.reserve(); err != nil {
		return err
	}
	s.Rows.Swap(row, s.size())
	s.alpha = append(s.alpha, 0)
	for {
		s.pivots++
		par.Report(s.listener, "active set", s.pivots, 0)
		if err := s.ctx.Err(); err != nil {
			return err
		}
		k := s.size()
		d := s.alone(k)
		move := s.reach(d, nil)
		gain := s.SquaredLength(d.theta, d.alpha, k)

		length, blocker := shortfall/gain, -1
		least := scaled.Flat * floats.Norm(d.alpha, 1)
		for i, change := range d.alpha[:k] {
			if (change < -least || gain > 0 && change < 0) && max(s.alpha[i], 0) < -change*length {
				length, blocker = max(s.alpha[i], 0)/-change, i
			}
		}
		if math.IsInf(length, 0) {
			s.infeasible, s.alpha = true, d.alpha
			return nil
		}
		floats.AddScaled(s.alpha, length, d.alpha)
		if gain > 0 || s.Kernel {
			floats.AddScaled(s.theta, length, d.theta)
		}
		if blocker < 0 {
			s.add(move, d.theta, math.Sqrt(gain))
			return nil
		}
		shortfall = max(shortfall-length*gain, math.SmallestNonzeroFloat64)
		s.drop(blocker)
	}
}
