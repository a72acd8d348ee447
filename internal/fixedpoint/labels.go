// Package fixedpoint solves the equations for the limit of a maximum
// margin. docs/mathematics.md states them, and has the same symbols.
package fixedpoint

import (
	"fmt"
	"math"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/scalar"
)

// A Link gives the labels their law: P(Y = +1 | Z₁) = F(Rho·Z₁).
type Link struct {
	F   func(float64) float64
	Rho float64
}

// BadLink is the error for a link whose value at t is not a probability.
func BadLink(t, value float64) error {
	return fmt.Errorf("%w: Link(%g) is %v; a link gives a probability, from 0 to 1", errs.ErrArgument, t, value)
}

// rule integrates over Z₁ with a weight made from the link, which it checks.
func (l Link) rule(weight func(f func(float64) float64, z float64) float64) (*scalar.Rule, error) {
	var err error
	building := true // afterwards the rule is shared, and writes nothing
	checked := func(z float64) float64 {
		p := l.F(l.Rho * z)
		if 0 <= p && p <= 1 {
			return p
		}
		if building && err == nil {
			err = BadLink(l.Rho*z, p)
		}
		return 0.5
	}
	rule, ok := scalar.NewRule(func(z float64) float64 { return weight(checked, z) }, 1/math.Abs(l.Rho))
	building = false
	if !ok && err == nil {
		err = fmt.Errorf("%w: Link is too rough to integrate; it must be a fixed function, smooth between its jumps",
			errs.ErrArgument)
	}
	return rule, err
}

// Labels is the law of V = Y·Z₁.
type Labels struct{ rule *scalar.Rule }

// Labels returns the law that the link gives to V.
func (l Link) Labels() (Labels, error) {
	rule, err := l.rule(func(f func(float64) float64, v float64) float64 { return f(v) + (1 - f(-v)) })
	return Labels{rule}, err
}

// BayesError returns the least error of any classifier.
func (l Link) BayesError() (float64, error) {
	rule, err := l.rule(func(f func(float64) float64, z float64) float64 { return 0.5 - math.Abs(f(z)-0.5) })
	if err != nil {
		return 0, err
	}
	return moments(rule, 1, 0, 0).Share, nil
}

// Error returns P(Y·(c₁Z₁ + c₂Z₂ + intercept) < 0).
func (l Link) Error(c1, c2, intercept float64) (float64, error) {
	total := 0.0
	for _, y := range []float64{1, -1} {
		rule, err := l.rule(func(f func(float64) float64, z float64) float64 { return (1-y)/2 + y*f(z) })
		if err != nil {
			return 0, err
		}
		total += moments(rule, -y*intercept, y*c1, c2).Share
	}
	return min(total, 1), nil
}

// shortfall is the moments of R = (κ − c₁V − c₂Z₂)₊.
type shortfall struct {
	scalar.Part
	cross float64 // E[V·R]
}

func moments(rule *scalar.Rule, kappa, c1, c2 float64) (s shortfall) {
	rule.Each(kappa/c1, c2/math.Abs(c1), func(v, mass float64) {
		r := scalar.PositivePart(kappa-c1*v, c2)
		s.Share += mass * r.Share
		s.Mean += mass * r.Mean
		s.Square += mass * r.Square
		s.cross += mass * v * r.Mean
	})
	return s
}

// F returns √E[R²] and its derivatives by c₁ and c₂, which are 0 where it is.
func (l Labels) F(kappa, c1, c2 float64) (f, d1, d2 float64) {
	unit := max(math.Abs(kappa), math.Abs(c1), c2)
	if unit == 0 {
		return 0, 0, 0
	}
	s := moments(l.rule, kappa/unit, c1/unit, c2/unit)
	if !(s.Square > 0) {
		return 0, 0, 0
	}
	f = math.Sqrt(s.Square)
	return unit * f, -s.cross / f, c2 / unit * s.Share / f
}

// Threshold returns the least F(c, 1)² at κ = 0. For noiseless labels that is 0,
// and no c attains it.
func (l Labels) Threshold() float64 {
	const farthest = 40 // asinh of 1e17
	slope := func(x float64) float64 { return -moments(l.rule, 0, math.Sinh(x), 1).cross }
	x, attained := scalar.Root(slope, 0, -farthest, farthest)
	if !attained {
		return 0
	}
	return moments(l.rule, 0, math.Sinh(x), 1).Square
}
