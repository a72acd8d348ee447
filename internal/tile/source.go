package tile

import (
	"cmp"
	"context"

	"github.com/minnorm/minnorm/internal/par"
)

// A Source is a matrix whose blocks are computed on demand.
type Source struct {
	Rows, Cols int
	Symmetric  bool
	Flops      float64 // rough cost of an entry; 0: large
	Rounding   float64 // an entry's error at unit diagonal, in units of ε, if larger than usual
	// NewFiller returns the function through which one goroutine reads blocks.
	NewFiller func(ctx context.Context) Filler
	// NewPicker, if set, is the same for scattered entries.
	NewPicker func(ctx context.Context) Picker
	// NewMultiplier, if set, lets Apply use a symmetric source's blocks without forming them.
	NewMultiplier func() Multiplier

	stored Lower[float64] // set if the source is stored in tiles; it can then fill only whole tiles
}

// A Filler sets dst to the block that starts at (row, col). For a symmetric source it is asked only for tiles
// of the lower triangle, and need not fill a diagonal tile above the diagonal.
type Filler func(dst Dense, row, col int) error

// A Picker sets dst to the submatrix with the given rows and columns. It is fastest if both lists are
// increasing.
type Picker func(dst Dense, rows, cols []int) error

// Outer is the symmetric matrix A·Aᵀ.
func Outer(a Dense) Source {
	newFiller := func(ctx context.Context) Filler {
		ops := NewOps[float64]()
		return func(dst Dense, row, col int) error {
			return Inner(ctx, ops, dst, a.RowRange(row, dst.Rows), a.RowRange(col, dst.Cols), row == col)
		}
	}
	return Source{Rows: a.Rows, Cols: a.Rows, Symmetric: true, Flops: 2 * float64(a.Cols+1), NewFiller: newFiller}
}

// Held returns the source of a dense matrix that is already in memory.
func Held(m Dense, symmetric bool) Source {
	return copied(m.Rows, m.Cols, symmetric, func(row, col int) Dense { return m.View(row, col, m.Rows, m.Cols) })
}

// Stored is the symmetric matrix whose lower triangle is l.
func Stored(l Lower[float64]) Source {
	s := copied(l.N, l.N, true, func(row, col int) Dense { return l.Tile(row/l.Edge, col/l.Edge) })
	s.stored, s.NewPicker = l, func(context.Context) Picker { return l.picker() }
	return s
}

func copied(rows, cols int, symmetric bool, block func(row, col int) Dense) Source {
	return Source{Rows: rows, Cols: cols, Symmetric: symmetric, Flops: 16, NewFiller: func(context.Context) Filler {
		return func(dst Dense, row, col int) error {
			dst.Copy(block(row, col))
			return nil
		}
	}}
}

// Diagonal returns the diagonal of a symmetric source that has a picker.
func (s Source) Diagonal(ctx context.Context) ([]float64, error) {
	const band = 8
	diagonal := make([]float64, s.Rows)
	job := par.Job{Tasks: Count(s.Rows, band), Flops: band * s.Flops * float64(s.Rows)}
	return diagonal, job.Run(ctx, func(*par.Worker) par.Task {
		pick, block, rows := s.NewPicker(ctx), New[float64](band, band), make([]int, 0, band)
		return func(task int) error {
			rows = rows[:0]
			for i := task * band; i < min((task+1)*band, s.Rows); i++ {
				rows = append(rows, i)
			}
			err := pick(block.View(0, 0, len(rows), len(rows)), rows, rows)
			for r, i := range rows {
				diagonal[i] = block.Row(r)[r]
			}
			return err
		}
	})
}

// A walk visits a source's tiles down each column in turn. For a symmetric source it visits only the lower
// triangle.
type walk struct {
	par.Job
	edge, down int
	symmetric  bool
}

// Edge returns the side length of the source's tiles.
func (s Source) Edge(ctx context.Context) int {
	return cmp.Or(s.stored.Edge, Edge(ctx, max(s.Rows, s.Cols)))
}

func (s Source) walk(stage string, edge int) walk {
	w := walk{edge: edge, symmetric: s.Symmetric}
	w.down = Count(s.Rows, w.edge)
	w.Job = par.Job{
		Stage: stage,
		Tasks: w.down * Count(s.Cols, w.edge),
		Flops: s.Flops * float64(s.Rows) * float64(s.Cols),
	}
	if s.Symmetric {
		w.Tasks = Triangle(w.down)
	}
	return w
}

func (w walk) position(task int) (i, j int) {
	if w.symmetric {
		return Position(task, w.down)
	}
	return task % w.down, task / w.down
}

// FillLower stores a symmetric source in dst.
func (s Source) FillLower(ctx context.Context, stage string, dst Lower[float64]) error {
	tiles := s.walk(stage, s.Edge(ctx))
	return tiles.Run(ctx, func(*par.Worker) par.Task {
		fill := s.NewFiller(ctx)
		return func(task int) error {
			i, j := tiles.position(task)
			return fill(dst.Tile(i, j), i*dst.Edge, j*dst.Edge)
		}
	})
}

// Fill stores every entry of the source in dst.
func (s Source) Fill(ctx context.Context, stage string, dst Dense) error {
	tiles := s.walk(stage, s.Edge(ctx))
	return tiles.Run(ctx, func(*par.Worker) par.Task {
		fill, edge := s.NewFiller(ctx), tiles.edge
		return func(task int) error {
			i, j := tiles.position(task)
			block := dst.View(i*edge, j*edge, edge, edge)
			if err := fill(block, i*edge, j*edge); err != nil || !s.Symmetric {
				return err
			}
			if i == j {
				block.Mirror()
			} else {
				dst.View(j*edge, i*edge, edge, edge).CopyTransposed(block)
			}
			return nil
		}
	})
}

// Gathered is the symmetric source of order n that fill reads from scattered memory.
func Gathered(n int, fill Filler) Source {
	return Source{Rows: n, Cols: n, Symmetric: true, Flops: 40, NewFiller: func(context.Context) Filler { return fill }}
}

// Principal is the principal submatrix of a symmetric m, on the given rows and columns.
func Principal(m Dense, lines []int) Source {
	return Gathered(len(lines), func(dst Dense, row, col int) error {
		for i := range dst.Rows {
			Gather(dst.Row(i), m.Row(lines[row+i]), lines[col:col+dst.Cols])
		}
		return nil
	})
}
