package simd

// gathers holds the loops over selected rows of a matrix, from which sparse products are built. The assembly
// does not check indices.
type gathers struct {
	dots    func(dst, x, rows []float64, stride int, picked []int32)
	axpy    func(y, weights, rows []float64, stride int, picked []int32)
	scatter func(x, weights, rows []float64, stride int, picked []int32)
}

var portableGathers = gathers{dots: gatherDots, axpy: gatherAxpy, scatter: scatterAxpy}

// GatherDots adds to each dst[e] the inner product of x and the start of row picked[e].
func GatherDots(dst, x, rows []float64, stride int, picked []int32) {
	best.gathers.dots(dst[:len(picked)], x, rows, stride, picked)
}

// GatherAxpy adds to y the start of each row picked[e], times weights[e].
func GatherAxpy(y, weights, rows []float64, stride int, picked []int32) {
	if len(y) == 1 { // a masked vector operation is wasteful for one entry
		gatherAxpy(y, weights, rows, stride, picked)
		return
	}
	best.gathers.axpy(y, weights[:len(picked)], rows, stride, picked)
}

// ScatterPad is the multiple to which the x of ScatterAxpy is padded. A masked store is slow on some processors.
const ScatterPad = 4

// ScatterAxpy adds x times weights[e] to the start of each row picked[e]. x has one entry, or is padded.
func ScatterAxpy(x, weights, rows []float64, stride int, picked []int32) {
	if len(x) == 1 {
		scatterAxpy(x, weights, rows, stride, picked)
		return
	}
	best.gathers.scatter(x, weights[:len(picked)], rows, stride, picked)
}

func scatterAxpy(x, weights, rows []float64, stride int, picked []int32) {
	weights = weights[:len(picked)]
	for c, v := range x {
		column := rows[c:]
		for e, i := range picked {
			column[int(i)*stride] += weights[e] * v
		}
	}
}

func gatherDots(dst, x, rows []float64, stride int, picked []int32) {
	for e, i := range picked {
		row, sum := rows[int(i)*stride:][:len(x)], 0.0
		for c, v := range x {
			sum += v * row[c]
		}
		dst[e] += sum
	}
}

// gatherAxpy keeps two sums, so that no addition waits for the one before.
func gatherAxpy(y, weights, rows []float64, stride int, picked []int32) {
	weights = weights[:len(picked)]
	for c := range y {
		column, even, odd, e := rows[c:], 0.0, 0.0, 1
		for ; e < len(picked); e += 2 {
			even += weights[e-1] * column[int(picked[e-1])*stride]
			odd += weights[e] * column[int(picked[e])*stride]
		}
		if e == len(picked) {
			even += weights[e-1] * column[int(picked[e-1])*stride]
		}
		y[c] += even + odd
	}
}
