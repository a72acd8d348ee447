package input

import (
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/simd"
)

// IsFinite reports whether v is neither NaN nor infinite.
func IsFinite(v float64) bool { return math.Abs(v) <= math.MaxFloat64 }

// Finite checks a parameter.
func Finite(name string, v float64) error {
	if !IsFinite(v) {
		return fmt.Errorf("%w: %s is %v", errs.ErrNotFinite, name, v)
	}
	return nil
}

// AllFinite checks a list of parameters.
func AllFinite(name string, list []float64) error {
	if i := simd.FirstNotFinite(list); i >= 0 {
		return Finite(fmt.Sprintf("%s[%d]", name, i), list[i])
	}
	return nil
}

// NonNegative checks a parameter.
func NonNegative(name string, v float64) error {
	if err := Finite(name, v); err != nil || v >= 0 {
		return err
	}
	return fmt.Errorf("%w: %s is %v; it must not be negative", errs.ErrArgument, name, v)
}

// Positive checks a parameter.
func Positive(name string, v float64) error {
	if err := Finite(name, v); err != nil || v > 0 {
		return err
	}
	return fmt.Errorf("%w: %s is %v; it must be positive", errs.ErrArgument, name, v)
}

// InRange checks that a parameter lies in [low, high].
func InRange(name string, v, low, high float64) error {
	if err := Finite(name, v); err != nil || low <= v && v <= high {
		return err
	}
	return fmt.Errorf("%w: %s is %v; it must be from %v to %v", errs.ErrArgument, name, v, low, high)
}

// OrZero reads a nil pointer, such as one to options, as the zero value.
func OrZero[T any](options *T) (value T) {
	if options != nil {
		value = *options
	}
	return value
}

// Source checks a source of random numbers.
func Source(src rand.Source) error {
	if IsNil(src) {
		return fmt.Errorf("%w: src is nil; pass a source such as rand.NewPCG(1, 2)", errs.ErrArgument)
	}
	return nil
}
