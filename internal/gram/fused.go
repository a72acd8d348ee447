package gram

import (
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

// Beyond this many columns or targets, matrix products are quicker than the fused loop.
const fusedCols, fusedTargets = 48, 24

// Fused is the Gram matrix of x, to be applied to about so many targets at once. Where a
// pass is all distances and exponentials, one loop does it, and no block is formed.
func Fused(k Kernel, x *Points, targets int) tile.Source {
	s := Matrix(k, x, x)
	distance, radial := k.(Distance)
	hasLoop := radial && distance.Factor == nil && simd.HasRadial(distance.Gamma)
	if hasLoop && x.Rows.Cols <= fusedCols && targets <= fusedTargets {
		s.NewMultiplier = func() tile.Multiplier { return distance.multiplier(x.Rows) }
	}
	return s
}

func (k Distance) multiplier(rows tile.Dense) tile.Multiplier {
	loop := simd.Radial{Gamma: k.Gamma, Root: k.Root, Dims: rows.Cols}
	var left, right tile.Dense
	padded := func(count int) int { return tile.Count(count, simd.RadialPad) * simd.RadialPad }
	// lay sets a side's points and weights, and returns its sums. Padding has no weight.
	lay := func(side *tile.Dense, weights tile.Dense, first int) tile.Dense {
		side.Reshape(loop.Dims+2*loop.Targets, loop.Stride).Zero()
		side.CopyTransposed(rows.RowRange(first, weights.Cols))
		side.RowRange(loop.Dims, loop.Targets).Copy(weights)
		return side.View(loop.Dims+loop.Targets, 0, loop.Targets, weights.Cols)
	}
	return func(u, v tile.Dense, row, col int) (toRows, toCols tile.Dense, err error) {
		loop.Targets, loop.Stride = u.Rows, padded(max(u.Cols, v.Cols))+simd.RadialPad
		toRows, toCols = lay(&left, u, row), lay(&right, v, col)
		loop.Multiply(left.Data, right.Data, padded(u.Cols), padded(v.Cols))
		return toRows, toCols, nil
	}
}
