// Package errs holds the sentinel errors, so that every layer can wrap them.
// Package minnorm exports and documents them.
package errs

import (
	"errors"
	"fmt"
)

var (
	ErrShape                   = errors.New("minnorm: wrong shape")
	ErrNotFinite               = errors.New("minnorm: not finite")
	ErrArgument                = errors.New("minnorm: bad argument")
	ErrTooLarge                = errors.New("minnorm: too large")
	ErrNoConvergence           = errors.New("minnorm: no convergence")
	ErrNotPositiveSemidefinite = errors.New("minnorm: not positive semidefinite")
	ErrNotInterpolable         = errors.New("minnorm: not interpolable")
	ErrNotSeparable            = errors.New("minnorm: not separable")
	ErrInconclusive            = errors.New("minnorm: inconclusive")
	ErrEncoding                = errors.New("minnorm: bad encoding")
)

// ErrZeroValue is the answer of a model that no constructor made.
var ErrZeroValue = fmt.Errorf("%w: the receiver is a zero value; get one from its constructor", ErrArgument)

// Imprecise says that rounding stands between the data and their fit. That is both
// a failure to converge and, in float64, to interpolate.
func Imprecise(format string, args ...any) error {
	return imprecise(fmt.Sprintf(format, args...))
}

type imprecise string

func (e imprecise) Error() string { return "minnorm: float64 cannot deliver this fit: " + string(e) }
func (imprecise) Unwrap() []error { return []error{ErrNoConvergence, ErrNotInterpolable} }
