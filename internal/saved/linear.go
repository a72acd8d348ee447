package saved

import (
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
	format: minL1Interpolant,
	isZero: hasNoWeights,
	write: func(w *wire.Writer, s program.Solution) error {
		w.Floats(s.Weights)
		w.Float(s.Residual)
		writeOptimum(w, s)
		return nil
	},
	read: func(r *wire.Reader) (s program.Solution) {
		s.Weights = readWeights(r)
		s.Residual = r.Size()
		readOptimum(r, &s)
		return s
	},
}

var MinL2Interpolant = Model[ridge.LinearFit]{
	format: minL2Interpolant,
	isZero: func(f ridge.LinearFit) bool { return f.Weights == nil },
	write: func(w *wire.Writer, f ridge.LinearFit) error {
		w.Floats(f.Weights)
		w.Float(f.Residual)
		w.Int(f.Rank)
		return nil
	},
	read: func(r *wire.Reader) (f ridge.LinearFit) {
		f.Weights = readWeights(r)
		f.Residual = r.Size()
		f.Rank = r.Int()
		return f
	},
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
