package simd

import "math"

// This file sums as if in twice the precision, after Ogita, Rump and Oishi.

// SubtractExactly takes a·b from sum, and adds the rounding errors to lost.
func SubtractExactly(sum, lost, a, b float64) (float64, float64) {
	product := float64(a * b) // the conversion forbids fusing
	next := sum - product
	taken := sum - next
	return next, lost + ((sum - (next + taken)) + (taken - product) - math.FMA(a, b, -product))
}

// Remainder returns from − ⟨x,y⟩, rounded only at the end.
func Remainder(from float64, x, y []float64) float64 {
	lost := 0.0
	for j, v := range y[:len(x)] {
		from, lost = SubtractExactly(from, lost, x[j], v)
	}
	return from + lost
}

// AbsDot returns Σ|xⱼ·yⱼ|, the scale of the rounding in their inner product.
func AbsDot(x, y []float64) (sum float64) {
	for j, v := range y[:len(x)] {
		sum += math.Abs(x[j] * v)
	}
	return sum
}
