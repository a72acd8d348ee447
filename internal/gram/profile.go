package gram

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/poly"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

// A Profile is a kernel that is a function k of the distance r.
type Profile interface {
	// Values replaces each r² by k(r). scratch must be as long as squares.
	Values(squares, scratch []float64)
	// Fall replaces each r² by −k′(r)/r, or by zero where r is zero and k has a kink.
	Fall(squares, scratch []float64)
	// Roughness estimates the size, at distance r, of the part of k that is not smooth at zero.
	Roughness(r float64) float64
	// Loop returns the fused loop that multiplies by the kernel's values, if there is one.
	Loop() (simd.Radial, bool)
	nearness(norms float64) float64
}

// AtZero returns k(0).
func AtZero(k Profile) float64 {
	v := make([]float64, 2)
	k.Values(v[:1], v[1:])
	return v[0]
}

func mapProfile(ctx context.Context, x, z *Points, k Profile) tile.Filler {
	var scratch tile.Dense
	return mapSquares(ctx, x, z, k.nearness, func(v []float64) { k.Values(v, scratch.Reshape(1, len(v)).Data) })
}

// Values implements Profile.
func (k Distance) Values(v, factors []float64) {
	if k.Root {
		simd.Sqrt(v)
	}
	if len(k.Factor) <= 1 { // a constant factor is 1
		simd.Exp(v, -k.Gamma)
		return
	}
	copy(factors, v)
	simd.Polynomial(factors, k.Factor, k.Gamma)
	simd.Exp(v, -k.Gamma)
	if simd.FirstNotFinite(factors) >= 0 {
		for at, value := range v {
			if value == 0 { // which it is long before the factor overflows
				factors[at] = 0
			}
		}
	}
	simd.Multiply(v, v, factors)
}

// Fall implements Profile.
func (k Distance) Fall(v, scratch []float64) {
	switch {
	case !k.Root:
		k.Values(v, scratch)
		floats.Scale(2*k.Gamma, v)
	case k.Factor == nil:
		simd.Sqrt(v)
		copy(scratch, v)
		simd.Exp(v, -k.Gamma)
		divideUnlessZero(v, scratch, k.Gamma)
	default:
		var room [32]float64
		Distance{Gamma: k.Gamma, Root: true, Factor: k.lowerFactor(room[:])}.Values(v, scratch)
		floats.Scale(k.Gamma*k.Gamma, v)
	}
}

// Loop implements Profile.
func (k Distance) Loop() (simd.Radial, bool) {
	return simd.Radial{Gamma: k.Gamma, Root: k.Root, Factor: k.Factor}, simd.HasRadial(k.Gamma)
}

// Roughness implements Profile.
func (k Distance) Roughness(r float64) float64 {
	if !k.Root {
		return 0
	}
	return math.Pow(k.Gamma*r, float64(2*max(len(k.Factor), 1)-1))
}

// ValuesAndFalls computes Values in v and Fall in falls, with one exponential for both. The squared distances
// must be small enough that the polynomial Factor does not overflow.
func (k Distance) ValuesAndFalls(v, falls, scratch []float64) {
	if k.Root {
		simd.Sqrt(v)
		copy(scratch, v)
	}
	simd.Exp(v, -k.Gamma)
	switch {
	case !k.Root:
		floats.ScaleTo(falls, 2*k.Gamma, v)
	case k.Factor == nil:
		copy(falls, v)
		divideUnlessZero(falls, scratch, k.Gamma)
	default:
		var room [32]float64
		lower := k.lowerFactor(room[:])
		floats.Scale(k.Gamma*k.Gamma, lower)
		copy(falls, scratch)
		simd.Polynomial(falls, lower, k.Gamma)
		simd.Multiply(falls, falls, v)
		simd.Polynomial(scratch, k.Factor, k.Gamma)
		simd.Multiply(v, v, scratch)
	}
}

// lowerFactor returns (p − p′)/s for the Factor p. With s = Gamma·r,
// the slope of p(s)·e⁻ˢ is (p′ − p)·e⁻ˢ.
func (k Distance) lowerFactor(room []float64) []float64 {
	lower := room[:len(k.Factor)-1]
	for i := range lower {
		lower[i] = k.Factor[i+1] - float64(i+2)*poly.Coefficient(k.Factor, i+2)
	}
	return lower
}

// Values implements Profile.
func (k Spline) Values(v, squares []float64) {
	copy(squares, v)
	if k.Power%2 == 1 {
		simd.Sqrt(v)
		floats.Scale(k.sign(), v)
	} else {
		simd.Log(v)
		floats.Scale(k.sign()/2, v)
	}
	for range k.Power / 2 {
		simd.Multiply(v, v, squares)
	}
}

// Fall implements Profile. It is ∓p·r^(p−2) at an odd power p, and ∓r^(p−2)·(p·log r + 1) at an even one.
func (k Spline) Fall(v, squares []float64) {
	power := float64(k.Power)
	copy(squares, v)
	switch {
	case k.Power == 1:
		simd.Sqrt(squares)
		simd.Polynomial(v, []float64{1}, 0)
		divideUnlessZero(v, squares, 1)
		return
	case k.Power%2 == 1:
		simd.Sqrt(v)
		floats.Scale(-k.sign()*power, v)
	default:
		simd.Log(v)
		simd.Polynomial(v, []float64{-k.sign(), -k.sign() * power / 2}, 1)
		for at := slices.Index(squares, 0); 0 <= at && at < len(v); at++ {
			if squares[at] == 0 {
				v[at] = 0
			}
		}
	}
	for range k.Power/2 - 1 {
		simd.Multiply(v, v, squares)
	}
}

// Loop implements Profile.
func (k Spline) Loop() (simd.Radial, bool) {
	return simd.Radial{Gamma: 1, Power: k.Power}, k.Power <= 3 && simd.HasRadial(1)
}

// Roughness implements Profile.
func (k Spline) Roughness(r float64) float64 { return math.Pow(r, float64(k.Power)) }

// divideUnlessZero replaces each v by factor·v/r, or by zero where r is.
func divideUnlessZero(v, r []float64, factor float64) {
	floats.Div(v, r)
	floats.Scale(factor, v)
	if simd.FirstNotFinite(v) >= 0 {
		for at := range v {
			if r[at] == 0 {
				v[at] = 0
			}
		}
	}
}
