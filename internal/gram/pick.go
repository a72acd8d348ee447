package gram

import (
	"context"

	"github.com/minnorm/minnorm/internal/tile"
)

// picker returns a function that computes the kernel on arbitrary rows and columns. It copies the chosen
// points into contiguous storage, and computes them as an ordinary block.
func picker(ctx context.Context, k Kernel, x, z *Points) tile.Picker {
	if _, given := k.(Precomputed); given {
		return pickGiven(x.Rows)
	}
	var left, right Points
	fill := k.filler(ctx, &left, &right)
	return func(dst tile.Dense, rows, cols []int) error {
		left.pick(x, rows)
		right.pick(z, cols)
		return fill(dst, 0, 0)
	}
}

// pick makes p some rows of a prepared set, reusing its storage.
func (p *Points) pick(from *Points, rows []int) {
	p.Name, p.First, p.picked = from.Name, from.First, rows
	p.Rows.Reshape(len(rows), from.Rows.Cols).CopyRows(from.Rows, rows)
	switch {
	case from.coords.Rows == 0:
	case &from.coords.Data[0] == &from.Rows.Data[0]:
		p.coords = p.Rows
	default:
		p.coords.Reshape(len(rows), from.coords.Cols).CopyRows(from.coords, rows)
	}
	p.sizes = p.sizes[:0]
	if from.sizes != nil {
		for _, i := range rows {
			p.sizes = append(p.sizes, from.sizes[i])
		}
	}
}

// pickGiven reads a Gram matrix by its lower triangle, as every other use of it does.
func pickGiven(given tile.Dense) tile.Picker {
	return func(dst tile.Dense, rows, cols []int) error {
		for r, i := range rows {
			for c, j := range cols {
				dst.Row(r)[c] = given.Row(max(i, j))[min(i, j)]
			}
		}
		return nil
	}
}
