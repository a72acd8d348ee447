package lowrank

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/scalar"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/vec"
)

// pairsKept is the memory of L-BFGS.
const pairsKept = 8

// A pair is a step, and the change of the gradient along it.
type pair struct {
	step, change []float64
	product      float64
}

// polish runs L-BFGS on ½‖A(UVᵀ) − b‖² + ½μ(‖U‖² + ‖V‖²), with the Hessian's diagonal as its preconditioner.
// It stops once the gradient of each column of z has a norm of at most tol·μ times that column's norm.
//
// The line search is exact, and never compares values of the objective. Those are of second order in the
// gradient, and would be lost in rounding long before the duality gap, which is of first order.
func polish(ctx context.Context, a operator, b []float64, mu float64, z factors, tol float64) {
	const mostSteps = 50
	squares := z.like()
	simd.Multiply(squares.Data, z.Data, z.Data)
	reciprocals := vec.Map(bothWays(ctx, a.squares(), squares).Data, func(v float64) float64 { return 1 / (v + mu) })
	rest, linear, quadratic := a.measure(ctx, z.left(), z.right()), make([]float64, len(b)), make([]float64, len(b))
	floats.SubTo(rest, b, rest)
	descent := func() factors { // minus the gradient
		g := bothWays(ctx, a.adjoint(ctx, rest), z)
		simd.Axpy(g.Data, z.Data, -mu)
		return g
	}
	var pairs []pair
	for g, steps := descent(), 0; steps < mostSteps && !isSmall(g, z, tol*mu) && ctx.Err() == nil; steps++ {
		d := z.like()
		twoLoops(d.Data, g.Data, reciprocals, pairs)
		a.along(ctx, linear, quadratic, z, d)
		t := leastRoot(
			-simd.Dot(g.Data, d.Data), simd.Dot(linear, linear)-2*simd.Dot(rest, quadratic)+mu*simd.Dot(d.Data, d.Data),
			3*simd.Dot(linear, quadratic), 2*simd.Dot(quadratic, quadratic))
		if !(t > 0) {
			return
		}
		floats.Scale(t, d.Data)
		floats.Add(z.Data, d.Data)
		simd.Axpy(rest, linear, -t)
		simd.Axpy(rest, quadratic, -t*t)
		change := g.Data
		g = descent()
		floats.Sub(change, g.Data)
		if product := simd.Dot(d.Data, change); product > 0 {
			pairs = append(pairs[max(len(pairs)+1-pairsKept, 0):], pair{d.Data, change, product})
		}
	}
}

// isSmall reports whether the norm of each column of g is at most share times that of the same column of z.
func isSmall(g, z factors, share float64) bool {
	excess := make([]float64, z.Cols)
	for i := range z.Rows {
		ofZ := z.Row(i)
		for c, v := range g.Row(i) {
			excess[c] += v*v - share*share*ofZ[c]*ofZ[c]
		}
	}
	return len(excess) == 0 || slices.Max(excess) <= 0
}

// twoLoops sets d to the approximate inverse of the Hessian times g.
func twoLoops(d, g, reciprocals []float64, pairs []pair) {
	copy(d, g)
	along := make([]float64, len(pairs))
	for i, p := range slices.Backward(pairs) {
		along[i] = simd.Dot(p.step, d) / p.product
		simd.Axpy(d, p.change, -along[i])
	}
	if simd.Multiply(d, d, reciprocals); pairs != nil {
		last := pairs[len(pairs)-1]
		floats.Scale(last.product/simd.Dot(last.change, vec.Product(last.change, reciprocals)), d)
	}
	for i, p := range pairs {
		simd.Axpy(d, p.step, along[i]-simd.Dot(p.change, d)/p.product)
	}
}

// leastRoot returns the least positive root of c0 + c1·t + c2·t² + c3·t³, where c3 is not negative. It
// returns 0 unless c0 is negative and there is such a root.
func leastRoot(c0, c1, c2, c3 float64) float64 {
	cubic, end := func(t float64) float64 { return c0 + t*(c1+t*(c2+t*c3)) }, 1e30
	if !(c0 < 0) || math.IsNaN(c1+c2+c3) {
		return 0
	}
	// The cubic can have several positive roots only if it has a local maximum above zero.
	if peak := c1 / (math.Sqrt(c2*c2-3*c1*c3) - c2); peak > 0 && cubic(peak) >= 0 {
		end = min(peak, end)
	}
	if t, found := scalar.Root(cubic, 0, 0, end); found {
		return t
	}
	return 0
}
