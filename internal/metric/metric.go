// Package metric has the maps that a kernel may apply to rows before it compares them: a
// monotone warp of each column, and then a matrix.
package metric

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

// A Map takes a row x to M·w(x), where w warps each column by itself. It is immutable.
type Map struct {
	Warps []Warp // one for each column, or nil if w(x) = x
	// M is Diagonal if that is set, and otherwise Matrix.
	Diagonal []float64
	Matrix   tile.Dense
}

// Linear returns the map that multiplies by m. It takes ownership of m.
func Linear(m tile.Dense) Map {
	diagonal := make([]float64, m.Rows)
	for i := range m.Rows {
		row := m.Row(i)
		if m.Rows != m.Cols || simd.Largest(row[:i]) > 0 || simd.Largest(row[i+1:]) > 0 {
			return Map{Matrix: m}
		}
		diagonal[i] = row[i]
	}
	return Map{Diagonal: diagonal}
}

// Cols returns the length of the rows that the map takes.
func (m Map) Cols() int { return max(len(m.Diagonal), m.Matrix.Cols) }

// Dims returns the length of the rows that it gives.
func (m Map) Dims() int { return max(len(m.Diagonal), m.Matrix.Rows) }

// Leading returns the map for rows that have only the first columns, and are constant in the
// others. It keeps the distances between such rows.
func (m Map) Leading(cols int) Map {
	m.Warps = m.Warps[:cols]
	if m.Diagonal != nil {
		m.Diagonal = m.Diagonal[:cols]
	} else {
		m.Matrix = m.Matrix.ColRange(0, cols).Clone()
	}
	return m
}

// warp sets dst to w(x − origin). A nil origin is zero.
func (m Map) warp(dst, x, origin []float64) {
	if copy(dst, x); origin != nil {
		floats.Sub(dst, origin)
	}
	for j, w := range m.Warps {
		dst[j] = w.At(dst[j])
	}
}

// band is the number of rows that are mapped together.
const band = 192

// apply maps the rows of x − origin. Equal rows must stay exactly equal, but the matrix product sums in a
// different order for a block of few rows. So every band has the same height, and the last overlaps the one
// before it.
func (m Map) apply(ctx context.Context, x tile.Dense, origin []float64) (tile.Dense, error) {
	mapped, height := tile.New[float64](x.Rows, m.Dims()), min(band, x.Rows)
	job := par.Job{
		Tasks: tile.Count(x.Rows, band),
		Flops: float64(x.Rows) * float64(x.Cols) * float64(m.Matrix.Rows+20),
	}
	return mapped, job.Run(ctx, func(*par.Worker) par.Task {
		var warped, product tile.Dense
		ops := tile.NewOps[float64]()
		return func(task int) error {
			first := min(task*band, x.Rows-height)
			for i := range warped.Reshape(height, x.Cols).Rows {
				m.warp(warped.Row(i), x.Row(first+i), origin)
			}
			if m.Diagonal != nil {
				product = warped
				tile.ScaleCols(product, m.Diagonal)
			} else if err := tile.Inner(ctx, ops, product.Reshape(height, m.Dims()),
				warped, m.Matrix, false); err != nil {
				return err
			}
			mapped.RowRange(task*band, band).Copy(product.RowRange(task*band-first, band))
			return nil
		}
	})
}

// A Chain is maps that are applied in turn. A nil Chain changes nothing.
type Chain []Map

// Dims returns the length of the rows that the chain gives, for rows of d columns.
func (c Chain) Dims(d int) int {
	if c == nil {
		return d
	}
	return c[len(c)-1].Dims()
}

// IsLinear reports whether the chain has no warps.
func (c Chain) IsLinear() bool {
	return !slices.ContainsFunc(c, func(m Map) bool { return m.Warps != nil })
}

// Bytes bounds what Apply takes for n rows.
func (c Chain) Bytes(n int) (bytes float64) {
	for _, m := range c {
		bytes += par.MatrixBytes(n, m.Dims())
	}
	return bytes
}

// Apply maps each row of x − origin, where origin may be nil. Errors refer to x as the rows of the argument
// called name, starting at row first.
func (c Chain) Apply(ctx context.Context, x tile.Dense, origin []float64, name string, first int) (tile.Dense, error) {
	for _, m := range c {
		mapped, err := m.apply(ctx, x, origin)
		if err == nil {
			err = input.EachRow(ctx, mapped, func(i int) error {
				if simd.FirstNotFinite(mapped.Row(i)) >= 0 {
					return fmt.Errorf("%w: the metric times row %d of %s overflows; rescale the rows or the metric",
						errs.ErrNotFinite, first+i, name)
				}
				return nil
			})
		}
		if err != nil {
			return tile.Dense{}, err
		}
		x, origin = mapped, nil
	}
	return x, nil
}

// PullBack applies the chain rule. It converts gradients with respect to the mapped rows into gradients with
// respect to the rows x.
func (c Chain) PullBack(ctx context.Context, gradients, x tile.Dense) (tile.Dense, error) {
	if len(c) == 0 {
		return gradients, nil
	}
	m, err := c[0], error(nil)
	if len(c) > 1 {
		var mapped tile.Dense
		if mapped, err = m.apply(ctx, x, nil); err == nil {
			gradients, err = c[1:].PullBack(ctx, gradients, mapped)
		}
		if err != nil {
			return tile.Dense{}, err
		}
	}
	pulled := tile.New[float64](x.Rows, x.Cols)
	if m.Diagonal != nil {
		tile.ScaleCols(pulled.Copy(gradients), m.Diagonal)
	} else {
		err = tile.Mul(ctx, pulled, 1, gradients, m.Matrix)
	}
	for i := range x.Rows {
		for j, w := range m.Warps {
			pulled.Row(i)[j] *= w.Slope(x.Row(i)[j])
		}
	}
	return pulled, err
}

var scratches = sync.Pool{New: func() any { return new(tile.Dense) }}

// Compare evaluates the kernel k on the mapped rows x − origin and z − origin, with no allocation. origin may
// be nil.
func (c Chain) Compare(k interface{ Eval(x, z []float64) float64 }, x, z, origin []float64) float64 {
	scratch, width := scratches.Get().(*tile.Dense), 0
	defer scratches.Put(scratch)
	for _, m := range c {
		width = max(width, m.Cols(), m.Dims())
	}
	rows := scratch.Reshape(3, width)
	for _, m := range c {
		x, z = m.applyToRow(rows.Row(0), rows.Row(2), x, origin), m.applyToRow(rows.Row(1), rows.Row(2), z, origin)
		origin = nil
	}
	return k.Eval(x, z)
}

func (m Map) applyToRow(dst, warped, x, origin []float64) []float64 {
	dst, warped = dst[:m.Dims():m.Dims()], warped[:len(x)]
	if m.warp(warped, x, origin); m.Diagonal != nil {
		return floats.MulTo(dst, warped, m.Diagonal)
	}
	for i := range dst {
		dst[i] = simd.Dot(m.Matrix.Row(i), warped)
	}
	return dst
}
