package simd

import "math"

// maps is one implementation of the elementwise maps. An entry's result does
// not depend on its place in the slice.
type maps struct {
	exp        func(v []float64, scale float64)
	log        func(v []float64)
	sqrt       func(v []float64)
	cos        func(v []float64)
	multiply   func(dst, x, y []float64)
	polynomial func(v, coef []float64, scale float64)
	distances  func(v, norms []float64, norm, nearness float64) bool
	angles     func(gap, angle, sine []float64)
}

// Exp replaces each v by exp(scale·v).
func Exp(v []float64, scale float64) { best.exp(v, scale) }

// Log replaces each v, which is finite and not negative, by its logarithm. Below the least
// normal number that is only roughly right, and so it is finite at zero.
func Log(v []float64) { best.log(v) }

// Cos replaces each v by its cosine, with an absolute error of a few ε while |v| is below 1e15.
func Cos(v []float64) { best.cos(v) }

// Sqrt replaces each v by its square root.
func Sqrt(v []float64) { best.sqrt(v) }

// Multiply sets each entry of dst to the product of those of x and y.
func Multiply(dst, x, y []float64) { best.multiply(dst, x[:len(dst)], y[:len(dst)]) }

// Polynomial replaces each v by Σ coef[i]·(scale·v)^i. coef is not empty.
func Polynomial(v, coef []float64, scale float64) {
	_ = coef[0]
	best.polynomial(v, coef, scale)
}

// Distances turns inner products into squared distances, given both squared
// norms: v[i] = norm + norms[i] − 2·v[i]. It reports whether any is [Near].
func Distances(v, norms []float64, norm, nearness float64) bool {
	return best.distances(v, norms[:len(v)], norm, nearness)
}

// Near reports whether a squared distance has lost too many digits to cancellation, because it is at most
// nearness times the sum of the squared norms that it came from. It also reports true after an overflow.
func Near(distance, norms, nearness float64) bool { return !(distance > nearness*norms) }

// Angles sets θ and sin θ from each gap = 1 − cos θ, which lies in [0, 2].
func Angles(gap, angle, sine []float64) { best.angles(gap, angle[:len(gap)], sine[:len(gap)]) }

// FirstNotFinite returns the index of the first NaN or infinity in v, or −1.
func FirstNotFinite(v []float64) int {
	if Dot(v, v) <= math.MaxFloat64 {
		return -1
	}
	for i, x := range v {
		if !(math.Abs(x) <= math.MaxFloat64) {
			return i
		}
	}
	return -1
}

// Largest returns the largest magnitude in v, which holds no NaN.
func Largest(v []float64) (largest float64) {
	for _, x := range v {
		x = math.Abs(x)
		if x > largest {
			largest = x
		}
	}
	return largest
}

// Least returns the least entry of v, which holds no NaN. It tests four entries with one branch, which is
// seldom taken and so is well predicted.
func Least(v []float64) float64 {
	least := math.Inf(1)
	for ; len(v) >= 4; v = v[4:] {
		if v[0] < least || v[1] < least || v[2] < least || v[3] < least {
			least = min(v[0], v[1], v[2], v[3])
		}
	}
	for _, x := range v {
		least = min(least, x)
	}
	return least
}

// Normalise divides v by the power of two that brings its largest magnitude into [1, 2), and returns that
// power. The division causes no rounding error.
func Normalise(v []float64) float64 {
	_, exponent := math.Frexp(Largest(v))
	unit := math.Ldexp(1, exponent-1)
	for i := range v {
		v[i] /= unit
	}
	return unit
}

func exp(v []float64, scale float64) {
	for i, x := range v {
		v[i] = math.Exp(scale * x)
	}
}

func log(v []float64) {
	for i, x := range v {
		v[i] = math.Log(max(x, 0x1p-1022))
	}
}

func cos(v []float64) {
	for i, x := range v {
		v[i] = math.Cos(x)
	}
}

func sqrt(v []float64) {
	for i, x := range v {
		v[i] = math.Sqrt(x)
	}
}

func multiply(dst, x, y []float64) {
	for i := range dst {
		dst[i] = x[i] * y[i]
	}
}

func polynomial(v, coef []float64, scale float64) {
	for i, x := range v {
		sum := coef[len(coef)-1]
		for j := len(coef) - 2; j >= 0; j-- {
			sum = sum*(scale*x) + coef[j]
		}
		v[i] = sum
	}
}

func distances(v, norms []float64, norm, nearness float64) (near bool) {
	for i, x := range v {
		v[i] = norm + norms[i] - 2*x
		near = near || Near(v[i], norm+norms[i], nearness)
	}
	return near
}

func angles(gap, angle, sine []float64) {
	for i, g := range gap {
		sine[i] = math.Sqrt(g * (2 - g))
		angle[i] = math.Atan2(sine[i], 1-g)
	}
}

// Gate returns Σ weights[j]·relu(v[j]), and replaces each v by 1 if it is positive and by 0 if not.
func Gate(v, weights []float64) float64 { return best.gate(v, weights[:len(v)]) }

func gate(v, weights []float64) (sum float64) {
	for j, x := range v {
		sum += weights[j] * max(x, 0)
		v[j] = min(math.Ceil(max(x, 0)), 1)
	}
	return sum
}
