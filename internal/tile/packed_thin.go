package tile

import "github.com/minnorm/minnorm/internal/simd"

// mulSwapped adds alpha·A·Bᵀ to C as the transpose of B·Aᵀ, so that B need not be packed.
func (p *packed[T]) mulSwapped(c Matrix[T], alpha T, a, b Matrix[T]) {
	depth, width := Count(a.Cols, Count(a.Cols, blockDepth)), Count(c.Rows, simd.Cols[T]())*simd.Cols[T]()
	for j := 0; j < c.Cols; j += blockCols {
		part := c.ColRange(j, blockCols)
		swapped := p.swapped.Reshape(part.Cols, width).CopyTransposed(part)
		for k := 0; k < a.Cols; k += depth {
			p.packTransposed(a.ColRange(k, depth))
			for i := 0; i < part.Cols; i += simd.Rows {
				strip := swapped.RowRange(i, simd.Rows)
				p.mulStrip(strip, alpha, b.View(j+i, k, strip.Rows, depth))
			}
		}
		part.CopyTransposed(swapped.ColRange(0, c.Rows))
	}
}

// mulInPlace adds alpha·A·B to a C of whole panels, with no packing.
func (p *packed[T]) mulInPlace(c Matrix[T], alpha T, a, b Matrix[T], depth int) {
	for j := 0; j < c.Cols; j += blockCols {
		for k := 0; k < a.Cols; k += depth {
			right := b.View(k, j, depth, blockCols)
			for i := 0; i < c.Rows; i += simd.Rows {
				strip, left := c.View(i, j, simd.Rows, blockCols), a.View(i, k, simd.Rows, depth)
				sums := strip
				if strip.Rows < simd.Rows {
					left = p.paddedA.Reshape(simd.Rows, left.Cols).Zero().Copy(left)
					sums = p.paddedC.Reshape(simd.Rows, strip.Cols).Zero().Copy(strip)
				}
				panels := strip.Cols / simd.Cols[T]()
				p.MulInPlace(sums.Data, sums.Stride, left.Data, left.Stride,
					right.Data, right.Stride, left.Cols, panels, alpha)
				if strip.Rows < simd.Rows {
					strip.Copy(sums)
				}
			}
		}
	}
}

// mulFew multiplies when A has very few rows, so that the time to read B is the limit. Every row of A uses a
// band of B while that band is in the first-level cache, and while the next band is being fetched.
func (p *packed[T]) mulFew(c Matrix[T], alpha T, a, b Matrix[T], kind product) {
	height := bandRows
	if c.Rows == 1 {
		height = b.Rows // no other row to share a band with
	}
	for k := 0; k < b.Rows; k += height {
		band := b.RowRange(k, height)
		for i := range c.Rows {
			if kind == plain {
				addRows(p.Linear, c.Row(i), alpha, band, a.Row(i)[k:])
			} else {
				addDots(p.Linear, c.Row(i)[k:], alpha, band, a.Row(i))
			}
		}
	}
}

// addDots adds alpha·A·x to y.
func addDots[T simd.Float](k *simd.Linear[T], y []T, alpha T, a Matrix[T], x []T) {
	i := 0
	for ; i+bandRows <= a.Rows; i += bandRows {
		k.Dot4(y[i:i+bandRows], a.RowRange(i, bandRows).Data, a.Stride, x[:a.Cols], alpha)
	}
	for ; i < a.Rows; i++ {
		y[i] += alpha * k.Dot(a.Row(i), x[:a.Cols])
	}
}

// addRows adds alpha·xᵀ·A to y.
func addRows[T simd.Float](k *simd.Linear[T], y []T, alpha T, a Matrix[T], x []T) {
	i := 0
	for ; i+bandRows <= a.Rows; i += bandRows {
		k.Axpy4(y[:a.Cols], a.RowRange(i, bandRows).Data, a.Stride, x[i:i+bandRows], alpha)
	}
	for ; i < a.Rows; i++ {
		k.Axpy(y[:a.Cols], a.Row(i), alpha*x[i])
	}
}
