package chol

import (
	"context"

	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

// A factorisation is a tiled Cholesky factorisation, with optional hooks that process each tile while it is
// in the cache.
type factorisation[T simd.Float] struct {
	rule     pivotRule[T]
	prepare  func(i, j int)       // called on each tile before it is updated
	tidy     func(tile.Matrix[T]) // called on the finished tiles below the diagonal
	finished int                  // leading rows of tiles that an earlier run factorised
}

// run is a left-looking factorisation. Each task finishes a stack of tiles in one column, from the tiles to
// their left, and gate i counts the finished tiles of row i. So only one core writes each tile, and later
// columns start before earlier ones end.
func (f factorisation[T]) run(ctx context.Context, a tile.Lower[T]) error {
	n, stacks := float64(a.N), stacksOf(a.Tiles(), f.finished)
	job := par.Job{Stage: "factorise", Tasks: len(stacks), Gates: a.Tiles(), Flops: n * n * n / 3}
	return job.Run(ctx, func(w *par.Worker) par.Task {
		ops := tile.NewOps[T]()
		return func(task int) error {
			s := stacks[task]
			if s.top >= f.finished {
				if err := f.finish(w, ops, a, s); err != nil {
					return err
				}
			}
			for i := s.top; i < s.end; i++ {
				w.Advance(i)
			}
			return nil
		}
	})
}

// A stack is the tiles of column j from row top up to row end.
type stack struct{ top, end, j int }

// stacksOf divides each column of tiles into stacks, none of which crosses the row border. Taller stacks pack
// the shared operand less often, but a column needs enough stacks to keep many workers busy.
func stacksOf(side, border int) []stack {
	const tallest, leastPerColumn = 4, 8
	var stacks []stack
	for j := range side {
		height := min(max((side-j)/leastPerColumn, 1), tallest)
		for top, end := j, j+1; top < side; top, end = end, min(end+height, side) {
			if top < border {
				end = min(end, border)
			}
			stacks = append(stacks, stack{top: top, end: end, j: j})
		}
	}
	return stacks
}

func (f factorisation[T]) finish(w *par.Worker, ops tile.Ops[T], a tile.Lower[T], s stack) error {
	j := s.j
	inColumn := func(k int) tile.Matrix[T] {
		return a.Column(k).RowRange((s.top-k)*a.Edge, (s.end-s.top)*a.Edge)
	}
	for i := s.top; i < s.end && f.prepare != nil; i++ {
		f.prepare(i, j)
	}
	c := inColumn(j)
	for k := range j {
		if err := s.waitForColumn(w, k); err != nil {
			return err
		}
		if s.top == j {
			ops.MulLower(c, -1, a.Tile(j, k))
		} else {
			ops.MulT(c, -1, inColumn(k), a.Tile(j, k))
		}
	}
	if s.top == j {
		if !factorTile(ops, c, j*a.Edge, f.rule) {
			return ErrSmallPivot
		}
		return nil
	}
	if err := w.Wait(j, j+1); err != nil {
		return err
	}
	ops.SolveT(c, a.Tile(j, j))
	if f.tidy != nil {
		f.tidy(c)
	}
	return nil
}

// waitForColumn waits for the tiles of column k that the stack reads.
func (s stack) waitForColumn(w *par.Worker, k int) error {
	err := w.Wait(s.j, k+1)
	for i := s.top; i < s.end && err == nil; i++ {
		err = w.Wait(i, k+1)
	}
	return err
}
