package network

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/minnorm/minnorm/internal/par"
)

// This file finds the unit vectors w at which |Σ αᵢ·relu(w·xᵢ)| has a local maximum, or peak. Row i is active
// if w·xᵢ > 0. In a region of the sphere where the active rows do not change, the sum is w·v, with v the sum
// of αᵢ·xᵢ over those rows. The regions are bounded by the great circles w·xᵢ = 0. So a peak lies along ±v,
// or along the projection of ±v on such a circle, or where two circles cross.

// A peak is a unit vector, with the size of the sum there.
type peak struct {
	w     r3.Vec
	value float64
}

func higher(a, b peak) int { return cmp.Compare(b.value, a.value) }

// A landscape defines the function to maximise. It holds the rows whose multiplier α is not zero.
type landscape struct {
	rows  []r3.Vec
	alpha []float64
}

func (l landscape) at(w r3.Vec) peak {
	w, sum := r3.Unit(w), 0.0
	for i, x := range l.rows {
		sum += l.alpha[i] * max(r3.Dot(w, x), 0)
	}
	return peak{w, math.Abs(sum)}
}

// peaks returns local maxima in the given number of dimensions, the highest first. The first is the global
// maximum.
func (l landscape) peaks(ctx context.Context, coordinates int) (found []peak, err error) {
	switch coordinates {
	case 1:
		found = []peak{l.at(r3.Vec{X: 1}), l.at(r3.Vec{X: -1})}
	case 2:
		found = l.newCircle(r3.Vec{Z: 1}).walk(false)
	default:
		each := make([][]peak, len(l.rows))
		err = par.Job{Tasks: len(each), Flops: 1e3 * math.Pow(float64(len(each)), 2)}.Each(ctx, func(i int) error {
			each[i] = l.newCircle(l.rows[i]).walk(true)
			slices.SortFunc(each[i], higher)
			each[i] = each[i][:min(len(each[i]), 3)]
			return nil
		})
		found = slices.Concat(each...)
	}
	slices.SortStableFunc(found, higher)
	return found, err
}

// A circle is the unit vectors that are perpendicular to an axis.
type circle struct {
	landscape
	axis      r3.Vec
	crossings []crossing // sorted by angle, over half of the circle
	// The rows that are parallel to the axis never cross. These are the sums of αᵢ·xᵢ over those that are
	// active on each side of the circle.
	sides [2]r3.Vec
}

// A crossing is a point of the circle where a row becomes active or inactive. The row switches back at the
// opposite point.
type crossing struct {
	w       r3.Vec
	row     int
	turnsOn bool
}

func (l landscape) newCircle(axis r3.Vec) circle {
	const parallel = 1e-15 // an angle with a smaller sine is rounding error
	c := circle{landscape: l, axis: r3.Unit(axis)}
	var start r3.Vec // the first crossing
	for i, x := range l.rows {
		w := cross(x, axis)
		if !(r3.Norm(w) > parallel*r3.Norm(x)*r3.Norm(axis)) {
			side := 0
			if r3.Dot(x, axis) < 0 {
				side = 1
			}
			c.sides[side] = r3.Add(c.sides[side], r3.Scale(l.alpha[i], x))
			continue
		}
		// Anticlockwise about the axis, a row turns on at x × axis. The half circle runs from the start.
		if w = r3.Unit(w); c.crossings == nil {
			start = w
		}
		turn := c.turn(start, w)
		if turn > 0 || turn == 0 && r3.Dot(start, w) > 0 {
			c.crossings = append(c.crossings, crossing{w, i, true})
		} else {
			c.crossings = append(c.crossings, crossing{r3.Scale(-1, w), i, false})
		}
	}
	// The sort key is minus the cotangent of the angle from the start. It increases with the angle, and stays
	// accurate near both 0 and π.
	angle := func(at crossing) float64 { return -r3.Dot(start, at.w) / math.Abs(c.turn(start, at.w)) }
	angles := make([]float64, len(l.rows))
	for _, at := range c.crossings {
		angles[at.row] = angle(at)
	}
	slices.SortStableFunc(c.crossings, func(a, b crossing) int { return cmp.Compare(angles[a.row], angles[b.row]) })
	return c
}

// cross returns the cross product. It stays accurate for nearly parallel vectors, such as rows that have not
// been standardised.
func cross(a, b r3.Vec) r3.Vec {
	minor := func(p, q, r, s float64) float64 { // pq − rs, by Kahan's method
		product := float64(r * s)
		return math.FMA(p, q, -product) - math.FMA(r, s, -product)
	}
	return r3.Vec{X: minor(a.Y, b.Z, a.Z, b.Y), Y: minor(a.Z, b.X, a.X, b.Z), Z: minor(a.X, b.Y, a.Y, b.X)}
}

// turn is positive if b is anticlockwise from a.
func (c circle) turn(a, b r3.Vec) float64 { return r3.Dot(cross(a, b), c.axis) }

// walk goes once round the circle, updating v at each crossing. It returns the peaks on the circle, and if
// beside is set, also those inside the regions on either side of it.
func (c circle) walk(beside bool) (found []peak) {
	count := len(c.crossings)
	if count == 0 {
		return []peak{c.at(c.axis), c.at(r3.Scale(-1, c.axis))}
	}
	at := func(k int) crossing {
		here := c.crossings[k%count]
		if k/count%2 == 1 {
			here.w, here.turnsOn = r3.Scale(-1, here.w), !here.turnsOn
		}
		return here
	}
	var v r3.Vec
	signs := make([]float64, len(c.rows)) // +1 for an active row, −1 for another, and 0 if it is parallel
	set := func(row int, on bool) {
		if signs[row] > 0 {
			v = r3.Sub(v, r3.Scale(c.alpha[row], c.rows[row]))
		}
		if signs[row] = -1; on {
			v, signs[row] = r3.Add(v, r3.Scale(c.alpha[row], c.rows[row])), 1
		}
	}
	for _, next := range c.crossings {
		set(next.row, !next.turnsOn)
	}
	var along []peak
	for k := range 2 * count {
		from, to := at(k), at(k+1).w
		set(from.row, from.turnsOn)
		along = append(along, peak{from.w, math.Abs(r3.Dot(from.w, v))})
		flat := r3.Cross(c.axis, r3.Cross(v, c.axis))
		for _, w := range []r3.Vec{flat, r3.Scale(-1, flat)} {
			if c.turn(from.w, w) > 0 && c.turn(w, to) > 0 {
				along = append(along, peak{r3.Unit(w), r3.Norm(w)})
			}
		}
		for side := 0; side < 2 && beside; side++ {
			sum := r3.Add(v, c.sides[side])
			for _, w := range []r3.Vec{sum, r3.Scale(-1, sum)} {
				if r3.Dot(w, c.axis)*float64(1-2*side) > 0 && c.activates(w, signs, from.row) {
					found = append(found, c.at(w))
				}
			}
		}
	}
	for k, p := range along {
		if p.value >= along[(k+1)%len(along)].value && p.value >= along[(k+len(along)-1)%len(along)].value {
			found = append(found, p)
		}
	}
	return found
}

// activates reports whether w·xᵢ has the given sign for every row. It is cheap, because most vectors fail on
// the first few rows that it tests.
func (c circle) activates(w r3.Vec, signs []float64, first int) bool {
	for i := range c.rows {
		if row := (first + i) % len(c.rows); signs[row]*r3.Dot(w, c.rows[row]) < 0 {
			return false
		}
	}
	return true
}
