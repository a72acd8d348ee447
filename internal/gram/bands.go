package gram

import (
	"context"

	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

// unitBand is how many units are taken at a time, so that memory does not grow with the network's width.
const unitBand = 256

// layerSums holds the two sums over a network's units that make up a block of its tangent kernel,
//
//	k(x, z) = byOutputs + byHiddens·⟨x,z⟩.
//
// The first comes from the derivatives by the output weights, and the second from those by the hidden weights.
type layerSums struct{ byOutputs, byHiddens tile.Dense }

// fillByBands returns a filler for the tangent kernel of a network of the given width. addBand adds to the
// sums the terms of up to unitBand units, from unit number first on, between two sets of rows.
func fillByBands(
	ctx context.Context, x, z *Points, width int, addBand func(sums layerSums, first int, x, z tile.Dense) error,
) tile.Filler {
	var (
		sums     layerSums
		firstRow int
	)
	finish := mapProducts(ctx, x, z, func(v []float64, i, _ int) {
		simd.Multiply(v, v, sums.byHiddens.Row(i-firstRow))
		simd.Axpy(v, sums.byOutputs.Row(i - firstRow)[:len(v)], 1)
	})
	return func(dst tile.Dense, row, col int) error {
		firstRow = row
		sums.byOutputs.Reshape(dst.Rows, dst.Cols).Zero()
		sums.byHiddens.Reshape(dst.Rows, dst.Cols).Zero()
		xRows, zRows := x.coords.RowRange(row, dst.Rows), z.coords.RowRange(col, dst.Cols)
		for first := 0; first < width; first += unitBand {
			if err := addBand(sums, first, xRows, zRows); err != nil {
				return err
			}
		}
		return finish(dst, row, col)
	}
}
