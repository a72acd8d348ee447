package fixedpoint

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/simd"
)

// An Atom is one point of the joint distribution of a coordinate's variance Λ and its signal W, with
// probability Mass. The masses sum to one, and E[W²] = 1.
type Atom struct{ Variance, Signal, Mass float64 }

// A spectrum applies a norm's shrinkage to each atom, and averages the results.
type spectrum struct {
	atoms   []Atom // with variances divided by unit²
	unit    float64
	norm    Norm
	scratch []shrunken
}

func newSpectrum(atoms []Atom, norm Norm) spectrum {
	s := spectrum{atoms: slices.Clone(atoms), norm: norm, scratch: make([]shrunken, len(atoms))}
	for _, atom := range atoms {
		s.unit += atom.Mass * math.Sqrt(atom.Variance)
	}
	for i, atom := range atoms {
		s.atoms[i].Variance = atom.Variance / s.unit / s.unit
	}
	return s
}

// weights holds the moments of X, the shrunken weight described at Norm, averaged over the atoms.
type weights struct {
	along, lost float64 // E[W·X], and b − E[W·X]
	across      float64 // E[(X − along·W)²]
	norm        float64 // the Lq norm of X/√Λ
	work, slope float64
}

func (s *spectrum) weigh(b, logLevel float64) (w weights) {
	level := math.Exp(logLevel)
	for i, atom := range s.atoms {
		x := s.norm.shrink(b*atom.Signal, level/math.Sqrt(atom.Variance))
		w.along += atom.Mass * atom.Signal * x.mean
		w.lost += atom.Mass * atom.Signal * x.lost
		w.work += atom.Mass * x.work
		w.slope += atom.Mass * x.slope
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
	w.norm = math.Pow(w.work, 1/float64(s.norm)) / level
	return w
}

// active is the share of the weights that are not zero.
func (s *spectrum) active(w weights) float64 {
	if s.norm == L1 {
		return min(w.slope, 1)
	}
	return 1
}

// mostlyKept reports whether the shrinkage is mild. Formulas written with lost then suffer less cancellation
// than those written with along.
func (w weights) mostlyKept() bool { return math.Abs(w.lost) < math.Abs(w.along) }

// Normalise scales the masses and the signals in place, as Atom describes. It reports false if no atom has
// both a non-zero mass and a non-zero signal.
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
