package multipole

import (
	"math"

	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

// A grid is the Chebyshev nodes of the cube [−1, 1]^dims. In a list of them, the last axis runs fastest.
type grid struct {
	dims, order, size int
	nodes             []float64 // along one axis
	barycentric       []float64 // 1/Π(nodes[i] − nodes[j]), over j ≠ i
	// These matrices act along one axis. down interpolates from a box's nodes to those of a child, and up is
	// its transpose. derivative maps values at the nodes to the derivatives of their interpolant there.
	down, up   [2]tile.Dense
	derivative tile.Dense
}

func newGrid(dims, order int) *grid {
	g := &grid{dims: dims, order: order, size: int(math.Round(math.Pow(float64(order), float64(dims))))}
	for i := range order { // as sines, they are exactly symmetric about zero
		g.nodes = append(g.nodes, math.Sin(math.Pi*float64(2*i+1-order)/float64(2*order)))
	}
	for i, node := range g.nodes {
		product := 1.0
		for j, other := range g.nodes {
			if j != i {
				product *= node - other
			}
		}
		g.barycentric = append(g.barycentric, 1/product)
	}
	for half := range g.up {
		g.up[half] = tile.New[float64](order, order)
		g.cardinals(g.up[half], g.nodes, 1-2*float64(half), 0.5, new(tile.Dense))
		g.down[half] = g.up[half].Transposed()
	}
	g.derivative = tile.New[float64](order, order)
	for i, node := range g.nodes {
		row := g.derivative.Row(i)
		for j, other := range g.nodes {
			if j != i {
				row[j] = g.barycentric[j] / g.barycentric[i] / (node - other)
				row[i] -= row[j]
			}
		}
	}
	return g
}

// cardinals sets row i of dst to the Lagrange polynomial of node i, evaluated at each (x − centre)·scale. It
// multiplies the differences from the nodes before i by those from the nodes after i, which needs no division
// and no special case at a node.
func (g *grid) cardinals(dst tile.Dense, x []float64, centre, scale float64, scratch *tile.Dense) {
	scratch.Reshape(g.order+3, len(x))
	t, ones, product := scratch.Row(g.order), scratch.Row(g.order+1), scratch.Row(g.order+2)
	for k, v := range x {
		t[k], ones[k] = (v-centre)*scale, 1
	}
	copy(dst.Row(0), ones)
	for i, node := range g.nodes {
		gaps := scratch.Row(i)
		copy(gaps, t)
		if simd.Axpy(gaps, ones, -node); i+1 < g.order {
			simd.Multiply(dst.Row(i+1), dst.Row(i), gaps)
		}
	}
	copy(product, ones)
	for i := g.order - 1; i >= 0; i-- {
		simd.Multiply(t, dst.Row(i), product)
		clear(dst.Row(i))
		simd.Axpy(dst.Row(i), t, g.barycentric[i])
		simd.Multiply(product, product, scratch.Row(i))
	}
}

// An interpolator transfers values between points and the nodes of boxes, on one goroutine.
type interpolator struct {
	*grid
	ops tile.Ops[float64]
	// A node's Lagrange polynomial is a product over the axes. last holds the factor for the last axis, and
	// leading the product of the others.
	leading, last    tile.Dense
	first, second    tile.Dense
	scratch, partial tile.Dense
	turning          [2]tile.Dense
}

func (g *grid) newInterpolator() *interpolator {
	return &interpolator{grid: g, ops: tile.NewOps[float64]()}
}

// pointsAtOnce keeps the polynomials' values in the cache.
const pointsAtOnce = 128

// lay evaluates leading and last at some points of a box.
func (in *interpolator) lay(b *box, c *cloud, points span) {
	along := func(dst *tile.Dense, axis int) {
		x := c.axes.Row(axis)[points.first:points.end]
		in.cardinals(dst.Reshape(in.order, len(x)), x, b.centre[axis], 2/b.side, &in.scratch)
	}
	if along(&in.last, in.dims-1); in.dims == 2 {
		along(&in.leading, 0)
		return
	}
	along(&in.first, 0)
	along(&in.second, 1)
	in.leading.Reshape(in.order*in.order, points.size())
	for i := range in.leading.Rows {
		simd.Multiply(in.leading.Row(i), in.first.Row(i/in.order), in.second.Row(i%in.order))
	}
}

// byLastAxis views numbers at the nodes as a matrix, with a column for each node of the last axis.
func (g *grid) byLastAxis(v []float64) tile.Dense {
	return tile.Dense{Rows: g.size / g.order, Cols: g.order, Data: v, Stride: g.order}
}

// spread adds the weights of some sources to those of a box's nodes.
func (in *interpolator) spread(b *box, c *cloud, sources span, weights []float64) {
	for points := range sources.pieces(pointsAtOnce) {
		in.lay(b, c, points)
		for i := range in.order {
			simd.Multiply(in.last.Row(i), in.last.Row(i), weights[points.first:points.end])
		}
		in.ops.MulT(in.byLastAxis(b.weights), 1, in.leading, in.last)
	}
}

// interpolate adds to each row of sums, at some targets in a box, the polynomial that has that row of
// values at the nodes.
func (in *interpolator) interpolate(sums tile.Dense, b *box, c *cloud, targets span, values tile.Dense) {
	for points := range targets.pieces(pointsAtOnce) {
		in.lay(b, c, points)
		for r := range sums.Rows {
			in.ops.Mul(in.partial.Reshape(in.leading.Rows, points.size()).Zero(), 1,
				in.byLastAxis(values.Row(r)), in.last)
			simd.Multiply(in.partial.Data, in.partial.Data, in.leading.Data)
			for i := range in.partial.Rows {
				simd.Axpy(sums.Row(r)[points.first:], in.partial.Row(i), 1)
			}
		}
	}
}

// transform applies the matrix along(axis) along each axis of the nodal values v, and adds factor times the
// result to dst. An empty matrix means the identity. Each step acts on the last axis and makes it the first.
func (in *interpolator) transform(dst, v []float64, factor float64, along func(axis int) tile.Dense) {
	for axis := in.dims - 1; axis >= 0; axis-- {
		turned := in.turning[axis%2].Reshape(in.order, in.size/in.order)
		if m := along(axis); m.Rows > 0 {
			in.ops.MulT(turned.Zero(), 1, m, in.byLastAxis(v))
		} else {
			turned.CopyTransposed(in.byLastAxis(v))
		}
		v = turned.Data[:in.size]
	}
	simd.Axpy(dst, v, factor)
}

// gradient sets each row of dst to the derivative of a box's values along that axis.
func (in *interpolator) gradient(dst tile.Dense, b *box) {
	for j := range dst.Zero().Rows {
		in.transform(dst.Row(j), b.values, 2/b.side, func(axis int) (m tile.Dense) {
			if axis == j {
				return in.derivative
			}
			return m
		})
	}
}
