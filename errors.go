package minnorm

import "github.com/minnorm/minnorm/internal/errs"

// The package's errors wrap these, and [errors.Is] finds them. The exceptions are
// a context's own error, a trial's, and a check's refutation of a theory.
var (
	// ErrShape means that an argument is nil, empty, or of the wrong size.
	ErrShape = errs.ErrShape
	// ErrNotFinite means that an input is NaN or infinite, or a result overflows.
	ErrNotFinite = errs.ErrNotFinite
	// ErrArgument means that a value is outside its range.
	ErrArgument = errs.ErrArgument
	// ErrTooLarge means that the work would pass [Compute].MaxBytes, or another
	// stated limit on size.
	ErrTooLarge = errs.ErrTooLarge
	// ErrNoConvergence means that a method stopped short of an answer it could prove.
	ErrNoConvergence = errs.ErrNoConvergence
	// ErrNotPositiveSemidefinite means that a function or matrix is not a kernel.
	ErrNotPositiveSemidefinite = errs.ErrNotPositiveSemidefinite
	// ErrNotInterpolable means that no function of the class fits the targets.
	ErrNotInterpolable = errs.ErrNotInterpolable
	// ErrNotSeparable means that no function of the class separates the labels.
	ErrNotSeparable = errs.ErrNotSeparable
	// ErrInconclusive means that the trials are too few to confirm a theory or to refute
	// it, or that a pilot is too small for a forecast.
	ErrInconclusive = errs.ErrInconclusive
	// ErrEncoding means that saved data are damaged, or of another kind or a later version.
	ErrEncoding = errs.ErrEncoding
)
