package fixedpoint

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/scalar"
	"github.com/minnorm/minnorm/internal/simd"
)

// An Atom is a variance Λ and a signal W, with their mass. The masses sum to
// one, and so does E[W²].
type Atom struct{ Variance, Signal, Mass float64 }

// A Norm is how a norm shrinks the weights. Up to a constant factor, the limit
// of √Λ·θ is a shrunken X = G + b·W, for a standard normal G.
type Norm struct {
	shrink func(mean, variance, level float64) shrunken
	power  float64 // the norm's; the level has the units of √Λ to this power
}

// shrunken is the moments of X for one atom.
type shrunken struct {
	mean, variance float64
	lost           float64 // b·W − mean, with no cancellation where it is small
	size           float64 // E[|X/√Λ|^power]
	active         float64 // P(X ≠ 0)
}

var (
	// L1 thresholds softly at s/√Λ; its level is s.
	L1 = Norm{softThreshold, 1}
	// L2 multiplies by Λ/(Λ + s/D); its level is s/D.
	L2 = Norm{ridge, 2}
)

func softThreshold(mean, variance, level float64) shrunken {
	deviation, sign := math.Sqrt(variance), math.Copysign(1, mean)
	threshold, m := level/deviation, math.Abs(mean)
	// X is near − far. Whichever of near and its complement is small is accurate.
	u, far := m-threshold, scalar.PositivePart(-m-threshold, 1)
	small := scalar.PositivePart(-math.Abs(u), 1)
	near, share, spread, lost := small.Mean, small.Share, small.Variance(), m-small.Mean
	if u > 0 {
		near, share, spread, lost = u+small.Mean, 1-small.Share, spread+1-2*small.Share, threshold-small.Mean
	}
	return shrunken{
		mean: sign * (near - far.Mean), variance: spread + far.Variance() + 2*near*far.Mean,
		lost: sign * (lost + far.Mean), size: (near + far.Mean) / deviation, active: share + far.Share,
	}
}

func ridge(mean, variance, level float64) shrunken {
	gain := variance / (variance + level)
	return shrunken{
		mean: gain * mean, variance: gain * gain, lost: level / (variance + level) * mean,
		size: gain * gain * (1 + mean*mean) / variance, active: 1,
	}
}

// weights is the moments of X over the spectrum.
type weights struct {
	along, lost float64 // E[W·X], and b less that
	across      float64 // E[(X − along·W)²]
	norm        float64 // of X/√Λ
	active      float64
}

func (s *system) weigh(b, level float64) (w weights) {
	for i, atom := range s.atoms {
		x := s.norm.shrink(b*atom.Signal, atom.Variance, level)
		w.along += atom.Mass * atom.Signal * x.mean
		w.lost += atom.Mass * atom.Signal * x.lost
		w.norm += atom.Mass * x.size
		w.active += atom.Mass * x.active
		s.scratch[i] = x
	}
	for i, atom := range s.atoms {
		x := &s.scratch[i]
		off := x.mean - w.along*atom.Signal
		if w.mostlyKept() {
			off = w.lost*atom.Signal - x.lost
		}
		w.across += atom.Mass * (x.variance + off*off)
	}
	w.norm = math.Pow(w.norm, 1/s.norm.power)
	return w
}

// mostlyKept says that formulas in lost cancel less than those in along.
func (w weights) mostlyKept() bool { return math.Abs(w.lost) < math.Abs(w.along) }

// Normalise scales the masses and the signals in place, as Atom describes. It
// reports false if no atom has both.
func Normalise(atoms []Atom) bool {
	masses, signals := make([]float64, len(atoms)), make([]float64, len(atoms))
	for i, atom := range atoms {
		masses[i], signals[i] = atom.Mass, atom.Signal
	}
	simd.Normalise(masses)
	simd.Normalise(signals)
	floats.Scale(1/floats.Sum(masses), masses)
	power := 0.0
	for i, w := range signals {
		power += masses[i] * w * w
	}
	for i := range atoms {
		atoms[i].Signal, atoms[i].Mass = signals[i]/math.Sqrt(power), masses[i]
	}
	return power != 0
}
