package input

import (
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

// Adopt wraps a matrix with contiguous rows as a mat.Dense, without copying it.
func Adopt(m tile.Dense) *mat.Dense {
	if len(m.Data) == 0 {
		return new(mat.Dense)
	}
	return mat.NewDense(m.Rows, m.Cols, m.Data)
}

// CopyVector returns a copy of v for the caller.
func CopyVector(v []float64) *mat.VecDense {
	if len(v) == 0 {
		return new(mat.VecDense)
	}
	return mat.NewVecDense(len(v), slices.Clone(v))
}

// FiniteResult checks that a result, whose rows must be contiguous, did not overflow.
func FiniteResult(what string, m tile.Dense) error {
	if at := simd.FirstNotFinite(m.Data); at >= 0 {
		return fmt.Errorf("%w: %s overflows in row %d, column %d; rescale the data",
			errs.ErrNotFinite, what, at/m.Cols, at%m.Cols)
	}
	return nil
}

// OrNil returns a result, or nil with the error if there is one.
func OrNil[T any](result *T, err error) (*T, error) {
	if err != nil {
		return nil, err
	}
	return result, nil
}

// Result is Adopt for the result of a call that may have failed.
func Result(m tile.Dense, err error) (*mat.Dense, error) {
	if err != nil {
		return nil, err
	}
	return Adopt(m), nil
}
