package saved

import (
	"slices"
	"strconv"

	"github.com/minnorm/minnorm/internal/learn"
	"github.com/minnorm/minnorm/internal/wire"
)

var AdaptiveRegressor = Model[learn.Regressor]{
	format: adaptiveRegressor,
	isZero: func(m learn.Regressor) bool { return m.Fit.Basis == nil },
	write: func(w *wire.Writer, m learn.Regressor) error {
		w.Floats(m.Noise)
		w.Int(m.Scores.Rows)
		w.Int(m.Scores.Cols)
		w.Floats(m.Scores.Data)
		w.Floats(m.Ranks.Data)
		return writeLearnt(w, m.Model)
	},
	read: func(r *wire.Reader) (m learn.Regressor) {
		m.Noise = r.Floats()
		targets, scores := r.Int(), r.Int()
		m.Scores, m.Ranks = readMatrix(r, targets, scores), readMatrix(r, targets, scores)
		if m.Model = readLearnt(r, targets); m.Fit.Basis == nil {
			return m
		}
		if scores == 0 || len(m.Noise) != m.Fit.Basis.Size() || slices.Min(m.Noise) < 0 {
			r.Fail("the intervals do not match the fit")
		}
		return m.Restored()
	},
}

var AdaptiveClassifier = Model[learn.Classifier]{
	format: adaptiveClassifier,
	isZero: func(m learn.Classifier) bool { return m.Fit.Basis == nil },
	write: func(w *wire.Writer, m learn.Classifier) error {
		w.Floats(m.Sharpness)
		w.Floats(m.Biases)
		for _, label := range m.Classes { // as strings, because a label may be negative and wire's integers may not
			w.String(strconv.Itoa(label))
		}
		return writeLearnt(w, m.Model)
	},
	read: func(r *wire.Reader) (m learn.Classifier) {
		m.Sharpness, m.Biases = r.Floats(), r.Floats()
		for range m.Biases {
			label, err := strconv.Atoi(r.String())
			if m.Classes = append(m.Classes, label); err != nil {
				r.Fail("a class's label is not an int")
			}
		}
		if len(m.Sharpness) != len(m.Biases) {
			r.Fail("the probabilities do not match the classes")
		}
		m.Model = readLearnt(r, m.Targets())
		return m
	},
}

// learntFitVersion is that of the KernelInterpolant which ends an adaptive model's file.
const learntFitVersion = 4

func writeLearnt(w *wire.Writer, m learn.Model) error {
	w.Floats(m.Relevance)
	w.Ints(m.Gaps.Columns)
	w.Floats(m.Gaps.Fills)
	return writeFit(w, m.Fit)
}

func readLearnt(r *wire.Reader, targets int) (m learn.Model) {
	m.Relevance = r.Floats()
	m.Gaps = learn.Gaps{Cols: len(m.Relevance), Columns: r.Ints(len(m.Relevance)), Fills: r.Floats()}
	if m.Fit = readFit(r, learntFitVersion); m.Fit.Basis == nil {
		return m
	}
	b, marks := m.Fit.Basis, len(m.Gaps.Columns)
	isLearnt := len(b.Kernel.Maps) == 1 && !b.Kernel.Maps.IsLinear() && b.Points().Rows > 0
	if !isLearnt || b.Cols != m.Gaps.Cols+marks || len(m.Gaps.Fills) != marks || m.Fit.Coef.Rows != targets {
		r.Fail("the fit does not match the table's columns")
	}
	return m
}
