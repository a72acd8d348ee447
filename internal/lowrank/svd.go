package lowrank

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/vec"
)

// An SVD is the matrix Left·diag(Values)·Rightᵀ. Its factors have orthonormal columns, of which there may be none.
type SVD struct {
	Left, Right tile.Dense
	Values      []float64 // in decreasing order
}

// At returns an entry.
func (m SVD) At(i, j int) (sum float64) {
	left, right := m.Left.Row(i), m.Right.Row(j)
	for c, value := range m.Values {
		sum += left[c] * value * right[c]
	}
	return sum
}

func (m SVD) pick(columns []int) SVD {
	return SVD{m.Left.GatherCols(columns), m.Right.GatherCols(columns), vec.Pick(m.Values, columns)}
}

// above returns the part whose singular values are more than a share of the largest.
func (m SVD) above(share float64) SVD {
	floor := share * simd.Largest(m.Values)
	return m.pick(vec.Where(m.Values, func(value float64) bool { return value > floor }))
}

// joined returns the sum with a matrix whose singular vectors are orthogonal to these.
func (m SVD) joined(other SVD) SVD {
	beside := func(a, b tile.Dense) tile.Dense {
		both := tile.New[float64](a.Rows, a.Cols+b.Cols).Copy(a)
		both.ColRange(a.Cols, b.Cols).Copy(b)
		return both
	}
	return SVD{beside(m.Left, other.Left), beside(m.Right, other.Right), slices.Concat(m.Values, other.Values)}
}

// vectors returns the singular vectors as factors, each times the given size.
func (m SVD) vectors(sizes []float64) factors {
	z := factors{tile.New[float64](m.Left.Rows+m.Right.Rows, len(m.Values)), m.Left.Rows}
	z.left().Copy(m.Left)
	z.right().Copy(m.Right)
	tile.ScaleCols(z.Dense, sizes)
	return z
}

func (m SVD) measured(ctx context.Context, a operator) []float64 {
	scaled := m.Left.Clone()
	tile.ScaleCols(scaled, m.Values)
	return a.measure(ctx, scaled, m.Right)
}

// balance returns the SVD of U·Vᵀ, without the singular values that are at the level of rounding error.
func balance(ctx context.Context, z factors) (SVD, error) {
	k := z.Cols
	m := SVD{Left: tile.New[float64](z.split, k), Right: tile.New[float64](z.Rows-z.split, k)}
	if k == 0 {
		return m, nil
	}
	left, right, core := z.left().Transposed(), z.right().Transposed(), tile.New[float64](k, k)
	tile.NewOps[float64]().MulT(core, 1,
		orthonormalise(ctx, left).Transposed(), orthonormalise(ctx, right).Transposed())
	var svd mat.SVD
	if simd.FirstNotFinite(core.Data) >= 0 || !svd.Factorize(input.Adopt(core), mat.SVDThin) {
		return m, errs.Imprecise("the low-rank factors of the matrix have overflowed; rescale the data")
	}
	var u, v mat.Dense
	svd.UTo(&u)
	svd.VTo(&v)
	m.Values = svd.Values(nil)
	if err := tile.Mul(ctx, m.Left, 1, left.Transposed(), tile.Dense(u.RawMatrix())); err != nil {
		return m, err
	}
	err := tile.Mul(ctx, m.Right, 1, right.Transposed(), tile.Dense(v.RawMatrix()))
	return m.above(1e-14), err
}

// orthonormalise applies Gram–Schmidt to the rows of q, in place. It returns the lower triangular L such that
// the original rows equal L·q. A row that depends on earlier rows becomes zero.
func orthonormalise(ctx context.Context, q tile.Dense) tile.Dense {
	l := tile.New[float64](q.Rows, q.Rows)
	for i := range q.Rows {
		before := floats.Norm(q.Row(i), 2)
		copy(l.Row(i), projectOff(ctx, q.RowRange(0, i), q.Row(i)))
		if length := floats.Norm(q.Row(i), 2); length > 1e-14*before {
			l.Row(i)[i] = length
			floats.Scale(1/length, q.Row(i))
		} else {
			clear(q.Row(i))
		}
	}
	return l
}

// projectOff subtracts from v its projection on some orthonormal rows, and returns the coefficients of that
// projection. A second pass removes what rounding left after the first.
func projectOff(ctx context.Context, rows tile.Dense, v []float64) []float64 {
	total := make([]float64, rows.Rows)
	for pass := 0; pass < 2 && rows.Rows > 0; pass++ {
		along := tile.MulVec(ctx, make([]float64, rows.Rows), rows, v)
		_ = tile.Mul(ctx, tile.Vector(v), -1, tile.Vector(along), rows) // the error can only be the context's
		floats.Add(total, along)
	}
	return total
}

// spectralNorm is for a matrix with few columns.
func spectralNorm(ctx context.Context, m tile.Dense) float64 {
	columns, gram := m.Transposed(), tile.New[float64](m.Cols, m.Cols)
	var eigen mat.EigenSym
	if m.Cols == 0 || tile.MulT(ctx, gram, 1, columns, columns) != nil {
		return 0
	}
	if simd.FirstNotFinite(gram.Data) >= 0 || !eigen.Factorize(mat.NewSymDense(m.Cols, gram.Data), false) {
		return math.Inf(1)
	}
	return math.Sqrt(max(slices.Max(eigen.Values(nil)), 0))
}
