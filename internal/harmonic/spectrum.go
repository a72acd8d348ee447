package harmonic

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/integrate/quad"

	"github.com/minnorm/minnorm/internal/simd"
)

const (
	// Terms is the number of Taylor coefficients in a Kernel.
	Terms = 1024
	// Even for a slowly converging series, Terms coefficients determine the masses of the first walkDegrees
	// degrees, on any hypercube and on spheres with d ≥ walkDimension.
	walkDegrees, walkDimension = 64, 32
	// Quadrature stops at degree quadratureDegrees, or once it has quadratureHarmonics harmonics, which is a
	// hundred for each of 1e12 rows. Its rounding error grows like the square root of the multiplicity.
	quadratureDegrees, quadratureHarmonics = 1000, 1e14
	// negligible keeps clear of subnormal numbers, which are slow and inexact.
	negligible = 1e-290
)

// A Kernel is h(t) = Σ Coef[j]·t^j, of which Coef holds the first Terms.
type Kernel struct {
	Coef []float64
	// Drop returns h(1) − h(cos θ), which is smooth in θ even where h has a
	// corner at t = 1.
	Drop func(theta float64) float64
}

// A Mode is an eigenspace. Its eigenvalue may underflow while its mass,
// the eigenvalue times the multiplicity, does not.
type Mode struct{ Eigenvalue, Multiplicity, Mass float64 }

// A Spectrum has a mode for each degree from zero.
type Spectrum struct {
	Modes    []Mode
	Rest     float64 // the mass of all higher degrees
	Complete bool    // whether Rest is zero, or is known to act as a ridge
}

// Spectrum decomposes a kernel.
func (s Space) Spectrum(h Kernel) Spectrum {
	// The constant term is added last, so that a large one cannot swamp the others in rounding.
	varying := slices.Concat([]float64{0}, h.Coef[1:])
	total, size := h.Drop(math.Pi/2), floats.Norm(h.Coef, 1)
	omitted := Terms * floats.Norm(h.Coef[Terms-2:], 1)
	var (
		masses   []float64
		noisiest = 1.0 // the multiplicity up to which rounding grows
		result   Spectrum
	)
	switch {
	case math.Abs(total-floats.Sum(varying)) <= 1e-11*size && omitted <= 1e-30*size:
		masses, result = s.ofFastSeries(varying, max(1e12*omitted, 1e10*negligible*size))
	case s.cube || s.d >= walkDimension:
		masses = s.walk(varying, walkDegrees)
		if s.cube {
			s.spreadTail(masses, varying, total, h.Drop(math.Pi)/2)
		}
		result.Complete = s.cube && s.d <= walkDegrees
		result.Rest = max(total-floats.Sum(masses), 0)
	default:
		masses, noisiest = s.integrate(h.Drop), quadratureHarmonics
		masses[0] += total
		result.Rest = max(total-floats.Sum(masses), 0)
	}
	masses[0] += h.Coef[0]
	if result.Complete {
		result.Rest = 0
	}
	for k, count := range s.multiplicities(len(masses) - 1) {
		if rounding := 1e-14 * size * math.Sqrt(min(count, noisiest)); -rounding < masses[k] && masses[k] < 0 {
			masses[k] = 0
		}
		result.Modes = append(result.Modes, Mode{Eigenvalue: masses[k] / count, Multiplicity: count, Mass: masses[k]})
	}
	return result
}

// ofFastSeries decomposes a series that converges within Terms terms. It keeps the degrees up to the last one
// whose mass is at least trusted. It finds Rest by summing the others, because subtracting the kept masses
// from h(1) would leave only rounding error.
func (s Space) ofFastSeries(coef []float64, trusted float64) ([]float64, Spectrum) {
	last := len(coef) - 1
	for last > 0 && coef[last] == 0 {
		last--
	}
	masses := s.walk(coef[:last+1], last)
	kept := len(masses)
	for kept > 1 && math.Abs(masses[kept-1]) < trusted {
		kept--
	}
	// A series that ends only because its coefficients underflow is not a polynomial.
	ends := last == 0 || math.Abs(coef[last]) > 1e50*trusted || s.cube && float64(kept) > s.d
	return masses[:kept], Spectrum{Rest: floats.Sum(masses[kept:]), Complete: ends && kept == len(masses)}
}

// walk returns the masses of a power series for the degrees up to last. The coefficient of Pₖ in t^j is the
// probability that a random walk from 0 is at k after j steps, if it steps down from k with probability qₖ
// and up otherwise. Those probabilities are sums of positive terms, so there is no cancellation.
func (s Space) walk(coef []float64, last int) []float64 {
	top := len(coef)
	if s.cube && s.d < float64(top) {
		top = int(s.d)
	}
	down, chance, masses := make([]float64, top+1), make([]float64, top+3), make([]float64, top+1)
	for k := range down {
		down[k] = s.down(k)
	}
	chance[1] = 1 // chance[k+1] is for degree k, and each step fills the other parity
	for j, c := range coef {
		for k := j % 2; k <= min(j, top); k += 2 {
			if p := chance[k+1]; p > negligible {
				masses[k] += c * p
				chance[k] += p * down[k]
				chance[k+2] += p * (1 - down[k])
			}
			chance[k+1] = 0
		}
	}
	return masses[:min(last, top)+1]
}

// spreadTail adds to masses the terms beyond the end of the series, on the hypercube. After that many steps
// the random walk has either reached its binomial stationary distribution, or is far above these degrees.
func (s Space) spreadTail(masses, coef []float64, total, odd float64) {
	tails := [2]float64{total - odd, odd}
	for j, c := range coef {
		tails[j%2] -= c
	}
	share := math.Exp2(1 - s.d)
	for k := range masses {
		if tails[k%2] > 1e-13*total {
			masses[k] += tails[k%2] * share
		}
		share *= (s.d - float64(k)) / float64(k+1)
	}
}

// integrate returns the masses −Nₖ·E[drop·Pₖ] on a sphere.
func (s Space) integrate(drop func(float64) float64) []float64 {
	counts, harmonics := s.multiplicities(quadratureDegrees), 0.0
	for k, count := range counts {
		harmonics += count
		if harmonics > 2*quadratureHarmonics { // half may have no mass
			counts = counts[:k+1]
			break
		}
	}
	nodes := 8*len(counts)/5 + 300 // enough for the product of any two Pₖ
	t, weights := make([]float64, nodes), make([]float64, nodes)
	quad.Legendre{}.FixedLocations(t, weights, 0, math.Pi)
	rest, weighted := make([]float64, nodes), make([]float64, nodes)
	before, now := make([]float64, nodes), make([]float64, nodes)
	for i, theta := range t {
		weights[i] *= math.Pow(math.Sin(theta), s.d-2)
		t[i], rest[i], now[i] = math.Cos(theta), -drop(theta), 1
	}
	floats.Scale(1/floats.Sum(weights), weights)
	masses, rounding := make([]float64, len(counts)), 0x1p-51*simd.Largest(rest)
	for k, count := range counts {
		// Subtract each degree from the integrand once it is found. Otherwise rounding errors in the nodes
		// would leak it into the far smaller degrees that follow.
		simd.Multiply(weighted, weights, now)
		mass := count * simd.Dot(weighted, rest)
		simd.Axpy(rest, now, -mass)
		if math.Abs(mass) > rounding*math.Sqrt(count) {
			masses[k] = mass
		}
		q := s.down(k)
		floats.Scale(-q/(1-q), before)
		simd.Multiply(weighted, t, now)
		simd.Axpy(before, weighted, 1/(1-q))
		before, now = now, before // Pₖ and Pₖ₊₁
	}
	return masses
}
