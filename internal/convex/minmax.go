package convex

import (
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/sample"
	"github.com/minnorm/minnorm/internal/scalar"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

// A Minimum is an approximate minimiser over the ball ‖θ‖₁ ≤ √p, for p columns. No point of the ball has a
// value below Value − Gap.
type Minimum struct {
	Value, Gap float64
	Weights    []float64
}

// minMaxTol is the gap to reach, relative to the problem's scale. It is far below the variation of the
// minimum between random samples.
const minMaxTol = 1e-7

func minimiseOnBall(ctx context.Context, f Objective, theta []float64, floor, scale float64) (Minimum, error) {
	value, gap, err := Minimise(ctx, f, theta, math.Sqrt(float64(len(theta))), floor, minMaxTol*scale)
	return Minimum{Value: value, Gap: gap, Weights: theta}, err
}

// Primary minimises ‖(κ − yᵢ·xᵢᵀθ)₊‖₂/√p over the ball. The objective is not differentiable where it is zero,
// so the classifier of least L1 norm decides that case. best and margin are that classifier's weights and
// margin, and best is nil if the rows are not separable.
func Primary(ctx context.Context, rows *mat.Dense, y, best []float64, margin, kappa float64) (Minimum, error) {
	x := tile.Dense(rows.RawMatrix())
	theta, radius := make([]float64, x.Cols), math.Sqrt(float64(x.Cols))
	if best != nil {
		floats.ScaleTo(theta, radius*margin, best)
	}
	if kappa == 0 || best != nil && kappa <= radius*margin {
		return Minimum{Weights: theta}, nil
	}
	short := make([]float64, x.Rows)
	objective := func(gradient, theta []float64) float64 {
		for i, v := range tile.MulVec(ctx, short, x, theta) {
			short[i] = y[i] * max(kappa-y[i]*v, 0)
		}
		length := math.Sqrt(simd.Dot(short, short))
		tile.MulVecT(ctx, gradient, x, short)
		if length > 0 {
			floats.Scale(-1/(length*radius), gradient)
		}
		return length / radius
	}
	return minimiseOnBall(ctx, objective, theta, 0, kappa*math.Sqrt(float64(x.Rows))/radius)
}

// Shortfall returns F̂(c₁, c₂), the root mean square of (κ − c₁·Vᵢ − c₂·Zᵢ)₊ over the draws, and its
// derivatives with respect to c₁ and c₂. Where F̂ is 0, it returns 0 for both derivatives.
func Shortfall(a sample.Auxiliary, kappa, c1, c2 float64) (f, d1, d2 float64) {
	for i, v := range a.V {
		if r := kappa - c1*v - c2*a.Z[i]; r > 0 {
			f, d1, d2 = f+r*r, d1-r*v, d2-r*a.Z[i]
		}
	}
	if f == 0 {
		return 0, 0, 0
	}
	n := float64(len(a.V))
	f = math.Sqrt(f / n)
	return f, d1 / n / f, d2 / n / f
}

// Auxiliary minimises F̂(⟨w,u⟩, ‖Πu‖)/√ψ + ⟨Πg, u⟩/√p over the ball, where u = √Λ·θ. Here Λ holds the
// variances of the columns, w is the direction of the signal, Π is the projection orthogonal to w, g is a
// standard normal vector, and ψ = p/n.
func Auxiliary(ctx context.Context, a sample.Auxiliary, kappa float64) (Minimum, error) {
	root := math.Sqrt(float64(len(a.G)))
	weight := math.Sqrt(float64(len(a.V))) / root // 1/√ψ
	// At κ = 0 the objective is homogeneous, and is not differentiable at θ = 0. That point is the minimum
	// unless there is a direction of descent, and the steepest direction has Πu along −g.
	if kappa == 0 && weight*leastShortfall(a) >= floats.Norm(a.G, 2)/root {
		return Minimum{Weights: make([]float64, len(a.G))}, nil
	}
	var byAcross float64 // ∂F̂/∂c₂, at the last point
	objective := func(gradient, theta []float64) float64 {
		u := gradient
		simd.Multiply(u, theta, a.Deviations)
		c1, c2 := a.TakeSignal(u)
		f, d1, d2 := Shortfall(a, kappa, c1, c2)
		value := weight*f + simd.Dot(a.G, u)/root
		if c2 > 0 {
			floats.Scale(weight*d2/c2, gradient)
		}
		simd.Axpy(gradient, a.Direction, weight*d1)
		simd.Axpy(gradient, a.G, 1/root)
		simd.Multiply(gradient, gradient, a.Deviations)
		byAcross = d2
		return value
	}
	theta := floats.ScaleTo(make([]float64, len(a.G)), -1/root, a.G)
	least, err := minimiseOnBall(ctx, objective, theta, math.Inf(-1), weight*kappa+floats.Max(a.Deviations))
	if err == nil && byAcross < 0 && len(theta) > 1 {
		return Minimum{}, fmt.Errorf("%w: with only %d rows the auxiliary problem is not convex, because its "+
			"Shortfall F̂ decreases as c₂ grows; raise n", errs.ErrNoConvergence, len(a.V))
	}
	return least, err
}

// leastShortfall returns the minimum over c of F̂(c, 1), at κ = 0.
func leastShortfall(a sample.Auxiliary) float64 {
	const reach = 1e6 // the search covers |c| ≤ reach
	slope := func(c float64) float64 {
		_, d1, _ := Shortfall(a, 0, c, 1)
		return d1
	}
	c, _ := scalar.Root(slope, 0, -reach, reach)
	f, _, _ := Shortfall(a, 0, c, 1)
	return f
}
