package poly

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/tile"
)

// MaxDegree is the highest degree at which moments determine the orthonormal polynomials to eight digits.
const MaxDegree = 10

// A Family is polynomials q₀ = 1, q₁, … of one variable, with qₖ of degree k.
type Family struct {
	Coef   tile.Dense // row k has the coefficients of qₖ
	Powers tile.Dense // row k has those of x^k in the qⱼ: the inverse of Coef

	moments []float64
	points  int // how many of the qₖ are not zero under the law
}

// Powers returns the family 1, x, x², …, which has only Coef.
func Powers(degree int) *Family {
	f := &Family{Coef: tile.New[float64](degree+1, degree+1)}
	for k := range degree + 1 {
		f.Coef.Row(k)[k] = 1
	}
	return f
}

// Orthonormal returns the orthonormal polynomials of a distribution up to a degree, by Gram–Schmidt, from its
// moments to at least twice that order. It reports false if no distribution has those moments. A distribution
// on m points has only m such polynomials; the later ones are monic, and vanish on those points.
func Orthonormal(moments []float64, degree int) (*Family, bool) {
	f := Powers(degree)
	f.Powers, f.moments, f.points = f.Coef.Clone(), moments, degree+1
	for k := 1; k <= degree; k++ {
		q, power := f.Coef.Row(k)[:k+1], f.Powers.Row(k)
		for range 2 { // the second pass removes the rounding error of the first
			for j := range min(k, f.points) {
				along := f.expect(q, f.polynomial(j))
				floats.AddScaled(q[:j+1], -along, f.polynomial(j))
				power[j] += along
			}
		}
		switch square := f.expect(q, q); {
		case math.Abs(square) <= 1e-12*moments[2*k]:
			f.points = min(f.points, k)
		case !(square > 0) || f.points < k:
			return nil, false
		default:
			power[k] = math.Sqrt(square)
			floats.Scale(1/power[k], q)
		}
	}
	return f, true
}

func (f *Family) polynomial(k int) []float64 { return f.Coef.Row(k)[:k+1] }

// expect returns E[p·q].
func (f *Family) expect(p, q []float64) (sum float64) {
	for i, c := range p {
		sum += c * floats.Dot(q, f.moments[i:i+len(q)])
	}
	return sum
}

// triple returns E[q_a·q_b·q_c], exactly zero where it is within rounding of that.
func (f *Family) triple(a, b, c int) float64 {
	if max(a, b, c) >= f.points || 2*max(a, b, c) > a+b+c {
		return 0
	}
	var sum, size float64
	for i, u := range f.polynomial(a) {
		for j, v := range f.polynomial(b) {
			for k, w := range f.polynomial(c) {
				term := u * v * w * f.moments[i+j+k]
				sum, size = sum+term, size+math.Abs(term)
			}
		}
	}
	if math.Abs(sum) <= 1e-14*size {
		return 0
	}
	return sum
}

// ThirdMomentShare returns the share of triples of distinct features, on d
// coordinates and up to a degree, whose product has a mean other than zero.
func (f *Family) ThirdMomentShare(d, degree int) float64 {
	count := func(equal int) float64 { // the triples whose first few features are equal
		return countTriples(d, degree, func(r [3]int) bool {
			return slices.Min(r[:equal]) == slices.Max(r[:equal]) && f.triple(r[0], r[1], r[2]) != 0
		})
	}
	features, _ := Count(d, degree)
	p := float64(features)
	return (count(1) - 3*count(2) + 2*count(3)) / max(p*(p-1)*(p-2), 1)
}

// countTriples counts the triples of multi-indices whose exponents are allowed
// in every coordinate: the d-th power of one coordinate's generating function.
func countTriples(d, degree int, allowed func([3]int) bool) (total float64) {
	side := degree + 1
	exponents := func(i int) [3]int { return [3]int{i % side, i / side % side, i / side / side} }
	multiply := func(p, q []float64) []float64 {
		product := make([]float64, len(p))
		for i, u := range p {
			for j, v := range q[:len(p)-i] {
				if r, s := exponents(i), exponents(j); max(r[0]+s[0], r[1]+s[1]) <= degree {
					product[i+j] += u * v
				}
			}
		}
		return product
	}
	square, power := make([]float64, side*side*side), make([]float64, side*side*side)
	for i := range square {
		if allowed(exponents(i)) {
			square[i] = 1
		}
	}
	for power[0] = 1; d > 0; d, square = d/2, multiply(square, square) {
		if d%2 == 1 {
			power = multiply(power, square)
		}
	}
	return floats.Sum(power)
}

// Coefficient returns coef[i], or 0 outside it.
func Coefficient(coef []float64, i int) float64 {
	if i < 0 || i >= len(coef) {
		return 0
	}
	return coef[i]
}

// Trim drops the zeros at the end of coef.
func Trim(coef []float64) []float64 {
	for len(coef) > 0 && coef[len(coef)-1] == 0 {
		coef = coef[:len(coef)-1]
	}
	return coef
}

// Eval returns Σ coef[i]·t^i.
func Eval(coef []float64, t float64) (sum float64) {
	for i := len(coef) - 1; i >= 0; i-- {
		sum = sum*t + coef[i]
	}
	return sum
}
