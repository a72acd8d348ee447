// Package chol factorises symmetric positive semidefinite matrices in tiles,
// and solves with the factors. Right-hand sides are the rows of a matrix.
package chol

import (
	"context"
	"errors"
	"math"

	"github.com/minnorm/minnorm/internal/par"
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
		if dropped[row] = !(pivot > floors[row]); dropped[row] {
			return huge, true
		}
		return pivot, true
	}}.run(ctx, a)
}

// A pivotRule returns the pivot to use in a row, or false to give up.
type pivotRule[T simd.Float] func(row int, pivot T) (T, bool)

// A factorisation may do more to each tile, while a task has it in cache.
type factorisation[T simd.Float] struct {
	rule     pivotRule[T]
	prepare  func(i, j int)       // first
	tidy     func(tile.Matrix[T]) // last, off the diagonal
	finished int                  // leading rows of tiles that an earlier run factorised
}

// run gives each task one tile to finish from the tiles to its left, and
// gate i counts the finished tiles of row i. So a tile is written by one core
// alone, and later columns start while earlier ones end.
func (f factorisation[T]) run(ctx context.Context, a tile.Lower[T]) error {
	n, side := float64(a.N), a.Tiles()
	job := par.Job{Stage: "factorise", Tasks: tile.Triangle(side), Gates: side, Flops: n * n * n / 3}
	return job.Run(ctx, func(w *par.Worker) par.Task {
		ops := tile.NewOps[T]()
		return func(task int) error {
			i, j := tile.Position(task, side)
			if i < f.finished {
				w.Advance(i)
				return nil
			}
			if f.prepare != nil {
				f.prepare(i, j)
			}
			c := a.Tile(i, j)
			for k := range j {
				if err := waitForBoth(w, i, j, k+1); err != nil {
					return err
				}
				if i == j {
					ops.MulLower(c, -1, a.Tile(j, k))
				} else {
					ops.MulT(c, -1, a.Tile(i, k), a.Tile(j, k))
				}
			}
			if i == j {
				if !factorTile(ops, c, j*a.Edge, f.rule) {
					return ErrSmallPivot
				}
			} else {
				if err := w.Wait(j, j+1); err != nil {
					return err
				}
				if ops.SolveT(c, a.Tile(j, j)); f.tidy != nil {
					f.tidy(c)
				}
			}
			w.Advance(i)
			return nil
		}
	})
}

func waitForBoth(w *par.Worker, i, j, count int) error {
	if err := w.Wait(i, count); err != nil {
		return err
	}
	return w.Wait(j, count)
}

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
