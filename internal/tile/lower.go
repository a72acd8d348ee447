package tile

import (
	"context"
	"math"
	"slices"

	"github.com/minnorm/minnorm/internal/simd"
)

type edgeKey struct{}

// WithEdge returns a context that fixes the side length of tiles. Tests use it to make small matrices span
// many tiles.
func WithEdge(ctx context.Context, edge int) context.Context {
	return context.WithValue(ctx, edgeKey{}, edge)
}

// Edge returns the side length of the tiles for a matrix of order n. Large tiles need less packing, and small
// ones balance the load better; package chol's BenchmarkEdge chose the thresholds. Rounding depends on the
// tile size, so the size never depends on the number of workers.
func Edge(ctx context.Context, n int) int {
	if edge, ok := ctx.Value(edgeKey{}).(int); ok {
		return edge
	}
	switch {
	case n <= 1500:
		return 96
	case n <= 3000:
		return 144
	}
	return 192
}

// Lower is the lower triangle of an N×N matrix, in square row-major tiles.
// The tiles of a column lie end to end, so that they also form one tall
// matrix. What a diagonal tile holds above the diagonal is arbitrary.
type Lower[T simd.Float] struct {
	N, Edge int
	columns []Matrix[T]
}

// NewLower returns a zero triangle.
func NewLower[T simd.Float](ctx context.Context, n int) Lower[T] {
	l := Lower[T]{N: n, Edge: Edge(ctx, n)}
	for first := 0; first < n; first += l.Edge {
		l.columns = append(l.columns, New[T](n-first, min(l.Edge, n-first)))
	}
	return l
}

// LowerBytes bounds the size of a float64 triangle of order n.
func LowerBytes(ctx context.Context, n int) float64 {
	return 4 * float64(n) * (float64(n) + float64(min(n, Edge(ctx, n))))
}

// Tiles returns the number of tiles along a side.
func (l Lower[T]) Tiles() int { return len(l.columns) }

// Column returns tile column j, from its diagonal tile down.
func (l Lower[T]) Column(j int) Matrix[T] { return l.columns[j] }

// Tile returns tile (i, j), for i ≥ j.
func (l Lower[T]) Tile(i, j int) Matrix[T] { return l.columns[j].RowRange((i-j)*l.Edge, l.Edge) }

// At points to entry (i, j), for i ≥ j.
func (l Lower[T]) At(i, j int) *T {
	first := j / l.Edge * l.Edge
	return &l.columns[j/l.Edge].Row(i - first)[j-first]
}

// A line is a column of the triangle, from the top of its diagonal tile down.
type line[T simd.Float] struct {
	data        []T
	top, stride int
}

func (l Lower[T]) line(j int) line[T] {
	column, top := l.columns[j/l.Edge], j/l.Edge*l.Edge
	return line[T]{data: column.Data[j-top:], top: top, stride: column.Stride}
}

func (l *line[T]) at(i int) *T { return &l.data[(i-l.top)*l.stride] }

// picker returns a Picker for the symmetric matrix. Nearly every entry is a cache miss, so it computes the
// addresses first, and then loads them in a loop short enough for many misses to overlap.
func (l Lower[T]) picker() func(dst Matrix[T], rows, cols []int) error {
	var (
		lines     []line[T]
		addresses []*T
	)
	return func(dst Matrix[T], rows, cols []int) error {
		lines, addresses = lines[:0], slices.Grow(addresses[:0], len(cols))[:len(cols)]
		for _, j := range cols {
			lines = append(lines, l.line(j))
		}
		for r, i := range rows {
			entries, own := dst.Row(r)[:len(addresses)], l.line(i)
			for c, j := range cols {
				if j <= i {
					addresses[c] = lines[c].at(i)
				} else {
					addresses[c] = own.at(j)
				}
			}
			for c, address := range addresses {
				entries[c] = *address
			}
		}
		return nil
	}
}

// Diagonal returns a copy of the diagonal.
func (l Lower[T]) Diagonal() []T {
	diagonal := make([]T, l.N)
	for i := range diagonal {
		diagonal[i] = *l.At(i, i)
	}
	return diagonal
}

// Leading views the first n rows and columns.
func (l Lower[T]) Leading(n int) Lower[T] {
	view := Lower[T]{N: n, Edge: l.Edge}
	for j := range Count(n, l.Edge) {
		view.columns = append(view.columns, l.columns[j].View(0, 0, n-j*l.Edge, n-j*l.Edge))
	}
	return view
}

// Trailing views the tiles from (j, j) on.
func (l Lower[T]) Trailing(j int) Lower[T] {
	return Lower[T]{N: l.N - j*l.Edge, Edge: l.Edge, columns: l.columns[j:]}
}

// Triangle returns the number of tiles in a lower triangle that has side tiles along each edge.
func Triangle(side int) int { return side * (side + 1) / 2 }

// Position returns the row and column of tile number index in such a triangle, where the tiles are numbered
// down each column in turn.
func Position(index, side int) (i, j int) {
	fromEnd := Triangle(side) - 1 - index
	later := int((math.Sqrt(8*float64(fromEnd)+1) - 1) / 2) // columns after j
	return side - 1 - (fromEnd - Triangle(later)), side - 1 - later
}
