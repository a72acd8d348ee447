// Package isometry measures the restricted lower isometry, which bounds the smallest non-zero eigenvalue of a
// kernel matrix whose series is truncated at a degree ι. It also builds the matrices used in the proof.
// minnorm.RestrictedLowerIsometry defines the symbols.
package isometry

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/minnorm/minnorm/internal/chol"
	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/poly"
	"github.com/minnorm/minnorm/internal/sample"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

// A Lemma holds the rows x, and a kernel's power series truncated at degree ι. Every method of the zero value
// returns an error.
type Lemma struct {
	x    tile.Dense
	coef []float64 // α₀ to α_ι
}

// An Eigenvalue is the smallest non-zero eigenvalue of K^[≤ι], with the condition number and numerical rank
// that show how far to trust it.
type Eigenvalue struct {
	Value, Condition float64
	Rank             int
}

var errNoEigenvalue = fmt.Errorf("%w: the filtered kernel is zero, so it has no non-zero eigenvalue; "+
	"raise the degree, or use other rows", errs.ErrArgument)

// Coefficients returns the coefficients of a series up to a degree. It is an error if any is negative.
func Coefficients(coefficient func(i int) float64, degree int) ([]float64, error) {
	coef := make([]float64, degree+1)
	for i := range coef {
		coef[i] = coefficient(i)
		if err := input.Finite(fmt.Sprintf("the kernel's Coefficient(%d)", i), coef[i]); err != nil {
			return nil, err
		}
		if coef[i] < 0 {
			return nil, fmt.Errorf("%w: the kernel's Coefficient(%d) is %v; the lemma needs none to be negative",
				errs.ErrNotPositiveSemidefinite, i, coef[i])
		}
	}
	return coef, nil
}

// Measure copies x and finds the eigenvalue. The caller has checked with poly.Count that the number of
// features fits in an int. With onSphere, the rows are first scaled to length √d.
func Measure(ctx context.Context, x mat.Matrix, coef []float64, onSphere bool) (Lemma, Eigenvalue, error) {
	// Degrees past the last coefficient have only zero features.
	terms := len(poly.Trim(coef))
	if terms == 0 {
		return Lemma{}, Eigenvalue{}, errNoEigenvalue
	}
	n, d := x.Dims()
	p, _ := poly.Count(d, terms-1)
	held := 3*par.MatrixBytes(n, d) + chol.Bytes(ctx, min(n, p))
	if p <= n {
		held += tile.LowerBytes(ctx, p) + featureBytes(n, d, p)
	}
	if err := par.Claim(ctx, fmt.Sprintf("a matrix of order %d", min(n, p)), held); err != nil {
		return Lemma{}, Eigenvalue{}, err
	}
	rows, err := ownRows(ctx, x, onSphere)
	if err != nil {
		return Lemma{}, Eigenvalue{}, err
	}
	l := Lemma{x: rows, coef: coef}
	least, err := l.leastEigenvalue(ctx, min(n, p), held)
	return l, least, err
}

func ownRows(ctx context.Context, x mat.Matrix, onSphere bool) (tile.Dense, error) {
	rows, err := input.Own(ctx, "x", x)
	if err != nil || !onSphere {
		return rows, err
	}
	return rows, input.EachRow(ctx, rows, func(i int) error {
		sample.ScaleToSphere(rows.Row(i))
		if math.IsNaN(rows.Row(i)[0]) {
			return fmt.Errorf("%w: row %d of x is zero, so it cannot be scaled to length √d; drop it",
				errs.ErrArgument, i)
		}
		return nil
	})
}

func (l Lemma) leastEigenvalue(ctx context.Context, order int, held float64) (Eigenvalue, error) {
	factor, err := l.factorise(ctx, held)
	if err != nil {
		return Eigenvalue{}, err
	}
	if factor.Rank == 0 {
		return Eigenvalue{}, errNoEigenvalue
	}
	least := Eigenvalue{Rank: factor.Rank, Condition: factor.Condition}
	least.Value, err = factor.LeastEigenvalue(ctx)
	if err != nil || least.Rank == order {
		return least, err
	}
	factor, err = l.balanced().factorise(ctx, held)
	if err != nil {
		return Eigenvalue{}, err
	}
	if factor.Rank > least.Rank {
		return Eigenvalue{}, fmt.Errorf("%w: the rank is at least %d, but rounding hides all eigenvalues except %d; "+
			"centre the rows, lower the degree, or use more rows than features",
			errs.ErrNoConvergence, factor.Rank, least.Rank)
	}
	return least, nil
}

// factorise factorises the smaller of K^[≤ι] and Θ.
func (l Lemma) factorise(ctx context.Context, held float64) (_ *chol.Factor, err error) {
	var smaller tile.Source
	coef := poly.Trim(l.coef)
	if p, _ := poly.Count(l.x.Cols, len(coef)-1); p <= l.x.Rows {
		smaller, err = l.featureProducts(ctx, coef)
	} else {
		smaller, err = l.rowProducts(ctx)
	}
	if err != nil {
		return nil, err
	}
	smaller.Rounding = 8 * float64(l.x.Rows+64) // allows for rounding in the long sums and in the pivots
	return chol.New(ctx, tile.NewLower[float64](ctx, smaller.Rows), smaller, 0, held)
}

// balanced returns a problem of the same rank that is usually far better conditioned, to distinguish a zero
// eigenvalue from one that rounding hides. The rank does not depend on the sizes of the coefficients or of
// the columns. Nor does it change when a column is centred, unless some degree has a zero coefficient.
func (l Lemma) balanced() Lemma {
	coef := slices.Clone(poly.Trim(l.coef))
	for i, c := range coef {
		coef[i] = math.Ceil(min(c, 1))
	}
	columns := l.x.Transposed()
	for j := range columns.Rows {
		column := columns.Row(j)
		if !slices.Contains(coef, 0) {
			floats.AddConst(-stat.Mean(column, nil), column)
		}
		simd.Normalise(column)
	}
	return Lemma{x: columns.Transposed(), coef: coef}
}
