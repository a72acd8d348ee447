package minnorm

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/simd"
)

// A Target is a regression function f*. Eval may be called concurrently, and
// neither keeps nor changes its argument.
type Target interface {
	Eval(x []float64) float64
}

// TargetFunc makes a [Target] of any function.
type TargetFunc func(x []float64) float64

// Eval returns f(x).
func (f TargetFunc) Eval(x []float64) float64 { return f(x) }

// Monomials is the target Σ m[k]·x₁⋯x_k, so {0, 1} is x₁. On the sphere and the
// hypercube, term k is a harmonic of degree k.
type Monomials []float64

// Eval returns Σ m[k]·x₁⋯x_k, or NaN if x is too short for a term.
func (m Monomials) Eval(x []float64) (sum float64) {
	m = trimZeros(m)
	if len(m) > len(x)+1 {
		return math.NaN()
	}
	for k := len(m) - 1; k > 0; k-- {
		sum = (sum + m[k]) * x[k-1]
	}
	return sum + coefficient(m, 0)
}

func trimZeros(coef []float64) []float64 {
	for len(coef) > 0 && coef[len(coef)-1] == 0 {
		coef = coef[:len(coef)-1]
	}
	return coef
}

// Tilt is the target exp(⟨w,x⟩ − ‖w‖²), which has norm one under [GaussianLaw].
// Entries of w past its end are zero.
type Tilt []float64

// Eval returns exp(⟨w,x⟩ − ‖w‖²), or NaN if x is shorter than w.
func (w Tilt) Eval(x []float64) float64 {
	if len(w) > len(x) {
		return math.NaN()
	}
	return math.Exp(floats.Dot(w, x[:len(w)]) - floats.Dot(w, w))
}

// checkTarget checks the built-in targets against d columns.
func checkTarget(name string, t Target, d int64) error {
	var entries []float64
	needs := 0
	switch t := t.(type) {
	case Monomials:
		entries, needs = t, len(trimZeros(t))-1
	case Tilt:
		entries, needs = t, len(t)
	}
	if i := simd.FirstNotFinite(entries); i >= 0 {
		return finite(fmt.Sprintf("%s[%d]", name, i), entries[i])
	}
	if int64(needs) > d {
		return fmt.Errorf("%w: %s needs %d columns, and d is %d", ErrShape, name, needs, d)
	}
	return nil
}

// IntegralTarget returns f* = ∫k(·,z)·ρ(z) dμ(z), the kind of target that the
// multiple-descent bound assumes, where μ is the law on d columns. It is exact,
// and covers these cases:
//
//   - [Monomials] on the sphere or the hypercube, for any kernel with a
//     [KernelSpectrum]. Each term is scaled by its eigenvalue, so the result is
//     Monomials too, and [PredictRisk] takes it. Terms past the spectrum's last
//     degree become zero.
//   - [Monomials] or a [Tilt] under [GaussianLaw], for an [ExpKernel].
//
// Such targets are nearly constant, as the eigenvalues fall like d^−k.
func IntegralTarget(k Kernel, law Law, d int64, rho Target) (Target, error) {
	l, err := resolveLaw(law)
	if err := cmp.Or(err, positive("d", float64(d)), checkTarget("rho", rho, d)); err != nil {
		return nil, err
	}
	terms, isMonomials := rho.(Monomials)
	terms = slices.Clone(trimZeros(terms))
	if isMonomials && l.space != nil {
		s, err := NewKernelSpectrum(k, law, d)
		if err != nil {
			return nil, err
		}
		for degree := range terms {
			terms[degree] *= s.eigenvalue(degree)
		}
		return terms, nil
	}
	w, isTilt := rho.(Tilt)
	exp, isExp := dereference(k).(ExpKernel)
	if !l.gaussian || !isExp || !isMonomials && !isTilt {
		return nil, fmt.Errorf("%w: there is no closed form for %T and %T under %s; use Monomials with SphereLaw or RademacherLaw, or an ExpKernel with GaussianLaw",
			ErrArgument, k, rho, l.name)
	}
	if err := nonNegative("ExpKernel.Scale", exp.Scale); err != nil {
		return nil, err
	}
	// The kernel is exp(‖s‖²/2) times the density of a shift by s = Scale·x/d.
	w = slices.Clone(w)
	return TargetFunc(func(x []float64) float64 {
		if int64(len(x)) != d {
			return math.NaN()
		}
		s := floats.ScaleTo(make([]float64, d), exp.scale()/float64(d), x)
		if isTilt {
			return math.Exp((floats.Dot(s, s)+floats.Dot(w, w))/2) * w.Eval(s)
		}
		return math.Exp(floats.Dot(s, s)/2) * terms.Eval(s)
	}), nil
}
