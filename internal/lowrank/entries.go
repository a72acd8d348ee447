package lowrank

import (
	"context"
	"slices"

	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/vec"
)

// An Entry is one observed entry of a matrix. It mirrors package minnorm's Entry.
type Entry struct {
	Row, Col int
	Value    float64
}

// completion is the operator of matrix completion, which observes some entries of a matrix. The matrix has no
// more columns than rows. The entries are in compressed sparse row order, with the columns sorted in each
// row.
type completion struct {
	cols    int
	starts  []int   // the index of each row's first entry, followed by the number of entries
	columns []int32 // of each entry
	// parts divides the rows into parallel tasks. It holds the first row of each task, followed by the number
	// of rows. It does not depend on the number of workers, so neither do the sums.
	parts []int
	ones  []float64
}

// A placed is an entry together with its index in the caller's list.
type placed struct {
	row, col, number int32
	value            float64
}

// bucket is a stable counting sort of src into dst. It returns where each key starts.
func bucket(dst, src []placed, keys int, key func(*placed) int32) []int {
	starts := make([]int, keys+2)
	for i := range src {
		starts[key(&src[i])+2]++
	}
	for i := 2; i < len(starts); i++ {
		starts[i] += starts[i-1]
	}
	for i := range src {
		next := &starts[key(&src[i])+1]
		dst[*next] = src[i]
		*next++
	}
	return starts[:keys+1]
}

// newCompletion sorts the entries in place, and returns their operator. Their indices must be in range.
func newCompletion(rows, cols int, entries []placed) *completion {
	const mostParts, leastPart = 8, 1 << 14
	c := &completion{cols: cols, columns: make([]int32, len(entries)), parts: []int{0}, ones: vec.Ones(len(entries))}
	byCols := make([]placed, len(entries))
	bucket(byCols, entries, cols, func(e *placed) int32 { return e.col })
	c.starts = bucket(entries, byCols, rows, func(e *placed) int32 { return e.row })
	for at, e := range entries {
		c.columns[at] = e.col
	}
	// Each part needs its own accumulator for every column, so it must have enough entries to justify that
	// cost.
	size := max(tile.Count(len(entries), mostParts), leastPart, 2*cols)
	for i := 1; i <= rows; i++ {
		if i == rows || c.starts[i]-c.starts[c.parts[len(c.parts)-1]] >= size {
			c.parts = append(c.parts, i)
		}
	}
	return c
}

func (c *completion) dims() (rows, cols int) { return len(c.starts) - 1, c.cols }

// eachRow calls visit for each row that has entries, with the index range of those entries. The parts run in
// parallel.
func (c *completion) eachRow(ctx context.Context, width int, visit func(part, row, first, end int)) {
	job := par.Job{Tasks: len(c.parts) - 1, Flops: 30 * float64(width+1) * float64(len(c.columns))}
	_ = job.Each(ctx, func(part int) error { // the error can only be the context's
		for i := c.parts[part]; i < c.parts[part+1] && (i%1024 > 0 || ctx.Err() == nil); i++ {
			if c.starts[i] < c.starts[i+1] {
				visit(part, i, c.starts[i], c.starts[i+1])
			}
		}
		return nil
	})
}

func (c *completion) measure(ctx context.Context, u, v tile.Dense) []float64 {
	values := make([]float64, len(c.columns))
	c.eachRow(ctx, u.Cols, func(_, i, first, end int) {
		simd.GatherDots(values[first:end], u.Row(i), v.Data, v.Stride, c.columns[first:end])
	})
	return values
}

func (c *completion) along(ctx context.Context, linear, quadratic []float64, at, step factors) {
	u, v, d, e := at.left(), at.right(), step.left(), step.right()
	c.eachRow(ctx, 3*u.Cols, func(_, i, first, end int) {
		cols, linear, quadratic := c.columns[first:end], linear[first:end], quadratic[first:end]
		clear(linear)
		clear(quadratic)
		simd.GatherDots(linear, d.Row(i), v.Data, v.Stride, cols)
		simd.GatherDots(linear, u.Row(i), e.Data, e.Stride, cols)
		simd.GatherDots(quadratic, d.Row(i), e.Data, e.Stride, cols)
	})
}

func (c *completion) adjoint(_ context.Context, r []float64) matrix { return sparse{c, r} }
func (c *completion) squares() matrix                               { return sparse{c, c.ones} }

func (c *completion) weighted(factors []float64) operator {
	return scaled{c, factors, sparse{c, vec.Product(factors, factors)}}
}

// sparse is a matrix with values at the measured entries.
type sparse struct {
	*completion
	values []float64
}

func (s sparse) times(ctx context.Context, transposed bool, columns tile.Dense) tile.Dense {
	if transposed {
		return s.transposedTimes(ctx, columns)
	}
	result := tile.New[float64](len(s.starts)-1, columns.Cols)
	s.eachRow(ctx, columns.Cols, func(_, i, first, end int) {
		simd.GatherAxpy(result.Row(i), s.values[first:end], columns.Data, columns.Stride, s.columns[first:end])
	})
	return result
}

func (s sparse) transposedTimes(ctx context.Context, columns tile.Dense) tile.Dense {
	width, parts := columns.Cols, len(s.parts)-1
	if width > 1 {
		width = tile.Count(width, simd.ScatterPad) * simd.ScatterPad
		columns = tile.New[float64](columns.Rows, width).Copy(columns).ColRange(0, columns.Cols)
	}
	sums := tile.New[float64](parts*s.cols, width)
	s.eachRow(ctx, width, func(part, i, first, end int) {
		row := columns.Data[i*columns.Stride:][:width]
		simd.ScatterAxpy(row, s.values[first:end], sums.Data[part*s.cols*width:], width, s.columns[first:end])
	})
	total := sums.Data[:s.cols*width]
	for part := 1; part < parts; part++ {
		simd.Axpy(total, sums.Data[part*len(total):][:len(total)], 1)
	}
	return sums.View(0, 0, s.cols, columns.Cols).Clone()
}

// fillGram gives each task a band of rows of the Gram matrix, small enough to stay in the cache.
func (s sparse) fillGram(ctx context.Context, dst tile.Lower[float64]) error {
	const band = 64
	job := par.Job{Tasks: tile.Count(s.cols, band), Flops: 1e3 * float64(len(s.values))}
	return job.Each(ctx, func(task int) error {
		low, high := task*band, min((task+1)*band, s.cols)
		sums := tile.New[float64](high-low, high)
		for i, first := range s.starts[:len(s.starts)-1] {
			columns, values := s.columns[first:s.starts[i+1]], s.values[first:]
			for at, _ := slices.BinarySearch(columns, int32(low)); at < len(columns) && int(columns[at]) < high; at++ {
				simd.ScatterAxpy(values[at:at+1], values, sums.Row(int(columns[at])-low), 1, columns[:at+1])
			}
		}
		for j := low; j < high; j++ {
			for k, sum := range sums.Row(j - low)[:j+1] {
				*dst.At(j, k) = sum
			}
		}
		return nil
	})
}
