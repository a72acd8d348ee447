// Package trend handles the polynomial trend of a fit, which is not penalised by the fit's norm. Let P hold
// the values of the monomials at the rows, and let A = K + ridge·I. The kernel's coefficients a and the
// trend's coefficients c solve
//
//	A·a + P·c = y,  Pᵀa = 0.
//
// Here Q is an orthonormal basis of P's range, and Π = I − QQᵀ.
package trend

import (
	"context"
	"math"
	"slices"

	"github.com/minnorm/minnorm/internal/poly"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/vec"
)

// HighestDegree bounds the degree of a trend. Monomials are numerically dependent in float64 well before it.
const HighestDegree = 32

// Polynomials are the monomials of (x − Centre)/Scale, in package poly's order. On raw columns such as years,
// the monomials of x itself would lose every digit. Polynomials are immutable.
type Polynomials struct {
	Degree        int
	Centre, Scale []float64 // empty at degree 0

	basis  *poly.Basis
	powers *poly.Family
}

// New takes ownership of centre and scale. The number of monomials must be small enough for poly.Count.
func New(degree int, centre, scale []float64) *Polynomials {
	basis := poly.NewBasis(len(centre), vec.Ones(degree+1))
	return &Polynomials{Degree: degree, Centre: centre, Scale: scale, basis: basis, powers: poly.Powers(degree)}
}

// Around returns the polynomials whose Centre and Scale map the rows into [−1, 1]. Each Scale is a power of
// two.
func Around(rows tile.Dense, degree int) *Polynomials {
	if degree == 0 {
		return New(0, nil, nil)
	}
	low, high := slices.Clone(rows.Row(0)), slices.Clone(rows.Row(0))
	for i := range rows.Rows {
		for j, v := range rows.Row(i) {
			low[j], high[j] = min(low[j], v), max(high[j], v)
		}
	}
	centre, scale := make([]float64, rows.Cols), make([]float64, rows.Cols)
	for j := range centre {
		_, exponent := math.Frexp(high[j]/2 - low[j]/2)
		centre[j], scale[j] = high[j]/2+low[j]/2, math.Ldexp(1, min(exponent, 1023))
	}
	return New(degree, centre, scale)
}

// Count returns the number of monomials.
func (p *Polynomials) Count() int { return len(p.basis.Weights) }

// At returns a row for each monomial, with its value at each of the rows.
func (p *Polynomials) At(rows tile.Dense) tile.Dense {
	return p.basis.Eval(new(tile.Dense), p.moved(rows), p.powers)
}

func (p *Polynomials) moved(rows tile.Dense) tile.Dense {
	moved := tile.New[float64](rows.Rows, len(p.Centre))
	for i := range moved.Rows {
		for j, centre := range p.Centre {
			moved.Row(i)[j] = (rows.Row(i)[j] - centre) / p.Scale[j]
		}
	}
	return moved
}

// AddGradient adds to dst the gradient of one polynomial at each of the rows.
func (p *Polynomials) AddGradient(dst, rows tile.Dense, coef []float64) {
	if p.Degree == 0 {
		return
	}
	gradients := tile.New[float64](rows.Rows, rows.Cols)
	p.basis.AddGradient(gradients, p.moved(rows), coef)
	tile.ScaleCols(gradients, vec.Map(p.Scale, func(scale float64) float64 { return 1 / scale }))
	dst.Add(1, gradients)
}

// A Fit is a polynomial for each target. The zero value is no trend.
type Fit struct {
	*Polynomials
	Coef tile.Dense // a row for each target
}

// Raw returns the coefficients of the monomials of x itself, with a column for each target.
func (f Fit) Raw() tile.Dense {
	binomial := func(j, power int) []float64 { // ((x − centre)/scale)^power
		terms := append(make([]float64, 0, power+1), 1)
		for range power {
			terms = append(terms, 0)
			for r := len(terms) - 1; r >= 0; r-- {
				terms[r] = (poly.Coefficient(terms, r-1) - f.Centre[j]*terms[r]) / f.Scale[j]
			}
		}
		return terms
	}
	entries, _ := f.basis.Expand(context.Background(), binomial)
	raw, coef := tile.New[float64](f.Count(), f.Coef.Rows), f.Coef.Transposed()
	for _, e := range entries {
		raw.RowRange(e.Row, 1).Add(e.Value, coef.RowRange(e.Col, 1))
	}
	return raw
}
