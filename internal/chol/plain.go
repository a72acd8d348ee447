// Package chol factorises symmetric positive semidefinite matrices in tiles,
// and solves with the factors. Right-hand sides are the rows of a matrix.
package chol

import (
	"context"
	"errors"
	"math"

	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

// ErrSmallPivot means that a factorisation met a pivot at or below its floor.
var ErrSmallPivot = errors.New("chol: small pivot")

// Plain overwrites A with the L of A = L·Lᵀ, without pivoting.
func Plain[T simd.Float](ctx context.Context, a tile.Lower[T], floor T) error {
	return factorisation[T]{rule: above(floor)}.run(ctx, a)
}

func above[T simd.Float](floor T) pivotRule[T] {
	return func(_ int, pivot T) (T, bool) { return pivot, pivot > floor }
}

// Dropping is Plain for a matrix that may be singular. It drops each row whose
// pivot is at most floor times its diagonal entry, by making the pivot so large
// that solutions are zero there. It reports which rows it dropped.
func Dropping(ctx context.Context, a tile.Lower[float64], floor float64) ([]bool, error) {
	const huge = 1e200
	floors, dropped := make([]float64, a.N), make([]bool, a.N)
	for i := range floors {
		floors[i] = floor * *a.At(i, i)
	}
	return dropped, factorisation[float64]{rule: func(row int, pivot float64) (float64, bool) {
		dropped[row] = !(pivot > floors[row])
		if dropped[row] {
			return huge, true
		}
		return pivot, true
	}}.run(ctx, a)
}

// A pivotRule returns the pivot to use in a row, or false to give up.
type pivotRule[T simd.Float] func(row int, pivot T) (T, bool)

// factorTile factorises a diagonal tile, a register tile's width at a time.
func factorTile[T simd.Float](ops tile.Ops[T], a tile.Matrix[T], first int, rule pivotRule[T]) bool {
	width := simd.Cols[T]()
	for j := 0; j < a.Cols; j += width {
		panel := a.View(j, j, a.Rows, width)
		ops.MulT(panel, -1, a.View(j, 0, a.Rows, j), a.View(j, 0, width, j))
		corner := panel.RowRange(0, width)
		if !factorCorner(corner, first+j, rule) {
			return false
		}
		ops.SolveT(panel.RowRange(corner.Rows, a.Rows), corner)
	}
	return true
}

func factorCorner[T simd.Float](a tile.Matrix[T], first int, rule pivotRule[T]) bool {
	for i := range a.Rows {
		row := a.Row(i)
		for j := range i + 1 {
			above, rest := a.Row(j), row[j]
			for k, v := range above[:j] {
				rest -= v * row[k]
			}
			if j < i {
				row[j] = rest / above[j]
			} else if pivot, ok := rule(first+i, rest); ok {
				row[j] = T(math.Sqrt(float64(pivot)))
			} else {
				return false
			}
		}
	}
	return true
}
