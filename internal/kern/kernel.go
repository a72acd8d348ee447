// Package kern describes the kernels. Each kind of kernel has an entry, a Kind, in one table. A Kernel is a
// Kind with parameters, and a Basis is a Kernel bound to the rows of a fit.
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

// A Kind is an entry in the table of kernels: all that the package knows of one kind of kernel.
type Kind struct {
	// Name identifies the kind in saved files. It is empty for a kernel that cannot be saved, such as a
	// caller's own code.
	Name string
	// parameters holds the parameters' names, in their saved order. No parameter may be negative.
	parameters []string
	// HasLayer says that the kernel also has the weights of a hidden layer, in Kernel.Layer.
	HasLayer bool
	// list is set if the parameters are a list of coefficients, and is the name of that list in errors.
	list string
	// check, if set, makes any further checks of the kernel for use on d columns.
	check func(k Kernel, d int) error
	// blocks returns the fastest implementation of the kernel on d columns.
	blocks func(k Kernel, d int) gram.Kernel
	// gradient, if set, differentiates sums of the kernel on d columns.
	gradient func(k Kernel, d int) gram.Gradient
	// series, if set, returns the h for which the kernel is h(⟨x,z⟩/d) on rows of
	// length √d.
	series func(k Kernel, d float64) (harmonic.Kernel, error)
	// radial, if set, implements Kernel.Radial.
	radial func(k Kernel, l harmonic.Lengths, d, n float64) (harmonic.Radial, error)
	// polynomial, if set, returns the coefficients of a kernel that is a polynomial
	// in ⟨x,z⟩/d, or in the cosine if it is angular.
	polynomial func(k Kernel) []float64
	angular    bool
	// features, if set, is the Kind of this kernel's random features. In that Kind, limit points back to this
	// one, and length draws the factor that scales one unit's standard normal weights.
	features, limit *Kind
	length          func(k Kernel, d int, rng *rand.Rand) float64
	// waves, if set, returns the distribution of the squared frequencies of the kernel's random Fourier
	// features.
	waves func(k Kernel, d float64) harmonic.Waves
	// strict, if set, reports whether distinct rows always have a Gram matrix of full rank.
	strict func(k Kernel) bool
	// gammaPower, if positive, says that the last parameter is a Gamma, which multiplies this power of the
	// distance.
	gammaPower int
	// power, if set, returns the exponent p of a polyharmonic spline, which grows like the distance to the
	// power p. Such a kernel is only conditionally positive definite: it needs a trend of degree p/2.
	power func(k Kernel) int
	// rounding, if set, returns Kernel.Rounding in units of machine epsilon.
	rounding func(k Kernel, largest float64) float64
}

// A Function is a kernel in the form that the caller supplies.
type Function interface {
	Eval(x, z []float64) float64
}

// A Series is a Function with Taylor coefficients.
type Series interface {
	Function
	Coefficient(i int) float64
}

// A Kernel is a kind with its parameters. The zero value represents a nil kernel from the caller.
type Kernel struct {
	Kind       *Kind
	Parameters []float64
	Given      Function                // nil for a kernel that was loaded
	Inner      func(t float64) float64 // set only for the kind InnerProduct
	Layer      Layer
	// Maps, if set, are applied to the rows first. The other fields describe the kernel on the result.
	Maps metric.Chain
}

// With returns a kernel of this kind, with a copy of the parameters.
func (kind *Kind) With(parameters ...float64) Kernel {
	return Kernel{Kind: kind, Parameters: slices.Clone(parameters)}
}

// Named returns the kernel for a saved name and parameters, or false if they match no Kind.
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

// IsStrict reports whether the kernel is known to be strictly positive definite (conditionally so, for a
// spline), so that it can fit any targets on distinct rows.
func (k Kernel) IsStrict() bool { return k.Kind.strict != nil && k.Kind.strict(k) }

// IsSemidefinite reports whether the kernel is known to be positive semidefinite. A caller's own code, a
// precomputed matrix and a polynomial with a negative coefficient might not be.
func (k Kernel) IsSemidefinite() bool {
	builtIn := k.Kind.Name != "" && k.Kind != Precomputed
	return builtIn && !k.NeedsTrend() && !slices.ContainsFunc(k.Parameters, math.Signbit)
}

// NeedsTrend reports whether the kernel is only conditionally positive definite, so that a fit needs a
// polynomial trend.
func (k Kernel) NeedsTrend() bool { return k.Power() > 0 }

// Power returns the exponent of the distance in a spline kernel, and 0 for any other kernel. The trend that
// the spline needs has degree Power/2.
func (k Kernel) Power() int {
	if k.Kind == nil || k.Kind.power == nil {
		return 0
	}
	return k.Kind.power(k)
}

// RequireDefinite returns an error if the kernel needs a trend. It is for calls that cannot fit one.
func (k Kernel) RequireDefinite() error {
	if k.NeedsTrend() {
		return fmt.Errorf("%w: SplineKernel is positive definite only with a polynomial trend, and this call "+
			"needs a true kernel, one that is positive definite by itself; use MaternKernel, the closest alternative",
			errs.ErrArgument)
	}
	return nil
}

// HasCoordinates reports whether the kernel's rows are points, and not precomputed values.
func (k Kernel) HasCoordinates() bool { return k.Kind != Precomputed }

func always(Kernel) bool { return true }

// Rounding returns the typical relative error of the entries of a Gram matrix, given the largest entry.
func (k Kernel) Rounding(largest float64) float64 {
	if k.Kind.rounding == nil {
		return scalar.Epsilon
	}
	return scalar.Epsilon * k.Kind.rounding(k, largest)
}

// Spectrum returns the kernel's eigenvalues, by polynomial degree, on a space of d columns.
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

// RequireUnmapped returns an error if the kernel has a metric. It is for the theoretical predictions, which
// assume that all columns are treated alike.
func (k Kernel) RequireUnmapped() error {
	if k.Maps != nil {
		return fmt.Errorf("%w: this call treats all columns alike, and so takes no MetricKernel; "+
			"give it the base kernel, or forecast with a LearningCurve", errs.ErrArgument)
	}
	return nil
}

// IsMadeOfDistances reports whether the kernel is translation invariant: adding one vector to all rows does
// not change it.
func (k Kernel) IsMadeOfDistances() bool {
	return (k.Kind.gammaPower > 0 || k.Kind.power != nil) && k.Maps.IsLinear()
}

func (k Kernel) noSeries() error {
	unknown := fmt.Errorf("%w: no spectrum is known for a kernel of type %T; "+
		"give its Taylor coefficients, as a SeriesKernel", errs.ErrArgument, k.Given)
	return cmp.Or(k.RequireDefinite(), k.RequireUnmapped(), unknown)
}

// withCoefficients returns the series with the given Taylor coefficients. The kernel must depend on d only
// through t = ⟨x,z⟩/d, so that evaluating it on two columns gives its values for any d.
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

// roundingOfPowers is the rounding function of a polynomial kernel, whose degree multiplies the relative
// error of an inner product.
func roundingOfPowers(k Kernel, _ float64) float64 { return max(1, float64(len(k.Parameters)-1)) }

// Radial returns the kernel's spectral decomposition for rows of d columns whose lengths have the
// distribution l, for a fit to n rows.
func (k Kernel) Radial(l harmonic.Lengths, d, n float64) (harmonic.Radial, error) {
	if k.Kind != nil && (k.Kind.radial == nil || k.Maps != nil) {
		return harmonic.Radial{}, k.noSeries()
	}
	if err := k.Check(2); err != nil {
		return harmonic.Radial{}, err
	}
	r, err := k.Kind.radial(k, l, d, n)
	if err == nil && !r.IsFinite() {
		err = fmt.Errorf("%w: the kernel overflows on the longer rows of this distribution; rescale it",
			errs.ErrNotFinite)
	}
	return r, err
}

// powerSeries implements Radial for a kernel that gives its own Taylor coefficients.
func powerSeries(k Kernel, l harmonic.Lengths, d, _ float64) (harmonic.Radial, error) {
	series, ok := k.Given.(Series)
	if !ok {
		return harmonic.Radial{}, k.noSeries()
	}
	coef := harmonic.Series(series.Coefficient)
	for j, c := range coef {
		if c < 0 {
			return harmonic.Radial{}, fmt.Errorf("%w: the kernel's coefficient %d is %.3g; "+
				"none may be negative when the rows vary in length",
				errs.ErrNotPositiveSemidefinite, j, c)
		}
	}
	return harmonic.PowerSeries(l, d, func(j int) float64 { return math.Log(coef[j]) }, 0), nil
}

// inPlane implements Radial by quadrature, for a kernel that depends on d only through ⟨x,z⟩/d, ‖x‖²/d and
// ‖z‖²/d. Evaluating it on two columns then gives its values for any d.
func inPlane(k Kernel, l harmonic.Lengths, d, n float64) (harmonic.Radial, error) {
	if _, err := k.Spectrum(harmonic.Sphere(d), d); err != nil { // Spectrum rejects an invalid kernel
		return harmonic.Radial{}, err
	}
	return harmonic.Quadrature(l, d, n, k.Given.Eval), nil
}

// byAngle implements Radial for a kernel that depends only on the angle between the rows.
func byAngle(k Kernel, l harmonic.Lengths, d, _ float64) (harmonic.Radial, error) {
	s, err := k.Spectrum(harmonic.Sphere(d), d)
	return s.AtAll(l), err
}
