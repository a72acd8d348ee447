package tile

import "github.com/minnorm/minnorm/internal/simd"

const (
	// The packed block of B stays in the second-level cache while strips of A, which are not packed, pass
	// through the first.
	blockCols  = 192
	blockDepth = 256
	// With few rows in A, packing B costs more than it saves. Up to fewRows, matrix-vector products are
	// faster; up to thinRows, packing A instead; and up to inPlaceRows, reading B unpacked.
	fewRows, thinRows, inPlaceRows = 3, 32, 96
	// Dot4 and Axpy4 take this many rows in one call.
	bandRows = 4
)

// packed is the back end on our own kernels, with its scratch space.
type packed[T simd.Float] struct {
	*simd.Linear[T]
	panels, steps    Matrix[T]
	paddedA, paddedC Matrix[T] // zero-padded copies of partial strips
	swapped          Matrix[T]
	gaps             [blockDepth + 1]int32
}

type product int

const (
	plain      product = iota // A·B
	transposed                // A·Bᵀ
	lower                     // A·Bᵀ, on and below the diagonal
)

func (p *packed[T]) Mul(c Matrix[T], alpha T, a, b Matrix[T])   { p.mul(c, alpha, a, b, plain) }
func (p *packed[T]) MulT(c Matrix[T], alpha T, a, b Matrix[T])  { p.mul(c, alpha, a, b, transposed) }
func (p *packed[T]) MulLower(c Matrix[T], alpha T, a Matrix[T]) { p.mul(c, alpha, a, a, lower) }

func (p *packed[T]) mul(c Matrix[T], alpha T, a, b Matrix[T], kind product) {
	if min(c.Rows, c.Cols, a.Cols) == 0 {
		return
	}
	if c.Rows <= fewRows {
		p.mulFew(c, alpha, a, b, kind)
		return
	}
	if kind == transposed && c.Rows <= thinRows && c.Cols > 2*thinRows {
		p.mulSwapped(c, alpha, a, b)
		return
	}
	depth := Count(a.Cols, Count(a.Cols, blockDepth)) // even blocks, with no thin last one
	if kind == plain && c.Rows <= inPlaceRows && p.MulInPlace != nil {
		whole := c.Cols - c.Cols%simd.Cols[T]()
		p.mulInPlace(c.ColRange(0, whole), alpha, a, b, depth)
		c, b = c.ColRange(whole, c.Cols), b.ColRange(whole, c.Cols)
	}
	for j := 0; j < c.Cols; j += blockCols {
		for k := 0; k < a.Cols; k += depth {
			if kind == plain {
				p.pack(b.View(k, j, depth, blockCols))
			} else {
				p.packTransposed(b.View(j, k, blockCols, depth))
			}
			for i := 0; i < c.Rows; i += simd.Rows {
				cols := blockCols
				if kind == lower {
					cols = min(cols, Count(i+simd.Rows-j, p.panels.Cols)*p.panels.Cols)
				}
				if cols > 0 {
					p.mulStrip(c.View(i, j, simd.Rows, cols), alpha, a.View(i, k, simd.Rows, depth))
				}
			}
		}
	}
}

// pack lays B out as panels, the last padded with zeros.
func (p *packed[T]) pack(b Matrix[T]) {
	width := simd.Cols[T]()
	panels := p.panels.Reshape(Count(b.Cols, width)*b.Rows, width)
	if b.Cols%width != 0 {
		panels.RowRange(panels.Rows-b.Rows, b.Rows).Zero()
	}
	for k := range b.Rows {
		for row, at := b.Row(k), k*width; len(row) > 0; at += b.Rows * width {
			row = row[copy(panels.Data[at:][:width], row):]
		}
	}
}

// packTransposed is pack for Bᵀ.
func (p *packed[T]) packTransposed(b Matrix[T]) {
	width := simd.Cols[T]()
	panels := p.panels.Reshape(Count(b.Rows, width)*b.Cols, width)
	for j := 0; j < b.Rows; j += width {
		rows := b.RowRange(j, width)
		if rows.Rows < width {
			rows = p.paddedA.Reshape(width, b.Cols).Zero().Copy(rows)
		}
		p.PackTransposed(panels.Data[j*b.Cols:], rows.Data, rows.Stride, b.Cols)
	}
}

// mulStrip adds alpha·A times the packed panels to a strip of C.
func (p *packed[T]) mulStrip(c Matrix[T], alpha T, a Matrix[T]) {
	width := simd.Cols[T]()
	whole := c.Cols / width
	if a.Rows < simd.Rows {
		a, whole = p.paddedA.Reshape(simd.Rows, a.Cols).Zero().Copy(a), 0
	}
	if gaps := p.sparsity(a, whole); gaps != nil {
		p.MulSparse(c.Data, c.Stride, a.Data, a.Stride, p.panels.Data, a.Cols, whole, alpha, gaps)
	} else if whole > 0 {
		p.MulStrip(c.Data, c.Stride, a.Data, a.Stride, p.panels.Data, a.Cols, whole, alpha)
	}
	if rest := c.ColRange(whole*width, c.Cols); rest.Cols > 0 {
		panels := Count(rest.Cols, width)
		padded := p.paddedC.Reshape(simd.Rows, panels*width).Zero().Copy(rest)
		last := p.panels.Data[whole*width*a.Cols:]
		p.MulStrip(padded.Data, padded.Stride, a.Data, a.Stride, last, a.Cols, panels, alpha)
		rest.Copy(padded)
	}
}

// sparsity returns the gaps between those columns of a strip that are not all zero, or nil if skipping the
// zero columns would not save time. Images, counts and dummy variables have many zero columns. A test of a
// few entries comes first, so that dense data avoid the full search.
func (p *packed[T]) sparsity(a Matrix[T], panels int) []int32 {
	const leastDepth, leastPanels, probes = 32, 8, 8
	if p.Gaps == nil || a.Cols < leastDepth || a.Cols > blockDepth || panels < leastPanels {
		return nil
	}
	zeros := 0
	for probe := range probes {
		if a.Data[probe*a.Cols/probes] == 0 {
			zeros++
		}
	}
	if zeros < probes/3+1 {
		return nil
	}
	if gaps := p.Gaps(p.gaps[:], a.Data, a.Stride, a.Cols); 8*len(gaps) < 7*a.Cols {
		return gaps
	}
	return nil
}
