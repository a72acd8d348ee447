package minnorm

import (
	"fmt"
	"math"
	"reflect"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

// isNil also sees a nil pointer or function inside an interface.
func isNil(v any) bool {
	switch r := reflect.ValueOf(v); r.Kind() {
	case reflect.Invalid:
		return true
	case reflect.Pointer, reflect.Func:
		return r.IsNil()
	}
	return false
}

// dims returns the size of the named argument, which must not be empty.
func dims(name string, m mat.Matrix) (rows, cols int, err error) {
	inner := m
	if t, ok := m.(mat.Untransposer); ok && !isNil(m) {
		inner = t.Untranspose()
	}
	if isNil(inner) {
		return 0, 0, fmt.Errorf("%w: %s is nil", ErrShape, name)
	}
	if rows, cols = m.Dims(); rows <= 0 || cols <= 0 {
		return 0, 0, fmt.Errorf("%w: %s is empty; it needs a row and a column", ErrShape, name)
	}
	return rows, cols, nil
}

// requireCols returns the rows of the named argument, which must have the given
// number of columns.
func requireCols(name string, m mat.Matrix, want int) (rows int, err error) {
	rows, cols, err := dims(name, m)
	if err == nil && cols != want {
		err = fmt.Errorf("%w: %s has %d columns, and needs %d; rows are observations", ErrShape, name, cols, want)
		if rows == want {
			err = fmt.Errorf("%w, so perhaps pass its T()", err)
		}
	}
	return rows, err
}

// requireRows returns the columns of the named argument, which must have a row
// for each of the n rows of x.
func requireRows(name string, m mat.Matrix, n int) (cols int, err error) {
	rows, cols, err := dims(name, m)
	if err == nil && rows != n {
		err = fmt.Errorf("%w: %s has %d rows and x has %d; each observation needs one in both", ErrShape, name, rows, n)
	}
	return cols, err
}

// borrowRows returns up to count rows of m from first on, checked to be finite.
// They may share m's storage, so they must be neither changed nor kept.
func borrowRows(name string, m mat.Matrix, first, count int) (tile.Dense, error) {
	var block tile.Dense
	if raw, ok := m.(mat.RawMatrixer); ok {
		block = tile.Dense(raw.RawMatrix()).RowRange(first, count)
	} else {
		block = readRows(m, first, count)
	}
	for i := range block.Rows {
		if j := simd.FirstNotFinite(block.Row(i)); j >= 0 {
			return tile.Dense{}, fmt.Errorf("%w: %s has %v in row %d, column %d; drop or replace it",
				ErrNotFinite, name, block.Row(i)[j], first+i, j)
		}
	}
	return block, nil
}

func readRows(m mat.Matrix, first, count int) tile.Dense {
	rows, cols := m.Dims()
	block := tile.New[float64](min(count, rows-first), cols)
	if t, ok := m.(mat.Untransposer); ok {
		if raw, ok := t.Untranspose().(mat.RawMatrixer); ok {
			return block.CopyTransposed(tile.Dense(raw.RawMatrix()).ColRange(first, count))
		}
	}
	for i := range block.Rows {
		mat.Row(block.Row(i), first+i, m)
	}
	return block
}

// borrow is borrowRows for the whole of m.
func borrow(name string, m mat.Matrix) (tile.Dense, error) {
	return borrowRows(name, m, 0, math.MaxInt)
}

// own is borrow with a result that may be changed and kept.
func own(name string, m mat.Matrix) (tile.Dense, error) {
	block, err := borrow(name, m)
	if _, shared := m.(mat.RawMatrixer); shared {
		block = block.Clone()
	}
	return block, err
}

// adopt hands a matrix whose rows lie end to end over to the caller.
func adopt(m tile.Dense) *mat.Dense {
	if len(m.Data) == 0 {
		return new(mat.Dense)
	}
	return mat.NewDense(m.Rows, m.Cols, m.Data)
}

// floatBytes is the size of a rows×cols matrix.
func floatBytes(rows, cols int) float64 { return 8 * float64(rows) * float64(cols) }

// finite checks the named parameter.
func finite(name string, v float64) error {
	if math.IsNaN(v) || math.IsInf(v, 0) {
		return fmt.Errorf("%w: %s is %v", ErrNotFinite, name, v)
	}
	return nil
}

// nonNegative checks the named parameter.
func nonNegative(name string, v float64) error {
	if err := finite(name, v); err != nil || v >= 0 {
		return err
	}
	return fmt.Errorf("%w: %s is %v; it must not be negative", ErrArgument, name, v)
}

// positive checks the named parameter.
func positive(name string, v float64) error {
	if err := finite(name, v); err != nil || v > 0 {
		return err
	}
	return fmt.Errorf("%w: %s is %v; it must be positive", ErrArgument, name, v)
}

// inRange checks that the named parameter lies in [low, high].
func inRange(name string, v, low, high float64) error {
	if err := finite(name, v); err != nil || low <= v && v <= high {
		return err
	}
	return fmt.Errorf("%w: %s is %v; it must be from %v to %v", ErrArgument, name, v, low, high)
}

// orZero reads a nil pointer to options as the zero options.
func orZero[T any](options *T) (value T) {
	if options != nil {
		value = *options
	}
	return value
}

// finiteResult checks that a result, whose rows lie end to end, did not overflow.
func finiteResult(what string, m tile.Dense) error {
	if at := simd.FirstNotFinite(m.Data); at >= 0 {
		return fmt.Errorf("%w: %s overflows in row %d, column %d; rescale the data", ErrNotFinite, what, at/m.Cols, at%m.Cols)
	}
	return nil
}

// vectorLen returns the length of the named row or column vector.
func vectorLen(name string, v mat.Vector) (int, error) {
	rows, cols, err := dims(name, v)
	return max(rows, cols), err
}

// dimsWithVector returns the size of x, for each row of which y must have an entry.
func dimsWithVector(x mat.Matrix, y mat.Vector) (rows, cols int, err error) {
	if rows, cols, err = dims("x", x); err != nil {
		return 0, 0, err
	}
	length, err := vectorLen("y", y)
	if err == nil && length != rows {
		err = fmt.Errorf("%w: y has %d entries and x has %d rows; each observation needs one in both", ErrShape, length, rows)
	}
	return rows, cols, err
}

// readVector returns a copy of a vector, checked to be finite.
func readVector(name string, v mat.Vector) ([]float64, error) {
	entries := make([]float64, v.Len())
	for i := range entries {
		entries[i] = v.AtVec(i)
	}
	if i := simd.FirstNotFinite(entries); i >= 0 {
		return nil, fmt.Errorf("%w: %s has %v in row %d; drop or replace it", ErrNotFinite, name, entries[i], i)
	}
	return entries, nil
}

// readVectorOf is readVector for a vector that must have the given length.
func readVectorOf(name string, v mat.Vector, want int) ([]float64, error) {
	length, err := vectorLen(name, v)
	if err != nil {
		return nil, err
	}
	if length != want {
		return nil, fmt.Errorf("%w: %s has %d entries, and needs %d", ErrShape, name, length, want)
	}
	return readVector(name, v)
}

// borrowBytes is what borrow allocates.
func borrowBytes(m mat.Matrix) float64 {
	if _, shared := m.(mat.RawMatrixer); shared {
		return 0
	}
	return floatBytes(m.Dims())
}
