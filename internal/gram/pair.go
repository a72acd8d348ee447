package gram

import (
	"math"

	"github.com/minnorm/minnorm/internal/simd"
)

// This file measures one pair of rows, with no allocation. Each function returns
// NaN for rows of different lengths.

// MeanProduct returns ⟨x,z⟩/d.
func MeanProduct(x, z []float64) float64 {
	if len(x) != len(z) {
		return math.NaN()
	}
	return simd.Dot(x, z) / float64(len(x))
}

// SquaredDistance returns ‖x − z‖².
func SquaredDistance(x, z []float64) (sum float64) {
	if len(x) != len(z) {
		return math.NaN()
	}
	for i, v := range x {
		sum += (v - z[i]) * (v - z[i])
	}
	return sum
}

// CosineBetween returns cos(x,z), which is NaN for a row that is zero or not finite.
func CosineBetween(x, z []float64) float64 {
	u, v, ok := directions(x, z, 1, 0)
	if !ok || u.length == 0 || v.length == 0 {
		return math.NaN()
	}
	return cosineOf(u, v)
}

// A direction represents the unit vector along (weight·row, bias) without storing it. Its entries are
// row[j]·level·scale, followed by last. level is a power of two that prevents overflow and underflow.
type direction struct {
	row                []float64
	level, scale, last float64
	length             float64 // of (weight·row, bias)
}

// directions returns the directions of x and z. It reports false unless both are finite, and have the same
// nonzero number of entries.
func directions(x, z []float64, weight, bias float64) (u, v direction, ok bool) {
	if len(x) != len(z) || len(x) == 0 || simd.FirstNotFinite(x) >= 0 || simd.FirstNotFinite(z) >= 0 {
		return direction{}, direction{}, false
	}
	return newDirection(x, weight, bias), newDirection(z, weight, bias), true
}

func newDirection(row []float64, weight, bias float64) direction {
	u, square := direction{row: row, level: 1}, simd.Dot(row, row)
	if !(1e-280 < square && square < 1e280) {
		_, exponent := math.Frexp(max(simd.Largest(row), bias/weight))
		u.level, square = math.Ldexp(1, min(-exponent, 1000)), 0
		for _, v := range row {
			square += (v * u.level) * (v * u.level)
		}
	}
	if length := math.Hypot(weight*math.Sqrt(square), bias*u.level); length > 0 {
		u.scale, u.last, u.length = weight/length, bias*u.level/length, length/u.level
	}
	return u
}

// withBias returns the direction of (u, bias), for a u that has no bias yet.
func (u direction) withBias(bias float64) direction {
	u.length = math.Hypot(1, bias)
	u.scale, u.last = u.scale/u.length, bias/u.length
	return u
}

// dot returns ⟨w,u⟩, for a u with no bias.
func (u direction) dot(w []float64) (sum float64) {
	if u.level == 1 {
		return u.scale * simd.Dot(u.row, w)
	}
	for j, v := range u.row {
		sum += v * u.level * w[j]
	}
	return u.scale * sum
}

// chords returns ‖u − v‖² and ‖u + v‖², which determine the angle accurately even near 0 and π.
func chords(u, v direction) (apart, together float64) {
	apart, together = (u.last-v.last)*(u.last-v.last), (u.last+v.last)*(u.last+v.last)
	for j, entry := range u.row {
		// The conversions prevent fused multiply-adds, so that equal rows have a distance of exactly zero.
		a, b := float64(entry*u.level*u.scale), float64(v.row[j]*v.level*v.scale)
		apart += (a - b) * (a - b)
		together += (a + b) * (a + b)
	}
	return apart, together
}

func cosineOf(u, v direction) float64 {
	apart, together := chords(u, v)
	return (together - apart) / (together + apart)
}

func finiteOrNaN(v float64) float64 {
	if math.IsInf(v, 0) {
		return math.NaN()
	}
	return v
}
