package study

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/minnorm/minnorm/internal/scalar"
)

// A beta is the beta distribution with parameters a and b. It replaces gonum's InvRegIncBeta,
// which fails in the far tail when a parameter is large.
//
// A point x is given by its shift v, the amount by which its log-odds exceed those of the mean:
// x/(1 − x) = eᵛ·a/b. Then x, 1 − x and the distance from the mean all keep their relative accuracy.
type beta struct{ a, b float64 }

// studentQuantile returns the t that Student's distribution exceeds with probability tail ≤ ½.
// It uses P(|T| > t) = Iₓ(ν/2, ½), where x/(1 − x) = ν/t².
func studentQuantile(nu, tail float64) float64 {
	if tail >= 0.5 {
		return 0
	}
	return math.Exp(-beta{a: nu / 2, b: 0.5}.shiftBelow(2*tail) / 2)
}

// quantile returns the x that has the given probability below it, and 1 − x.
func (d beta) quantile(probability float64) (x, y float64) { return d.point(d.shiftBelow(probability)) }

func (d beta) point(v float64) (x, y float64) {
	scaled := d.a * math.Exp(v)
	return scaled / (scaled + d.b), d.b / (scaled + d.b)
}

// shiftBelow returns the shift of the quantile. The search starts from the normal approximation.
func (d beta) shiftBelow(probability float64) float64 {
	const largestShift = 300
	deviation, want := math.Sqrt(1/d.a+1/d.b), math.Log(probability)
	z, _ := scalar.Root(func(z float64) float64 { return d.logCDF(z*deviation) - want },
		distuv.UnitNormal.Quantile(probability), -largestShift/deviation, largestShift/deviation)
	return z * deviation
}

// logCDF returns log Iₓ(a, b), by the continued fraction of DiDonato and Morris. That converges
// quickly below the mean, so a point above it is reflected.
func (d beta) logCDF(v float64) float64 {
	a, b := d.a, d.b
	if v > 0 {
		return math.Log1p(-math.Exp(beta{a: b, b: a}.logCDF(-v)))
	}
	x, y := d.point(v)
	lambda := -a * y * math.Expm1(v) // a − (a + b)·x

	// Lentz's method evaluates the fraction from its first term on.
	fraction := a * (lambda + 1) / (a + 1)
	forward, backward := fraction, 0.0
	for m, change := 1.0, 0.0; math.Abs(change-1) > 4*scalar.Epsilon; m++ {
		shared := m * (b - m) * x / (a + 2*m - 1)
		numerator := shared * (a + m - 1) * (a + b + m - 1) * x / (a + 2*m - 1)
		denominator := m + shared + (a+m)*(lambda+1+m*(1+y))/(a+2*m+1)
		forward, backward = denominator+numerator/forward, 1/(denominator+numerator*backward)
		change = forward * backward
		fraction *= change
	}
	return d.logDensity(v) - math.Log(fraction)
}

// logDensity returns the log of the shift's density, xᵃ(1 − x)ᵇ/B(a, b). Stirling's formula cancels
// the large terms of the three log-gamma functions before they are rounded.
func (d beta) logDensity(v float64) float64 {
	a, b := d.a, d.b
	if a > b {
		a, b, v = b, a, -v
	}
	atMean := math.Log(a*b/(2*math.Pi*(a+b)))/2 + stirlingError(a+b) - stirlingError(a) - stirlingError(b)
	return atMean + a*v - (a+b)*math.Log1p(a/(a+b)*math.Expm1(v))
}

// stirlingError returns log Γ(x) − (x − ½)·log x + x − log √(2π).
func stirlingError(x float64) float64 {
	if x < 20 {
		logGamma, _ := math.Lgamma(x)
		return logGamma - (x-0.5)*math.Log(x) + x - math.Log(2*math.Pi)/2
	}
	s := 1 / (x * x)
	return (1.0/12 - s*(1.0/360-s*(1.0/1260-s*(1.0/1680-s/1188)))) / x
}
