package program

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/scalar"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

// activeSet is Goldfarb and Idnani's dual method. θ is the shortest that holds
// the leading rows at their targets, and violated rows join them one by one.
//
// θ only ever moves by increments, each checked on Z itself. Recomputed from α,
// it would break constraints on badly scaled data.
type activeSet struct {
	*span
	point
}

// solveL2 solves a program in a Euclidean norm, or a kernel's.
func (p *program) solveL2() error {
	m, err := p.newInterior(p.z.Rows, p.z.Cols)
	if err != nil {
		return err
	}
	result, err := m.run(1e-10, flat)
	m.handOver(result)
	if err != nil || p.infeasible {
		return err
	}
	active := p.bringPromising(&p.rows)
	start, err := p.newSpan(min(active, 2*p.z.Cols))
	if err != nil {
		return err
	}
	s := &activeSet{start, point{make([]float64, p.z.Cols), make([]float64, start.size())}}
	if err := s.run(); err != nil {
		return err
	}
	for j, v := range s.theta {
		p.cols.lines[j].multiplier = v
	}
	for i := range p.rows.lines {
		p.rows.lines[i].multiplier = 0
		if i < len(s.alpha) {
			p.rows.lines[i].multiplier = s.alpha[i]
		}
	}
	return p.ctx.Err()
}

// run admits violated rows until there are none. The intercept pays for its
// distance from an anchor, which then moves up to it, until it pays nothing.
func (s *activeSet) run() error {
	const pivotsPerRow = 16 // a method that makes progress needs a few
	last := math.Inf(1)
	for limit := pivotsPerRow * s.z.Rows; !s.infeasible && s.pivots < limit && s.ctx.Err() == nil; {
		s.reach(s.point, column(s.rows.lines[:s.size()], low))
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
		s.theta[s.X.Cols] += imbalance
		last = math.Abs(imbalance)
	}
	return s.ctx.Err()
}

// imbalance is the intercept's entry of Zᵀα: its distance from its anchor.
func (s *activeSet) imbalance() (sum float64) {
	for i := 0; s.Intercept && i < len(s.alpha); i++ {
		sum += s.alpha[i] * s.z.Row(i)[s.X.Cols]
	}
	return sum
}

func (s *activeSet) dropNegative() (dropped bool) {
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

// drop moves an active row behind those that have an α.
func (s *activeSet) drop(at int) {
	for i := at + 1; i < len(s.alpha); i++ {
		s.swap(&s.rows, i-1, i)
	}
	s.remove(at)
	s.alpha = slices.Delete(s.alpha, at, at+1)
}

// mostViolated returns a row and what its value lacks, which is 0 if none does.
func (s *activeSet) mostViolated() (row int, shortfall float64) {
	exactness, worst := min(1e-12, s.Tol/8), 0.0
	values := tile.MulVec(s.ctx, make([]float64, s.z.Rows), s.z, s.theta)
	for i := s.size(); i < len(values); i++ {
		target := s.rows.lines[i].low
		violation := (target - values[i]) / target
		if violation > max(worst, exactness) && target-values[i] > 4*scalar.Epsilon*simd.AbsDot(s.theta, s.z.Row(i)) {
			row, shortfall, worst = i, target-values[i], violation
		}
	}
	return row, shortfall
}

// admit raises a row's α until the row meets its target, dropping each active
// row whose α falls to zero on the way.
func (s *activeSet) admit(row int, shortfall float64) error {
	if err := s.reserve(); err != nil {
		return err
	}
	s.swap(&s.rows, row, s.size())
	s.alpha = append(s.alpha, 0)
	for {
		if err := s.step("active set", &s.pivots); err != nil {
			return err
		}
		k := s.size()
		d := s.alone(k)
		move := s.reach(d, nil)
		gain := s.squaredLength(d.theta, d.alpha, k)

		length, blocker := shortfall/gain, -1
		least := flat * floats.Norm(d.alpha, 1)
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
		if gain > 0 || s.Norm == Kernel {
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
