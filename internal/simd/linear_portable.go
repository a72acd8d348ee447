package simd

import "math"

// Portable returns the kernels written in Go.
func Portable[T Float]() Linear[T] {
	return Linear[T]{
		MulStrip:       mulStrip[T],
		PackTransposed: packTransposed[T],
		Forward:        forward[T],
		Backward:       backward[T],
		Dot:            dot[T],
		Axpy:           axpy[T],
		Dot4:           dot4[T],
		Axpy4:          axpy4[T],
		ScaleRow:       scaleRow[T],
	}
}

func mulStrip[T Float](c []T, ldc int, a []T, lda int, b []T, depth, panels int, alpha T) {
	cols := Cols[T]()
	for i := range Rows {
		for j := range panels * cols {
			column := b[j/cols*depth*cols+j%cols:]
			var sum T
			for k, v := range a[i*lda:][:depth] {
				sum += v * column[k*cols]
			}
			c[i*ldc+j] += alpha * sum
		}
	}
}

func packTransposed[T Float](panel, src []T, stride, depth int) {
	cols := Cols[T]()
	for j := range cols {
		for k, v := range src[j*stride:][:depth] {
			panel[k*cols+j] = v
		}
	}
}

func forward[T Float](c []T, ldc int, steps []T) { substitute(c, ldc, steps, 0, 1) }

func backward[T Float](c []T, ldc int, steps []T) { substitute(c, ldc, steps, Cols[T]()-1, -1) }

func substitute[T Float](c []T, ldc int, steps []T, first, direction int) {
	cols := Cols[T]()
	for i := range Rows {
		row := c[i*ldc:][:cols]
		for j := first; 0 <= j && j < cols; j += direction {
			axpy(row, steps[j*cols:][:cols], -row[j])
		}
		for j := range row {
			row[j] *= steps[cols*cols+j]
		}
	}
}

func dot[T Float](x, y []T) T {
	var even, odd T // two sums, so that additions overlap
	y = y[:len(x)]
	for i := 1; i < len(x); i += 2 {
		even += x[i-1] * y[i-1]
		odd += x[i] * y[i]
	}
	if last := len(x) - 1; last%2 == 0 {
		even += x[last] * y[last]
	}
	return even + odd
}

func axpy[T Float](y, x []T, alpha T) {
	y = y[:len(x)]
	for i, v := range x {
		y[i] += alpha * v
	}
}

func dot4[T Float](y, a []T, lda int, x []T, alpha T) {
	for i := range 4 {
		y[i] += alpha * dot(x, a[i*lda:])
	}
}

func axpy4[T Float](y, a []T, lda int, x []T, alpha T) {
	for i := range 4 {
		axpy(y, a[i*lda:][:len(y)], alpha*x[i])
	}
}

func scaleRow[T Float](dst []T, row, scale, sums []float64, own float64) (total float64) {
	dst, scale, sums = dst[:len(row)], scale[:len(row)], sums[:len(row)]
	for j, v := range row {
		v = v * own * scale[j]
		dst[j] = T(v)
		sums[j] += math.Abs(v)
		total += math.Abs(v)
	}
	return total
}
