package minnorm

import (
	"encoding"
	"encoding/json"

	"github.com/minnorm/minnorm/internal/saved"
)

var _ interface {
	encoding.BinaryMarshaler
	encoding.BinaryUnmarshaler
	json.Marshaler
	json.Unmarshaler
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

// MarshalJSON saves the bytes of MarshalBinary as a string in base 64. A zero value is null.
// Its receiver is a value, so that a model is saved whether a struct holds it or points to it.
func (f KernelInterpolant) MarshalJSON() ([]byte, error) {
	return saved.KernelInterpolant.SaveJSON(f.fit)
}

// UnmarshalJSON loads what MarshalJSON saved into a zero value.
func (f *KernelInterpolant) UnmarshalJSON(data []byte) error {
	return saved.KernelInterpolant.LoadJSON(&f.fit, data)
}

// MarshalBinary saves the classifier, as [KernelInterpolant.MarshalBinary] does.
func (c *KernelClassifier) MarshalBinary() ([]byte, error) {
	return saved.KernelClassifier.Save(c.solution)
}

// UnmarshalBinary loads a saved classifier into a zero value.
func (c *KernelClassifier) UnmarshalBinary(data []byte) error {
	return saved.KernelClassifier.Load(&c.solution, data)
}

// MarshalJSON saves the model, as [KernelInterpolant.MarshalJSON] does.
func (c KernelClassifier) MarshalJSON() ([]byte, error) {
	return saved.KernelClassifier.SaveJSON(c.solution)
}

// UnmarshalJSON loads a saved model into a zero value.
func (c *KernelClassifier) UnmarshalJSON(data []byte) error {
	return saved.KernelClassifier.LoadJSON(&c.solution, data)
}

// MarshalBinary saves the classifier, as [KernelInterpolant.MarshalBinary] does.
func (c *MinL1Classifier) MarshalBinary() ([]byte, error) {
	return saved.MinL1Classifier.Save(c.solution)
}

// UnmarshalBinary loads a saved classifier into a zero value.
func (c *MinL1Classifier) UnmarshalBinary(data []byte) error {
	return saved.MinL1Classifier.Load(&c.solution, data)
}

// MarshalJSON saves the model, as [KernelInterpolant.MarshalJSON] does.
func (c MinL1Classifier) MarshalJSON() ([]byte, error) {
	return saved.MinL1Classifier.SaveJSON(c.solution)
}

// UnmarshalJSON loads a saved model into a zero value.
func (c *MinL1Classifier) UnmarshalJSON(data []byte) error {
	return saved.MinL1Classifier.LoadJSON(&c.solution, data)
}

// MarshalBinary saves the classifier, as [KernelInterpolant.MarshalBinary] does.
func (c *MinL2Classifier) MarshalBinary() ([]byte, error) {
	return saved.MinL2Classifier.Save(c.solution)
}

// UnmarshalBinary loads a saved classifier into a zero value.
func (c *MinL2Classifier) UnmarshalBinary(data []byte) error {
	return saved.MinL2Classifier.Load(&c.solution, data)
}

// MarshalJSON saves the model, as [KernelInterpolant.MarshalJSON] does.
func (c MinL2Classifier) MarshalJSON() ([]byte, error) {
	return saved.MinL2Classifier.SaveJSON(c.solution)
}

// UnmarshalJSON loads a saved model into a zero value.
func (c *MinL2Classifier) UnmarshalJSON(data []byte) error {
	return saved.MinL2Classifier.LoadJSON(&c.solution, data)
}

// MarshalBinary saves the fit, as [KernelInterpolant.MarshalBinary] does.
func (f *MinL1Interpolant) MarshalBinary() ([]byte, error) {
	return saved.MinL1Interpolant.Save(f.solution)
}

// UnmarshalBinary loads a saved fit into a zero value.
func (f *MinL1Interpolant) UnmarshalBinary(data []byte) error {
	return saved.MinL1Interpolant.Load(&f.solution, data)
}

// MarshalJSON saves the model, as [KernelInterpolant.MarshalJSON] does.
func (f MinL1Interpolant) MarshalJSON() ([]byte, error) {
	return saved.MinL1Interpolant.SaveJSON(f.solution)
}

// UnmarshalJSON loads a saved model into a zero value.
func (f *MinL1Interpolant) UnmarshalJSON(data []byte) error {
	return saved.MinL1Interpolant.LoadJSON(&f.solution, data)
}

// MarshalBinary saves the fit, as [KernelInterpolant.MarshalBinary] does.
func (f *MinL2Interpolant) MarshalBinary() ([]byte, error) { return saved.MinL2Interpolant.Save(f.fit) }

// UnmarshalBinary loads a saved fit into a zero value.
func (f *MinL2Interpolant) UnmarshalBinary(data []byte) error {
	return saved.MinL2Interpolant.Load(&f.fit, data)
}

// MarshalJSON saves the model, as [KernelInterpolant.MarshalJSON] does.
func (f MinL2Interpolant) MarshalJSON() ([]byte, error) {
	return saved.MinL2Interpolant.SaveJSON(f.fit)
}

// UnmarshalJSON loads a saved model into a zero value.
func (f *MinL2Interpolant) UnmarshalJSON(data []byte) error {
	return saved.MinL2Interpolant.LoadJSON(&f.fit, data)
}

// MarshalBinary saves the fit, as [KernelInterpolant.MarshalBinary] does.
func (f *MinLqInterpolant) MarshalBinary() ([]byte, error) {
	return saved.MinLqInterpolant.Save(f.solution)
}

// UnmarshalBinary loads a saved fit into a zero value.
func (f *MinLqInterpolant) UnmarshalBinary(data []byte) error {
	return saved.MinLqInterpolant.Load(&f.solution, data)
}

// MarshalJSON saves the model, as [KernelInterpolant.MarshalJSON] does.
func (f MinLqInterpolant) MarshalJSON() ([]byte, error) {
	return saved.MinLqInterpolant.SaveJSON(f.solution)
}

// UnmarshalJSON loads a saved model into a zero value.
func (f *MinLqInterpolant) UnmarshalJSON(data []byte) error {
	return saved.MinLqInterpolant.LoadJSON(&f.solution, data)
}

// MarshalBinary saves the classifier, as [KernelInterpolant.MarshalBinary] does.
func (c *MinLqClassifier) MarshalBinary() ([]byte, error) {
	return saved.MinLqClassifier.Save(c.solution)
}

// UnmarshalBinary loads a saved classifier into a zero value.
func (c *MinLqClassifier) UnmarshalBinary(data []byte) error {
	return saved.MinLqClassifier.Load(&c.solution, data)
}

// MarshalJSON saves the model, as [KernelInterpolant.MarshalJSON] does.
func (c MinLqClassifier) MarshalJSON() ([]byte, error) {
	return saved.MinLqClassifier.SaveJSON(c.solution)
}

// UnmarshalJSON loads a saved model into a zero value.
func (c *MinLqClassifier) UnmarshalJSON(data []byte) error {
	return saved.MinLqClassifier.LoadJSON(&c.solution, data)
}

// MarshalBinary saves the model, as [KernelInterpolant.MarshalBinary] does.
func (e *Ensemble) MarshalBinary() ([]byte, error) { return saved.Ensemble.Save(e.sum) }

// UnmarshalBinary loads a saved model into a zero value.
func (e *Ensemble) UnmarshalBinary(data []byte) error { return saved.Ensemble.Load(&e.sum, data) }

// MarshalJSON saves the model, as [KernelInterpolant.MarshalJSON] does.
func (e Ensemble) MarshalJSON() ([]byte, error) { return saved.Ensemble.SaveJSON(e.sum) }

// UnmarshalJSON loads a saved model into a zero value.
func (e *Ensemble) UnmarshalJSON(data []byte) error { return saved.Ensemble.LoadJSON(&e.sum, data) }

// MarshalBinary saves the model, as [KernelInterpolant.MarshalBinary] does. Its size is about that of
// the training table.
func (r *AdaptiveRegressor) MarshalBinary() ([]byte, error) {
	return saved.AdaptiveRegressor.Save(r.model)
}

// UnmarshalBinary loads a saved model into a zero value.
func (r *AdaptiveRegressor) UnmarshalBinary(data []byte) error {
	return saved.AdaptiveRegressor.Load(&r.model, data)
}

// MarshalJSON saves the model, as [KernelInterpolant.MarshalJSON] does.
func (r AdaptiveRegressor) MarshalJSON() ([]byte, error) {
	return saved.AdaptiveRegressor.SaveJSON(r.model)
}

// UnmarshalJSON loads a saved model into a zero value.
func (r *AdaptiveRegressor) UnmarshalJSON(data []byte) error {
	return saved.AdaptiveRegressor.LoadJSON(&r.model, data)
}

// MarshalBinary saves the model, as [KernelInterpolant.MarshalBinary] does. Its size is about that of
// the training table.
func (c *AdaptiveClassifier) MarshalBinary() ([]byte, error) {
	return saved.AdaptiveClassifier.Save(c.model)
}

// UnmarshalBinary loads a saved model into a zero value.
func (c *AdaptiveClassifier) UnmarshalBinary(data []byte) error {
	return saved.AdaptiveClassifier.Load(&c.model, data)
}

// MarshalJSON saves the model, as [KernelInterpolant.MarshalJSON] does.
func (c AdaptiveClassifier) MarshalJSON() ([]byte, error) {
	return saved.AdaptiveClassifier.SaveJSON(c.model)
}

// UnmarshalJSON loads a saved model into a zero value.
func (c *AdaptiveClassifier) UnmarshalJSON(data []byte) error {
	return saved.AdaptiveClassifier.LoadJSON(&c.model, data)
}

// MarshalJSON saves every value exactly, NaN and infinities too, in a versioned
// format that later releases will read.
func (s Simulation) MarshalJSON() ([]byte, error) { return saved.SaveSimulation(s.results) }

// UnmarshalJSON loads a saved simulation into a zero value. Data that are
// damaged, or from a later format, get [ErrEncoding].
func (s *Simulation) UnmarshalJSON(data []byte) error { return saved.LoadSimulation(&s.results, data) }

// MarshalBinary saves the fit, as [KernelInterpolant.MarshalBinary] does.
func (f *MinNuclearInterpolant) MarshalBinary() ([]byte, error) {
	return saved.MinNuclearInterpolant.Save(f.fit)
}

// UnmarshalBinary loads a saved fit into a zero value.
func (f *MinNuclearInterpolant) UnmarshalBinary(data []byte) error {
	return saved.MinNuclearInterpolant.Load(&f.fit, data)
}

// MarshalJSON saves the model, as [KernelInterpolant.MarshalJSON] does.
func (f MinNuclearInterpolant) MarshalJSON() ([]byte, error) {
	return saved.MinNuclearInterpolant.SaveJSON(f.fit)
}

// UnmarshalJSON loads a saved model into a zero value.
func (f *MinNuclearInterpolant) UnmarshalJSON(data []byte) error {
	return saved.MinNuclearInterpolant.LoadJSON(&f.fit, data)
}

// MarshalBinary saves the network, as [KernelInterpolant.MarshalBinary] does.
func (f *Network) MarshalBinary() ([]byte, error) {
	return saved.Network.Save(f.f)
}

// UnmarshalBinary loads a saved network into a zero value.
func (f *Network) UnmarshalBinary(data []byte) error {
	return saved.Network.Load(&f.f, data)
}

// MarshalJSON saves the model, as [KernelInterpolant.MarshalJSON] does.
func (f Network) MarshalJSON() ([]byte, error) {
	return saved.Network.SaveJSON(f.f)
}

// UnmarshalJSON loads a saved model into a zero value.
func (f *Network) UnmarshalJSON(data []byte) error {
	return saved.Network.LoadJSON(&f.f, data)
}

// MarshalBinary saves the fit, as [KernelInterpolant.MarshalBinary] does.
func (f *MinNormNetwork) MarshalBinary() ([]byte, error) {
	return saved.MinNormNetwork.Save(f.fit)
}

// UnmarshalBinary loads a saved fit into a zero value.
func (f *MinNormNetwork) UnmarshalBinary(data []byte) error {
	return saved.MinNormNetwork.Load(&f.fit, data)
}

// MarshalJSON saves the model, as [KernelInterpolant.MarshalJSON] does.
func (f MinNormNetwork) MarshalJSON() ([]byte, error) {
	return saved.MinNormNetwork.SaveJSON(f.fit)
}

// UnmarshalJSON loads a saved model into a zero value.
func (f *MinNormNetwork) UnmarshalJSON(data []byte) error {
	return saved.MinNormNetwork.LoadJSON(&f.fit, data)
}
