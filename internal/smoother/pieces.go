package smoother

import (
	"slices"

	"github.com/minnorm/minnorm/internal/tile"
)

// Pieces are splines on one set of knots, with a row of values for each. A cubic spline has slopes too.
// It goes on straight beyond the ends, where a linear one is constant. They are immutable.
type Pieces struct {
	Knots          []float64
	Values, Slopes tile.Dense
}

// At returns one spline's value and slope at x. At a kink, the slope is the mean of those on both sides.
func (p *Pieces) At(target int, x float64) (value, slope float64) {
	values, last := p.Values.Row(target), len(p.Knots)-1
	next, atKnot := slices.BinarySearch(p.Knots, x)
	nearest, inside := min(next, last), 0 < next && next <= last && !atKnot
	chord := func(next int) float64 {
		if next == 0 || next > last {
			return 0
		}
		return (values[next] - values[next-1]) / (p.Knots[next] - p.Knots[next-1])
	}
	if p.Slopes.Rows == 0 {
		if atKnot {
			return values[next], (chord(next) + chord(next+1)) / 2
		}
		return values[nearest] + chord(next)*(x-p.Knots[nearest]), chord(next)
	}
	slopes := p.Slopes.Row(target)
	if !inside {
		return values[nearest] + slopes[nearest]*(x-p.Knots[nearest]), slopes[nearest]
	}
	// Hermite's cubic is the chord, bent by how far the slopes at its ends differ from the chord's.
	run, rise := x-p.Knots[next-1], chord(next)
	t, left, right := run/(p.Knots[next]-p.Knots[next-1]), slopes[next-1]-rise, slopes[next]-rise
	return values[next-1] + run*(rise+(1-t)*((1-t)*left-t*right)), rise + (1-t)*(1-3*t)*left - t*(2-3*t)*right
}

// Trend returns the value at x, and the slope, of the polynomial in a spline's radial form. The sum of
// the kernels is opposite on the two tails, so that is the mean of the tails.
func (p *Pieces) Trend(target int, x float64) (value, slope float64) {
	for _, end := range []int{0, len(p.Knots) - 1} {
		if value += p.Values.Row(target)[end] / 2; p.Slopes.Rows > 0 {
			half := p.Slopes.Row(target)[end] / 2
			value, slope = value+half*(x-p.Knots[end]), slope+half
		}
	}
	return value, slope
}
