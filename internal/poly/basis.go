// Package poly builds polynomial features of many coordinates, and the
// orthonormal polynomials of one.
package poly

import (
	"context"
	"math"
	"math/big"

	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

// Count returns C(d+degree, degree), or false if an int cannot hold it.
func Count(d, degree int) (int, bool) {
	count, top := big.NewInt(1), big.NewInt(int64(max(d, degree)))
	for i := range int64(min(d, degree)) {
		count.Mul(count, top.Add(top, big.NewInt(1))).Quo(count, big.NewInt(i+1))
		if count.Cmp(big.NewInt(math.MaxInt)) > 0 {
			return 0, false
		}
	}
	return int(count.Int64()), true
}

// A feature is a monomial. It is stored as a power of its lowest-numbered coordinate, times an earlier
// feature, rest, that has only higher-numbered coordinates. Feature 0 is the constant.
type feature struct{ coordinate, power, rest int }

// A Basis is the multi-indices up to a degree, by degree and then in dictionary
// order: 1, x₁, x₂, x₁², x₁x₂, x₂².
type Basis struct {
	d, degree int
	features  []feature
	// Weights holds √(c_r·α_|r|/d^|r|), with the multinomial coefficient c_r.
	Weights []float64
}

// BasisBytes bounds what a Basis takes for each feature.
const BasisBytes = 64

// NewBasis returns the monomial features of the kernel Σ coef[i]·(⟨x,z⟩/d)^i. Their number must fit in an int
// (see Count).
func NewBasis(d int, coef []float64) *Basis {
	count, _ := Count(d, len(coef)-1)
	b := &Basis{
		d:        d,
		degree:   len(coef) - 1,
		features: append(make([]feature, 0, count), feature{coordinate: d}),
		Weights:  make([]float64, count),
	}
	shares := append(make([]float64, 0, count), 1) // c_r/d^|r|
	b.Weights[0] = math.Sqrt(coef[0])
	for degree, from := 1, 0; degree <= b.degree; degree++ {
		end := len(b.features)
		for j := range d {
			for b.features[from].coordinate < j {
				from++
			}
			for lower := from; lower < end; lower++ {
				f := feature{coordinate: j, power: 1, rest: lower}
				if old := b.features[lower]; old.coordinate == j {
					f = feature{coordinate: j, power: old.power + 1, rest: old.rest}
				}
				share := shares[lower] * float64(degree) / float64(f.power) / float64(d)
				b.Weights[len(shares)] = math.Sqrt(coef[degree]) * math.Sqrt(share)
				b.features, shares = append(b.features, f), append(shares, share)
			}
		}
		from = end
	}
	return b
}

// Exponents sets r, which is zero, to the multi-index of feature i.
func (b *Basis) Exponents(r []int, i int) {
	for ; i != 0; i = b.features[i].rest {
		r[b.features[i].coordinate] = b.features[i].power
	}
}

// Eval gives dst a row for each feature, without its weight, and a column for
// each row of x. The family's polynomials take the place of the powers.
func (b *Basis) Eval(dst *tile.Dense, x tile.Dense, family *Family) tile.Dense {
	values, columns := dst.Reshape(len(b.features), x.Rows), x.Transposed()
	single := make([]int, b.d*(b.degree+1)) // the feature that is one power alone
	for i, f := range b.features {
		row := values.Row(i)
		switch {
		case i == 0:
			simd.Polynomial(row, []float64{1}, 0)
		case f.rest == 0:
			single[f.power*b.d+f.coordinate] = i
			copy(row, columns.Row(f.coordinate))
			simd.Polynomial(row, family.Coef.Row(f.power)[:f.power+1], 1)
		default:
			simd.Multiply(row, values.Row(single[f.power*b.d+f.coordinate]), values.Row(f.rest))
		}
	}
	return values
}

// An Entry is an entry of a sparse matrix.
type Entry struct {
	Row, Col int
	Value    float64
}

// ChangeBytes bounds what Change takes.
func ChangeBytes(d, degree int) float64 { return 100 * changeEntries(d, degree) }

// changeEntries counts the pairs s ≤ r, which are multi-indices on 2d coordinates.
func changeEntries(d, degree int) float64 {
	entries := 1.0
	for i := range degree {
		entries *= (2*float64(d) + float64(i+1)) / float64(i+1)
	}
	return entries
}

// Change extends a change of polynomial basis from one coordinate to the weighted features. If row r of lower
// holds the coefficients of one family's polynomial r in another family, then column r of the result does the
// same for feature r. No weight may be zero.
func (b *Basis) Change(ctx context.Context, lower tile.Dense) ([]Entry, error) {
	entries, err := b.Expand(ctx, func(_, power int) []float64 { return lower.Row(power)[:power+1] })
	for i, e := range entries {
		entries[i].Value *= b.Weights[e.Col] / b.Weights[e.Row]
	}
	return entries, err
}

// Expand is Change without the weights, and with a change of its own for each coordinate.
func (b *Basis) Expand(ctx context.Context, change func(coordinate, power int) []float64) ([]Entry, error) {
	index, starts := map[feature]int{}, []int{0, 1}
	entries := append(make([]Entry, 0, int(changeEntries(b.d, b.degree))+1), Entry{Row: 0, Col: 0, Value: 1})
	for i := 1; i < len(b.features); i++ {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		f := b.features[i]
		index[f] = i
		for _, e := range entries[starts[f.rest]:starts[f.rest+1]] {
			for power, c := range change(f.coordinate, f.power) {
				row := e.Row
				if power > 0 {
					row = index[feature{coordinate: f.coordinate, power: power, rest: e.Row}]
				}
				entries = append(entries, Entry{Row: row, Col: i, Value: c * e.Value})
			}
		}
		starts = append(starts, len(entries))
	}
	return entries, ctx.Err()
}

// AddGradient adds to each row of dst the gradient of Σ coef[i]·(monomial i) at that row of x.
// It differentiates in reverse mode, so a row costs about as much as its monomials do.
func (b *Basis) AddGradient(dst, x tile.Dense, coef []float64) {
	values, adjoints := make([]float64, len(b.features)), make([]float64, len(b.features))
	powers := tile.New[float64](b.degree+1, b.d)
	for r := range x.Rows {
		simd.Polynomial(powers.Row(0), []float64{1}, 0)
		for power := range b.degree {
			simd.Multiply(powers.Row(power+1), powers.Row(power), x.Row(r))
		}
		values[0] = 1
		for i, f := range b.features[1:] {
			values[1+i] = powers.Row(f.power)[f.coordinate] * values[f.rest]
		}
		copy(adjoints, coef)
		for i := len(b.features) - 1; i > 0; i-- {
			f := b.features[i]
			adjoints[f.rest] += adjoints[i] * powers.Row(f.power)[f.coordinate]
			dst.Row(r)[f.coordinate] += adjoints[i] * float64(f.power) *
				powers.Row(f.power - 1)[f.coordinate] * values[f.rest]
		}
	}
}

// Derivative returns the coefficients of a polynomial's derivative. There is at least one.
func Derivative(coef []float64) []float64 {
	derivative := make([]float64, max(len(coef)-1, 1))
	for i := 1; i < len(coef); i++ {
		derivative[i-1] = float64(i) * coef[i]
	}
	return derivative
}
