// Package saved writes and reads each kind of saved file, field by field.
// docs/formats.md describes them.
package saved

import (
	"encoding/json"
	"fmt"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/wire"
)

// These are the latest formats. A change to one format raises only its own version. Its reader must still
// accept the earlier versions, and testdata/saved keeps a file of each.
var (
	kernelInterpolant     = wire.Format{Kind: "KernelInterpolant", Version: 4}
	kernelClassifier      = wire.Format{Kind: "KernelClassifier", Version: 2}
	minL1Interpolant      = wire.Format{Kind: "MinL1Interpolant", Version: 2}
	minL2Interpolant      = wire.Format{Kind: "MinL2Interpolant", Version: 2}
	minL1Classifier       = wire.Format{Kind: "MinL1Classifier", Version: 1}
	minL2Classifier       = wire.Format{Kind: "MinL2Classifier", Version: 1}
	minLqInterpolant      = wire.Format{Kind: "MinLqInterpolant", Version: 1}
	minLqClassifier       = wire.Format{Kind: "MinLqClassifier", Version: 1}
	ensemble              = wire.Format{Kind: "Ensemble", Version: 1}
	adaptiveRegressor     = wire.Format{Kind: "AdaptiveRegressor", Version: 1}
	adaptiveClassifier    = wire.Format{Kind: "AdaptiveClassifier", Version: 1}
	minNuclearInterpolant = wire.Format{Kind: "MinNuclearInterpolant", Version: 1}
	twoLayers             = wire.Format{Kind: "Network", Version: 1}
	minNormNetwork        = wire.Format{Kind: "MinNormNetwork", Version: 1}
	simulation            = wire.Format{Kind: "minnorm.Simulation", Version: 1}
	journal               = wire.Format{Kind: "minnorm.Journal", Version: 1}
)

// A Model is the saved form of one kind of model.
type Model[T any] struct {
	format wire.Format
	isZero func(T) bool
	write  func(*wire.Writer, T) error
	read   func(*wire.Reader) T // reports failures through Reader.Fail
}

// A fitted model may be in use by other goroutines, so it is never overwritten.
var errNotZero = fmt.Errorf("%w: loading needs a zero value, and this one is in use; load into a new variable",
	errs.ErrArgument)

// Save returns the model's bytes.
func (m Model[T]) Save(model T) ([]byte, error) {
	if m.isZero(model) {
		return nil, errs.ErrZeroValue
	}
	w := wire.NewWriter(m.format)
	if err := m.write(w, model); err != nil {
		return nil, err
	}
	return w.Finish(), nil
}

// Load decodes data into dst, which must be a zero value. It leaves dst unchanged if the data are invalid.
func (m Model[T]) Load(dst *T, data []byte) error {
	if !m.isZero(*dst) {
		return errNotZero
	}
	r := wire.NewReader(data, m.format)
	model := m.read(r)
	if err := r.Finish(); err != nil {
		return err
	}
	*dst = model
	return nil
}

// SaveJSON returns the model's bytes as a JSON string in base 64, or null for a zero value.
func (m Model[T]) SaveJSON(model T) ([]byte, error) {
	if m.isZero(model) {
		return []byte("null"), nil
	}
	data, err := m.Save(model)
	if err != nil {
		return nil, err
	}
	return json.Marshal(data)
}

// LoadJSON undoes SaveJSON. By the convention of encoding/json, null changes nothing.
func (m Model[T]) LoadJSON(dst *T, text []byte) error {
	var data []byte
	if err := json.Unmarshal(text, &data); err != nil {
		return fmt.Errorf("%w: a saved %s is a JSON string in base 64: %v", errs.ErrEncoding, m.format.Kind, err)
	}
	if data == nil {
		return nil
	}
	return m.Load(dst, data)
}
