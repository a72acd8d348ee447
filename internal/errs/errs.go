// Package errs holds the sentinel errors, so that every layer can wrap them.
// Package minnorm exports and documents them.
package errs

import "errors"

var (
	Shape                   = errors.New("minnorm: wrong shape")
	NotFinite               = errors.New("minnorm: not finite")
	Argument                = errors.New("minnorm: bad argument")
	TooLarge                = errors.New("minnorm: too large")
	NoConvergence           = errors.New("minnorm: no convergence")
	NotPositiveSemidefinite = errors.New("minnorm: not positive semidefinite")
	NotInterpolable         = errors.New("minnorm: not interpolable")
	NotSeparable            = errors.New("minnorm: not separable")
	Encoding                = errors.New("minnorm: bad encoding")
)
