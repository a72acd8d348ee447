// Package vec has the small operations on slices that gonum's floats lacks.
package vec

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// Norm returns ‖v‖_q, for 1 ≤ q ≤ ∞. No power in it overflows.
func Norm(v []float64, q float64) float64 {
	if q == 1 || q == 2 {
		return floats.Norm(v, q)
	}
	largest, sum := floats.Norm(v, math.Inf(1)), 0.0
	if largest == 0 || math.IsInf(q, 1) {
		return largest
	}
	for _, entry := range v {
		sum += math.Exp(q * math.Log(math.Abs(entry)/largest))
	}
	return largest * math.Pow(sum, 1/q)
}

// Conjugate returns the order of the dual norm, q/(q − 1).
func Conjugate(q float64) float64 { return 1 + 1/(q-1) }

// Support returns the indices of the weights that are not zero.
func Support(weights []float64) (columns []int) {
	for j, v := range weights {
		if v != 0 {
			columns = append(columns, j)
		}
	}
	return columns
}

// Filled returns n copies of a value.
func Filled(n int, value float64) []float64 { return slices.Repeat([]float64{value}, n) }

// Ones returns n ones.
func Ones(n int) []float64 { return Filled(n, 1) }

// Generate returns f(0), …, f(n − 1).
func Generate(n int, f func(i int) float64) []float64 {
	values := make([]float64, n)
	for i := range values {
		values[i] = f(i)
	}
	return values
}

// Map returns f of each item.
func Map[T any](items []T, f func(T) float64) []float64 {
	values := make([]float64, len(items))
	for i, item := range items {
		values[i] = f(item)
	}
	return values
}

// Scaled returns a copy of v times a factor.
func Scaled(factor float64, v []float64) []float64 {
	return floats.ScaleTo(make([]float64, len(v)), factor, v)
}

// Product returns the products of the entries of u and v.
func Product(u, v []float64) []float64 { return floats.MulTo(make([]float64, len(u)), u, v) }

// AddAbs adds |factor·xⱼ| to each of the sums.
func AddAbs(sums, x []float64, factor float64) {
	for j, v := range x[:len(sums)] {
		sums[j] += math.Abs(factor * v)
	}
}

// Ranked returns the indices of the scores that are above floor, in decreasing order of score.
func Ranked(scores []float64, floor float64) (places []int) {
	for i, score := range scores {
		if score > floor {
			places = append(places, i)
		}
	}
	slices.SortFunc(places, func(i, j int) int { return cmp.Or(cmp.Compare(scores[j], scores[i]), i-j) })
	return places
}

// UnitScale returns the power of two that brings size into [½, 1). Scaling by it causes no rounding error.
func UnitScale(size float64) float64 {
	_, exponent := math.Frexp(size)
	return math.Ldexp(1, min(-exponent, 1000))
}

// Compressed returns the positive sizes, with the larger ones scaled down so that neighbours in sorted order
// differ by at most the factor ratio. No size is lowered below least, and an infinite one becomes finite.
func Compressed(sizes []float64, ratio, least float64) []float64 {
	compressed, factor, below, newBelow := make([]float64, len(sizes)), 1.0, 0.0, 0.0
	for _, i := range slices.Backward(Ranked(sizes, 0)) {
		switch size := sizes[i]; {
		case size == below:
		case below > 0 && size > ratio*below || math.IsInf(size, 1):
			newBelow = min(size*factor, max(cmp.Or(ratio*newBelow, 1), least))
			below, factor = size, newBelow/size
		default:
			below, newBelow = size, size*factor
		}
		compressed[i] = newBelow
	}
	return compressed
}

// Indices returns 0, 1, …, n − 1.
func Indices(n int) []int {
	indices := make([]int, n)
	for i := range indices {
		indices[i] = i
	}
	return indices
}

// Where returns the indices of the entries that meet a condition.
func Where(v []float64, holds func(float64) bool) (places []int) {
	for i, entry := range v {
		if holds(entry) {
			places = append(places, i)
		}
	}
	return places
}

// Pick returns the entries at the given indices.
func Pick(v []float64, places []int) []float64 {
	return Map(places, func(i int) float64 { return v[i] })
}

// IsInfinite reports whether v is +Inf.
func IsInfinite(v float64) bool { return v > math.MaxFloat64 }
