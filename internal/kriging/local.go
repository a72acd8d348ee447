package kriging

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/gram"
	"github.com/minnorm/minnorm/internal/scalar"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

// A local computes kriging predictions from a few bins, on one goroutine.
//
// The first bins are the corners of a frame. Each other bin i is replaced by its difference from the linear
// interpolant of the corners, whose weights are its barycentric coordinates λᵢ. The trend cancels in these
// differences, so their covariance is positive definite. Let C be the kernel matrix of the corners, and cᵢ
// the kernel's values between the corners and bin i. Then the covariance is
//
//	Kᵢⱼ − λᵢᵀbⱼ − bᵢᵀλⱼ,  where bᵢ = cᵢ − Cλᵢ/2.
type local struct {
	kernel  Kernel
	atZero  float64
	bins    bins
	anchors []int
	linear  *simd.Linear[float64]

	near   []int
	points []point
	frame  frame
	among  [4][4]float64 // C
	// factor has a column for each bin that is not a corner. Its rows hold λ, then b, and then the upper
	// triangular Cholesky factor, whose diagonal entries are stored as reciprocals.
	factor                       tile.Dense
	values, scratch, multipliers []float64
}

// lostShare is the fraction of the size of its terms below which a computed variance is only rounding error.
const lostShare = 32 * scalar.Epsilon

func newLocal(k Kernel, b bins, anchors []int) *local {
	most := neighbours(b.centres.Cols) + len(anchors)
	return &local{
		kernel: k, atZero: gram.AtZero(k), bins: b, anchors: anchors, linear: simd.For[float64](),
		values: make([]float64, most*most), scratch: make([]float64, most*most), multipliers: make([]float64, 2*most),
	}
}

// binsAnd returns the bins that predictions are made from, followed by more.
func (l *local) binsAnd(more ...int) []int32 {
	bins := make([]int32, len(l.near)+len(more))
	for at, bin := range append(l.near, more...) {
		bins[at] = int32(bin)
	}
	return bins
}

// condition prepares to predict from some bins, of which the nearest is first.
func (l *local) condition(near []int) {
	l.near, l.points = append(l.near[:0], near...), l.points[:0]
	for _, bin := range near {
		l.points = append(l.points, pointOf(l.bins.centres.Row(bin)))
	}
	l.chooseFrame()

	packed := l.values[:0] // the upper triangle of K
	for i, p := range l.points {
		packed = appendSquares(packed, p, l.points[i:])
	}
	l.kernel.Values(packed, l.scratch[:len(packed)])
	q, count := l.frame.size, len(l.near)-l.frame.size
	l.factor.Reshape(2*q+count, count)
	for i, bin := range l.near {
		row := packed[:len(l.near)-i]
		if row[0], packed = row[0]+l.bins.noise[bin], packed[len(row):]; i >= q {
			copy(l.factor.Row(q + i)[i-q:], row)
			continue
		}
		for r := i; r < q; r++ {
			l.among[i][r], l.among[r][i] = row[r-i], row[r-i]
		}
		copy(l.factor.Row(q+i), row[q-i:])
	}
	for j := 0; j < count && q > 0; j++ {
		var lambda [4]float64
		l.frame.coordinates(lambda[:], l.points[q+j])
		for r := range q {
			l.factor.Row(r)[j] = lambda[r]
			l.factor.Row(q + r)[j] -= l.halfAmong(r, &lambda)
		}
	}
	for j := range count {
		l.eliminate(j)
	}
}

func appendSquares(dst []float64, from point, to []point) []float64 {
	x, y, z := from[0], from[1], from[2]
	dst = dst[:len(dst)+len(to)]
	squares := dst[len(dst)-len(to):][:len(to)]
	for i := range to {
		p := &to[i]
		squares[i] = (p[0]-x)*(p[0]-x) + (p[1]-y)*(p[1]-y) + (p[2]-z)*(p[2]-z)
	}
	return dst
}

// halfAmong returns entry r of Cλ/2.
func (l *local) halfAmong(r int, lambda *[4]float64) float64 {
	c := &l.among[r]
	return (c[0]*lambda[0] + c[1]*lambda[1] + c[2]*lambda[2] + c[3]*lambda[3]) / 2
}

// chooseFrame chooses the corners, and moves them to the front of the bins. It prefers near bins with little
// noise, since the differences then suffer the least cancellation. If the near bins lie on a line or a plane,
// as along a survey track, it uses an anchor as a corner.
func (l *local) chooseFrame() {
	const flat = 1e-6 // the least squared height, as a fraction of the neighbours' squared extent
	if l.frame = (frame{}); len(l.anchors) == 0 {
		return
	}
	extent := l.points[len(l.points)-1].minus(l.points[0]).square()
	signal := l.kernel.Roughness(math.Sqrt(extent)) + math.SmallestNonzeroFloat64
	for corner := range l.anchors {
		best, bestScore := -1, 0.0
		for at := corner; at < len(l.near); at++ {
			height := 1.0
			if corner > 0 {
				height = l.frame.height(l.points[at]).square()
			}
			score := height / (signal + l.bins.noise[l.near[at]])
			if score > bestScore && (corner == 0 || height > flat*extent) {
				best, bestScore = at, score
			}
		}
		if best < 0 {
			best = l.highestAnchor()
		}
		l.near[corner], l.near[best] = l.near[best], l.near[corner]
		l.points[corner], l.points[best] = l.points[best], l.points[corner]
		l.frame.add(l.points[corner])
	}
}

// highestAnchor returns the index in l.near of the anchor that is furthest from the frame's span. It appends
// that anchor if it is missing.
func (l *local) highestAnchor() int {
	best, highest := l.anchors[0], 0.0
	for _, bin := range l.anchors {
		if height := l.frame.height(pointOf(l.bins.centres.Row(bin))).square(); height > highest {
			best, highest = bin, height
		}
	}
	if !slices.Contains(l.near, best) {
		l.near, l.points = append(l.near, best), append(l.points, pointOf(l.bins.centres.Row(best)))
	}
	return slices.Index(l.near, best)
}

// eliminate computes row j of the Cholesky factor. A bin that the earlier ones determine to within rounding
// gets zero weight.
func (l *local) eliminate(j int) {
	q, data, stride := l.frame.size, l.factor.Data, l.factor.Stride
	multipliers, row := l.multipliers[:2*q+j], l.factor.Row(2*q + j)[j:]
	for k := range multipliers {
		multipliers[k] = data[k*stride+j]
	}
	terms := math.Abs(row[0])
	for r := range q {
		multipliers[r], multipliers[q+r] = multipliers[q+r], multipliers[r]
		terms += 2 * math.Abs(multipliers[r]*multipliers[q+r])
	}
	l.subtractRows(row, j, multipliers)
	if !(row[0] > lostShare*terms) {
		clear(row)
		return
	}
	reciprocal := 1 / math.Sqrt(row[0])
	floats.Scale(reciprocal, row)
	row[0] = reciprocal
}

// subtractRows subtracts multiples of the factor's first rows from dst, which starts at the given column.
func (l *local) subtractRows(dst []float64, column int, multipliers []float64) {
	data, stride, k := l.factor.Data, l.factor.Stride, 0
	for ; k+4 <= len(multipliers); k += 4 {
		l.linear.Axpy4(dst, data[k*stride+column:], stride, multipliers[k:k+4], -1)
	}
	for ; k < len(multipliers); k++ {
		l.linear.Axpy(dst, data[k*stride+column:][:len(dst)], -multipliers[k])
	}
}

// predict sets the kriging weights of the bins for the point x, and returns the variance of the prediction's
// error.
func (l *local) predict(weights, x []float64) float64 {
	q, p := l.frame.size, pointOf(x)
	weights = appendSquares(weights[:0], p, l.points)
	l.kernel.Values(weights, l.scratch[:len(weights)])
	var lambda [4]float64
	l.frame.coordinates(lambda[:], p)
	variance, terms, multipliers := l.atZero, l.atZero, l.multipliers[:2*q]
	for r := range q {
		multipliers[r], multipliers[q+r] = weights[r]-l.halfAmong(r, &lambda), lambda[r]
		variance -= 2 * multipliers[r] * lambda[r]
		terms += 2 * math.Abs(multipliers[r]*lambda[r])
	}
	others := weights[q:]
	if len(others) > 0 {
		l.subtractRows(others, 0, multipliers)
	}
	for j := range others {
		row := l.factor.Row(2*q + j)
		others[j] *= row[j]
		variance -= others[j] * others[j]
		simd.Axpy(others[j+1:], row[j+1:], -others[j])
	}
	for j := len(others) - 1; j >= 0; j-- {
		row := l.factor.Row(2*q + j)
		others[j] = (others[j] - simd.Dot(row[j+1:], others[j+1:])) * row[j]
	}
	for r := range q {
		weights[r] = lambda[r] - simd.Dot(l.factor.Row(r), others)
	}
	return max(variance, lostShare*terms)
}
