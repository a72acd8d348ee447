package simd

import "math"

// RadialPad is the multiple to which the columns of a [Radial]'s sides are padded. Their
// stride must leave room for that many more, which are read and not used.
const RadialPad = 8

// A Radial multiplies by blocks of exp(−Gamma·‖x−z‖²), or with Root exp(−Gamma·‖x−z‖),
// in one loop that keeps each value in a register. Values below 2⁻⁵⁰⁰ count as that.
//
// Each side of a block is a matrix with a column for each point. Its rows are Dims
// coordinates, then Targets weights, then as many sums.
type Radial struct {
	Gamma         float64
	Root          bool
	Factor        []float64 // if set with Root, a polynomial in Gamma·‖x−z‖ that multiplies each value
	Power         int       // if from 1 to 3, the values are those of a spline instead: −r, r²·log r or r³
	Dims, Targets int
	Stride        int

	partial, factor []float64
}

// A strip is the innermost loop, on the first lanes points of left against cols of right. Its
// values are 2^(rate·min(s, farthest)) at distance, or squared distance, s; a spline's are
// multiplied by rate. It adds to the sums of right, and adds those of left to partial: a vector
// of lanes terms for each target and point. Only matern reads factor, a polynomial in the
// exponent that multiplies each value.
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
	const leastPower = -500 // so that no product is subnormal, and slow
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
