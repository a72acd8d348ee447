package tile

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/vec"
)

// An Operator is a symmetric matrix that can multiply vectors, and can bound the error of its products. It
// need not form the matrix's entries to do either.
type Operator interface {
	// Apply adds the matrix times each row of v to that row of dst.
	Apply(ctx context.Context, stage string, dst, v Dense) error
	// ErrorBounds bounds the norm of the error in each of those products, at little cost.
	ErrorBounds(v Dense) []float64
	// Errors estimates those norms more closely, at about the cost of Apply.
	Errors(ctx context.Context, v Dense) ([]float64, error)
}

// Entrywise is the Operator that multiplies by every entry of a symmetric source. Entry (i, j) must be at
// most √(Sizes[i]·Sizes[j]) in magnitude, which holds if Sizes is the diagonal of a semidefinite matrix.
type Entrywise struct {
	Source
	Sizes      []float64
	EntryError float64 // the relative error of each entry
}

// terms returns v with each column j multiplied by roots[j] = √Sizes[j], and with each row normalised so that
// its squares do not overflow. units holds each row's normalising divisor, times EntryError.
func (e Entrywise) terms(v Dense) (terms Dense, roots, units []float64) {
	terms, roots = v.Clone(), vec.Map(e.Sizes, func(size float64) float64 { return math.Sqrt(max(size, 0)) })
	ScaleCols(terms, roots)
	for i := range terms.Rows {
		units = append(units, e.EntryError*simd.Normalise(terms.Row(i)))
	}
	return terms, roots, units
}

// ErrorBounds assumes that every entry is as large as Sizes allows.
func (e Entrywise) ErrorBounds(v Dense) []float64 {
	terms, roots, bounds := e.terms(v)
	for i := range bounds {
		bounds[i] *= floats.Norm(roots, 2) * floats.Norm(terms.Row(i), 2)
	}
	return bounds
}

// Errors treats the errors of the entries as independent, and so adds their squares.
func (e Entrywise) Errors(ctx context.Context, v Dense) ([]float64, error) {
	terms, roots, estimates := e.terms(v)
	floats.Mul(terms.Data, terms.Data)
	sums, scale := New[float64](v.Rows, v.Cols), make([]float64, len(roots))
	for i, root := range roots {
		if root > 0 {
			scale[i] = 1 / root
		}
	}
	err := e.Squares(scale).Apply(ctx, "rounding", sums, terms)
	simd.Sqrt(sums.Data)
	ScaleCols(sums, roots)
	for i := range estimates {
		estimates[i] *= floats.Norm(sums.Row(i), 2)
	}
	return estimates, err
}
