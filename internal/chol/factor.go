package chol

import (
	"context"
	"errors"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/scalar"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/vec"
)

// A Factor applies the pseudo-inverse of a positive semidefinite matrix A.
// It is immutable.
type Factor struct {
	// Rank is the numerical rank of A after scaling to unit diagonal.
	Rank int
	// Condition estimates the 1-norm condition number at unit diagonal; for a
	// singular A, on the Rank rows that were kept.
	Condition float64

	l     tile.Lower[float64] // the factor of the first Rank rows, after scaling and pivoting
	scale []float64           // in pivot order
	order []int               // nil without pivoting
	span  *projector          // projects onto the range of A; nil at full rank
}

// Bytes bounds what New needs for a matrix of order n and full rank.
func Bytes(ctx context.Context, n int) float64 {
	const vectors = pivotBlock + 8
	return tile.LowerBytes(ctx, n) + 8*float64(n)*float64(vectors+n/tile.Edge(ctx, n))
}

// New factorises a symmetric source plus ridge·I, in the storage a. held is the memory that the caller has
// claimed, including Bytes. For a singular matrix, New claims more.
func New(ctx context.Context, a tile.Lower[float64], source tile.Source, ridge, held float64) (*Factor, error) {
	if err := source.FillLower(ctx, "Gram matrix", a); err != nil {
		return nil, err
	}
	return Filled(ctx, a, source, ridge, held)
}

// Filled is New for storage that already holds the source.
func Filled(ctx context.Context, a tile.Lower[float64], source tile.Source, ridge, held float64) (*Factor, error) {
	s, err := newScaling(a, ridge)
	if err != nil {
		return nil, err
	}
	floor := max(PivotFloor(a.N), source.Rounding*scalar.Epsilon)
	f, err := s.definite(ctx, floor)
	if !errors.Is(err, ErrSmallPivot) {
		return f, err
	}

	f = &Factor{scale: s.scale}
	s.sums.Zero()
	if err := source.FillLower(ctx, "Gram matrix", a); err != nil {
		return nil, err
	}
	if err := s.scaleInPlace(ctx); err != nil {
		return nil, err
	}
	f.order, f.Rank, err = pivoted(ctx, a, f.scale, floor)
	if err != nil {
		return nil, err
	}
	f.l, f.scale = a.Leading(f.Rank), tile.Gather(make([]float64, a.N), f.scale, f.order)
	if f.Rank < a.N {
		f.span, err = newProjector(par.Quiet(ctx), a, f.Rank, f.scale, held)
		if err != nil {
			return nil, err
		}
	}
	return f, f.estimate(ctx, s)
}

// Definite is Filled for a matrix of full rank. For any other matrix it returns ErrSmallPivot.
func Definite(ctx context.Context, a tile.Lower[float64], ridge float64) (*Factor, error) {
	s, err := newScaling(a, ridge)
	if err != nil {
		return nil, err
	}
	return s.definite(ctx, PivotFloor(a.N))
}

// definite factorises without pivoting. Many singular matrices have no small pivot, so it also requires the
// estimated condition number to be below 1/floor.
func (s *scaling) definite(ctx context.Context, floor float64) (*Factor, error) {
	plain := factorisation[float64]{rule: above(floor), prepare: func(i, j int) { scaleTile(s, s.a, i, j) }}
	if err := plain.run(ctx, s.a); err != nil {
		return nil, err
	}
	f := &Factor{Rank: s.a.N, l: s.a, scale: s.scale}
	if err := f.estimate(ctx, s); err != nil {
		return nil, err
	}
	if !(f.Condition*floor < 1) {
		return nil, ErrSmallPivot
	}
	return f, nil
}

func (f *Factor) estimate(ctx context.Context, s *scaling) error {
	inverse, err := inverseNorm(ctx, f.l)
	f.Condition = s.norm() * inverse
	return err
}

// PivotFloor returns the pivot, at unit diagonal, below which a row may be dependent on the earlier ones to
// within rounding. For small n the usual n·ε is too low: it misses one singular matrix in a thousand.
func PivotFloor(n int) float64 { return float64(n+64) * scalar.Epsilon }

// Solve replaces each row x by A⁺x.
func (f *Factor) Solve(ctx context.Context, x tile.Dense) error {
	f.permute(x, tile.Gather)
	if err := f.span.project(ctx, x); err != nil {
		return err
	}
	basis := x.ColRange(0, f.Rank)
	tile.ScaleCols(basis, f.scale)
	if err := Solve(ctx, f.l, basis); err != nil {
		return err
	}
	tile.ScaleCols(basis, f.scale)
	x.ColRange(f.Rank, x.Cols).Zero()
	if err := f.span.project(ctx, x); err != nil {
		return err
	}
	f.permute(x, scatter)
	return nil
}

// Energies returns xᵀA⁺x for each row x in the range of A, and overwrites the rows.
func (f *Factor) Energies(ctx context.Context, x tile.Dense) ([]float64, error) {
	f.permute(x, tile.Gather)
	basis := x.ColRange(0, f.Rank)
	tile.ScaleCols(basis, f.scale)
	err := Forward(ctx, f.l, basis)
	return vec.Generate(x.Rows, func(i int) float64 { return simd.Dot(basis.Row(i), basis.Row(i)) }), err
}

// LogDet returns log det A. A must have full rank.
func (f *Factor) LogDet() (sum float64) {
	for i, pivot := range f.l.Diagonal() {
		sum += 2 * math.Log(pivot/f.scale[i])
	}
	return sum
}

// HasClearRank reports whether the smallest kept pivots are far above rounding error. If not, A may have a
// higher rank, with further eigenvalues that rounding hides.
func (f *Factor) HasClearRank() bool { return f.Condition*PivotFloor(len(f.scale)) <= 1e-4 }

// Project replaces each row by its projection on the range of A.
func (f *Factor) Project(ctx context.Context, x tile.Dense) error {
	f.permute(x, tile.Gather)
	defer f.permute(x, scatter)
	return f.span.project(ctx, x)
}

// InverseDiagonal returns the diagonal of A⁻¹. A must have full rank.
func (f *Factor) InverseDiagonal(ctx context.Context) ([]float64, error) {
	diagonal, err := inverseDiagonal(ctx, f.l)
	if err != nil {
		return nil, err
	}
	for i, s := range f.scale {
		diagonal[i] *= s * s
	}
	f.permute(tile.Vector(diagonal), scatter)
	return diagonal, nil
}

func (f *Factor) permute(x tile.Dense, move func(dst, src []float64, order []int) []float64) {
	if f.order == nil {
		return
	}
	moved := make([]float64, x.Cols)
	for i := range x.Rows {
		copy(x.Row(i), move(moved, x.Row(i), f.order))
	}
}

func scatter(dst, src []float64, order []int) []float64 {
	for i, to := range order {
		dst[to] = src[i]
	}
	return dst
}

// Unscale overwrites the storage of a factor from Definite with the L of the unscaled A = L·Lᵀ. The Factor
// must not be used afterwards.
func (f *Factor) Unscale() {
	for j := range f.l.Tiles() {
		column := f.l.Column(j)
		for r := range column.Rows {
			floats.Scale(1/f.scale[j*f.l.Edge+r], column.Row(r))
		}
	}
}
