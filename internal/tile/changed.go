package tile

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/simd"
)

// A Change alters the block that starts at (row, col).
type Change func(block Dense, row, col int)

// Changed is a symmetric source with each block altered. Each goroutine has its own Change.
func (s Source) Changed(newChange func() Change) Source {
	changed := Source{Rows: s.Rows, Cols: s.Cols, Symmetric: true, Flops: s.Flops, Rounding: s.Rounding}
	changed.NewFiller = func(ctx context.Context) Filler {
		fill, change := s.NewFiller(ctx), newChange()
		return func(dst Dense, row, col int) error {
			err := fill(dst, row, col)
			change(dst, row, col)
			return err
		}
	}
	return changed
}

// Squares is the symmetric source of (scale[i]·sᵢⱼ·scale[j])².
func (s Source) Squares(scale []float64) Source {
	square := func(block Dense, row, col int) {
		scaleBlock(block, scale[row:], scale[col:])
		for i := range block.Rows {
			simd.Multiply(block.Row(i), block.Row(i), block.Row(i))
		}
	}
	return s.Changed(func() Change { return square })
}

func scaleBlock(block Dense, down, across []float64) {
	ScaleCols(block, across)
	for i := range block.Rows {
		floats.Scale(down[i], block.Row(i))
	}
}

// Scaled is the symmetric source of scale[i]·sᵢⱼ·scale[j], for an s with a picker. A nil
// scale changes nothing.
func (s Source) Scaled(scale []float64) Source {
	if scale == nil {
		return s
	}
	scaled := s.Changed(func() Change {
		return func(block Dense, row, col int) { scaleBlock(block, scale[row:], scale[col:]) }
	})
	scaled.NewPicker = func(ctx context.Context) Picker {
		pick := s.NewPicker(ctx)
		var down, across []float64
		return func(dst Dense, rows, cols []int) error {
			if err := pick(dst, rows, cols); err != nil {
				return err
			}
			down, across = slices.Grow(down, len(rows)), slices.Grow(across, len(cols))
			scaleBlock(dst, Gather(down[:len(rows)], scale, rows), Gather(across[:len(cols)], scale, cols))
			return ctx.Err()
		}
	}
	if s.NewMultiplier != nil {
		scaled.NewMultiplier = func() Multiplier { return s.NewMultiplier().scaled(scale) }
	}
	return scaled
}

func (multiply Multiplier) scaled(scale []float64) Multiplier {
	var left, right Dense
	return func(u, v Dense, row, col int) (toRows, toCols Dense, err error) {
		ScaleCols(left.Reshape(u.Rows, u.Cols).Copy(u), scale[row:])
		ScaleCols(right.Reshape(v.Rows, v.Cols).Copy(v), scale[col:])
		toRows, toCols, err = multiply(left, right, row, col)
		ScaleCols(toRows, scale[row:])
		ScaleCols(toCols, scale[col:])
		return toRows, toCols, err
	}
}
