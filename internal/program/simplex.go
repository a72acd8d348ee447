package program

import (
	"cmp"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/scalar"
)

// simplex is the parametric self-dual simplex method. It starts from any basis,
// by adding μ times a random perturbation that makes the basis optimal, and
// follows the optimum as μ falls to zero. The randomness breaks every tie, so
// it does not cycle on degenerate data.
type simplex struct {
	basis
	exactness float64 // the relative violation that counts as none
	rng       *rand.Rand
}

// standing is what the simplex method knows of a line.
type standing struct {
	side      float64 // of a tight line: +1 at its low bound, −1 at its high one
	unit      float64 // the natural size of its activity
	tolerance float64 // on its activity
	// The derivatives by μ, with the bounds moving apart at the rate widening.
	multiplierDrift, activityDrift, widening float64
}

func (l *line) bound(side float64) float64 {
	if side > 0 {
		return l.low
	}
	return l.high
}

// pivot finishes an L1 program from the interior point's promises.
func (p *program) pivot() error {
	const maxPasses = 30
	s := &simplex{basis: basis{program: p}, exactness: min(1e-12, p.Tol/8), rng: rand.New(rand.NewPCG(2, 2))}
	s.setUnits()
	if err := s.invert(p.bringPromising(&p.rows), p.bringPromising(&p.cols)); err != nil {
		return err
	}
	// Where more rows than columns are tight, the interior point's α is as good
	// a proof as a vertex's, and saves a pivot or more for each spare row.
	proved := s.locate() && s.complementary()
	for pass := 0; !proved && !p.infeasible && pass < maxPasses; pass++ {
		if err := s.refresh(); err != nil {
			return err
		}
		if _, mu := s.firstEvent(); mu == 0 {
			break
		}
		if err := s.follow(); err != nil {
			return err
		}
	}
	for j := range p.cols.lines {
		if col := &p.cols.lines[j]; math.Abs(col.multiplier) <= p.cols.negligible {
			col.multiplier = 0
		}
	}
	return p.ctx.Err()
}

func (s *simplex) setUnits() {
	cheapest := 1.0
	for _, col := range s.cols.lines {
		cheapest = min(cheapest, cmp.Or(col.high, 1))
	}
	for j := range s.cols.lines {
		s.cols.lines[j].unit = cmp.Or(s.cols.lines[j].high, cheapest)
	}
	// A target of an equality may be zero. They share a unit, in Z or in the
	// Problem, whichever is stricter.
	root := math.Sqrt(float64(s.z.Rows))
	inZ, inProblem := floats.Norm(column(s.rows.lines, low), 2)/root, floats.Norm(s.Y, 2)*s.unit/root
	for i := range s.rows.lines {
		row := &s.rows.lines[i]
		row.unit = row.low
		if s.Equality {
			row.unit = min(inZ, inProblem*row.scale)
		}
	}
}

// complementary reports whether the present point is optimal, although rows
// outside the basis may have multipliers.
func (s *simplex) complementary() bool {
	var gap, norm float64
	for _, row := range s.rows.lines[s.rows.tight:] {
		gap += math.Abs(row.multiplier) * (math.Abs(row.activity-row.low) + scalar.Epsilon*math.Abs(row.low))
	}
	for _, col := range s.cols.lines[:s.cols.tight] {
		norm += col.high * math.Abs(col.multiplier)
	}
	_, mu := s.firstEvent()
	return mu == 0 && gap <= s.exactness*norm
}

// refresh moves to the basis's own vertex, and perturbs it anew.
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
		typical := cmp.Or(floats.Norm(column(f.lines[:f.tight], multiplier), 1)/float64(max(f.tight, 1)), 1)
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
	const noise = 1e-10 // of updated values, beside the first violation
	first, mu := s.firstEvent()
	var one, two direction
	for floor, limit := noise*mu, s.pivots+50*(s.z.Rows+s.z.Cols); mu > floor && s.pivots < limit; {
		if err := s.step("pivot", &s.pivots); err != nil {
			return err
		}
		s.drive(&one, &first)
		second, found := s.block(&one, mu)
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

// trade completes a pivot in which two different lines change their standing.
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

// unblocked handles a direction that goes on for ever. In α it proves that the
// constraints cannot be met, unless it is the work of a worn inverse.
func (s *simplex) unblocked(d *direction) {
	s.infeasible = d.family == &s.rows && s.flatness(d.activities[:s.cols.tight], d.multipliers) <= flat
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
