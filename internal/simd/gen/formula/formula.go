// Package formula has the constants of the vector maps, which every processor
// computes in the same way.
package formula

import "math"

// exp writes x as k·ln 2 + r with |r| ≤ ½ ln 2. Then 2^k comes as two factors, so
// that underflow is gradual and overflow gives +Inf.
const (
	Ln2High = 0x1.62e42fefa39efp-1
	Ln2Low  = math.Ln2 - Ln2High
	// Adding Shifter rounds to an integer, and leaves it in the low bits with
	// twice the exponent's bias added.
	Shifter = 0x1.8p52 + 2*1023
	// Beyond these, exp is zero and +Inf.
	Lowest, Highest = -746, 710
)

// Exp returns the series of (exp r − 1)/r, with which exp r errs by 4e-18.
func Exp() []float64 {
	taylor := []float64{1}
	for i := 2.0; i <= 13; i++ {
		taylor = append(taylor, taylor[len(taylor)-1]/i)
	}
	return taylor
}

// log writes x as 2^k·m with √½ ≤ m < √2, by integer arithmetic on its bits. Then
// log m is 2·atanh s, with s = (m − 1)/(m + 1).
const (
	RootHalf = math.Sqrt2 / 2
	// A whole number in the low bits of Integers is added to it.
	Integers = 0x1p52
)

// Centring and Mantissa are for their bits. Adding the first makes the exponent k.
var (
	Centring = math.Float64frombits(math.Float64bits(1) - math.Float64bits(RootHalf))
	Mantissa = math.Float64frombits(1<<52 - 1)
)

// Log returns the series of 2·atanh(s)/s in s², which errs by 2e-17 of it in that range.
func Log() (taylor []float64) {
	for j := range 10 {
		taylor = append(taylor, 2/float64(2*j+1))
	}
	return taylor
}

// cos writes x as k·π + r with |r| ≤ π/2, and changes the sign if k is odd.
const (
	PiHigh = 0x1.921fb54442d18p1
	PiLow  = math.Pi - PiHigh
	// MostSquare bounds r², which keeps the result in range where x is too large to have a phase.
	MostSquare = 4
)

// Cos returns the series of (cos r − 1)/r² in r², with which cos r errs by 1e-19.
func Cos() []float64 {
	taylor := []float64{-0.5}
	for i := 4.0; i <= 22; i += 2 {
		taylor = append(taylor, -taylor[len(taylor)-1]/(i*(i-1)))
	}
	return taylor
}

// Arcsine returns the series of asin(s)/s in s², which errs by 1e-17 up to s = ½.
// That is enough: θ is 2·asin √(gap/2) up to 60°, π − 2·asin √(1 − gap/2) from
// 120°, and π/2 + asin(gap − 1) between.
func Arcsine() []float64 {
	taylor := []float64{1}
	for j, central := 1.0, 1.0; j < 24; j++ {
		central *= (2*j - 1) / (2 * j)
		taylor = append(taylor, central/(2*j+1))
	}
	return taylor
}

// Exp2 returns a polynomial for 2^r on |r| ≤ ½ that errs by 4e-18. It is Taylor's, with
// the terms past degree 11 traded for lower ones by Chebyshev's polynomials in 2r.
func Exp2() []float64 {
	const degree, terms = 11, 16
	coef, chebyshev := []float64{1}, [][]float64{{1}, {0, 2}}
	for i := 1; i < terms; i++ {
		coef = append(coef, coef[i-1]*math.Ln2/float64(i))
		next := make([]float64, i+2)
		for j, c := range chebyshev[i] {
			next[j+1] = 4 * c
		}
		for j, c := range chebyshev[i-1] {
			next[j] -= c
		}
		chebyshev = append(chebyshev, next)
	}
	for i := terms - 1; i > degree; i-- {
		share := coef[i] / chebyshev[i][i]
		for j, c := range chebyshev[i] {
			coef[j] -= float64(share * c) // never fused, so every processor generates the same
		}
	}
	return coef[:degree+1]
}
