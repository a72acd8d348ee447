package tile

import "github.com/minnorm/minnorm/internal/simd"

// SolveT solves for X one panel at a time, from left to right. A matrix product subtracts the contribution of
// the columns already solved, and substitution finishes the panel.
func (p *packed[T]) SolveT(x, l Matrix[T]) {
	if x.Rows <= fewRows {
		for i := range x.Rows {
			v := x.Row(i)
			for j := range v {
				row := l.Row(j)
				v[j] = (v[j] - p.Dot(row[:j], v)) / row[j]
			}
		}
		return
	}
	width := simd.Cols[T]()
	for j := 0; j < x.Cols; j += width {
		panel := x.ColRange(j, width)
		p.MulT(panel, -1, x.ColRange(0, j), l.View(j, 0, width, j))
		p.substitute(panel, l.View(j, j, width, width), true)
	}
}

// Solve works like SolveT, but takes the panels from right to left.
func (p *packed[T]) Solve(x, l Matrix[T]) {
	if x.Rows <= fewRows {
		for i := range x.Rows {
			v := x.Row(i)
			for j := len(v) - 1; j >= 0; j-- {
				row := l.Row(j)
				v[j] /= row[j]
				p.Axpy(v, row[:j], -v[j])
			}
		}
		return
	}
	width := simd.Cols[T]()
	for j := (Count(x.Cols, width) - 1) * width; j >= 0; j -= width {
		panel := x.ColRange(j, width)
		after := j + panel.Cols
		p.Mul(panel, -1, x.ColRange(after, x.Cols), l.View(after, j, x.Cols, width))
		p.substitute(panel, l.View(j, j, width, width), false)
	}
}

// substitute solves one panel against a diagonal block, or its transpose.
// Multiplying by the block's inverse would not be backward stable.
func (p *packed[T]) substitute(x, l Matrix[T], transpose bool) {
	width := simd.Cols[T]()
	steps := p.steps.Reshape(width+1, width).Zero()
	reciprocals := steps.Row(width)
	for i := range l.Rows {
		row := l.Row(i)
		reciprocals[i] = 1 / row[i]
		for j, v := range row[:i] {
			if transpose {
				steps.Data[j*width+i] = v * reciprocals[j]
			} else {
				steps.Data[i*width+j] = v * reciprocals[i]
			}
		}
	}
	kernel := p.Backward
	if transpose {
		kernel = p.Forward
	}
	for i := 0; i < x.Rows; i += simd.Rows {
		strip := x.RowRange(i, simd.Rows)
		if strip.Rows == simd.Rows && strip.Cols == width {
			kernel(strip.Data, strip.Stride, steps.Data)
			continue
		}
		padded := p.paddedC.Reshape(simd.Rows, width).Zero().Copy(strip)
		kernel(padded.Data, padded.Stride, steps.Data)
		strip.Copy(padded)
	}
}
