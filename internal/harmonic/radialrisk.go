package harmonic

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/scalar"
	"github.com/minnorm/minnorm/internal/simd"
)

// IsFinite reports whether k(x,x) is finite at every node.
func (k Radial) IsFinite() bool { return simd.FirstNotFinite(k.prior()) < 0 }

// Risk is Spectrum.FeatureRisk for the target Σ coef[k]·x₁⋯xₖ. It reports false if K is
// singular to rounding, or if the degrees that it leaves out would matter.
func (k Radial) Risk(n, width, ridge float64, coef []float64) (bias, gain float64, ok bool) {
	if floats.Max(k.prior()) == 0 {
		return floats.Dot(coef, coef), 0, true
	}
	if len(k.degrees) == radialDegrees && k.degrees[radialDegrees-1].count < 100*n && !k.finite {
		return 0, 0, false
	}
	if width > 0 {
		return k.featureRisk(n, width, ridge, coef)
	}
	p, ok := k.solve(n, ridge)
	if !ok && k.finite { // past the rank, least squares is the limit of a small ridge
		p, ok = k.solve(n, max(ridge, 1e-7*k.leastMass()))
	}
	if !ok {
		return 0, 0, false
	}
	biases, _ := p.biases(coef)
	return p.mean(biases, 0), max(p.mean(p.gains(), 0)-1, 0), true
}

// leastMass returns the smallest positive mass that a term of the power series contributes to a degree.
func (k Radial) leastMass() float64 {
	least := math.Inf(1)
	for _, degree := range k.degrees {
		terms := degree.factor.Transposed()
		for j := range terms.Rows {
			simd.Multiply(terms.Row(j), terms.Row(j), terms.Row(j))
			if mass := floats.Dot(terms.Row(j), k.Weights); mass > 0 {
				least = min(least, mass)
			}
		}
	}
	return least
}

// featureRisk follows Jacot, Şimşek, Spadaro, Hongler and Gabriel (2020). Averaged over draws of p = width
// features, the fit equals the kernel's fit at a larger ridge λ. With A = K + λI and z = tr K·A⁻¹, λ solves
// ridge = λ·(1 − z/p). The variance about that average is the fit's squared norm, times the squared error
// with which the kernel's fit reproduces a new row's features, divided by p − tr K²A⁻².
func (k Radial) featureRisk(n, width, ridge float64, coef []float64) (bias, gain float64, ok bool) {
	larger := 0.0
	if ridge > 0 || width < n {
		logRidge, _ := scalar.Root(func(logRidge float64) float64 {
			p, ok := k.solve(n, math.Exp(logRidge))
			if !ok {
				return -1
			}
			return math.Asinh(1 - n*(1-p.ridge*p.mean(nil, 1))/width - ridge/p.ridge)
		}, math.Log(ridge+floats.Dot(k.prior(), k.Weights)*n/width), -reach/2, reach/2)
		larger = math.Exp(logRidge)
	}
	p, ok := k.solve(n, larger)
	if !ok {
		return 0, 0, false
	}
	gains := p.gains()
	biases, energy := p.biases(coef)
	gain = max(p.mean(gains, 0)-1, 0)
	noiseNorm, signalNorm := p.mean(nil, 1)-larger*p.mean(gains, 2), energy-larger*p.mean(biases, 2) // divided by n
	spare := width/n - 1 + larger*(p.mean(nil, 1)+noiseNorm)
	spread := (p.mean(nil, -1) - larger*(1+gain)) / max(spare, 0)
	bias = p.mean(biases, 0)
	if signalNorm > 0 {
		bias += spread * signalNorm
	}
	return bias, gain + spread*noiseNorm, true
}
