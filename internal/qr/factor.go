// Package qr solves least-squares problems without squaring their condition number.
//
// It factorises A = Q·R with column pivoting, choosing each pivot by its norm in A, and not after
// equilibration. Each row of R is then a scale factor times a row of modest entries. So for a ridge μ,
// R·Rᵀ + μI is well conditioned after diagonal scaling, however the columns of A differ in size, and
//
//	θ = Rᵀ(R·Rᵀ + μI)⁻¹Qᵀy
//
// is the ridge fit, or with μ = 0 the least-squares fit of least norm.
package qr

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/minnorm/minnorm/internal/chol"
	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/vec"
)

// A Problem is to minimise ‖Aθ − y‖² + Damping²·‖θ‖², for any y.
type Problem struct {
	// A is X with each column times its weight. X is kept, and never changed.
	X       tile.Dense
	Weights []float64 // nil: all 1
	Damping float64
	// Rounded means that X was computed, and so has rounding errors of its own.
	Rounded bool
	Origin  Monomials
	// A column counts as dependent if its part outside the span of the pivots is below Floor times its norm.
	// A Floor below the level of rounding error has no effect.
	Floor float64

	free int // the number of trailing columns that are practically unpenalised; see Extended
}

// A Factor solves a problem. It is immutable.
type Factor struct {
	Problem
	*pivoting
	rowScale []float64           // the factor on each row, or nil if the rows were not scaled
	scale    []float64           // the diagonal S, with Sₖ = √(Damping² + Rₖₖ²)
	b        tile.Dense          // (S⁻¹R)ᵀ, with its rows in the order of X's columns
	hidden   bool                // the rank is higher in exact arithmetic than rounding lets it appear
	normal   tile.Lower[float64] // the factor of S⁻¹(R·Rᵀ + Damping²·I)S⁻¹

	// If either of these is set, the fit is accurate at the training rows but may not be at new ones. blurred
	// means that the highest monomials keep too few digits of the differences between rows. nearlyRepeats
	// means that two rows are very close, which matters if a column was dropped.
	blurred, nearlyRepeats bool
}

// Bytes bounds what New needs for n rows and p columns, beside X.
func Bytes(ctx context.Context, n, p int) float64 {
	const perColumn = 3*panelWidth + 16
	rank, guard := min(n, p), 3*par.MatrixBytes(n, p+1)
	return par.MatrixBytes(n+rank+perColumn, p) + tile.LowerBytes(ctx, rank) + par.MatrixBytes(n, 4) + guard
}

// New factorises the problem.
func New(ctx context.Context, problem Problem) (*Factor, error) {
	f := &Factor{Problem: problem}
	if f.Weights == nil {
		f.Weights = vec.Ones(f.X.Cols)
	}
	if err := f.triangulate(ctx); err != nil {
		return nil, err
	}
	if err := f.factorNormal(ctx); err != nil {
		return nil, err
	}
	return f, f.checkDropped(par.Quiet(ctx))
}

// triangulate computes the pivoted QR factorisation. If every row might be interpolated, it first tries with
// the rows scaled to similar sizes. That does not change an interpolant, and keeps short rows from being lost
// in the rounding of long ones. If the rank then falls short, it factorises again without the scaling.
func (f *Factor) triangulate(ctx context.Context) (err error) {
	n, work := f.X.Rows, tile.New[float64](f.X.Cols, f.X.Rows)
	for _, level := range []bool{n <= f.X.Cols && f.Damping == 0, false} {
		if err := input.Transpose(ctx, work, f.X); err != nil {
			return err
		}
		f.rowScale = nil
		if level {
			f.rowScale = levelRows(work, f.Weights)
		}
		f.pivoting, err = pivot(ctx, work, f.Weights, max(f.Floor, roundingFloor(n)))
		if err != nil || f.rowScale == nil || f.rank == n {
			break
		}
	}
	return err
}

// levelRows scales up, by powers of two, the rows of X that are small in every column. work holds Xᵀ. It
// returns the factors, or nil if no row is that small.
func levelRows(work tile.Dense, weights []float64) []float64 {
	const short = 0x1p-6
	shares := make([]float64, work.Cols)
	for j, weight := range weights {
		if largest := simd.Largest(work.Row(j)); weight > 0 && largest > 0 {
			for i, v := range work.Row(j) {
				shares[i] = max(shares[i], math.Abs(v)/largest)
			}
		}
	}
	if slices.Min(shares) >= short {
		return nil
	}
	for i, share := range shares {
		_, exponent := math.Frexp(share)
		shares[i] = math.Ldexp(1, min(max(-exponent, 0), 1000))
	}
	tile.ScaleCols(work, shares)
	return shares
}

func (f *Factor) factorNormal(ctx context.Context) error {
	f.scale, f.b = make([]float64, f.rank), tile.New[float64](f.X.Cols, f.rank)
	for k := range f.scale {
		f.scale[k] = math.Hypot(f.columns[k].weight(), f.Damping)
	}
	err := input.EachRow(ctx, f.b, func(j int) error {
		c := f.columns[j]
		for k, v := range f.work.Row(j)[:min(j+1, f.rank)] {
			f.b.Row(c.index)[k] = v * c.size / f.scale[k]
		}
		return nil
	})
	if err != nil {
		return err
	}
	f.normal = tile.NewLower[float64](ctx, f.rank)
	if err := tile.ColNormal(ctx, f.normal, f.b, vec.Ones(f.b.Rows)); err != nil {
		return err
	}
	for k, s := range f.scale {
		*f.normal.At(k, k) += (f.Damping / s) * (f.Damping / s)
	}
	err = chol.Plain(par.Quiet(ctx), f.normal, 0)
	if errors.Is(err, chol.ErrSmallPivot) {
		return errs.Imprecise("the columns of x are linearly dependent to within rounding error")
	}
	return err
}

// Rank returns the numerical rank: the number of columns that differ from a combination of the others by more
// than rounding error. It does not depend on the columns' units.
func (f *Factor) Rank() int { return f.rank }

// Independent returns the indices of Rank linearly independent columns, in the order of the pivots.
func (f *Factor) Independent() (columns []int) {
	for _, c := range f.columns[:f.rank] {
		columns = append(columns, c.index)
	}
	return columns
}

// Sensitivity estimates the angle by which the column space turns, per unit of relative change in each
// column. Damping reduces it, by suppressing the directions that turn most.
func (f *Factor) Sensitivity() (worst float64) {
	for k, s := range f.scale {
		worst = max(worst, f.columns[k].noise*(f.columns[k].size/s))
	}
	return worst
}
