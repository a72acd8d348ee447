package minnorm

import (
	"cmp"
	"fmt"
	"math"

	"github.com/minnorm/minnorm/internal/harmonic"
	"github.com/minnorm/minnorm/internal/simd"
)

// A KernelSpectrum is the eigenvalues of a kernel h(⟨x,z⟩/d) on the sphere or
// the hypercube, whose eigenfunctions are the harmonics of each degree.
type KernelSpectrum struct {
	// Degrees runs from degree 0 for as long as the masses can be resolved.
	Degrees []Eigenspace
	// Rest is the mass of all higher degrees, which acts as a ridge.
	Rest float64
}

// An Eigenspace is the harmonics of one degree k. At a large d, the first two
// fields may underflow and overflow, where Mass does not.
type Eigenspace struct {
	Eigenvalue   float64 // μₖ
	Multiplicity float64 // Nₖ
	Mass         float64 // Nₖ·μₖ; the masses sum to k(x,x)
}

// NewKernelSpectrum returns the spectrum under [SphereLaw] or [RademacherLaw],
// on d ≥ 3 columns. There it covers the Gaussian, Laplace and cosine kernels,
// the [NTK], a [DeepNTK] of up to 100 layers, and any [SeriesKernel].
func NewKernelSpectrum(k Kernel, law Law, d int64) (KernelSpectrum, error) {
	_, s, err := decompose(k, law, d)
	if err != nil {
		return KernelSpectrum{}, err
	}
	result := KernelSpectrum{Rest: s.Rest}
	for _, mode := range s.Modes {
		result.Degrees = append(result.Degrees, Eigenspace(mode))
	}
	return result, nil
}

func (s KernelSpectrum) eigenvalue(degree int) float64 {
	if degree >= len(s.Degrees) {
		return 0
	}
	return s.Degrees[degree].Eigenvalue
}

func decompose(k Kernel, law Law, d int64) (space harmonic.Space, s harmonic.Spectrum, err error) {
	l, err := resolveLaw(law)
	if err != nil {
		return space, s, err
	}
	if l.space == nil {
		return space, s, fmt.Errorf("%w: no spectrum is known under %s; the nearest law that has one is SphereLaw, which it approaches as d grows", ErrArgument, l.name)
	}
	if d < 3 {
		return space, s, fmt.Errorf("%w: d is %d; a spectrum needs at least 3", ErrArgument, d)
	}
	h, err := profile(k, float64(d))
	if err != nil {
		return space, s, err
	}
	if simd.FirstNotFinite(h.Coef) >= 0 || finite("", h.Drop(math.Pi/2)) != nil {
		return space, s, fmt.Errorf("%w: the kernel overflows on rows of length √d; rescale it", ErrNotFinite)
	}
	space = l.space(float64(d))
	s = space.Spectrum(h)
	for degree, mode := range s.Modes {
		if err := finite(fmt.Sprint("the kernel's mass at degree ", degree), mode.Mass); err != nil {
			return space, s, err
		}
		if mode.Mass < 0 {
			return space, s, fmt.Errorf("%w: the eigenvalue at degree %d is %.3g; use a valid kernel", ErrNotPositiveSemidefinite, degree, mode.Eigenvalue)
		}
	}
	return space, s, nil
}

// profile returns the h for which k is h(⟨x,z⟩/d) on rows of length √d.
func profile(k Kernel, d float64) (harmonic.Kernel, error) {
	const deepest = 100 // each layer takes half a millisecond
	p, err := newPlan(k, 2)
	if err != nil {
		return harmonic.Kernel{}, err
	}
	var h harmonic.Kernel
	switch k := p.kernel.(type) {
	case GaussianKernel:
		return harmonic.Gaussian(2 * cmp.Or(k.Gamma*d, 1)), nil
	case LaplaceKernel:
		return harmonic.Laplace(math.Sqrt2 * cmp.Or(k.Gamma*math.Sqrt(d), 1)), nil
	case DeepNTK:
		if k.Depth > deepest {
			return h, fmt.Errorf("%w: DeepNTK.Depth is %d; a spectrum takes at most %d", ErrArgument, k.Depth, deepest)
		}
		h.Coef = harmonic.DeepTangent(max(k.Depth, 1), cmp.Or(k.WeightVariance, 2), k.BiasVariance)
	case NTK:
		h.Coef = harmonic.Series(k.Series().Coefficient)
	case CosineKernel:
		h.Coef = harmonic.Series(k.Series().Coefficient)
	case SeriesKernel:
		h.Coef = harmonic.Series(k.Coefficient)
	default:
		return h, fmt.Errorf("%w: no spectrum is known for a kernel of type %T; give its Taylor coefficients, as a SeriesKernel", ErrArgument, k)
	}
	// These kernels see d only through t, so two columns stand for any number.
	pole := []float64{1, 1}
	top := p.kernel.Eval(pole, pole)
	h.Drop = func(theta float64) float64 {
		sine, cosine := math.Sincos(theta)
		return top - p.kernel.Eval(pole, []float64{cosine + sine, cosine - sine})
	}
	return h, nil
}
