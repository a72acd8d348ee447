package evidence

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/scalar"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/vec"
)

// A Program is a minimum-norm program on finite data, for a function f(x) = xᵀθ + b. A hard
// program minimises ‖θ‖ subject to yᵢ·f(xᵢ) ≥ 1, or with Equality to f(xᵢ) = yᵢ. A soft one
// minimises ‖θ‖^Q/Q plus a loss for what the rows miss.
type Program struct {
	X tile.Dense
	Y []float64
	Q float64 // the order of the norm, from 1 to +Inf
	// Kernel means that X is a Gram matrix, Q is 2, and the norm is √(θᵀXθ). It excludes Equality.
	Kernel              bool
	Equality, Intercept bool

	Costs   []float64 // without Equality, the loss is Σ Costs[i]·(1 − yᵢ·f(xᵢ))₊; nil if hard
	Penalty float64   // with Equality, the loss is ‖f − y‖²/(2·Penalty); 0 if hard
	Tol     float64   // on the relative gap and residual

	// If X and Y were computed from the caller's data, XError is the relative error of X's entries and YError
	// is the norm of the error in Y.
	XError, YError float64
}

// IsSoft reports whether a row may miss its target, in return for a loss.
func (p Program) IsSoft() bool { return p.Costs != nil || p.Penalty > 0 }

// Signed returns α multiplied by the labels for a classifier, and α itself for a regression. Xᵀ times the
// result is what this package calls the combination of the rows.
func (p Program) Signed(alpha []float64) []float64 {
	if p.Equality {
		return alpha
	}
	return vec.Product(alpha, p.Y)
}

// A Primal is a candidate's weights and intercept, with their norm and residuals.
type Primal struct {
	Weights         []float64
	Intercept, Norm float64
	Residual        float64 // ‖y − f‖/‖y‖, with Equality
	// Misses holds yᵢ − f(xᵢ) with Equality, and otherwise 1 − yᵢ·f(xᵢ).
	Misses []float64
	// Roundings holds the rounding error of evaluating each f(xᵢ) in ordinary float64 sums. With Equality it
	// may be nil, and rounding holds the norm of those errors.
	Roundings []float64
	rounding  float64
}

// MeasurePrimal evaluates weights and an intercept on the data. The result keeps the slice without copying
// it.
func (p Program) MeasurePrimal(ctx context.Context, weights []float64, intercept float64) Primal {
	m := Primal{Weights: weights, Intercept: intercept, Misses: make([]float64, p.X.Rows)}
	if !p.Equality || intercept != 0 {
		m.Roundings = make([]float64, p.X.Rows)
		for i := 0; i < p.X.Rows && ctx.Err() == nil; i++ {
			m.Roundings[i] = max(p.XError, scalar.Epsilon) * (simd.AbsDot(weights, p.X.Row(i)) + math.Abs(intercept))
		}
	}
	switch {
	case p.Kernel || !p.Equality && !p.IsSoft():
		// The sums use the same order as a classifier's Decision, so that the margins hold there too.
		for i := 0; i < p.X.Rows && ctx.Err() == nil; i++ {
			m.Misses[i] = p.Y[i] - (simd.Dot(p.X.Row(i), weights) + intercept)
		}
	case intercept == 0:
		m.rounding, _ = tile.Residual(ctx, m.Misses, p.X, weights, p.Y)
	default:
		row, all := vec.Ones(p.X.Cols+1), append(slices.Clone(weights), intercept)
		for i := 0; i < p.X.Rows && ctx.Err() == nil; i++ {
			copy(row, p.X.Row(i))
			m.Misses[i] = simd.Remainder(p.Y[i], row, all)
		}
		m.rounding = floats.Norm(m.Roundings, 2)
	}
	if p.Equality {
		m.Residual = Share(floats.Norm(m.Misses, 2), floats.Norm(p.Y, 2))
	}
	m.Misses, m.Norm = p.Signed(m.Misses), p.norm(ctx, weights)
	return m
}

// Rounding returns the norm of the rounding error in a regression's fitted values, if they are computed by
// ordinary float64 sums.
func (m Primal) Rounding() float64 { return m.rounding }

func (p Program) norm(ctx context.Context, weights []float64) float64 {
	if p.Kernel {
		return math.Sqrt(max(simd.Dot(weights, tile.MulVec(ctx, make([]float64, p.X.Rows), p.X, weights)), 0))
	}
	return vec.Norm(weights, p.Q)
}

// MeetsMargins reports whether a classifier has yᵢ·f(xᵢ) ≥ 1 in every row, with enough to spare
// that another order of summation, or an exact one, would find the same.
func (m Primal) MeetsMargins() bool {
	for i, miss := range m.Misses {
		if !(miss+max(m.Roundings[i]/2-Negligible, 0) <= 0) {
			return false
		}
	}
	return true
}

// Objective returns the primal objective of a soft program, and an estimate of its rounding error. In that
// estimate a row that is safely outside its margin is weighted by its multiplier α instead of its cost.
func (p Program) Objective(m Primal, alpha []float64) (value, rounding float64) {
	value = math.Pow(m.Norm, p.Q) / p.Q
	if p.Equality {
		length := floats.Norm(m.Misses, 2)
		return value + length/p.Penalty*length/2, m.rounding / p.Penalty * m.rounding
	}
	for i, miss := range m.Misses {
		value += p.Costs[i] * max(miss, 0)
		if miss > -2*m.Roundings[i] {
			rounding += p.Costs[i] * m.Roundings[i]
		} else {
			rounding += alpha[i] * m.Roundings[i]
		}
	}
	return value, rounding
}

// A Dual holds Lagrange multipliers α for the rows, and the lower bound that they prove. Let gain be Σ αᵢ for
// a classifier and yᵀα for a regression, let loss be Penalty·‖α‖²/2, and let q′ be the conjugate exponent of
// q. The dual objective of a soft program at a multiple t of α is
//
//	t·gain − t²·loss − (t·Norm)^q′/q′,
//
// where at q = 1 the last term is 0, and t·Norm must not exceed 1. In a hard program, no weights
// have a norm below gain/Norm.
type Dual struct {
	Alpha []float64
	Norm  float64 // the dual norm of the combination of the rows

	q, gain, loss float64
	combination   []float64 // nil for a kernel
}

// MeasureDual evaluates multipliers on the data. The result keeps the slice without copying it.
func (p Program) MeasureDual(ctx context.Context, alpha []float64) Dual {
	d := Dual{Alpha: alpha, q: p.Q, gain: floats.Sum(alpha)}
	if p.Equality {
		length := floats.Norm(alpha, 2)
		d.gain, d.loss = -simd.Remainder(0, p.Y, alpha), p.Penalty*length*length/2
	}
	if p.Kernel {
		d.Norm = p.norm(ctx, p.Signed(alpha))
	} else {
		d.combination = tile.Combination(ctx, p.X, p.Signed(alpha))
		d.Norm = vec.Norm(d.combination, vec.Conjugate(p.Q))
	}
	return d
}

func (d Dual) objective(t float64) float64 {
	value := t * (d.gain - t*d.loss)
	if d.q == 1 {
		return value
	}
	return value - math.Pow(t*d.Norm, vec.Conjugate(d.q))/vec.Conjugate(d.q)
}

// Shrinkage returns a factor t ≤ 1 for α in a soft program: one that makes α feasible, or that raises the
// dual objective by more than worthwhile. If there is none, it returns 1.
func (d Dual) Shrinkage(worthwhile float64) float64 {
	t := math.Pow(max(d.gain-2*d.loss, 0)/d.Norm, d.q-1) / d.Norm
	if t < 1 && (d.q == 1 || d.objective(t)-d.objective(1) > worthwhile) {
		return t
	}
	return 1
}

// ColumnRoundings returns the error that rounding α and X makes in each entry of the
// combination of the rows.
func (p Program) ColumnRoundings(alpha []float64) []float64 {
	roundings := make([]float64, p.X.Cols)
	for i, a := range alpha {
		vec.AddAbs(roundings, p.X.Row(i), max(p.XError, scalar.Epsilon)*a)
	}
	return roundings
}

// Cancels reports whether the weights η prove, as far as a Gram matrix can, that no function of
// the kernel separates the labels.
func (p Program) Cancels(ctx context.Context, eta []float64) bool {
	longest, terms := 0.0, 0.0
	for i := range eta {
		longest = max(longest, p.X.Row(i)[i])
	}
	for i, weight := range eta {
		terms += weight * math.Sqrt(cmp.Or(p.X.Row(i)[i], longest))
	}
	return p.norm(ctx, p.Signed(eta)) <= math.Sqrt(cancelledSquare)*terms
}

// Reaches reports whether fitted values at this distance from Y still count as interpolating it.
func (p Program) Reaches(distance float64) bool {
	return distance <= max(p.Tol*floats.Norm(p.Y, 2), p.YError)
}

// Share returns length/whole, or 0 if the length is 0.
func Share(length, whole float64) float64 {
	if length == 0 {
		return 0
	}
	return length / whole
}
