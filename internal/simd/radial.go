package simd

import "math"

// RadialPad is the multiple to which the number of columns in each operand of a [Radial] is padded. The
// stride must leave room for that many more columns, which are read but not used.
const RadialPad = 8

// A Radial multiplies by blocks of the kernel matrix exp(−Gamma·‖x−z‖²), or with Root exp(−Gamma·‖x−z‖), in
// one fused loop that never stores the block. Kernel values below 2⁻⁵⁰⁰ are raised to 2⁻⁵⁰⁰.
//
// The two sets of points, left and right, are each a matrix with a column for each point. Its rows are Dims
// coordinates, then Targets rows of input weights, then Targets rows of output sums.
type Radial struct {
	Gamma         float64
	Root          bool
	Factor        []float64 // if set with Root, a polynomial in Gamma·‖x−z‖ that multiplies each value
	Power         int       // if from 1 to 3, the values are those of a spline instead: −r, r²·log r or r³
	Dims, Targets int
	Stride        int

	partial, factor []float64
}

// A strip is the innermost loop. It pairs the first lanes points of left, one vector's worth, with cols
// points of right. At a distance or squared distance s, the kernel's value is 2^(rate·min(s, farthest)); for
// a spline, rate is a constant factor instead. The strip adds directly to the sums of right. It adds the sums
// of left to partial, which has a vector of lanes terms for each target and point. Only matern reads factor,
// a polynomial in the exponent that multiplies each value.
type strip func(partial, left, right, factor []float64, stride, dims, targets, cols int, rate, farthest float64)

type radial struct {
	gaussian, laplace, matern strip
	splines                   [3]strip // by power
}

// HasRadial reports whether this processor and build have a [Radial] for a given Gamma.
func HasRadial(gamma float64) bool { return best.lanes > 0 && 1e-300 < gamma && gamma < 1e300 }

// Multiply adds to each side's sums the block times the other side's weights.
func (r *Radial) Multiply(left, right []float64, rows, cols int) {
	r.multiply(&best, left, right, rows, cols)
}

func (r *Radial) multiply(k *tier, left, right []float64, rows, cols int) {
	const leastPower = -500 // keeps products from being subnormal, which is slow
	run, rate := k.radial.gaussian, -r.Gamma*math.Log2E
	if r.Root {
		run = k.radial.laplace
	}
	if r.factor = r.factor[:0]; r.Root && r.Factor != nil {
		run = k.radial.matern
		for i, c := range r.Factor {
			r.factor = append(r.factor, c*math.Pow(-math.Ln2, float64(i)))
		}
	}
	if r.Power > 0 {
		run, rate = k.radial.splines[r.Power-1], [...]float64{-1, 0.5, 1}[r.Power-1]
	}
	last := (r.Dims+2*r.Targets-1)*r.Stride + RadialPad - 1
	_, _ = left[last+rows], right[last+cols]
	if size := r.Targets * k.lanes * k.lanes; len(r.partial) != size {
		r.partial = make([]float64, size)
	}
	for i := 0; i < rows; i += k.lanes {
		clear(r.partial)
		run(r.partial, left[i:], right, r.factor, r.Stride, r.Dims, r.Targets, cols, rate, leastPower/rate)
		terms := r.partial
		for t := range r.Targets {
			sums := left[(r.Dims+r.Targets+t)*r.Stride+i:][:k.lanes]
			for point := range sums {
				total := 0.0
				for _, term := range terms[:k.lanes] {
					total += term
				}
				sums[point], terms = sums[point]+total, terms[k.lanes:]
			}
		}
	}
}
