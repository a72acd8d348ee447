package fixedpoint

import (
	"math"

	"github.com/minnorm/minnorm/internal/scalar"
)

// A law is the distribution of V = Y·Z₁, the label times the standardised true score, or the part of that
// distribution that belongs to one class.
type law interface {
	moments(kappa, c1, c2 float64) shortfall
}

// shortfall holds the moments of R = (κ − c₁V − c₂Z₂)₊, the amount by which a row falls short of the margin
// κ. Z₂ is an independent standard normal.
type shortfall struct {
	scalar.Part
	cross float64 // E[V·R]
}

func (s *shortfall) add(mass float64, r scalar.Part, cross float64) {
	s.Share += mass * r.Share
	s.Mean += mass * r.Mean
	s.Square += mass * r.Square
	s.cross += mass * cross
}

// linked is the law of V when a link function gives the probabilities of the labels.
type linked struct{ rule *scalar.Rule }

func (l linked) moments(kappa, c1, c2 float64) (s shortfall) {
	l.rule.Each(kappa/c1, c2/math.Abs(c1), func(v, mass float64) {
		r := scalar.PositivePart(kappa-c1*v, c2)
		s.add(mass, r, v*r.Mean)
	})
	return s
}

// mixture is V = ±ρ + Z₁. Given the sign, R is the positive part of a normal.
type mixture struct{ rho, flip, mass float64 }

func (m mixture) moments(kappa, c1, c2 float64) (s shortfall) {
	for _, side := range [...]struct{ centre, share float64 }{{m.rho, 1 - m.flip}, {-m.rho, m.flip}} {
		r := scalar.PositivePart(kappa-c1*side.centre, math.Hypot(c1, c2))
		s.add(m.mass*side.share, r, side.centre*r.Mean-c1*r.Share)
	}
	return s
}

// Labels is the law of V = Y·Z₁. If the classifier has an intercept β, the law is split by class, and R
// becomes (κ − c₁V − c₂Z₂ − βY)₊ with the β that minimises E[R²].
type Labels struct{ both, plus, minus law }

// shifted returns the moments at a given β.
func (l Labels) shifted(kappa, c1, c2, beta float64) shortfall {
	if l.both != nil {
		return l.both.moments(kappa, c1, c2)
	}
	s, other := l.plus.moments(kappa-beta, c1, c2), l.minus.moments(kappa+beta, c1, c2)
	s.add(1, other.Part, other.cross)
	return s
}

// moments returns the moments of R at the optimal β, and that β, at which both classes contribute equally to
// E[R]. The argument beta is the starting guess.
func (l Labels) moments(kappa, c1, c2, beta float64) (shortfall, float64) {
	if l.both != nil {
		return l.both.moments(kappa, c1, c2), 0
	}
	unit := max(math.Abs(kappa), math.Abs(c1), c2)
	// Newton's method works on the log of the ratio, which stays well scaled when one class is rare.
	for at, tries := beta, 0; tries < 12 && !math.IsNaN(at); tries++ {
		plus, minus := l.plus.moments(kappa-at, c1, c2), l.minus.moments(kappa+at, c1, c2)
		imbalance := math.Log(plus.Mean / minus.Mean)
		if math.Abs(imbalance) < 1e-13 {
			plus.add(1, minus.Part, minus.cross)
			return plus, at
		}
		at += imbalance / (plus.Share/plus.Mean + minus.Share/minus.Mean)
	}
	share, _ := scalar.Root(func(share float64) float64 {
		return l.minus.moments(kappa+share*unit, c1, c2).Mean - l.plus.moments(kappa-share*unit, c1, c2).Mean
	}, 0, -100, 100)
	return l.shifted(kappa, c1, c2, share*unit), share * unit
}

// F returns √E[R²] and its derivatives with respect to c₁ and c₂. Where F is 0, it returns 0 for both.
func (l Labels) F(kappa, c1, c2 float64) (f, d1, d2 float64) {
	unit := max(math.Abs(kappa), math.Abs(c1), c2)
	if unit == 0 {
		return 0, 0, 0
	}
	s, _ := l.moments(kappa/unit, c1/unit, c2/unit, 0)
	if !(s.Square > 0) {
		return 0, 0, 0
	}
	f = math.Sqrt(s.Square)
	return unit * f, -s.cross / f, c2 / unit * s.Share / f
}

// Threshold returns the ratio p/n above which the classes are separable: the minimum over c of F(c, 1)² at
// κ = 0. For noiseless labels the infimum is 0, and no c attains it.
func (l Labels) Threshold() float64 {
	farthest := 40.0 // asinh of 1e17
	if l.both == nil {
		farthest = 23 // the quadrature locates a jump in the link only to about 1e-11
	}
	var s shortfall
	var beta float64 // in units of √(1 + c²)
	slope := func(x float64) float64 {
		s, beta = l.moments(0, math.Sinh(x), 1, beta*math.Cosh(x))
		beta /= math.Cosh(x)
		return -s.cross
	}
	x, attained := scalar.Root(slope, 0, -farthest, farthest)
	if !attained {
		return 0
	}
	slope(x)
	return s.Square
}
