package saved

import (
	"fmt"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/wire"
)

// A Model is the saved form of one kind of model.
type Model[T any] struct {
	format wire.Format
	isZero func(T) bool
	write  func(*wire.Writer, T) error
	read   func(*wire.Reader) T // which reports through the reader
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

// Load sets a zero dst, only if all the data are sound.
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
