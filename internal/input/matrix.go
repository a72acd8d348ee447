// Package input checks and copies what a caller passes, and hands results back
// as gonum's types. Each function takes the argument's name, for its errors.
package input

import (
	"context"
	"fmt"
	"math"
	"reflect"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

// IsNil reports whether v is nil, or is an interface that holds a nil pointer or function.
func IsNil(v any) bool {
	switch r := reflect.ValueOf(v); r.Kind() {
	case reflect.Invalid:
		return true
	case reflect.Pointer, reflect.Func:
		return r.IsNil()
	}
	return false
}

// Dims returns the size of a matrix, which must not be empty.
func Dims(name string, m mat.Matrix) (rows, cols int, err error) {
	inner := m
	if t, ok := m.(mat.Untransposer); ok && !IsNil(m) {
		inner = t.Untranspose()
	}
	if IsNil(inner) {
		return 0, 0, fmt.Errorf("%w: %s is nil", errs.ErrShape, name)
	}
	rows, cols = m.Dims()
	if rows <= 0 || cols <= 0 {
		return 0, 0, fmt.Errorf("%w: %s is empty; it needs a row and a column", errs.ErrShape, name)
	}
	return rows, cols, nil
}

// RequireCols returns the number of rows of a matrix, which must have want columns.
func RequireCols(name string, m mat.Matrix, want int) (rows int, err error) {
	rows, cols, err := Dims(name, m)
	if err != nil || cols == want {
		return rows, err
	}
	hint := ""
	if rows == want {
		hint = ", so perhaps pass its T()"
	}
	return 0, fmt.Errorf("%w: %s has %d columns, and needs %d; rows are observations%s",
		errs.ErrShape, name, cols, want, hint)
}

// RequireRows returns the number of columns of a matrix, which must have a row for each of the n rows of x.
func RequireRows(name string, m mat.Matrix, n int) (cols int, err error) {
	rows, cols, err := Dims(name, m)
	if err != nil || rows == n {
		return cols, err
	}
	return 0, fmt.Errorf("%w: %s has %d rows and x has %d; each observation needs one in both",
		errs.ErrShape, name, rows, n)
}

// betweenLooks is about the number of entries that are read between two checks for cancellation.
const betweenLooks = 1 << 12

// BorrowRows returns up to count rows of m from first on, checked to be finite.
// They may share m's storage, so they must be neither changed nor kept.
func BorrowRows(ctx context.Context, name string, m mat.Matrix, first, count int) (tile.Dense, error) {
	block, err := readRows(ctx, m, first, count)
	if err != nil {
		return tile.Dense{}, err
	}
	err = EachRow(ctx, block, func(i int) error {
		if j := simd.FirstNotFinite(block.Row(i)); j >= 0 {
			return fmt.Errorf("%w: %s has %v in row %d, column %d; drop or replace it",
				errs.ErrNotFinite, name, block.Row(i)[j], first+i, j)
		}
		return nil
	})
	return block, err
}

// BorrowWithGaps is Borrow for a matrix in which NaN means a missing value.
func BorrowWithGaps(ctx context.Context, name string, m mat.Matrix) (tile.Dense, error) {
	block, err := readRows(ctx, m, 0, math.MaxInt)
	if err != nil {
		return tile.Dense{}, err
	}
	return block, EachRow(ctx, block, func(i int) error {
		if j := slices.IndexFunc(block.Row(i), func(v float64) bool { return math.IsInf(v, 0) }); j >= 0 {
			return fmt.Errorf("%w: %s has %v in row %d, column %d; write NaN if the value is missing",
				errs.ErrNotFinite, name, block.Row(i)[j], i, j)
		}
		return nil
	})
}

// EachRow visits the rows of m in order, until one fails or the context ends.
func EachRow(ctx context.Context, m tile.Dense, visit func(i int) error) error {
	band := 1 + betweenLooks/(m.Cols+1)
	for first := 0; first < m.Rows; first += band {
		for i := first; i < min(first+band, m.Rows); i++ {
			if err := visit(i); err != nil {
				return err
			}
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return nil
}

func readRows(ctx context.Context, m mat.Matrix, first, count int) (tile.Dense, error) {
	if raw, ok := m.(mat.RawMatrixer); ok {
		return tile.Dense(raw.RawMatrix()).RowRange(first, count), nil
	}
	rows, cols := m.Dims()
	block := tile.New[float64](min(count, rows-first), cols)
	if t, ok := m.(mat.Untransposer); ok {
		if raw, ok := t.Untranspose().(mat.RawMatrixer); ok {
			return block, Transpose(ctx, block, tile.Dense(raw.RawMatrix()).ColRange(first, count))
		}
	}
	if read, err := readSparse(ctx, block, m, first); read || err != nil {
		return block, err
	}
	done := ctx.Done()
	for i := range block.Rows {
		row := block.Row(i)
		for j := range row {
			if isClosed(done) {
				return tile.Dense{}, ctx.Err()
			}
			row[j] = m.At(first+i, j)
		}
	}
	return block, nil
}

// isClosed reports whether done is closed. It takes a few nanoseconds, so it can be checked before every call
// to a caller's method, which may be arbitrarily slow.
func isClosed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}

// Transpose sets dst to the transpose of src, unless the context ends first.
func Transpose(ctx context.Context, dst, src tile.Dense) error {
	const edge = 512
	for i := 0; i < src.Rows; i += edge {
		for j := 0; j < src.Cols; j += edge {
			if err := ctx.Err(); err != nil {
				return err
			}
			dst.View(j, i, edge, edge).CopyTransposed(src.View(i, j, edge, edge))
		}
	}
	return nil
}

// Borrow is BorrowRows for the whole of m.
func Borrow(ctx context.Context, name string, m mat.Matrix) (tile.Dense, error) {
	return BorrowRows(ctx, name, m, 0, math.MaxInt)
}

// BorrowBytes is what Borrow allocates.
func BorrowBytes(m mat.Matrix) float64 {
	if _, shared := m.(mat.RawMatrixer); shared {
		return 0
	}
	return par.MatrixBytes(m.Dims())
}

// Own is Borrow with a result that may be changed and kept.
func Own(ctx context.Context, name string, m mat.Matrix) (tile.Dense, error) {
	block, err := Borrow(ctx, name, m)
	if _, shared := m.(mat.RawMatrixer); err != nil || !shared {
		return block, err
	}
	return Clone(ctx, block)
}

// Clone copies m, unless the context ends first.
func Clone(ctx context.Context, m tile.Dense) (tile.Dense, error) {
	const atOnce = 1 << 19
	if m.Rows*m.Cols < atOnce {
		return m.Clone(), nil
	}
	own := tile.New[float64](m.Rows, m.Cols)
	return own, EachRow(ctx, m, func(i int) error {
		copy(own.Row(i), m.Row(i))
		return nil
	})
}

// A Range is the least and the greatest value in a column.
type Range struct{ Least, Most float64 }

// Spread returns the length of the range.
func (r Range) Spread() float64 { return r.Most - r.Least }

// Magnitude returns the largest absolute value in the range.
func (r Range) Magnitude() float64 { return max(-r.Least, r.Most) }

// Offset returns the point of the range that is nearest to zero.
func (r Range) Offset() float64 { return max(r.Least, 0) + min(r.Most, 0) }

// Ranges returns the range of each column. Under a cancelled context they are arbitrary.
func Ranges(ctx context.Context, x tile.Dense) []Range {
	ranges := slices.Repeat([]Range{{Least: math.Inf(1), Most: math.Inf(-1)}}, x.Cols)
	for i := 0; i < x.Rows && ctx.Err() == nil; i++ {
		for j, v := range x.Row(i) {
			if v < ranges[j].Least {
				ranges[j].Least = v
			}
			if v > ranges[j].Most {
				ranges[j].Most = v
			}
		}
	}
	return ranges
}
