package minnorm

import "github.com/minnorm/minnorm/internal/wire"

// MarshalBinary saves the classifier, as [KernelInterpolant.MarshalBinary] does.
func (c *MinL1Classifier) MarshalBinary() ([]byte, error) { return c.save("MinL1Classifier") }

// UnmarshalBinary loads a saved classifier into a zero value.
func (c *MinL1Classifier) UnmarshalBinary(data []byte) error { return c.load("MinL1Classifier", data) }

// MarshalBinary saves the classifier, as [KernelInterpolant.MarshalBinary] does.
func (c *MinL2Classifier) MarshalBinary() ([]byte, error) { return c.save("MinL2Classifier") }

// UnmarshalBinary loads a saved classifier into a zero value.
func (c *MinL2Classifier) UnmarshalBinary(data []byte) error { return c.load("MinL2Classifier", data) }

func (c *linearClassifier) save(kind string) ([]byte, error) {
	return saveLinear(kind, c.weights, c.separation.write)
}

func (c *linearClassifier) load(kind string, data []byte) error {
	return loadLinear(c, c.weights, kind, data, func(r *wire.Reader, weights []float64) linearClassifier {
		return linearClassifier{readSeparation(r), weights}
	})
}

// MarshalBinary saves the fit, as [KernelInterpolant.MarshalBinary] does.
func (f *MinL1Interpolant) MarshalBinary() ([]byte, error) {
	return saveLinear("MinL1Interpolant", f.weights, func(w *wire.Writer) {
		w.Float(f.residual)
		f.optimum.write(w)
	})
}

// UnmarshalBinary loads a saved fit into a zero value.
func (f *MinL1Interpolant) UnmarshalBinary(data []byte) error {
	return loadLinear(f, f.weights, "MinL1Interpolant", data, func(r *wire.Reader, weights []float64) MinL1Interpolant {
		return MinL1Interpolant{linearInterpolant{weights, r.Size()}, readOptimum(r)}
	})
}

// MarshalBinary saves the fit, as [KernelInterpolant.MarshalBinary] does.
func (f *MinL2Interpolant) MarshalBinary() ([]byte, error) {
	return saveLinear("MinL2Interpolant", f.weights, func(w *wire.Writer) {
		w.Float(f.residual)
		w.Int(f.rank)
	})
}

// UnmarshalBinary loads a saved fit into a zero value.
func (f *MinL2Interpolant) UnmarshalBinary(data []byte) error {
	return loadLinear(f, f.weights, "MinL2Interpolant", data, func(r *wire.Reader, weights []float64) MinL2Interpolant {
		return MinL2Interpolant{linearInterpolant{weights, r.Size()}, r.Int()}
	})
}

func saveLinear(kind string, weights []float64, writeRest func(*wire.Writer)) ([]byte, error) {
	if weights == nil {
		return nil, errZeroValue
	}
	w := wire.NewWriter(kind)
	w.Floats(weights)
	writeRest(w)
	return w.Finish(), nil
}

// loadLinear sets dst, whose weights are present, only if all the data are sound.
func loadLinear[T any](dst *T, present []float64, kind string, data []byte, readRest func(r *wire.Reader, weights []float64) T) error {
	if present != nil {
		return errNotZero
	}
	r := wire.NewReader(data, kind)
	weights := r.Floats()
	if len(weights) == 0 {
		r.Fail("there are no weights")
	}
	loaded := readRest(r, weights)
	err := r.Finish()
	if err == nil {
		*dst = loaded
	}
	return err
}

func (o *optimum) write(w *wire.Writer) {
	w.Float(o.norm)
	w.Float(o.gap)
	w.Floats(o.dual)
	w.Int(o.interior)
	w.Int(o.pivots)
}

func readOptimum(r *wire.Reader) optimum {
	return optimum{r.Size(), r.Size(), r.Floats(), r.Int(), r.Int()}
}

func (s *separation) write(w *wire.Writer) {
	s.optimum.write(w)
	w.Float(s.intercept)
	w.Ints(s.onMargin)
}

func readSeparation(r *wire.Reader) separation {
	s := separation{optimum: readOptimum(r), intercept: r.Float()}
	s.onMargin = r.Ints(len(s.dual))
	return s
}
