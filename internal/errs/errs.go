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

// ErrZeroValue is returned by the methods of a model that was not made by a constructor.
var ErrZeroValue = fmt.Errorf("%w: the receiver is a zero value; get one from its constructor", ErrArgument)

// Imprecise returns the error for a fit that rounding error prevents. It matches both ErrNoConvergence and
// ErrNotInterpolable, because the solver failed to converge and the data cannot be interpolated in float64.
func Imprecise(format string, args ...any) error {
	return imprecise(fmt.Sprintf(format, args...))
}

type imprecise string

func (e imprecise) Error() string { return "minnorm: float64 cannot deliver this fit: " + string(e) }
func (imprecise) Unwrap() []error { return []error{ErrNoConvergence, ErrNotInterpolable} }
