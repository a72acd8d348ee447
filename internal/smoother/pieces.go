package smoother

import (
	"slices"

	"github.com/minnorm/minnorm/internal/tile"
)

// Pieces are splines on one set of knots, as piecewise polynomials, with a row of Values for each spline. A
// cubic spline has Slopes too. Beyond the end knots, a cubic spline continues linearly and a linear spline is
// constant. Pieces are immutable.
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
	// The cubic Hermite interpolant is the chord, plus a correction for the differences between the end
	// slopes and the chord's slope.
	run, rise := x-p.Knots[next-1], chord(next)
	t, left, right := run/(p.Knots[next]-p.Knots[next-1]), slopes[next-1]-rise, slopes[next]-rise
	return values[next-1] + run*(rise+(1-t)*((1-t)*left-t*right)), rise + (1-t)*(1-3*t)*left - t*(2-3*t)*right
}

// Trend returns the value at x, and the slope, of the polynomial p in a spline's radial form Σ aᵢ·k(x,
// xᵢ) + p(x). The kernel sum is a polynomial beyond each end, and those two have opposite signs. So p is the
// mean of the spline's two tails.
func (p *Pieces) Trend(target int, x float64) (value, slope float64) {
	for _, end := range []int{0, len(p.Knots) - 1} {
		if value += p.Values.Row(target)[end] / 2; p.Slopes.Rows > 0 {
			half := p.Slopes.Row(target)[end] / 2
			value, slope = value+half*(x-p.Knots[end]), slope+half
		}
	}
	return value, slope
}
