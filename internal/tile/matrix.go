// Package tile stores matrices in cache-sized tiles and multiplies them, on
// package simd's kernels or on the program's BLAS.
package tile

import (
	"slices"

	"github.com/minnorm/minnorm/internal/simd"
)

// Matrix is a row-major matrix, or a view of part of one. It may be empty.
type Matrix[T simd.Float] struct {
	Rows, Cols int
	Data       []T
	Stride     int
}

// Dense is the float64 matrix, which is used everywhere but in single-precision inner loops. It converts to
// and from blas64.General.
type Dense = Matrix[float64]

// large is the number of entries from which a matrix is worth allocating in huge pages.
const large = 1 << 19

// New returns a zero matrix whose rows lie end to end.
func New[T simd.Float](rows, cols int) Matrix[T] {
	m := Matrix[T]{Rows: rows, Cols: cols, Data: make([]T, rows*cols), Stride: cols}
	if len(m.Data) >= large {
		preferHugePages(m.Data)
	}
	return m
}

// Vector views v as a matrix of one row.
func Vector[T simd.Float](v []T) Matrix[T] {
	return Matrix[T]{Rows: 1, Cols: len(v), Data: v, Stride: len(v)}
}

// Column returns v as a matrix of one column.
func Column(v []float64) Dense { return Dense{Rows: len(v), Cols: 1, Data: v, Stride: 1} }

// Row returns row i, sharing its storage.
func (m Matrix[T]) Row(i int) []T {
	if m.Cols <= 0 {
		return nil
	}
	return m.Data[i*m.Stride:][:m.Cols]
}

// View returns the block that starts at (row, col), cut off at m's borders.
func (m Matrix[T]) View(row, col, rows, cols int) Matrix[T] {
	v := Matrix[T]{Rows: min(rows, m.Rows-row), Cols: min(cols, m.Cols-col), Stride: m.Stride}
	if v.Rows > 0 && v.Cols > 0 {
		v.Data = m.Data[row*m.Stride+col:][:(v.Rows-1)*m.Stride+v.Cols]
	}
	return v
}

// RowRange returns up to count rows, from first on.
func (m Matrix[T]) RowRange(first, count int) Matrix[T] { return m.View(first, 0, count, m.Cols) }

// ColRange returns up to count columns, from first on.
func (m Matrix[T]) ColRange(first, count int) Matrix[T] { return m.View(0, first, m.Rows, count) }

// Reshape makes m a rows×cols scratch matrix of arbitrary content, reusing its
// storage where that is large enough, and returns it.
func (m *Matrix[T]) Reshape(rows, cols int) Matrix[T] {
	if cap(m.Data) < rows*cols {
		m.Data = make([]T, rows*cols)
	}
	*m = Matrix[T]{Rows: rows, Cols: cols, Data: m.Data[:rows*cols], Stride: cols}
	return *m
}

// Zero clears m and returns it.
func (m Matrix[T]) Zero() Matrix[T] {
	if m.Stride == m.Cols && m.Rows > 0 { // a view beyond the border has negative Rows
		clear(m.Data[:m.Rows*m.Cols])
		return m
	}
	for i := range m.Rows {
		clear(m.Row(i))
	}
	return m
}

// Copy copies src into the top left corner of m, and returns m.
func (m Matrix[T]) Copy(src Matrix[T]) Matrix[T] {
	for i := range min(m.Rows, src.Rows) {
		copy(m.Row(i), src.Row(i))
	}
	return m
}

// Clone returns a copy of m whose rows lie end to end.
func (m Matrix[T]) Clone() Matrix[T] {
	if m.Stride == m.Cols && m.Rows*m.Cols < large { // one copy, into memory that need not be zeroed first
		return Matrix[T]{Rows: m.Rows, Cols: m.Cols, Data: slices.Clone(m.Data[:m.Rows*m.Cols]), Stride: m.Cols}
	}
	return New[T](m.Rows, m.Cols).Copy(m)
}

// SortedRows returns the rows' numbers in dictionary order, which brings equal ones together.
func (m Matrix[T]) SortedRows() []int {
	// The first entry decides most comparisons, and storing it with the row's index saves a cache miss.
	type keyed struct {
		first T
		row   int
	}
	keys, order := make([]keyed, m.Rows), make([]int, m.Rows)
	for i := range keys {
		if keys[i].row = i; m.Cols > 0 {
			keys[i].first = m.Data[i*m.Stride]
		}
	}
	slices.SortFunc(keys, func(a, b keyed) int {
		switch {
		case a.first < b.first:
			return -1
		case a.first > b.first:
			return 1
		}
		return slices.Compare(m.Row(a.row), m.Row(b.row))
	})
	for i, key := range keys {
		order[i] = key.row
	}
	return order
}

// DistinctRows returns the number of different rows.
func (m Matrix[T]) DistinctRows() int {
	return len(slices.CompactFunc(m.SortedRows(), func(i, j int) bool { return slices.Equal(m.Row(i), m.Row(j)) }))
}

// Gather sets dst[i] to v[places[i]] for each i of dst, and returns dst.
func Gather[T simd.Float](dst []T, v []float64, places []int) []T {
	for i, from := range places[:len(dst)] {
		dst[i] = T(v[from])
	}
	return dst
}

// Gather returns a copy of some rows.
func (m Matrix[T]) Gather(rows []int) Matrix[T] { return New[T](len(rows), m.Cols).CopyRows(m, rows) }

// CopyRows sets m to some rows of src, and returns m.
func (m Matrix[T]) CopyRows(src Matrix[T], rows []int) Matrix[T] {
	for to, from := range rows {
		copy(m.Row(to), src.Row(from))
	}
	return m
}

// CopyTransposed sets m to the transpose of src, and returns m.
func (m Matrix[T]) CopyTransposed(src Matrix[T]) Matrix[T] {
	const band = 32 // rows of src whose cache lines are in use at once
	for first := 0; first < src.Rows; first += band {
		from := src.RowRange(first, band)
		for j := range src.Cols {
			to := m.Row(j)[first:][:from.Rows]
			for i := range to {
				to[i] = from.Data[i*from.Stride+j]
			}
		}
	}
	return m
}

// Transposed returns a copy of the transpose of m.
func (m Matrix[T]) Transposed() Matrix[T] { return New[T](m.Cols, m.Rows).CopyTransposed(m) }

// Mirror copies the lower triangle of a square matrix over the upper one.
func (m Matrix[T]) Mirror() {
	for i := range m.Rows {
		for j, v := range m.Row(i)[:i] {
			m.Data[j*m.Stride+i] = v
		}
	}
}

// Add adds alpha·src to m.
func (m Matrix[T]) Add(alpha T, src Matrix[T]) {
	axpy := simd.For[T]().Axpy
	for i := range m.Rows {
		axpy(m.Row(i), src.Row(i)[:m.Cols], alpha)
	}
}

// ScaleCols multiplies each column of m by its factor.
func ScaleCols(m Dense, factors []float64) {
	for i := range m.Rows {
		simd.Multiply(m.Row(i), m.Row(i), factors)
	}
}

// Count returns how many blocks of the given size cover n.
func Count(n, size int) int { return (n + size - 1) / size }

// SwapRows exchanges two rows.
func (m Matrix[T]) SwapRows(a, b int) {
	first, second := m.Row(a), m.Row(b)
	for j := range first {
		first[j], second[j] = second[j], first[j]
	}
}

// SwapCols exchanges two columns.
func (m Matrix[T]) SwapCols(a, b int) {
	for i := range m.Rows {
		row := m.Row(i)
		row[a], row[b] = row[b], row[a]
	}
}

// GatherCols returns a copy of some columns.
func (m Matrix[T]) GatherCols(cols []int) Matrix[T] {
	result := New[T](m.Rows, len(cols))
	for i := range m.Rows {
		from, to := m.Row(i), result.Row(i)
		for at, j := range cols {
			to[at] = from[j]
		}
	}
	return result
}
