package program

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/evidence"
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/scalar"
	"github.com/minnorm/minnorm/internal/scaled"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/vec"
)

// An answer is what a method has found, before it is measured.
type answer struct {
	weights, dual    []float64
	intercept        float64
	interior, pivots int
}

// polish rescales the primal and dual parts of an answer to make up for rounding, and returns package
// evidence's report on the result. It does not modify a.
func (p Problem) polish(ctx context.Context, a answer) evidence.Report {
	ctx = par.Quiet(ctx)
	primal := p.MeasurePrimal(ctx, a.weights, a.intercept)
	switch {
	case p.IsSoft():
		primal = p.clearOfHinges(ctx, primal, a.dual)
		objective, _ := p.Objective(primal, a.dual)
		dual := p.measureDual(ctx, a.dual)
		if t := dual.Shrinkage(evidence.Negligible * objective); t < 1-evidence.Negligible {
			dual = p.measureDual(ctx, vec.Scaled(t, a.dual))
		}
		return p.Judge(primal, dual)
	case p.Equality:
		dual := p.measureDual(ctx, vec.Scaled(vec.UnitScale(simd.Largest(a.dual)), a.dual))
		return p.Judge(primal, p.measureDual(ctx, vec.Scaled(1/cmp.Or(dual.Norm, 1), dual.Alpha)))
	}
	for roundings := 1.0; roundings <= 4 && !primal.MeetsMargins(); roundings++ {
		primal = p.stretched(ctx, primal, roundings, func(int) bool { return true })
	}
	return p.Judge(primal, p.measureDual(ctx, probabilities(a.dual)))
}

func (p Problem) measureDual(ctx context.Context, alpha []float64) evidence.Dual {
	return p.MeasureDual(ctx, p.balancedDual(alpha))
}

// balancedDual makes the signed multipliers sum to exactly zero, if there is an intercept and their sum is
// only rounding error. A column's offset then has no effect on the dual bound. Every multiplier is a multiple
// of the last bit of the smallest, so subtracting the sum from a small one is exact.
func (p Problem) balancedDual(alpha []float64) []float64 {
	if !p.Intercept {
		return alpha
	}
	signed := slices.Clone(p.Signed(alpha))
	excess, smallest := -simd.Remainder(0, signed, vec.Ones(len(alpha))), -1
	for i, a := range alpha {
		hasRoom := math.Abs(a) > 1e6*math.Abs(excess) && (p.Costs == nil || a+math.Abs(excess) < p.Costs[i])
		if hasRoom && (smallest < 0 || math.Abs(a) < math.Abs(alpha[smallest])) {
			smallest = i
		}
	}
	if smallest >= 0 && math.Abs(excess) <= 8*scalar.Epsilon*floats.Norm(alpha, 1) {
		signed[smallest] -= excess
	}
	return p.Signed(signed)
}

// tidy removes the tiny errors that the interior-point method leaves in an accepted answer, such as
// multipliers on rows that are not on the margin. They are too small to affect the gap. If the tidied answer
// is no longer proved optimal, tidy returns the original.
func (s *search) tidy(o outcome) outcome {
	if o.infeasible || o.onFeatures || s.Kernel || scaled.HasExactMethod(s.Program) {
		return o
	}
	a := answer{weights: slices.Clone(o.Weights), dual: slices.Clone(o.Dual.Alpha), intercept: o.Intercept}
	for i := 0; i < len(a.dual) && !s.Equality; i++ {
		if _, onMargin := slices.BinarySearch(o.OnMargin, i); !onMargin {
			a.dual[i] = 0
		}
	}
	// Near q = 1 an optimal weight is a high power of its entry of Xᵀα. For a tiny weight, that formula is
	// far more accurate than the iterate.
	if s.IsSoft() && 1 < s.Q && s.Q < 2 {
		const tiny = 1e-7
		combination, scale := tile.Combination(s.ctx, s.X, s.Signed(a.dual)), simd.Largest(s.Y)
		for j, r := range input.Ranges(s.ctx, s.X) {
			weight := math.Copysign(math.Pow(math.Abs(combination[j]), 1/(s.Q-1)), combination[j])
			if max(math.Abs(weight), math.Abs(a.weights[j]))*r.Magnitude() <= tiny*scale {
				a.weights[j] = weight
			}
		}
	}
	if slices.Equal(a.weights, o.Weights) && slices.Equal(a.dual, o.Dual.Alpha) {
		return o
	}
	if r := s.polish(s.ctx, s.balanced(a)); r.Verdict == evidence.Accepted && r.Gap <= max(s.Tol, o.Gap) {
		o.Report = r
	}
	return o
}

// stretched scales up a classifier's weights until each chosen row is outside its margin by the given
// multiple of its rounding error. It does nothing if they all are already, or if one is far inside its
// margin.
func (p Problem) stretched(
	ctx context.Context, primal evidence.Primal, roundings float64, chosen func(row int) bool,
) evidence.Primal {
	reached := 1.0
	for i, miss := range primal.Misses {
		if chosen(i) {
			reached = min(reached, 1-miss-roundings*primal.Roundings[i])
		}
	}
	if !(0.5 < reached && reached < 1) {
		return primal
	}
	return p.MeasurePrimal(ctx, vec.Scaled(1/reached, primal.Weights), primal.Intercept/reached)
}

// clearOfHinges scales up a soft classifier's weights if that lowers the objective. Under a high Cost, rows
// that rounding leaves just inside their margins would add a large loss.
func (p Problem) clearOfHinges(ctx context.Context, primal evidence.Primal, alpha []float64) evidence.Primal {
	if p.Equality {
		return primal
	}
	value, rounding := p.Objective(primal, alpha)
	isFree, atStake := func(i int) bool { return alpha[i] < p.Costs[i] }, rounding
	for i, miss := range primal.Misses {
		if isFree(i) {
			atStake += p.Costs[i] * max(miss, 0)
		}
	}
	if atStake <= evidence.Negligible*value {
		return primal
	}
	other := p.stretched(ctx, primal, 4, isFree)
	if otherValue, otherRounding := p.Objective(other, alpha); otherValue+otherRounding < value+rounding {
		return other
	}
	return primal
}

// probabilities returns the positive part of α, scaled to sum to 1.
func probabilities(alpha []float64) []float64 {
	eta := vec.Map(alpha, func(a float64) float64 { return max(a, 0) })
	floats.Scale(1/floats.Sum(eta), eta)
	return eta
}

// balanced restores Σ αᵢyᵢ = 0 in a classifier with an intercept, after some multipliers have been set to
// their bounds. It changes each multiplier in proportion to its distance from its nearer bound.
func (p Problem) balanced(a answer) answer {
	if !p.Intercept || a.weights == nil {
		return a
	}
	room := slices.Clone(a.dual)
	for i, cost := range p.Costs {
		room[i] = min(a.dual[i], cost-a.dual[i])
	}
	if share := simd.Remainder(0, a.dual, p.Y) / floats.Sum(room); math.Abs(share) <= 1 {
		a.dual = floats.AddScaledTo(room, a.dual, share, p.Signed(room))
	}
	return a
}

// distance returns the relative duality gap of an answer, or a hard program's residual if that is larger. It
// returns +Inf if the weights are not finite or miss a hard margin.
func (p Problem) distance(ctx context.Context, a answer) float64 {
	r := p.polish(ctx, a)
	if p.IsSoft() || !(r.Residual > r.Gap) {
		return r.Gap
	}
	return r.Residual
}
