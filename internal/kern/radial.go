package kern

import (
	"fmt"
	"math"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/harmonic"
)

// Radial decomposes the kernel on d columns whose length has the given law, for a fit to n rows.
func (k Kernel) Radial(l harmonic.Lengths, d, n float64) (harmonic.Radial, error) {
	if k.Kind != nil && k.Kind.radial == nil {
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
