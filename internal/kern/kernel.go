// Package kern knows the kernels. One table has a row for each, and a Basis is a
// kernel on the rows of a fit.
package kern

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/gram"
	"github.com/minnorm/minnorm/internal/harmonic"
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/metric"
	"github.com/minnorm/minnorm/internal/scalar"
	"github.com/minnorm/minnorm/internal/simd"
)

// A Kind is a row of the table: all that the package knows of one kind of kernel.
type Kind struct {
	// Name is what saved files call it. A kernel that is code has none.
	Name string
	// parameters names them, in their saved order. None may be negative.
	parameters []string
	// HasLayer says that the kernel has drawn weights too.
	HasLayer bool
	// list names the coefficients of a kernel that has those for parameters.
	list string
	// check, if set, looks for what else can be wrong on d columns.
	check func(k Kernel, d int) error
	// blocks is the fastest way to compute the kernel on d columns.
	blocks func(k Kernel, d int) gram.Kernel
	// gradient, if set, differentiates sums of the kernel on d columns.
	gradient func(k Kernel, d int) gram.Gradient
	// series, if set, returns the h for which the kernel is h(⟨x,z⟩/d) on rows of
	// length √d.
	series func(k Kernel, d float64) (harmonic.Kernel, error)
	// radial, if set, is Kernel.Radial.
	radial func(k Kernel, l harmonic.Lengths, d, n float64) (harmonic.Radial, error)
	// polynomial, if set, returns the coefficients of a kernel that is a polynomial
	// in ⟨x,z⟩/d, or in the cosine if it is angular.
	polynomial func(k Kernel) []float64
	angular    bool
	// features, if set, is the row of the kernel's random features. That row has the
	// kernel for its limit, and a length for each unit's weights.
	features, limit *Kind
	length          func(k Kernel, d int, rng *rand.Rand) float64
	// waves, if set, is the law of their squared frequencies.
	waves func(k Kernel, d float64) harmonic.Waves
	// strict, if set, reports whether distinct rows always have a Gram matrix of full rank.
	strict func(k Kernel) bool
	// gammaPower, if set, says that the last parameter is a Gamma on this power of the distance.
	gammaPower int
	// power, if set, returns the p of a kernel that goes as the distance to the power p. Such a
	// kernel is positive definite only beside a trend of degree p/2.
	power func(k Kernel) int
	// rounding, if set, is Kernel.Rounding.
	rounding func(k Kernel, largest float64) float64
}

// A Function is a kernel as the caller has it.
type Function interface {
	Eval(x, z []float64) float64
}

// A Series is a Function with Taylor coefficients.
type Series interface {
	Function
	Coefficient(i int) float64
}

// A Kernel is a kind with its parameters. The zero value is a caller's nil.
type Kernel struct {
	Kind       *Kind
	Parameters []float64
	Given      Function                // nil for a kernel that was loaded
	Inner      func(t float64) float64 // of InnerProduct
	Layer      Layer
	// Maps, if set, are applied to the rows first. The other fields describe the kernel on the result.
	Maps metric.Chain
}

// With returns the kernel that has a copy of the parameters.
func (kind *Kind) With(parameters ...float64) Kernel {
	return Kernel{Kind: kind, Parameters: slices.Clone(parameters)}
}

// Named returns a saved kernel, or false if the name and parameters fit no row.
func Named(name string, parameters []float64) (Kernel, bool) {
	for _, kind := range saveable {
		if kind.Name == name && (kind.list != "" || len(parameters) == len(kind.parameters)) {
			return kind.With(parameters...), true
		}
	}
	return Kernel{}, false
}

var errNil = fmt.Errorf("%w: the kernel is nil", errs.ErrArgument)

// Check checks the kernel for use on d columns.
func (k Kernel) Check(d int) error {
	if k.Kind == nil {
		return errNil
	}
	if k.Maps != nil && d != k.Maps[0].Cols() {
		return fmt.Errorf("%w: the rows have %d columns, and the kernel's metric has %d",
			errs.ErrShape, d, k.Maps[0].Cols())
	}
	if k.Kind.check != nil {
		if err := k.Kind.check(k, k.Maps.Dims(d)); err != nil {
			return err
		}
	}
	for i, name := range k.Kind.parameters {
		if err := input.NonNegative(name, k.Parameters[i]); err != nil {
			return err
		}
	}
	if k.Kind.list != "" && len(k.Parameters) == 0 {
		return fmt.Errorf("%w: %s is empty; give at least one coefficient", errs.ErrArgument, k.Kind.list)
	}
	return input.AllFinite(k.Kind.list, k.Parameters)
}

// IsStrict reports whether the kernel is known to fit any targets on distinct rows.
func (k Kernel) IsStrict() bool { return k.Kind.strict != nil && k.Kind.strict(k) }

// IsSemidefinite reports whether the kernel is known to be one. Code and a precomputed
// matrix may not be, nor a polynomial with a negative coefficient.
func (k Kernel) IsSemidefinite() bool {
	builtIn := k.Kind.Name != "" && k.Kind != Precomputed
	return builtIn && !k.NeedsTrend() && !slices.ContainsFunc(k.Parameters, math.Signbit)
}

// NeedsTrend reports whether the kernel is positive definite only beside a polynomial trend.
func (k Kernel) NeedsTrend() bool { return k.Power() > 0 }

// Power returns the power of the distance that such a kernel goes as, and 0 for any other.
// The trend that it needs has half that degree.
func (k Kernel) Power() int {
	if k.Kind == nil || k.Kind.power == nil {
		return 0
	}
	return k.Kind.power(k)
}

// RequireDefinite is for a call that has no trend to offer.
func (k Kernel) RequireDefinite() error {
	if k.NeedsTrend() {
		return fmt.Errorf("%w: SplineKernel is positive definite only beside a polynomial trend, "+
			"and this call needs a true kernel; MaternKernel is the nearest", errs.ErrArgument)
	}
	return nil
}

// HasCoordinates reports whether the kernel's rows are points, and not precomputed values.
func (k Kernel) HasCoordinates() bool { return k.Kind != Precomputed }

func always(Kernel) bool { return true }

// Rounding returns the typical relative error of the values in a Gram matrix whose
// largest is given.
func (k Kernel) Rounding(largest float64) float64 {
	if k.Kind.rounding == nil {
		return scalar.Epsilon
	}
	return scalar.Epsilon * k.Kind.rounding(k, largest)
}

// Spectrum decomposes the kernel on a space of d columns.
func (k Kernel) Spectrum(space harmonic.Space, d float64) (harmonic.Spectrum, error) {
	if k.Kind != nil && (k.Kind.series == nil || k.Maps != nil) {
		return harmonic.Spectrum{}, k.noSeries()
	}
	if err := k.Check(2); err != nil {
		return harmonic.Spectrum{}, err
	}
	h, err := k.Kind.series(k, d)
	if err != nil {
		return harmonic.Spectrum{}, err
	}
	if simd.FirstNotFinite(h.Coef) >= 0 || !input.IsFinite(h.Drop(math.Pi/2)) {
		return harmonic.Spectrum{}, fmt.Errorf("%w: the kernel overflows on rows of length √d; rescale it",
			errs.ErrNotFinite)
	}
	s := space.Spectrum(h)
	for degree, mode := range s.Modes {
		if !input.IsFinite(mode.Mass) {
			return harmonic.Spectrum{}, input.Finite(fmt.Sprint("the kernel's mass at degree ", degree), mode.Mass)
		}
		if mode.Mass < 0 {
			return harmonic.Spectrum{}, fmt.Errorf("%w: the eigenvalue at degree %d is %.3g; use a valid kernel",
				errs.ErrNotPositiveSemidefinite, degree, mode.Eigenvalue)
		}
	}
	return s, nil
}

// RequireUnmapped is for the theory, which takes the columns to be alike.
func (k Kernel) RequireUnmapped() error {
	if k.Maps != nil {
		return fmt.Errorf("%w: this call treats all columns alike, and so takes no MetricKernel; "+
			"give it the base kernel, or forecast with a LearningCurve", errs.ErrArgument)
	}
	return nil
}

// IsMadeOfDistances reports whether moving all rows by one vector leaves the kernel as it is.
func (k Kernel) IsMadeOfDistances() bool {
	return (k.Kind.gammaPower > 0 || k.Kind.power != nil) && k.Maps.IsLinear()
}

func (k Kernel) noSeries() error {
	unknown := fmt.Errorf("%w: no spectrum is known for a kernel of type %T; "+
		"give its Taylor coefficients, as a SeriesKernel", errs.ErrArgument, k.Given)
	return cmp.Or(k.RequireDefinite(), k.RequireUnmapped(), unknown)
}

// withCoefficients is the series of a kernel that sees d only through t, so that
// two columns stand for any number.
func (k Kernel) withCoefficients(coef []float64) (harmonic.Kernel, error) {
	pole := []float64{1, 1}
	top := k.Given.Eval(pole, pole)
	drop := func(theta float64) float64 {
		sine, cosine := math.Sincos(theta)
		return top - k.Given.Eval(pole, []float64{cosine + sine, cosine - sine})
	}
	return harmonic.Kernel{Coef: coef, Drop: drop}, nil
}

// ownSeries is the series of a kernel that gives its own coefficients.
func ownSeries(k Kernel, _ float64) (harmonic.Kernel, error) {
	series, ok := k.Given.(Series)
	if !ok {
		return harmonic.Kernel{}, k.noSeries()
	}
	return k.withCoefficients(harmonic.Series(series.Coefficient))
}

// fixedSeries is the series of a kernel with no parameters.
func fixedSeries(coefficient func(i int) float64) func(Kernel, float64) (harmonic.Kernel, error) {
	return func(k Kernel, _ float64) (harmonic.Kernel, error) {
		return k.withCoefficients(harmonic.Series(coefficient))
	}
}

// listedSeries is the series of a kernel whose parameters are its coefficients.
func listedSeries(k Kernel, _ float64) (harmonic.Kernel, error) {
	coef := make([]float64, harmonic.Terms)
	copy(coef, k.Parameters)
	return k.withCoefficients(coef)
}

func listedCoefficients(k Kernel) []float64 { return k.Parameters }

// roundingOfPowers is for a polynomial, whose degree multiplies a product's error.
func roundingOfPowers(k Kernel, _ float64) float64 { return max(1, float64(len(k.Parameters)-1)) }

// Radial decomposes the kernel on d columns whose length has the given law, for a fit to n rows.
func (k Kernel) Radial(l harmonic.Lengths, d, n float64) (harmonic.Radial, error) {
	if k.Kind != nil && (k.Kind.radial == nil || k.Maps != nil) {
		return harmonic.Radial{}, k.noSeries()
	}
	if err := k.Check(2); err != nil {
		return harmonic.Radial{}, err
	}
	r, err := k.Kind.radial(k, l, d, n)
	if err == nil && !r.IsFinite() {
		err = fmt.Errorf("%w: the kernel overflows on the law's longer rows; rescale it", errs.ErrNotFinite)
	}
	return r, err
}

// powerSeries is for a kernel that gives its own coefficients.
func powerSeries(k Kernel, l harmonic.Lengths, d, _ float64) (harmonic.Radial, error) {
	series, ok := k.Given.(Series)
	if !ok {
		return harmonic.Radial{}, k.noSeries()
	}
	coef := harmonic.Series(series.Coefficient)
	for j, c := range coef {
		if c < 0 {
			return harmonic.Radial{}, fmt.Errorf("%w: the kernel's coefficient %d is %.3g; "+
				"off the sphere, none may be negative",
				errs.ErrNotPositiveSemidefinite, j, c)
		}
	}
	return harmonic.PowerSeries(l, d, func(j int) float64 { return math.Log(coef[j]) }, 0), nil
}

// inPlane is for a kernel that sees d only through ⟨x,z⟩/d and the like, so that two
// columns stand for any number.
func inPlane(k Kernel, l harmonic.Lengths, d, n float64) (harmonic.Radial, error) {
	if _, err := k.Spectrum(harmonic.Sphere(d), d); err != nil { // which refuses an invalid one
		return harmonic.Radial{}, err
	}
	return harmonic.Quadrature(l, d, n, k.Given.Eval), nil
}

// byAngle is for a kernel that is blind to lengths.
func byAngle(k Kernel, l harmonic.Lengths, d, _ float64) (harmonic.Radial, error) {
	s, err := k.Spectrum(harmonic.Sphere(d), d)
	return s.AtAll(l), err
}
