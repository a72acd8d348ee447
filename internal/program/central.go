package program

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/scalar"
	"github.com/minnorm/minnorm/internal/simd"
)

// This file takes the interior point all the way, where no exact method takes over.

// startAtCentre starts at θ = 0, with products as large as a line's share of the objective
// there. A soft program's steps are then the same in any units.
func (m *interior) startAtCentre() error {
	p, mu := m.p, 1.0
	rows := p.rows.lines[:m.z.Rows]
	switch {
	case p.Cost > 0:
		mu = p.Cost / p.worth
		half := func(row *line) float64 { return mu / 2 / math.Abs(row.scale*p.unit) }
		m.slack, m.hinge = newPairs(column(rows, half), mu), newPairs(column(rows, half), mu)
	case p.Penalty > 0:
		m.penalty = column(rows, func(row *line) float64 { return p.Penalty * p.worth * math.Pow(row.scale*p.unit, 2) })
		mu = simd.Dot(m.target, floats.DivTo(make([]float64, len(rows)), m.target, m.penalty)) / float64(len(rows))
	case !p.Equality:
		m.slack = newPairs(reciprocals(m.target), 1)
	}
	if !(1e-140 < mu && mu < 1e140) {
		return fmt.Errorf("%w: beside the size of the data, the Cost or Penalty is past what float64 can weigh; "+
			"rescale x", errs.ErrNotFinite)
	}
	if p.Norm == L1 || p.Norm == Lq {
		m.split = newSplit(column(p.cols.lines[:p.X.Cols], func(l *line) float64 { return l.high }), p.order(), mu)
	}
	m.hasIntercept, m.hasKappa, m.total = p.Intercept, !p.isSoft() && p.order() > 2, float64(len(rows))
	return nil
}

// forgiveRounding takes an entry of w for what the norm wants of it, where they differ only
// by the rounding of its sum. For a column of timestamps that can be all of it.
func (m *interior) forgiveRounding() {
	if !m.ofDual {
		return
	}
	noise := scalar.Epsilon * floats.Norm(m.alpha, 1)
	for j := range m.cost {
		if wanted := m.up.primal[j] - m.down.primal[j]; math.Abs(m.w[j]-wanted) < noise*m.p.cols.lines[j].size {
			m.w[j] = wanted
		}
	}
}

// followToEnd returns the solution with the least gap that any step suggests, unchecked.
func (p *program) followToEnd() (best Solution, err error) {
	const (
		mostSteps = 250
		patience  = 4 // steps that may fail to lower the gap
	)
	rows, err := p.rowsToKeep()
	if err != nil {
		return Solution{}, err
	}
	m, err := p.newInterior(rows, p.z.Cols)
	if err != nil {
		return Solution{}, err
	}
	least, enough, idle := math.Inf(1), p.Tol/1000, 0.0
	for moved := true; moved && least > enough && idle < patience; m.steps++ {
		if m.flatness() <= p.flatEnough() {
			m.handOver(diverged)
			return p.unscale(), nil
		}
		if err := p.step("interior point", &p.interior); err != nil {
			return Solution{}, err
		}
		moved, err = m.advance()
		if err != nil {
			return Solution{}, err
		}
		moved = moved && m.steps < mostSteps
		if moved && !m.isNearEnd() {
			continue
		}
		if p.Norm == Kernel { // whose Gram matrix is in use, and so cannot measure a gap
			best = m.solution(m.position())
			best.Weights = p.signed(best.Dual)
			p.restoreGram()
			break
		}
		before := least
		for _, at := range []point{m.aimedAt, m.position()} {
			if least <= enough {
				break
			}
			s := m.solution(at)
			if gap := p.gapOf(p.ctx, s); gap <= least {
				best, least = s, gap
			}
		}
		switch {
		case least < before/2:
		case least < worstGap:
			idle++
		default: // it may not yet be plain which multipliers vanish
			idle += 0.25
		}
	}
	best.Interior = p.interior
	return best, nil
}

// rowsToKeep brings independent equalities to the front where there may be many others.
func (p *program) rowsToKeep() (int, error) {
	if !p.Equality || p.Penalty > 0 || p.z.Rows <= p.z.Cols && !p.careful {
		return p.z.Rows, nil
	}
	chosen, err := p.independentRows(p.ctx, p.z)
	p.bringForward(&p.rows, chosen)
	return max(len(chosen), 1), err
}

// isNearEnd reports whether the products are small enough for a solution to be worth measuring.
func (m *interior) isNearEnd() bool {
	share := 1e-8
	if m.p.Norm == Kernel {
		share = 1e-13
	}
	return m.count() == 0 || m.product(0, 0) <= share*m.kappa*simd.Dot(m.target, m.alpha)
}

// position is θ and α, with the targets at their own size.
func (m *interior) position() point {
	return point{theta: floats.ScaleTo(make([]float64, len(m.theta)), 1/m.kappa, m.theta), alpha: slices.Clone(m.alpha)}
}

// destination is the position after the whole of the present step.
func (m *interior) destination() point {
	theta := floats.AddTo(make([]float64, len(m.theta)), m.theta, m.thetaStep)
	floats.Scale(1/(m.kappa+m.kappaStep), theta)
	return point{theta: theta, alpha: floats.AddTo(make([]float64, len(m.alpha)), m.alpha, m.alphaStep)}
}

// flatEnough is the flatness at which to suspect that no θ meets the constraints. A
// careful attempt comes only once they are known to be feasible.
func (p *program) flatEnough() float64 {
	if p.isSoft() || p.Equality || p.careful {
		return -1
	}
	return 1e-8
}

// solution puts each of a point's multipliers that is bound for a limit there.
func (m *interior) solution(at point) Solution {
	p := m.p
	for j, v := range at.theta {
		col := &p.cols.lines[j]
		col.multiplier = v
		if p.Norm == L1 && j < p.X.Cols && col.promise <= 0 {
			col.multiplier = 0
		}
	}
	for i, alpha := range at.alpha {
		row := &p.rows.lines[i]
		row.multiplier = alpha
		if row.promise <= 0 || alpha < 0 && !p.Equality {
			row.multiplier = 0
		}
	}
	s := p.unscale()
	for _, row := range p.rows.lines[:len(m.hinge.primal)] {
		if row.beyond && row.promise > 0 || s.Dual[row.index] > p.Cost {
			s.Dual[row.index] = p.Cost
		}
	}
	if p.Intercept {
		p.rebalance(s.Dual)
	}
	return s
}

// rebalance makes Σ αᵢyᵢ zero again. It moves the multipliers that have room, in proportion to it.
func (p Problem) rebalance(alpha []float64) {
	room := slices.Clone(alpha)
	for i := 0; i < len(room) && p.Cost > 0; i++ {
		room[i] = min(alpha[i], p.Cost-alpha[i])
	}
	if share := simd.Remainder(0, alpha, p.Y) / floats.Sum(room); math.Abs(share) <= 1 {
		simd.Axpy(alpha, floats.MulTo(room, room, p.Y), share)
	}
}
