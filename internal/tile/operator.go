package tile

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/vec"
)

// An Operator is a symmetric matrix that can multiply vectors, and knows how far off its products
// may be. It need not go through the matrix's entries to do either.
type Operator interface {
	// Apply adds the matrix times each row of v to that row of dst.
	Apply(ctx context.Context, stage string, dst, v Dense) error
	// ErrorBounds bounds the length of the error in each of those products, at little cost.
	ErrorBounds(v Dense) []float64
	// Errors estimates those lengths more closely, at about the cost of Apply.
	Errors(ctx context.Context, v Dense) ([]float64, error)
}

// Entrywise is the Operator that multiplies by every entry of a symmetric source. No entry may
// exceed the root of the product of the Sizes of its row and its column, as holds for the
// diagonal of a semidefinite matrix.
type Entrywise struct {
	Source
	Sizes      []float64
	EntryError float64 // relative
}

// terms returns each row of v times the roots of the sizes, in units that keep its squares
// finite, and the error that one such unit makes.
func (e Entrywise) terms(v Dense) (terms Dense, roots, units []float64) {
	terms, roots = v.Clone(), vec.Map(e.Sizes, func(size float64) float64 { return math.Sqrt(max(size, 0)) })
	ScaleCols(terms, roots)
	for i := range terms.Rows {
		units = append(units, e.EntryError*simd.Normalise(terms.Row(i)))
	}
	return terms, roots, units
}

// ErrorBounds takes every entry to be as large as it may be.
func (e Entrywise) ErrorBounds(v Dense) []float64 {
	terms, roots, bounds := e.terms(v)
	for i := range bounds {
		bounds[i] *= floats.Norm(roots, 2) * floats.Norm(terms.Row(i), 2)
	}
	return bounds
}

// Errors adds up the squares of the errors that the entries make.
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
