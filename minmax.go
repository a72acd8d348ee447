package minnorm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/convex"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/scalar"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

// A MinMax is the solution of one of the two problems that the convex Gaussian
// min-max theorem compares. Both minimise over ‖θ‖₁ ≤ √p.
type MinMax struct {
	Value   float64
	Gap     float64 // proves that no θ has a value below Value − Gap
	Weights *mat.VecDense
}

// minMaxTol is the gap to reach, as a share of the problem's scale. It is far
// below the spread between samples.
const minMaxTol = 1e-7

// Primary solves the primary problem on the sample,
//
//	ξ = min ‖(κ − yᵢ·xᵢᵀθ)₊‖₂/√p.
//
// ξ is zero just when κ is at most √p times the L1 margin. It tends to
// max(T, 0), for the T of [SolveFixedPoint]. It is found by gradient steps, so
// variances that differ by many orders may get [ErrNoConvergence].
func (s *ClassificationSample) Primary(ctx context.Context, kappa float64) (MinMax, error) {
	if err := inRange("kappa", kappa, 0, 1e150); err != nil {
		return MinMax{}, err
	}
	// At ξ = 0 the objective has a corner, so the linear program settles that case.
	c, err := NewMinL1Classifier(ctx, s.X, s.Y, nil)
	if err != nil && !errors.Is(err, ErrNotSeparable) {
		return MinMax{}, err
	}
	x, y := tile.Dense(s.X.RawMatrix()), mat.Col(nil, 0, s.Y)
	theta, radius := make([]float64, x.Cols), math.Sqrt(float64(x.Cols))
	if c != nil {
		floats.ScaleTo(theta, radius*c.Margin(), c.weights)
	}
	if kappa == 0 || c != nil && kappa <= radius*c.Margin() {
		return MinMax{Weights: copyVector(theta)}, nil
	}
	short := make([]float64, x.Rows)
	objective := func(gradient, theta []float64) float64 {
		for i, v := range tile.MulVec(ctx, short, x, theta) {
			short[i] = y[i] * max(kappa-y[i]*v, 0)
		}
		length := math.Sqrt(simd.Dot(short, short))
		if tile.MulVecT(ctx, gradient, x, short); length > 0 {
			floats.Scale(-1/(length*radius), gradient)
		}
		return length / radius
	}
	return minimiseOnBall(ctx, objective, theta, 0, kappa*math.Sqrt(float64(x.Rows))/radius)
}

func minimiseOnBall(ctx context.Context, f convex.Objective, theta []float64, floor, scale float64) (MinMax, error) {
	value, gap, err := convex.Minimise(ctx, f, theta, math.Sqrt(float64(len(theta))), floor, minMaxTol*scale)
	if err != nil {
		return MinMax{}, err
	}
	return MinMax{value, gap, copyVector(theta)}, nil
}

// An AuxiliarySample is what the min-max theorem puts in place of the data
// matrix: n draws of V = Y·Z₁, and normal vectors z̃ ∈ ℝⁿ and g ∈ ℝᵖ.
type AuxiliarySample struct {
	layout layout
	v, z   []float64
	g      []float64 // less its part along the signal
}

// SampleAuxiliary draws the auxiliary problem for n rows and p features.
func (m ClassificationModel) SampleAuxiliary(n, p int, src rand.Source) (*AuxiliarySample, error) {
	l, rng, err := m.startSample(n, p, src, floatBytes(8, p))
	if err != nil {
		return nil, err
	}
	a := &AuxiliarySample{l, make([]float64, n), make([]float64, n), make([]float64, p)}
	drawNormal(rng, a.v)
	drawNormal(rng, a.z)
	drawNormal(rng, a.g)
	l.takeSignal(a.g)
	for i, score := range a.v {
		label, err := l.label(rng, score)
		if err != nil {
			return nil, err
		}
		a.v[i] *= label
	}
	return a, nil
}

// Shortfall returns the empirical F̂, in which a mean over the n draws takes the
// place of the expectation in F.
func (a *AuxiliarySample) Shortfall(kappa, c1, c2 float64) (Shortfall, error) {
	if a.v == nil {
		return Shortfall{}, errZeroValue
	}
	if err := checkShortfall(kappa, c1, c2); err != nil {
		return Shortfall{}, err
	}
	return a.shortfall(kappa, c1, c2), nil
}

func (a *AuxiliarySample) shortfall(kappa, c1, c2 float64) (s Shortfall) {
	for i, v := range a.v {
		if r := kappa - c1*v - c2*a.z[i]; r > 0 {
			s = Shortfall{s.F + r*r, s.D1 - r*v, s.D2 - r*a.z[i]}
		}
	}
	if s.F == 0 {
		return Shortfall{}
	}
	n := float64(len(a.v))
	f := math.Sqrt(s.F / n)
	return Shortfall{f, s.D1 / n / f, s.D2 / n / f}
}

// Solve solves the auxiliary problem. With u = √Λ·θ, the unit vector w along
// √Λ·θ*, and Π the projection off w, that is
//
//	ξ̂ = min F̂(⟨w,u⟩, ‖Πu‖)/√ψ + ⟨Πg, u⟩/√p.
//
// It tends to the T of [SolveFixedPoint], above the threshold. It is convex
// where F̂ rises with c₂; a sample too small for that gets [ErrNoConvergence].
func (a *AuxiliarySample) Solve(ctx context.Context, kappa float64) (MinMax, error) {
	if a.v == nil {
		return MinMax{}, errZeroValue
	}
	if err := cmp.Or(inRange("kappa", kappa, 0, 1e150), par.Claim(ctx, "the auxiliary problem", floatBytes(8, len(a.g)))); err != nil {
		return MinMax{}, err
	}
	l, root := a.layout, math.Sqrt(float64(len(a.g)))
	weight := math.Sqrt(float64(len(a.v))) / root // 1/√ψ
	// At κ = 0 the objective is homogeneous, with a corner at θ = 0. That is the
	// minimum unless some direction falls, and the steepest has Πu along −g.
	if kappa == 0 {
		const reach = 1e6 // of c₁/c₂
		r, _ := scalar.Root(func(r float64) float64 { return a.shortfall(0, r, 1).D1 }, 0, -reach, reach)
		if weight*a.shortfall(0, r, 1).F >= floats.Norm(a.g, 2)/root {
			return MinMax{Weights: mat.NewVecDense(len(a.g), nil)}, nil
		}
	}
	var at Shortfall
	objective := func(gradient, theta []float64) float64 {
		u := gradient
		simd.Multiply(u, theta, l.deviations)
		c1, c2 := l.takeSignal(u)
		at = a.shortfall(kappa, c1, c2)
		value := weight*at.F + simd.Dot(a.g, u)/root
		if c2 > 0 {
			floats.Scale(weight*at.D2/c2, gradient)
		}
		simd.Axpy(gradient, l.direction, weight*at.D1)
		simd.Axpy(gradient, a.g, 1/root)
		simd.Multiply(gradient, gradient, l.deviations)
		return value
	}
	theta := floats.ScaleTo(make([]float64, len(a.g)), -1/root, a.g)
	solution, err := minimiseOnBall(ctx, objective, theta, math.Inf(-1), weight*kappa+floats.Max(l.deviations))
	if err == nil && at.D2 < 0 && len(theta) > 1 {
		return MinMax{}, fmt.Errorf("%w: with %d rows, F̂ falls with c₂, so the auxiliary problem is not convex; raise n", ErrNoConvergence, len(a.v))
	}
	return solution, err
}
