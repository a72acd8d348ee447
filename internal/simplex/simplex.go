// Package simplex is the parametric self-dual simplex method, for the hard programs in the L1 norm.
//
// It can start from any basis. It perturbs the program by μ times a random vector, chosen so that the basis
// is optimal for large μ, and follows the optimum as μ falls to zero. The randomness breaks every tie, so the
// method does not cycle on degenerate data.
//
// The package uses the terms of package scaled. A line is a row or a column of Z, with a multiplier (αᵢ or
// θⱼ) and an activity ((Zθ)ᵢ or (Zᵀα)ⱼ). A line is tight if the basis holds its activity at a bound, and is
// otherwise loose.
package simplex

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/scalar"
	"github.com/minnorm/minnorm/internal/scaled"
	"github.com/minnorm/minnorm/internal/vec"
)

type simplex struct {
	basis
	listener   context.Context
	exactness  float64 // the relative violation that counts as none
	rng        *rand.Rand
	infeasible bool // the rows' multipliers are then the certificate
	pivots     int
}

// Solve runs the simplex method. It starts from the rows and columns that the interior-point method predicts
// to be tight, but would reach the optimum from any start.
func Solve(ctx context.Context, p *scaled.Program, start scaled.Iterate) (scaled.Iterate, error) {
	const maxPasses = 30
	rows := p.Rows.BringForward(p.Rows.Promising(start.RowPromise))
	cols := p.Cols.BringForward(p.Cols.Promising(start.ColPromise))
	s := &simplex{listener: ctx, exactness: min(1e-12, p.Tol/8), rng: rand.New(rand.NewPCG(2, 2))}
	s.basis = basis{Program: p, ctx: par.Quiet(ctx)}
	s.rows, s.cols = newFamily(p.Rows, &s.cols, 1), newFamily(p.Cols, &s.rows, -1)
	for i, row := range p.Rows.Lines {
		s.rows.lines[i].multiplier = start.Alpha[row.Index]
	}
	s.setUnits()
	if err := s.invert(len(rows), len(cols)); err != nil {
		return scaled.Iterate{}, err
	}
	// At a degenerate optimum more rows than columns are at their bounds. The interior-point α then proves
	// optimality as well as a vertex would, and saves at least one pivot for each extra row.
	proved := s.locate() && s.complementary()
	for pass := 0; !proved && !s.infeasible && pass < maxPasses; pass++ {
		if err := s.refresh(); err != nil {
			return scaled.Iterate{}, err
		}
		if _, mu := s.firstEvent(); mu == 0 {
			break
		}
		if err := s.follow(); err != nil {
			return scaled.Iterate{}, err
		}
	}
	theta, alpha := s.cols.multipliers(p.Z.Cols), s.rows.multipliers(p.Z.Rows)
	for j, weight := range theta {
		if math.Abs(weight) <= s.cols.idle {
			theta[j] = 0
		}
	}
	return scaled.Iterate{
		Theta: p.Cols.ByIndex(theta), Alpha: p.Rows.ByIndex(alpha), Infeasible: s.infeasible, Steps: s.pivots,
	}, ctx.Err()
}

func (s *simplex) setUnits() {
	cheapest := 1.0
	for _, col := range s.cols.lines {
		cheapest = min(cheapest, cmp.Or(col.High, 1))
	}
	for j := range s.cols.lines {
		s.cols.lines[j].unit = cmp.Or(s.cols.lines[j].High, cheapest)
	}
	// The target of an equality may be zero, so it cannot be its row's unit. The equalities share the root
	// mean square target instead, measured in Z or in the given program, whichever is stricter.
	root := math.Sqrt(float64(s.Z.Rows))
	inZ := floats.Norm(s.Rows.Targets(s.Z.Rows), 2) / root
	inProblem := floats.Norm(vec.Map(s.rows.lines, func(l line) float64 { return l.Low / l.Scale }), 2) / root
	for i := range s.rows.lines {
		row := &s.rows.lines[i]
		row.unit = row.Low
		if s.Equality {
			row.unit = min(inZ, inProblem*row.Scale)
		}
	}
}

// complementary reports whether the present point is optimal, although rows
// outside the basis may have multipliers.
func (s *simplex) complementary() bool {
	var gap, norm float64
	for _, row := range s.rows.lines[s.rows.tight:] {
		gap += math.Abs(row.multiplier) * (math.Abs(row.activity-row.Low) + scalar.Epsilon*math.Abs(row.Low))
	}
	for _, col := range s.cols.lines[:s.cols.tight] {
		norm += col.High * math.Abs(col.multiplier)
	}
	_, mu := s.firstEvent()
	return mu == 0 && gap <= s.exactness*norm
}

// refresh recomputes the vertex of the present basis, and draws a new perturbation.
func (s *simplex) refresh() error {
	for attempt := 0; attempt < 2; attempt++ {
		for _, f := range []*family{&s.rows, &s.cols} {
			for i := f.tight; i < len(f.lines); i++ {
				f.lines[i].multiplier = 0
			}
		}
		if s.updates < s.patience() && s.locate() {
			break
		}
		if attempt == 0 {
			if err := s.invert(s.rows.tight, s.cols.tight); err != nil {
				return err
			}
		}
	}
	for _, f := range []*family{&s.rows, &s.cols} {
		typical := cmp.Or(floats.Norm(f.multipliers(f.tight), 1)/float64(max(f.tight, 1)), 1)
		for i := range f.lines {
			l, size := &f.lines[i], 1+s.rng.Float64()
			l.multiplierDrift, l.activityDrift, l.widening = 0, 0, size*l.unit
			if i < f.tight {
				l.multiplierDrift, l.widening = f.pull*l.side*size*typical, 0
			}
		}
	}
	return nil
}

// patience is the number of updates that cost about as much as a new inverse.
func (s *simplex) patience() int { return 100 + s.rows.tight }

// follow pivots until μ is zero, or rounding stops it.
func (s *simplex) follow() error {
	const noise = 1e-10 // the rounding error of updated values, relative to the first μ
	first, mu := s.firstEvent()
	var one, two direction
	for floor, limit := noise*mu, s.pivots+50*(s.Z.Rows+s.Z.Cols); mu > floor && s.pivots < limit; {
		s.pivots++
		par.Report(s.listener, "pivot", s.pivots, 0)
		if err := s.ctx.Err(); err != nil {
			return err
		}
		s.drive(&one, &first)
		second, found := s.ratioTest(&one, mu)
		if !found {
			s.unblocked(&one)
			return nil
		}
		s.move(&one, second)
		if second.family == first.family && second.at == first.at { // it crosses to its other bound
			second.line().side = second.side
		} else if err := s.trade(first, second, &one, &two); err != nil {
			return err
		}
		if k := s.rows.tight; s.updates >= s.patience() {
			if err := s.invert(k, k); err != nil || s.rows.tight < k || !s.settle(&s.cols) || !s.settle(&s.rows) {
				return err
			}
		}
		var next float64
		first, next = s.firstEvent()
		mu = min(mu, next)
	}
	return nil
}

// trade completes a pivot in which two different lines enter or leave the basis.
func (s *simplex) trade(first, second event, one, two *direction) error {
	factor := 1 / one.change(second)
	if second.side == 0 {
		factor = -factor
	}
	s.drive(two, &second)
	s.move(two, first)
	theta, alpha := one.multipliers, two.multipliers
	if one.family == &s.rows {
		theta, alpha = alpha, theta
	}
	if err := s.exchange(theta, alpha, factor); err != nil {
		return err
	}
	for _, e := range []event{first, second} {
		if e.side != 0 {
			e.line().side = e.side
		}
	}
	for _, e := range []event{first, second} {
		if e.side == 0 {
			e.line().multiplier, e.line().multiplierDrift = 0, 0
			s.release(e.family, e.at)
		}
	}
	return nil
}

// unblocked handles an unbounded direction. A direction in α proves that the constraints cannot be met,
// unless it comes from rounding errors in the updated inverse. In that case the inverse is marked for
// recomputation.
func (s *simplex) unblocked(d *direction) {
	s.infeasible = d.family == &s.rows && s.Flatness(d.activities[:s.cols.tight], d.multipliers) <= scaled.Flat
	if !s.infeasible {
		s.updates = s.patience()
		return
	}
	for i := range s.rows.lines {
		s.rows.lines[i].multiplier = 0
		if i < len(d.multipliers) {
			s.rows.lines[i].multiplier = d.sense * d.multipliers[i]
		}
	}
}
