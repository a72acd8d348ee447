// Package predict predicts the risk of kernel regression for a given distribution (law) of rows. It uses the
// kernel's spectrum on the sphere or the hypercube. For other laws with independent coordinates it uses
// harmonic.Radial, which accounts for the varying lengths of the rows.
package predict

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/harmonic"
	"github.com/minnorm/minnorm/internal/kern"
	"github.com/minnorm/minnorm/internal/sample"
)

// A Setting holds everything that a prediction depends on except the dimension d. It is immutable.
type Setting struct {
	Kernel   kern.Kernel
	Terms    []float64 // the target function is Σ Terms[k]·x₁⋯xₖ
	N, Ridge float64
	Noise    float64 // the noise's standard deviation, which sets how much an error in the bias matters

	law     sample.Law
	lengths sample.Lengths // set only if law.Space is nil
}

// Under returns the setting with its law.
func (s Setting) Under(law sample.Law) (_ Setting, err error) {
	s.law = law
	if law.Space == nil {
		s.lengths, err = law.Lengths()
		if err == nil && s.lengths.Fourth < 1+1e-6 { // all coordinates are ±1
			s.law = sample.Rademacher()
		}
	}
	return s, err
}

// fewestColumns returns the smallest d for which a prediction is valid.
func (s Setting) fewestColumns() int64 {
	if s.law.Space == nil {
		return 10
	}
	return 3
}

// At returns the bias and the noise gain on d columns. The noise gain is the variance term of the risk,
// divided by the variance of the noise.
func (s Setting) At(d int64) (bias, gain float64, err error) {
	if least := s.fewestColumns(); d < least {
		return 0, 0, fmt.Errorf("%w: d is %d; a prediction under %s needs at least %d columns; use MeasureRisk",
			errs.ErrArgument, d, s.law.Name, least)
	}
	if s.law.Space == nil {
		bias, gain, err = s.byLengths(d)
	} else {
		bias, gain, err = s.bySpectrum(d)
	}
	waves, ok := s.Kernel.Waves(float64(d))
	if err != nil || !ok || math.IsInf(gain, 1) {
		return bias, gain, err
	}
	spectrum, powers, err := s.spectrum(d)
	if err != nil {
		return 0, 0, err
	}
	onBias, onGain, ok := waves.Excess(spectrum, s.N, float64(s.Kernel.Width()), s.Ridge, powers)
	if !ok {
		return 0, 0, s.lostInRounding(d)
	}
	return bias * onBias, gain * onGain, nil
}

// spectrum returns the kernel's spectrum on the law's space, or on the sphere if the law has none. It also
// returns the target's squared norm in each degree.
func (s Setting) spectrum(d int64) (_ harmonic.Spectrum, powers []float64, err error) {
	law := s.law
	if law.Space == nil {
		law = sample.Sphere()
	}
	space := law.Space(float64(d))
	for degree, c := range s.Terms {
		powers = append(powers, c*c*space.MonomialSquare(degree))
	}
	spectrum, err := s.Kernel.Limit().Spectrum(space, float64(d))
	return spectrum, powers, err
}

func (s Setting) bySpectrum(d int64) (bias, gain float64, err error) {
	spectrum, powers, err := s.spectrum(d)
	if err != nil {
		return 0, 0, err
	}
	bias, gain, ok := spectrum.FeatureRisk(s.N, float64(s.Kernel.Width()), s.Ridge, powers)
	if !ok {
		return 0, 0, fmt.Errorf("%w: at d = %d the kernel's spectrum is known only to degree %d, which is too low "+
			"for n = %.0f; lower n, or raise d or the ridge", errs.ErrTooLarge, d, len(spectrum.Modes)-1, s.N)
	}
	fit := harmonic.Fit{N: s.N, Width: float64(s.Kernel.Width()), Ridge: s.Ridge, Noise: s.Noise, Powers: powers}
	if doubt := s.law.Space(float64(d)).Doubt(spectrum, fit); doubt != "" {
		return 0, 0, fmt.Errorf("%w: at d = %d and n = %.0f, %s, and the prediction would be far off; "+
			"raise d or the ridge, or use MeasureRisk", errs.ErrTooLarge, d, s.N, doubt)
	}
	return bias, gain, nil
}

func (s Setting) byLengths(d int64) (bias, gain float64, err error) {
	radial, err := s.Kernel.Limit().Radial(s.lengths.At(d), float64(d), s.N)
	if err != nil {
		return 0, 0, err
	}
	bias, gain, ok := radial.Risk(s.N, float64(s.Kernel.Width()), s.Ridge, s.Terms)
	if !ok {
		return 0, 0, s.lostInRounding(d)
	}
	return bias, gain, nil
}

func (s Setting) lostInRounding(d int64) error {
	return fmt.Errorf("%w: at d = %d, n = %.0f needs eigenvalues that are lost in rounding; "+
		"lower n, or raise d or the ridge", errs.ErrTooLarge, d, s.N)
}

// Turns returns the local maxima and minima of total(bias, gain) as a function of d, up to d = 4n.
func (s Setting) Turns(ctx context.Context, total func(bias, gain float64) (float64, error)) ([]harmonic.Turn, error) {
	prominence := 1e-6
	if s.lengths.IsDrawn() {
		prominence = 0.02
	} else if s.law.Space == nil {
		prominence = 1e-4
	}
	first := max(s.fewestColumns(), int64(len(s.Terms)-1))
	return harmonic.Turns(ctx, first, 4*int64(s.N), prominence, func(d int64) (float64, error) {
		bias, gain, err := s.At(d)
		if errors.Is(err, errs.ErrTooLarge) {
			return math.NaN(), nil
		}
		if err != nil {
			return 0, err
		}
		return total(bias, gain)
	})
}
