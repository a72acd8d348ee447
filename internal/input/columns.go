package input

import (
	"context"
	"math"
	"slices"

	"github.com/minnorm/minnorm/internal/tile"
)

// A Range is the least and the greatest value in a column.
type Range struct{ Least, Most float64 }

// Spread returns the length of the range.
func (r Range) Spread() float64 { return r.Most - r.Least }

// Magnitude returns the largest absolute value in the range.
func (r Range) Magnitude() float64 { return max(-r.Least, r.Most) }

// Offset returns the point of the range that is nearest to zero.
func (r Range) Offset() float64 { return max(r.Least, 0) + min(r.Most, 0) }

// Ranges returns the range of each column. Under a cancelled context they are arbitrary.
func Ranges(ctx context.Context, x tile.Dense) []Range {
	ranges := slices.Repeat([]Range{{Least: math.Inf(1), Most: math.Inf(-1)}}, x.Cols)
	for i := 0; i < x.Rows && ctx.Err() == nil; i++ {
		for j, v := range x.Row(i) {
			if v < ranges[j].Least {
				ranges[j].Least = v
			}
			if v > ranges[j].Most {
				ranges[j].Most = v
			}
		}
	}
	return ranges
}
