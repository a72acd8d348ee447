package simplex

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/scaled"
)

// An event is a line entering or leaving the basis. Either a loose line's activity reaches its bound on the
// given side, or, if side is 0, a tight line's multiplier reaches zero.
type event struct {
	family *family
	at     int
	side   float64
}

func (e event) line() *line { return &e.family.lines[e.at] }

// distance returns the slack that is left before the event, as the function value + μ·drift of μ.
func (e event) distance() (value, drift float64) {
	l := e.line()
	if e.side == 0 {
		sign := e.family.pull * l.side
		return sign * l.multiplier, sign * l.multiplierDrift
	}
	return e.side * (l.activity - l.bound(e.side)), e.side*l.activityDrift + l.widening
}

func (e event) tolerance() float64 {
	if e.side == 0 {
		return e.family.idle
	}
	return e.line().tolerance
}

// pinned reports whether a tight line stays tight whatever the sign of its multiplier. That holds for an
// equality constraint and for the intercept.
func (l *line) pinned() bool { return l.Low == l.High }

// firstEvent returns the event that comes first as μ falls, and its μ. That is
// zero if the basis is optimal.
func (s *simplex) firstEvent() (first event, mu float64) {
	for _, f := range []*family{&s.rows, &s.cols} {
		for i := range f.lines {
			l, e := &f.lines[i], event{family: f, at: i, side: 0}
			switch {
			case i < f.tight && l.pinned():
				continue
			case i < f.tight:
			case l.activity < l.Low:
				e.side = 1
			case l.activity > l.High:
				e.side = -1
			default:
				continue
			}
			if value, drift := e.distance(); value < -e.tolerance() {
				if at := -value / max(drift, 0); at > mu {
					first, mu = e, at
				}
			}
		}
	}
	return first, mu
}

// A direction is a change in one family's multipliers, with the change that it causes in the other family's
// activities. It keeps every tight line at its bound, except the one that is released.
type direction struct {
	family                  *family
	multipliers, activities []float64
	sense                   float64 // +1 to move along the direction, and −1 to move against it
	released                int     // the tight line whose activity moves, or −1
}

// drive sets d to the direction of the pivot for an event. A line that is becoming tight gets a nonzero
// multiplier, and is moved to the position just after the basis. A line that is becoming loose leaves its
// bound.
func (s *simplex) drive(d *direction, e *event) {
	k := s.rows.tight
	wanted := make([]float64, k)
	if e.side == 0 {
		d.family, d.sense, d.released = e.family.other, e.line().side, e.at
		wanted[e.at] = 1
	} else {
		e.family.swap(e.at, k)
		d.family, d.sense, d.released, e.at = e.family, e.family.pull*e.side, -1, k
		for i := range wanted {
			wanted[i] = -s.entry(e.family, k, i)
		}
	}
	d.multipliers = s.solve(d.family, slices.Grow(d.multipliers[:0], k+1), wanted)
	if e.side != 0 {
		d.multipliers = append(d.multipliers, 1)
	}
	d.activities = s.spread(d.family, slices.Grow(d.activities[:0], len(d.family.other.lines)), d.multipliers)
}

// change returns the direction's entry for the multiplier or activity that defines the event.
func (d *direction) change(e event) float64 {
	if e.side == 0 {
		return d.multipliers[e.at]
	}
	return d.activities[e.at]
}

// approach is the rate at which going along the direction brings an event nearer.
func (d *direction) approach(e event) float64 {
	if e.side == 0 {
		return -d.sense * e.family.pull * e.line().side * d.change(e)
	}
	return -d.sense * e.side * d.change(e)
}

// ratioTest returns the event that blocks a move along d. It is Harris's ratio test: among the events that
// come first to within their tolerances, it takes the one with the largest pivot.
func (s *simplex) ratioTest(d *direction, mu float64) (best event, found bool) {
	type candidate struct {
		event
		step, rate float64
	}
	var (
		candidates []candidate
		longest    = math.Inf(1)
		least      = scaled.Flat * floats.Norm(d.multipliers, 1)
	)
	consider := func(e event) {
		if rate := d.approach(e); rate > least {
			value, drift := e.distance()
			if distance := max(value+mu*drift, 0); distance < longest*rate {
				longest = min(longest, (distance+e.tolerance()/2)/rate)
				candidates = append(candidates, candidate{event: e, step: distance / rate, rate: rate})
			}
		}
	}
	own, other := d.family, d.family.other
	for i := range own.tight {
		if !own.lines[i].pinned() {
			consider(event{family: own, at: i, side: 0})
		}
	}
	for i, change := range d.activities {
		if i >= other.tight || i == d.released {
			consider(event{family: other, at: i, side: -math.Copysign(1, d.sense*change)})
		}
	}
	for _, c := range candidates {
		if c.step <= longest && c.rate > least {
			best, found, least = c.event, true, c.rate
		}
	}
	return best, found
}

// move goes along d until the event happens. It updates both the values and their derivatives with respect to
// μ.
func (s *simplex) move(d *direction, until event) {
	value, drift := until.distance()
	rate := d.approach(until) * d.sense
	value, drift = value/rate, drift/rate
	for i, change := range d.multipliers {
		l := &d.family.lines[i]
		l.multiplier += value * change
		l.multiplierDrift += drift * change
	}
	other := d.family.other
	for i, change := range d.activities {
		if l := &other.lines[i]; i >= other.tight || i == d.released {
			l.activity += value * change
			l.activityDrift += drift * change
		}
	}
}
