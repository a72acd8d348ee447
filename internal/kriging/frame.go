package kriging

import "github.com/minnorm/minnorm/internal/tile"

// A point has up to three coordinates, and the unused ones are zero.
type point [3]float64

func pointOf(row []float64) (p point) {
	if p[0], p[1] = row[0], row[1]; len(row) > 2 {
		p[2] = row[2]
	}
	return p
}

func (p point) minus(q point) point { return point{p[0] - q[0], p[1] - q[1], p[2] - q[2]} }
func (p point) dot(q point) float64 { return p[0]*q[0] + p[1]*q[1] + p[2]*q[2] }
func (p point) square() float64     { return p.dot(p) }

func (p point) plus(factor float64, q point) point {
	return point{p[0] + factor*q[0], p[1] + factor*q[1], p[2] + factor*q[2]}
}

// A frame is the corners of a simplex. The value of a linear function at any point is the mean of its values
// at the corners, weighted by the point's barycentric coordinates. With one corner, that holds for a constant
// function.
type frame struct {
	size   int
	origin point // the first corner
	// For each later corner, these hold its edge from the origin and the gradient of its barycentric
	// coordinate.
	edges, gradients [3]point
}

// height returns the perpendicular from the affine span of the corners to p.
func (f *frame) height(p point) point { return f.across(p.minus(f.origin)) }

func (f *frame) across(edge point) point {
	rest := edge
	for r := range f.size - 1 {
		rest = rest.plus(-f.gradients[r].dot(edge), f.edges[r])
	}
	return rest
}

func (f *frame) add(corner point) {
	if f.size == 0 {
		f.size, f.origin = 1, corner
		return
	}
	edge, height := corner.minus(f.origin), f.across(f.height(corner)) // project twice, to correct rounding
	gradient := point{}.plus(1/height.dot(edge), height)
	for r := range f.size - 1 {
		f.gradients[r] = f.gradients[r].plus(-f.gradients[r].dot(edge), gradient)
	}
	f.edges[f.size-1], f.gradients[f.size-1] = edge, gradient
	f.size++
}

// coordinates sets dst to the barycentric coordinates of p.
func (f *frame) coordinates(dst []float64, p point) {
	if f.size == 0 {
		return
	}
	edge := p.minus(f.origin)
	dst[0] = 1
	for r := range f.size - 1 {
		dst[r+1] = f.gradients[r].dot(edge)
		dst[0] -= dst[r+1]
	}
}

// anchors returns points that determine a trend of the given degree, each as far as possible from the affine
// span of those before it. It returns fewer if all the points lie on a line or a plane.
func anchors(points tile.Dense, degree int) (chosen []int) {
	const flat = 1e-24 // a squared height below this fraction of the squared extent is rounding error
	if degree < 0 {
		return nil
	}
	var f frame
	for next, extent := 0, 0.0; ; {
		f.add(pointOf(points.Row(next)))
		if chosen = append(chosen, next); len(chosen) > degree*points.Cols {
			return chosen
		}
		highest := 0.0
		for i := range points.Rows {
			if square := f.height(pointOf(points.Row(i))).square(); square > highest {
				next, highest = i, square
			}
		}
		if extent = max(extent, highest); !(highest > flat*extent) {
			return chosen
		}
	}
}
