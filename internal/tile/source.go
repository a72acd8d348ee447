package tile

import (
	"cmp"
	"context"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/simd"
)

// A Source is a matrix whose blocks are computed on demand.
type Source struct {
	Rows, Cols int
	Symmetric  bool
	Flops      float64 // rough cost of an entry; 0: large
	Rounding   float64 // the error of an entry at unit diagonal, in ε, if it is more than usual
	// NewFiller returns the function through which one goroutine reads blocks.
	NewFiller func(ctx context.Context) Filler
	// NewPicker, if set, is the same for scattered entries.
	NewPicker func(ctx context.Context) Picker

	stored Lower[float64] // if it is held in tiles, which are then the only blocks it fills
}

// A Filler sets dst to the block that starts at (row, col). Of a symmetric
// source it is asked only for tiles of the lower triangle, and need not fill
// one with row == col above the diagonal.
type Filler func(dst Dense, row, col int) error

// A Picker sets dst to the entries where the rows meet the columns. It is
// quickest on lists that rise.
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

// Held is a matrix that is in memory whole.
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

// Squares is the symmetric source of (scale[i]·sᵢⱼ·scale[j])².
func (s Source) Squares(scale []float64) Source {
	squares := Source{Rows: s.Rows, Cols: s.Cols, Symmetric: true, Flops: s.Flops}
	squares.NewFiller = func(ctx context.Context) Filler {
		fill := s.NewFiller(ctx)
		return func(dst Dense, row, col int) error {
			err := fill(dst, row, col)
			ScaleCols(dst, scale[col:])
			for i := range dst.Rows {
				floats.Scale(scale[row+i], dst.Row(i))
				simd.Multiply(dst.Row(i), dst.Row(i), dst.Row(i))
			}
			return err
		}
	}
	return squares
}

// Diagonal returns that of a symmetric source with a picker.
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

// A walk visits a source's tiles down each column in turn; of a symmetric
// source, those of the lower triangle.
type walk struct {
	par.Job
	edge, down int
	symmetric  bool
}

func (s Source) walk(ctx context.Context, stage string) walk {
	w := walk{edge: cmp.Or(s.stored.Edge, Edge(ctx, max(s.Rows, s.Cols))), symmetric: s.Symmetric}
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
	tiles := s.walk(ctx, stage)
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
	tiles := s.walk(ctx, stage)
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

// Apply adds the source times each row of v to that row of dst, holding one
// tile for each worker. Gates fix the order of the sums.
func (s Source) Apply(ctx context.Context, stage string, dst, v Dense) error {
	tiles := s.walk(ctx, stage)
	tiles.Gates = tiles.down
	return tiles.Run(ctx, func(w *par.Worker) par.Task {
		fill, ops, edge := s.NewFiller(ctx), NewOps[float64](), tiles.edge
		var buffer, block, terms Dense
		// add adds the term that block from of v gives to block to of dst.
		add := func(to, from int, mul func(c Dense, alpha float64, a, b Dense)) error {
			sum := dst.ColRange(to*edge, edge)
			mul(terms.Reshape(sum.Rows, sum.Cols).Zero(), 1, v.ColRange(from*edge, edge), block)
			if err := w.Wait(to, from); err != nil {
				return err
			}
			sum.Add(1, terms)
			w.Advance(to)
			return nil
		}
		return func(task int) error {
			i, j := tiles.position(task)
			if s.stored.N > 0 && i != j {
				block = s.stored.Tile(i, j)
			} else {
				block = buffer.Reshape(min(edge, s.Rows-i*edge), min(edge, s.Cols-j*edge))
				if err := fill(block, i*edge, j*edge); err != nil {
					return err
				}
			}
			if s.Symmetric && i == j {
				block.Mirror()
			}
			if err := add(i, j, ops.MulT); err != nil || !s.Symmetric || i == j {
				return err
			}
			return add(j, i, ops.Mul)
		}
	})
}
