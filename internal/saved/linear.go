package saved

import (
	"cmp"
	"math"

	"github.com/minnorm/minnorm/internal/program"
	"github.com/minnorm/minnorm/internal/ridge"
	"github.com/minnorm/minnorm/internal/wire"
)

var (
	MinL1Classifier = linearClassifier(minL1Classifier)
	MinL2Classifier = linearClassifier(minL2Classifier)
)

func linearClassifier(format wire.Format) Model[program.Solution] {
	return Model[program.Solution]{
		format: format,
		isZero: hasNoWeights,
		write: func(w *wire.Writer, s program.Solution) error {
			w.Floats(s.Weights)
			writeSeparation(w, s)
			return nil
		},
		read: func(r *wire.Reader) (s program.Solution) {
			s.Weights = readWeights(r)
			readSeparation(r, &s)
			return s
		},
	}
}

var MinL1Interpolant = Model[program.Solution]{
	format:  minL1Interpolant,
	isZero:  hasNoWeights,
	version: func(s program.Solution) int { return versionWith(s.Intercept) },
	write: func(w *wire.Writer, s program.Solution) error {
		writePursuit(w, s)
		if s.Intercept != 0 {
			w.Float(s.Intercept)
		}
		return nil
	},
	read: func(r *wire.Reader) program.Solution {
		s := readPursuit(r)
		if r.Version >= 2 {
			s.Intercept = r.Float()
		}
		return s
	},
}

var MinLqClassifier = normed(minLqClassifier, MinL1Classifier.write, MinL1Classifier.read)

var MinLqInterpolant = normed(minLqInterpolant,
	func(w *wire.Writer, s program.Solution) error {
		writePursuit(w, s)
		w.Float(s.Intercept)
		return nil
	},
	func(r *wire.Reader) program.Solution {
		s := readPursuit(r)
		s.Intercept = r.Float()
		return s
	},
)

// normed puts q before a solution's fields. Saved numbers are finite, so 0 stands for ∞.
func normed(
	format wire.Format, write func(*wire.Writer, program.Solution) error, read func(*wire.Reader) program.Solution,
) Model[program.NormedSolution] {
	return Model[program.NormedSolution]{
		format: format,
		isZero: func(s program.NormedSolution) bool { return s.Weights == nil },
		write: func(w *wire.Writer, s program.NormedSolution) error {
			if math.IsInf(s.Q, 1) {
				s.Q = 0
			}
			w.Float(s.Q)
			return write(w, s.Solution)
		},
		read: func(r *wire.Reader) program.NormedSolution {
			q := cmp.Or(r.Size(), math.Inf(1))
			if q < 1 {
				r.Fail("q is %v", q)
			}
			return program.NormedSolution{Q: q, Solution: read(r)}
		},
	}
}

func writePursuit(w *wire.Writer, s program.Solution) {
	w.Floats(s.Weights)
	w.Float(s.Residual)
	writeOptimum(w, s)
}

func readPursuit(r *wire.Reader) (s program.Solution) {
	s.Weights = readWeights(r)
	s.Residual = r.Size()
	readOptimum(r, &s)
	return s
}

var MinL2Interpolant = Model[ridge.LinearFit]{
	format:  minL2Interpolant,
	isZero:  func(f ridge.LinearFit) bool { return f.Weights == nil },
	version: func(f ridge.LinearFit) int { return versionWith(f.Intercept) },
	write: func(w *wire.Writer, f ridge.LinearFit) error {
		w.Floats(f.Weights)
		w.Float(f.Residual)
		w.Int(f.Rank)
		if f.Intercept != 0 {
			w.Float(f.Intercept)
		}
		return nil
	},
	read: func(r *wire.Reader) (f ridge.LinearFit) {
		f.Weights = readWeights(r)
		f.Residual = r.Size()
		f.Rank = r.Int()
		if r.Version >= 2 {
			f.Intercept = r.Float()
		}
		return f
	},
}

// versionWith is the earliest version of a linear interpolant that holds its intercept.
func versionWith(intercept float64) int {
	if intercept == 0 {
		return 1
	}
	return 2
}

func hasNoWeights(s program.Solution) bool { return s.Weights == nil }

func readWeights(r *wire.Reader) []float64 {
	weights := r.Floats()
	if len(weights) == 0 {
		r.Fail("there are no weights")
	}
	return weights
}

func writeOptimum(w *wire.Writer, s program.Solution) {
	w.Float(s.Norm)
	w.Float(s.Gap)
	w.Floats(s.Dual)
	w.Int(s.Interior)
	w.Int(s.Pivots)
}

func readOptimum(r *wire.Reader, s *program.Solution) {
	s.Norm = r.Size()
	s.Gap = r.Size()
	s.Dual = r.Floats()
	s.Interior = r.Int()
	s.Pivots = r.Int()
}

func writeSeparation(w *wire.Writer, s program.Solution) {
	writeOptimum(w, s)
	w.Float(s.Intercept)
	w.Ints(s.OnMargin)
}

func readSeparation(r *wire.Reader, s *program.Solution) {
	readOptimum(r, s)
	s.Intercept = r.Float()
	s.OnMargin = r.Ints(len(s.Dual))
}
