package minnorm

import (
	"encoding"

	"github.com/minnorm/minnorm/internal/saved"
)

var _ interface {
	encoding.BinaryMarshaler
	encoding.BinaryUnmarshaler
} = (*KernelInterpolant)(nil)

// MarshalBinary saves the fit with its evidence, in a versioned, checksummed
// format that later releases will read. A caller's own kernel cannot be saved,
// and gets [ErrArgument].
func (f *KernelInterpolant) MarshalBinary() ([]byte, error) {
	return saved.KernelInterpolant.Save(f.fit)
}

// UnmarshalBinary loads a saved fit into a zero value. Data that are damaged,
// or from a later format, get [ErrEncoding].
func (f *KernelInterpolant) UnmarshalBinary(data []byte) error {
	return saved.KernelInterpolant.Load(&f.fit, data)
}

// MarshalBinary saves the classifier, as [KernelInterpolant.MarshalBinary] does.
func (c *KernelClassifier) MarshalBinary() ([]byte, error) {
	return saved.KernelClassifier.Save(c.solution)
}

// UnmarshalBinary loads a saved classifier into a zero value.
func (c *KernelClassifier) UnmarshalBinary(data []byte) error {
	return saved.KernelClassifier.Load(&c.solution, data)
}

// MarshalBinary saves the classifier, as [KernelInterpolant.MarshalBinary] does.
func (c *MinL1Classifier) MarshalBinary() ([]byte, error) {
	return saved.MinL1Classifier.Save(c.solution)
}

// UnmarshalBinary loads a saved classifier into a zero value.
func (c *MinL1Classifier) UnmarshalBinary(data []byte) error {
	return saved.MinL1Classifier.Load(&c.solution, data)
}

// MarshalBinary saves the classifier, as [KernelInterpolant.MarshalBinary] does.
func (c *MinL2Classifier) MarshalBinary() ([]byte, error) {
	return saved.MinL2Classifier.Save(c.solution)
}

// UnmarshalBinary loads a saved classifier into a zero value.
func (c *MinL2Classifier) UnmarshalBinary(data []byte) error {
	return saved.MinL2Classifier.Load(&c.solution, data)
}

// MarshalBinary saves the fit, as [KernelInterpolant.MarshalBinary] does.
func (f *MinL1Interpolant) MarshalBinary() ([]byte, error) {
	return saved.MinL1Interpolant.Save(f.solution)
}

// UnmarshalBinary loads a saved fit into a zero value.
func (f *MinL1Interpolant) UnmarshalBinary(data []byte) error {
	return saved.MinL1Interpolant.Load(&f.solution, data)
}

// MarshalBinary saves the fit, as [KernelInterpolant.MarshalBinary] does.
func (f *MinL2Interpolant) MarshalBinary() ([]byte, error) { return saved.MinL2Interpolant.Save(f.fit) }

// UnmarshalBinary loads a saved fit into a zero value.
func (f *MinL2Interpolant) UnmarshalBinary(data []byte) error {
	return saved.MinL2Interpolant.Load(&f.fit, data)
}

// MarshalBinary saves the fit, as [KernelInterpolant.MarshalBinary] does.
func (f *MinLqInterpolant) MarshalBinary() ([]byte, error) {
	return saved.MinLqInterpolant.Save(f.solution)
}

// UnmarshalBinary loads a saved fit into a zero value.
func (f *MinLqInterpolant) UnmarshalBinary(data []byte) error {
	return saved.MinLqInterpolant.Load(&f.solution, data)
}

// MarshalBinary saves the classifier, as [KernelInterpolant.MarshalBinary] does.
func (c *MinLqClassifier) MarshalBinary() ([]byte, error) {
	return saved.MinLqClassifier.Save(c.solution)
}

// UnmarshalBinary loads a saved classifier into a zero value.
func (c *MinLqClassifier) UnmarshalBinary(data []byte) error {
	return saved.MinLqClassifier.Load(&c.solution, data)
}

// MarshalBinary saves the model, as [KernelInterpolant.MarshalBinary] does.
func (e *Ensemble) MarshalBinary() ([]byte, error) { return saved.Ensemble.Save(e.sum) }

// UnmarshalBinary loads a saved model into a zero value.
func (e *Ensemble) UnmarshalBinary(data []byte) error { return saved.Ensemble.Load(&e.sum, data) }

// MarshalJSON saves every value exactly, NaN and infinities too, in a versioned
// format that later releases will read.
func (s Simulation) MarshalJSON() ([]byte, error) { return saved.SaveSimulation(s.results) }

// UnmarshalJSON loads a saved simulation into a zero value. Data that are
// damaged, or from a later format, get [ErrEncoding].
func (s *Simulation) UnmarshalJSON(data []byte) error { return saved.LoadSimulation(&s.results, data) }
