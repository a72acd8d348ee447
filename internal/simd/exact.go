package simd

import "math"

// This file has compensated sums, which are as accurate as if computed in twice the precision, after Ogita,
// Rump and Oishi.

// SubtractExactly subtracts a·b from sum, adds the rounding errors to lost, and returns both.
func SubtractExactly(sum, lost, a, b float64) (float64, float64) {
	product := float64(a * b) // the conversion forbids fusing
	next := sum - product
	taken := sum - next
	return next, lost + ((sum - (next + taken)) + (taken - product) - math.FMA(a, b, -product))
}

// AxpyExactly adds alpha·x to sums, and the rounding errors to lost.
func AxpyExactly(sums, lost, x []float64, alpha float64) {
	best.exactly(sums[:len(x)], lost[:len(x)], x, alpha)
}

func axpyExactly(sums, lost, x []float64, alpha float64) {
	for j, v := range x {
		sums[j], lost[j] = SubtractExactly(sums[j], lost[j], v, -alpha)
	}
}

// Remainder returns from − ⟨x,y⟩, rounded only at the end.
func Remainder(from float64, x, y []float64) float64 {
	lost := 0.0
	for j, v := range y[:len(x)] {
		from, lost = SubtractExactly(from, lost, x[j], v)
	}
	return from + lost
}

// AbsDot returns Σ|xⱼ·yⱼ|, the scale of the rounding in their inner product. It keeps four sums,
// so that no addition waits for the one before.
func AbsDot(x, y []float64) float64 {
	var a, b, c, d float64
	for y = y[:len(x)]; len(x) >= 4 && len(y) >= 4; x, y = x[4:], y[4:] {
		a, b = a+math.Abs(x[0]*y[0]), b+math.Abs(x[1]*y[1])
		c, d = c+math.Abs(x[2]*y[2]), d+math.Abs(x[3]*y[3])
	}
	for j, v := range y {
		a += math.Abs(x[j] * v)
	}
	return (a + b) + (c + d)
}
