package saved

import (
	"cmp"
	"math"

	"github.com/minnorm/minnorm/internal/linear"
	"github.com/minnorm/minnorm/internal/program"
	"github.com/minnorm/minnorm/internal/wire"
)

var (
	MinL1Classifier  = linearModel(minL1Classifier, 1, writeClassifier, readClassifier)
	MinL2Classifier  = linearModel(minL2Classifier, 2, writeClassifier, readClassifier)
	MinLqClassifier  = linearModel(minLqClassifier, 0, writeClassifier, readClassifier)
	MinL1Interpolant = linearModel(minL1Interpolant, 1, writePursuit, pursuitReader(2))
	MinLqInterpolant = linearModel(minLqInterpolant, 0, writePursuit, pursuitReader(1))
)

// linearModel returns the saved form of a linear model whose norm has order q. If q is 0, the model may have
// any order, which is saved as the first field. That field uses 0 for ∞, because saved numbers must be
// finite.
func linearModel(
	format wire.Format, q float64,
	write func(*wire.Writer, program.Solution), read func(*wire.Reader, *program.Solution),
) Model[program.Solution] {
	return Model[program.Solution]{
		format: format,
		isZero: func(s program.Solution) bool { return s.Weights == nil },
		write: func(w *wire.Writer, s program.Solution) error {
			if math.IsInf(s.Q, 1) {
				s.Q = 0
			}
			if q == 0 {
				w.Float(s.Q)
			}
			write(w, s)
			return nil
		},
		read: func(r *wire.Reader) (s program.Solution) {
			if s.Q = q; q == 0 {
				s.Q = cmp.Or(r.Size(), math.Inf(1))
			}
			if read(r, &s); s.Q < 1 {
				r.Fail("the norm's order q is %v, and must be at least 1", s.Q)
			}
			return s
		},
	}
}

func writeClassifier(w *wire.Writer, s program.Solution) {
	w.Floats(s.Weights)
	writeSeparation(w, s)
}

func readClassifier(r *wire.Reader, s *program.Solution) {
	s.Weights = readWeights(r)
	readSeparation(r, s)
}

func writePursuit(w *wire.Writer, s program.Solution) {
	w.Floats(s.Weights)
	w.Float(s.Residual)
	writeOptimum(w, s)
	w.Float(s.Intercept)
}

// pursuitReader returns the reader of an L1 or Lq interpolant, whose format has an intercept from the given
// version on.
func pursuitReader(withIntercept int) func(*wire.Reader, *program.Solution) {
	return func(r *wire.Reader, s *program.Solution) {
		s.Weights = readWeights(r)
		s.Residual = r.Size()
		if readOptimum(r, s); r.Version >= withIntercept {
			s.Intercept = r.Float()
		}
	}
}

var MinL2Interpolant = Model[linear.Fit]{
	format: minL2Interpolant,
	isZero: func(f linear.Fit) bool { return f.Weights == nil },
	write: func(w *wire.Writer, f linear.Fit) error {
		w.Floats(f.Weights)
		w.Float(f.Residual)
		w.Int(f.Rank)
		w.Float(f.Intercept)
		return nil
	},
	read: func(r *wire.Reader) (f linear.Fit) {
		f.Weights = readWeights(r)
		f.Residual = r.Size()
		f.Rank = r.Int()
		if r.Version >= 2 {
			f.Intercept = r.Float()
		}
		return f
	},
}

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
