package fixedpoint

import (
	"math"

	"gonum.org/v1/gonum/integrate/quad"

	"github.com/minnorm/minnorm/internal/scalar"
	"github.com/minnorm/minnorm/internal/vec"
)

// A Norm is the order q of an Lq norm. Let Z = G + b·W, for a standard normal G and an Atom's signal W. Up to
// a constant factor, √Λ·θ is distributed in the limit as the proximal shrinkage of Z: the X that solves
// X + level^q·X^(q−1) = Z. An atom's level is the common level divided by √Λ. At q = ∞, X is Z clipped at
// ±1/level.
type Norm float64

// The norms with closed forms.
const (
	L1 Norm = 1
	L2 Norm = 2
)

// shrunken is the moments of X for one atom.
type shrunken struct {
	mean, variance float64
	lost           float64 // b·W − mean, with no cancellation where it is small
	work           float64 // E[X·(Z − X)], which is E|level·X|^q
	slope          float64 // E[dX/dZ], which at q = 1 is P(X ≠ 0)
}

func (q Norm) shrink(mean, level float64) shrunken {
	switch q {
	case L1:
		return softThreshold(mean, level)
	case L2:
		return ridge(mean, level*level)
	}
	s := q.integrate(math.Abs(mean), level)
	s.mean, s.lost = math.Copysign(s.mean, mean), math.Copysign(s.lost, mean)
	return s
}

func softThreshold(mean, threshold float64) shrunken {
	sign, m := math.Copysign(1, mean), math.Abs(mean)
	// X = near − far, the difference of two positive parts. near is computed from whichever normal tail is
	// small, because that one is accurate.
	u, far := m-threshold, scalar.PositivePart(-m-threshold, 1)
	small := scalar.PositivePart(-math.Abs(u), 1)
	near, share, spread, lost := small.Mean, small.Share, small.Variance(), m-small.Mean
	if u > 0 {
		near, share, spread, lost = u+small.Mean, 1-small.Share, spread+1-2*small.Share, threshold-small.Mean
	}
	return shrunken{
		mean: sign * (near - far.Mean), variance: spread + far.Variance() + 2*near*far.Mean,
		lost: sign * (lost + far.Mean), work: threshold * (near + far.Mean), slope: share + far.Share,
	}
}

func ridge(mean, penalty float64) shrunken {
	gain, loss := 1/(1+penalty), penalty/(1+penalty)
	return shrunken{
		mean: gain * mean, variance: gain * gain, lost: loss * mean, work: gain * loss * (1 + mean*mean), slope: gain,
	}
}

// legendre is the 16-point Gauss–Legendre rule on [0, 1].
var legendre = func() (rule struct{ nodes, weights [16]float64 }) {
	quad.Legendre{}.FixedLocations(rule.nodes[:], rule.weights[:], 0, 1)
	return rule
}()

// A term is X or Z − X. Both can be written as exponentials in one parameter v, one with rate 1 and the other
// with a lower rate. Integrating over v therefore needs no root-finding at each node, and has a smooth
// integrand.
type term struct{ value, rate float64 }

// terms splits z > 0 into X and z − X.
func (q Norm) terms(z, level float64) (kept, rest term) {
	// The slower term is exp(offset + rate·v).
	rate, offset := float64(q)-1, float64(q)*math.Log(level)
	if q > 2 {
		rate, offset = max(1/rate, 1e-30), -vec.Conjugate(float64(q))*math.Log(level)
	}
	fast, slow, logZ := term{rate: 1}, term{rate: rate}, math.Log(z)
	v := min(logZ, (logZ-offset)/rate)
	for range 100 { // the logarithm of their sum is convex, so Newton's method falls to the root
		fast.value, slow.value = math.Exp(v), math.Exp(offset+rate*v)
		sum := fast.value + slow.value
		miss := math.Log(sum / z)
		if !(miss > 1e-15*(1+math.Abs(offset)+math.Abs(logZ))) {
			break
		}
		v -= miss * sum / (fast.value + rate*slow.value)
	}
	if q > 2 {
		return slow, fast
	}
	return fast, slow
}

// stride returns the longest panel in v that integrates the term accurately. It grows as the term decays, and
// is infinite once the term is negligible.
func (t term) stride() float64 {
	if t.value < 1e-17 {
		return math.Inf(1)
	}
	return (3 + max(-math.Log(t.value), 0)/2) / t.rate
}

// integrate computes the moments of X for Z = G + m by quadrature. Its panels run from large Z down towards
// zero, and each node also accounts for −Z.
func (q Norm) integrate(m, level float64) (s shrunken) {
	const reach, span = 9, 4
	g := reach + math.Sqrt(min(float64(q), MostPenalised)) // a high power of X depends on the far tail
	kept, rest := q.terms(m+g, level)
	// The variance is accumulated for X − origin, so that a large mean causes no cancellation.
	var spread spread
	origin, x := 0.0, kept.value
	if x > 100 {
		origin, x = x, 0
	}
	for g > -reach && kept.value+rest.value > 1e-14 {
		length := min(span/(kept.rate*kept.value+rest.rate*rest.value), kept.stride(), rest.stride())
		fall := func(t term, share float64) float64 { return t.value * math.Expm1(-t.rate*share*length) }
		for i, share := range &legendre.nodes {
			dk, dr := fall(kept, share), fall(rest, share)
			k, r := kept.value+dk, rest.value+dr
			density := legendre.weights[i] * length * scalar.Density(g+dk+dr)
			mass, odd := density*(kept.rate*k+rest.rate*r), -math.Expm1(-2*m*(k+r))
			s.mean += mass * odd * k
			s.lost += mass * odd * r
			s.work += mass * (2 - odd) * k * r
			s.slope += density * (2 - odd) * kept.rate * k
			spread.add(mass, x+dk)
			spread.add(mass*(1-odd), -k-origin)
		}
		g, x = g+fall(kept, 1)+fall(rest, 1), x+fall(kept, 1)
		kept.value, rest.value = kept.value*math.Exp(-kept.rate*length), rest.value*math.Exp(-rest.rate*length)
		if origin == 0 {
			x = kept.value
		}
	}
	total := spread.mass
	return shrunken{
		mean: s.mean / total, variance: spread.squares / total,
		lost: s.lost / total, work: s.work / total, slope: s.slope / total,
	}
}

// spread is Welford's running sum of squares about the mean.
type spread struct{ mass, mean, squares float64 }

func (s *spread) add(mass, x float64) {
	if mass > 0 {
		s.mass += mass
		step := x - s.mean
		s.mean += step * (mass / s.mass)
		s.squares += mass * step * (x - s.mean)
	}
}

// logMoment returns log E|m + G|^q. The integrand has a bump on either side of zero.
func (q Norm) logMoment(m float64) float64 {
	const reach, span = 10.0, 3
	power, m := float64(q), math.Abs(m)
	bump := func(m float64) (logPeak, area float64) {
		mode := (m + math.Hypot(m, 2*math.Sqrt(power))) / 2
		lead, low := power/mode, max(-mode, -reach) // mode − m, and the lower end of the panels
		for high := reach; high > low+1e-7; {
			next := max(high-span, low)
			if mode <= reach { // the power has a corner at zero
				next = max(next, low+(high-low)/4)
			}
			for i, share := range &legendre.nodes {
				u := next + share*(high-next)
				area += (high - next) * legendre.weights[i] * math.Exp(power*math.Log1p(u/mode)-u*(lead+u/2))
			}
			high = next
		}
		return power*math.Log(mode) - lead*lead/2, area * scalar.Density(0)
	}
	logPeak, area := bump(m)
	if m < reach {
		otherPeak, other := bump(-m)
		area += other * math.Exp(otherPeak-logPeak)
	}
	return logPeak + math.Log(area)
}
