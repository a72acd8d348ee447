package program

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/linear"
	"github.com/minnorm/minnorm/internal/qr"
	"github.com/minnorm/minnorm/internal/scalar"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

// This file measures a solution on the Problem's own data.

const (
	// negligible is the rounding that any gap is understood to have.
	negligible = 1e-12
	// No amount of rounding excuses a gap above worstGap.
	worstGap = 1e-4
)

// acceptGap allows Tol, or on badly scaled data a few roundings.
func (p Problem) acceptGap(gap float64, noise func() float64) error {
	if gap <= p.Tol || gap <= min(8*noise(), worstGap) {
		return nil
	}
	return fmt.Errorf("%w: the relative duality gap is %.3g, above Tol = %g; "+
		"standardise the columns of x, or raise Tol", errs.ErrNoConvergence, gap, p.Tol)
}

func checkFinite(s Solution) error {
	if simd.FirstNotFinite(s.Weights) >= 0 || !(math.Abs(s.Intercept) <= math.MaxFloat64) {
		return fmt.Errorf("%w: the weights overflow; rescale x", errs.ErrNotFinite)
	}
	return nil
}

// signed returns the weights of X's rows in Zᵀη.
func (p Problem) signed(eta []float64) []float64 {
	if p.Equality {
		return eta
	}
	return floats.MulTo(make([]float64, len(eta)), eta, p.Y)
}

func (p Problem) square(ctx context.Context, coef []float64) float64 {
	return simd.Dot(coef, tile.MulVec(ctx, make([]float64, p.X.Rows), p.X, coef))
}

func (p Problem) norm(ctx context.Context, weights []float64) float64 {
	if p.Norm == Kernel {
		return math.Sqrt(max(p.square(ctx, weights), 0))
	}
	return linear.Norm(weights, p.order())
}

// dualNorm returns the dual norm of Zᵀη, and a way to get what rounding η does to it.
func (p Problem) dualNorm(ctx context.Context, eta []float64) (norm float64, noise func() float64) {
	weights, order := p.signed(eta), linear.Conjugate(p.order())
	if p.Norm == Kernel {
		return p.norm(ctx, weights), func() float64 { return 0 } // it is in the noise of the rows
	}
	noise = func() float64 { return linear.Norm(p.columnNoise(eta), order) }
	return linear.Norm(qr.Combination(ctx, p.X, weights), order), noise
}

// gapOf returns how far a solution is from proved, and +Inf if it is no solution at all.
func (p Problem) gapOf(ctx context.Context, s Solution) float64 {
	s.Weights, s.Dual, s.Gap = slices.Clone(s.Weights), slices.Clone(s.Dual), math.Inf(1)
	switch {
	case checkFinite(s) != nil:
	case p.isSoft():
		_ = p.certifySoft(ctx, &s)
	case p.Equality:
		_ = p.checkResidual(ctx, &s)
		_ = p.checkGap(ctx, &s)
		s.Gap = max(s.Gap, s.Residual)
	default:
		floats.Scale(1/floats.Sum(s.Dual), s.Dual)
		_ = p.certifyClassifier(ctx, &s, p.rowNoise(ctx, s))
	}
	if math.IsNaN(s.Gap) {
		return math.Inf(1)
	}
	return s.Gap
}

// rowNoise returns the rounding in each row's value.
func (p Problem) rowNoise(ctx context.Context, s Solution) []float64 {
	noise := make([]float64, p.X.Rows)
	for i := 0; i < len(noise) && ctx.Err() == nil; i++ {
		noise[i] = max(p.rounding, scalar.Epsilon) * (simd.AbsDot(s.Weights, p.X.Row(i)) + math.Abs(s.Intercept))
	}
	return noise
}

// columnNoise returns what rounding η does to each entry of Zᵀη.
func (p Problem) columnNoise(eta []float64) []float64 {
	noise := make([]float64, p.X.Cols)
	for i, weight := range eta {
		addAbs(noise, p.X.Row(i), scalar.Epsilon*weight)
	}
	return noise
}

// discounted makes each column cheaper by a few of its roundings, given a dual whose
// bound is near the given one. The next dual then keeps that far inside the bound,
// which costs little: a column with large entries has a small weight.
func (p Problem) discounted(dual []float64, bound float64) Problem {
	p.costs = p.columnNoise(dual)
	for j, noise := range p.costs {
		p.costs[j] = max(1-2*noise/bound, 0.01)
	}
	return p
}
