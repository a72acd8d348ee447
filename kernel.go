package minnorm

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/gram"
	"github.com/minnorm/minnorm/internal/simd"
)

// A Kernel is a symmetric, positive semidefinite function of two rows. In the
// formulas of this package, d is the number of columns.
//
// Eval is called concurrently, and neither keeps nor changes its arguments.
// The built-in kernels return NaN for rows of different lengths. Their Gram
// matrices come from matrix products, many times faster than calls to Eval.
type Kernel interface {
	Eval(x, z []float64) float64
}

// A SeriesKernel is h(⟨x,z⟩/d), where h(t) = Σ Coefficient(i)·t^i.
type SeriesKernel interface {
	Kernel
	Coefficient(i int) float64
}

var (
	_ SeriesKernel = LinearKernel{}
	_ SeriesKernel = ExpKernel{}
	_ SeriesKernel = PolynomialKernel{}
)

// KernelFunc makes a [Kernel] of any function. It is called once for each pair
// of rows; for a function of the inner product, [InnerProductKernel] is faster.
type KernelFunc func(x, z []float64) float64

// Eval returns k(x, z).
func (k KernelFunc) Eval(x, z []float64) float64 { return k(x, z) }

// InnerProductKernel makes the kernel h(⟨x,z⟩/d) of a function h, which is
// called concurrently.
type InnerProductKernel func(t float64) float64

// Eval returns h(⟨x,z⟩/d).
func (h InnerProductKernel) Eval(x, z []float64) float64 { return h(meanProduct(x, z)) }

// GaussianKernel is exp(−γ‖x−z‖²). A zero Gamma means γ = 1/d.
type GaussianKernel struct{ Gamma float64 }

// Eval returns exp(−γ‖x−z‖²).
func (k GaussianKernel) Eval(x, z []float64) float64 {
	return math.Exp(-k.gamma(len(x)) * squaredDistance(x, z))
}

func (k GaussianKernel) gamma(d int) float64 { return cmp.Or(k.Gamma, 1/float64(d)) }

// LaplaceKernel is exp(−γ‖x−z‖₂). A zero Gamma means γ = 1/√d. The norm is
// Euclidean, where scikit-learn's laplacian kernel uses the L1 norm.
type LaplaceKernel struct{ Gamma float64 }

// Eval returns exp(−γ‖x−z‖₂).
func (k LaplaceKernel) Eval(x, z []float64) float64 {
	return math.Exp(-k.gamma(len(x)) * math.Sqrt(squaredDistance(x, z)))
}

func (k LaplaceKernel) gamma(d int) float64 { return cmp.Or(k.Gamma, 1/math.Sqrt(float64(d))) }

// LinearKernel is ⟨x,z⟩/d, so a Ridge is scikit-learn's alpha/d.
type LinearKernel struct{}

// Eval returns ⟨x,z⟩/d.
func (LinearKernel) Eval(x, z []float64) float64 { return meanProduct(x, z) }

// Coefficient returns 1 at i = 1, and 0 elsewhere.
func (LinearKernel) Coefficient(i int) float64 { return coefficient([]float64{0, 1}, i) }

// ExpKernel is exp(Scale·⟨x,z⟩/d). A zero Scale means 1.
type ExpKernel struct{ Scale float64 }

// Eval returns exp(Scale·⟨x,z⟩/d).
func (k ExpKernel) Eval(x, z []float64) float64 { return math.Exp(k.scale() * meanProduct(x, z)) }

// Coefficient returns Scale^i/i!.
func (k ExpKernel) Coefficient(i int) float64 {
	if i < 0 {
		return 0
	}
	c := 1.0
	for j := 1; j <= i && c != 0 && !math.IsInf(c, 0); j++ {
		c *= k.scale() / float64(j)
	}
	return c
}

func (k ExpKernel) scale() float64 { return cmp.Or(k.Scale, 1) }

// PolynomialKernel is Σ Coef[i]·(⟨x,z⟩/d)^i. It is positive semidefinite on all
// data if no coefficient is negative.
type PolynomialKernel struct{ Coef []float64 }

// Eval returns Σ Coef[i]·(⟨x,z⟩/d)^i.
func (k PolynomialKernel) Eval(x, z []float64) float64 {
	t, sum := meanProduct(x, z), 0.0
	for i := len(k.Coef) - 1; i >= 0; i-- {
		sum = sum*t + k.Coef[i]
	}
	return sum
}

// Coefficient returns Coef[i], or 0 beyond it.
func (k PolynomialKernel) Coefficient(i int) float64 { return coefficient(k.Coef, i) }

// CosineKernel is Σ Coef[i]·cos(x,z)^i, the family that holds the [NTK]. It is
// undefined on a zero row.
type CosineKernel struct{ Coef []float64 }

// Eval returns Σ Coef[i]·cos(x,z)^i.
func (k CosineKernel) Eval(x, z []float64) float64 { return evalPlanned(k, x, z) }

// Series is as [NTK.Series].
func (k CosineKernel) Series() SeriesKernel {
	k.Coef = slices.Clone(k.Coef)
	return sphereSeries{k, PolynomialKernel(k).Coefficient}
}

// PrecomputedKernel stands for a kernel that the caller has evaluated already,
// as on graphs or strings. To fit, pass the n×n Gram matrix as x. To predict,
// pass a row for each new point, with its n kernel values against the training
// points.
type PrecomputedKernel struct{}

// Eval returns NaN: the values are the caller's.
func (PrecomputedKernel) Eval(x, z []float64) float64 { return math.NaN() }

func coefficient(coef []float64, i int) float64 {
	if i < 0 || i >= len(coef) {
		return 0
	}
	return coef[i]
}

func meanProduct(x, z []float64) float64 {
	if len(x) != len(z) {
		return math.NaN()
	}
	return floats.Dot(x, z) / float64(len(x))
}

func squaredDistance(x, z []float64) (sum float64) {
	if len(x) != len(z) {
		return math.NaN()
	}
	for i, v := range x {
		sum += (v - z[i]) * (v - z[i])
	}
	return sum
}

// evalPlanned evaluates a kernel whose one accurate formula is in package gram.
func evalPlanned(k Kernel, x, z []float64) float64 {
	p, err := newPlan(k, len(x))
	if err != nil || len(x) != len(z) || len(x) == 0 || simd.FirstNotFinite(x) >= 0 || simd.FirstNotFinite(z) >= 0 {
		return math.NaN()
	}
	return gram.Eval(p.blocks, x, z)
}
