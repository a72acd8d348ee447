package minnorm

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/boost"
	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/kern"
	"github.com/minnorm/minnorm/internal/linear"
	"github.com/minnorm/minnorm/internal/program"
	"github.com/minnorm/minnorm/internal/vec"
)

// MarginOptions says which classifier to find. A nil pointer means the defaults.
type MarginOptions struct {
	// Tol is the largest relative duality gap to accept; 0 means 1e-9. On badly
	// scaled data, a gap within a few roundings of the sums is accepted too,
	// up to 1e-4. Anything worse is [ErrNoConvergence].
	Tol float64
	// Intercept adds a constant, which is free of the norm.
	Intercept bool
	// Cost softens the margin, so that the classes may overlap. The classifier minimises
	//
	//	‖θ‖_q^q/q + Cost·Σ (1 − yᵢ·f(xᵢ))₊,  for q ≤ 10,
	//
	// which at q = 2, and for a kernel, is scikit-learn's SVC with C = Cost. Gap is then
	// that of this objective, and MarginRows are those with yᵢ·f(xᵢ) ≤ 1. Margin is still
	// 1/‖θ‖, and +Inf if every weight is zero. Dual is an α in [0, Cost], and no objective is
	// below Σα − ‖Σ αᵢyᵢxᵢ‖_q′^q′/q′, where at q = 1 that norm is at most 1 and its term 0.
	// A Cost of 0 or +Inf is the hard margin.
	//
	// On columns as large as a date in nanoseconds, or the cube of one in seconds, no float64 α
	// proves anything. Gap is then proved on an equivalent table of smaller columns, whose α
	// Dual returns.
	Cost float64
	// RowWeights multiply each row's Cost, and so the limit on its α. A weight of 2 is as the row
	// given twice, and a weight of 0 drops the row. A row of infinite weight must be on its margin or
	// beyond, to within about Gap; if those rows alone are inseparable, the error is a [*NotSeparableError].
	// Without a Cost only the zeros matter. Nil means all 1. See [BalancedWeights] for a rare class.
	RowWeights mat.Vector
}

// BalancedWeights returns RowWeights that give each distinct value of y the same total weight, with a
// mean weight of 1. They are scikit-learn's class_weight="balanced".
func BalancedWeights(y mat.Vector) (*mat.VecDense, error) {
	if _, err := input.Len("y", y); err != nil {
		return nil, err
	}
	labels, err := input.Vector("y", y)
	if err != nil {
		return nil, err
	}
	counts := map[float64]float64{}
	for _, label := range labels {
		counts[label]++
	}
	total := float64(len(labels)) / float64(len(counts))
	return input.CopyVector(vec.Map(labels, func(label float64) float64 { return total / counts[label] })), nil
}

// cost returns the Cost, or 0 for a hard margin.
func (o MarginOptions) cost() float64 {
	if math.IsInf(o.Cost, 1) {
		return 0
	}
	return o.Cost
}

// costs returns the cost of each of n rows, or nil for a hard margin.
func (o MarginOptions) costs(n int) []float64 {
	if o.cost() == 0 {
		return nil
	}
	return vec.Filled(n, o.Cost)
}

// A NotSeparableError proves that no classifier separates the labels. It wraps
// [ErrNotSeparable].
type NotSeparableError struct {
	// Certificate is a probability vector η under which the two classes cancel:
	// |Σᵢ ηᵢyᵢxᵢⱼ| ≤ 1e-9·maxᵢ|xᵢⱼ| in every column j. An intercept counts as a
	// column of ones.
	//
	// For a kernel, Σᵢⱼ ηᵢηⱼyᵢyⱼ·k(xᵢ, xⱼ) ≤ 1e-12·maxᵢ k(xᵢ, xᵢ).
	//
	// Rows that only nearly cancel, as separable timestamps do, get no certificate.
	Certificate *mat.VecDense
}

func (e *NotSeparableError) Error() string {
	return fmt.Sprintf("%v: a mixture of the rows of x, signed by y, cancels (see Certificate); "+
		"set a Cost for a soft margin, add features, or use a richer kernel", ErrNotSeparable)
}

// Unwrap returns [ErrNotSeparable].
func (e *NotSeparableError) Unwrap() error { return ErrNotSeparable }

// A MinL1Classifier is the linear classifier of largest L1 margin:
//
//	minimise ‖θ‖₁ subject to yᵢ·(xᵢᵀθ + b) ≥ 1.
//
// The weights off its support are exactly zero. It is what [Boost] tends to. For classes
// that overlap, see the Cost of [MarginOptions], which changes what the methods return.
type MinL1Classifier struct{ solution program.Solution }

// NewMinL1Classifier fits the labels y, which are +1 and −1. If no θ separates
// them, the error is a [*NotSeparableError].
//
// On [Stumps] it stores only some of the columns, a few times as many as get a weight,
// and its evidence holds for all. [Stumps.Ensemble] turns the weights into a model on raw rows.
func NewMinL1Classifier(ctx context.Context, x mat.Matrix, y mat.Vector, o *MarginOptions) (*MinL1Classifier, error) {
	s, err := separate(ctx, 1, x, y, input.OrZero(o))
	return input.OrNil(&MinL1Classifier{solution: s}, err)
}

// Decision returns xᵀθ + Intercept for each row of x.
func (c *MinL1Classifier) Decision(x mat.Matrix) (*mat.VecDense, error) {
	return applyWeights(c.solution.Weights, c.solution.Intercept, x)
}

// Predict returns the sign of Decision, with +1 for zero.
func (c *MinL1Classifier) Predict(x mat.Matrix) (*mat.VecDense, error) {
	return linear.Signs(c.Decision(x))
}

// Weights returns θ. Without a Cost, every row has yᵢ·(xᵢᵀθ + Intercept) ≥ 1.
func (c *MinL1Classifier) Weights() *mat.VecDense { return input.CopyVector(c.solution.Weights) }

// Support returns the columns whose weight is not zero, in order.
func (c *MinL1Classifier) Support() []int { return vec.Support(c.solution.Weights) }

// Intercept returns b, which is 0 unless the options asked for it.
func (c *MinL1Classifier) Intercept() float64 { return c.solution.Intercept }

// Margin returns 1/‖θ‖₁.
func (c *MinL1Classifier) Margin() float64 { return 1 / c.solution.Norm }

// MarginRows returns the rows where yᵢ·(xᵢᵀθ + b) is 1, to rounding, in order.
// They include every row with a weight in Dual.
func (c *MinL1Classifier) MarginRows() []int { return slices.Clone(c.solution.OnMargin) }

// Dual returns the probability vector η that proves the margin: no classifier's
// can exceed ‖Σ ηᵢyᵢxᵢ‖∞. With an intercept, Σ ηᵢyᵢ = 0.
func (c *MinL1Classifier) Dual() *mat.VecDense { return input.CopyVector(c.solution.Dual) }

// Gap returns the relative gap between Margin and the bound that Dual proves,
// both measured on the caller's data.
func (c *MinL1Classifier) Gap() float64 { return c.solution.Gap }

// Iterations returns the steps of the interior-point method, and the simplex
// pivots that finish from there.
func (c *MinL1Classifier) Iterations() (interior, pivots int) {
	return c.solution.Interior, c.solution.Pivots
}

// A MinL2Classifier is the linear support vector machine. Without a Cost it is:
//
//	minimise ‖θ‖₂ subject to yᵢ·(xᵢᵀθ + b) ≥ 1.
type MinL2Classifier struct{ solution program.Solution }

// NewMinL2Classifier fits the labels y, which are +1 and −1. If no θ separates
// them, the error is a [*NotSeparableError].
func NewMinL2Classifier(ctx context.Context, x mat.Matrix, y mat.Vector, o *MarginOptions) (*MinL2Classifier, error) {
	s, err := separate(ctx, 2, x, y, input.OrZero(o))
	return input.OrNil(&MinL2Classifier{solution: s}, err)
}

// Decision returns xᵀθ + Intercept for each row of x.
func (c *MinL2Classifier) Decision(x mat.Matrix) (*mat.VecDense, error) {
	return applyWeights(c.solution.Weights, c.solution.Intercept, x)
}

// Predict returns the sign of Decision, with +1 for zero.
func (c *MinL2Classifier) Predict(x mat.Matrix) (*mat.VecDense, error) {
	return linear.Signs(c.Decision(x))
}

// Weights returns θ. Without a Cost, every row has yᵢ·(xᵢᵀθ + Intercept) ≥ 1.
func (c *MinL2Classifier) Weights() *mat.VecDense { return input.CopyVector(c.solution.Weights) }

// Intercept returns b, which is 0 unless the options asked for it.
func (c *MinL2Classifier) Intercept() float64 { return c.solution.Intercept }

// Margin returns 1/‖θ‖₂, the distance from the boundary to the nearest row.
func (c *MinL2Classifier) Margin() float64 { return 1 / c.solution.Norm }

// MarginRows returns the rows where yᵢ·(xᵢᵀθ + b) is 1, to rounding, in order.
// They include the support vectors, which are those with a weight in Dual.
func (c *MinL2Classifier) MarginRows() []int { return slices.Clone(c.solution.OnMargin) }

// Dual returns the probability vector η that proves the margin: no classifier's
// can exceed ‖Σ ηᵢyᵢxᵢ‖₂. With an intercept, Σ ηᵢyᵢ = 0.
func (c *MinL2Classifier) Dual() *mat.VecDense { return input.CopyVector(c.solution.Dual) }

// Gap returns the relative gap between Margin and the bound that Dual proves,
// both measured on the caller's data.
func (c *MinL2Classifier) Gap() float64 { return c.solution.Gap }

// Iterations returns the steps of the interior-point method, and of the active
// set that finishes from there.
func (c *MinL2Classifier) Iterations() (interior, pivots int) {
	return c.solution.Interior, c.solution.Pivots
}

// A MinLqClassifier is the linear classifier of largest ℓq margin:
//
//	minimise ‖θ‖_q subject to yᵢ·(xᵢᵀθ + b) ≥ 1.
//
// At q = 1 and 2 it is the [MinL1Classifier] and the [MinL2Classifier].
type MinLqClassifier struct{ solution program.Solution }

// NewMinLqClassifier fits the labels y, which are +1 and −1, for q from 1 to +Inf. If no θ
// separates them, the error is a [*NotSeparableError]. [MinLqLimit] predicts the fit.
func NewMinLqClassifier(
	ctx context.Context, q float64, x mat.Matrix, y mat.Vector, o *MarginOptions,
) (*MinLqClassifier, error) {
	s, err := separate(ctx, q, x, y, input.OrZero(o))
	return input.OrNil(&MinLqClassifier{solution: s}, err)
}

// Decision returns xᵀθ + Intercept for each row of x.
func (c *MinLqClassifier) Decision(x mat.Matrix) (*mat.VecDense, error) {
	return applyWeights(c.solution.Weights, c.solution.Intercept, x)
}

// Predict returns the sign of Decision, with +1 for zero.
func (c *MinLqClassifier) Predict(x mat.Matrix) (*mat.VecDense, error) {
	return linear.Signs(c.Decision(x))
}

// Q returns the order of the norm.
func (c *MinLqClassifier) Q() float64 { return c.solution.Q }

// Weights returns θ. Without a Cost, every row has yᵢ·(xᵢᵀθ + Intercept) ≥ 1.
func (c *MinLqClassifier) Weights() *mat.VecDense { return input.CopyVector(c.solution.Weights) }

// Support returns the columns whose weight is not zero, in order. Above q = 1, that is all.
func (c *MinLqClassifier) Support() []int { return vec.Support(c.solution.Weights) }

// Intercept returns b, which is 0 unless the options asked for it.
func (c *MinLqClassifier) Intercept() float64 { return c.solution.Intercept }

// Margin returns 1/‖θ‖_q.
func (c *MinLqClassifier) Margin() float64 { return 1 / c.solution.Norm }

// MarginRows is as [MinL1Classifier.MarginRows].
func (c *MinLqClassifier) MarginRows() []int { return slices.Clone(c.solution.OnMargin) }

// Dual returns the probability vector η that proves the margin: with q′ = q/(q − 1), no
// classifier's can exceed ‖Σ ηᵢyᵢxᵢ‖_q′. With an intercept, Σ ηᵢyᵢ = 0.
func (c *MinLqClassifier) Dual() *mat.VecDense { return input.CopyVector(c.solution.Dual) }

// Gap returns the relative gap to the bound that Dual proves, on the caller's data.
func (c *MinLqClassifier) Gap() float64 { return c.solution.Gap }

// Iterations is as [MinL1Classifier.Iterations]. Only q = 1 and 2 have pivots.
func (c *MinLqClassifier) Iterations() (interior, pivots int) {
	return c.solution.Interior, c.solution.Pivots
}

// separate solves for a linear classifier.
func separate(ctx context.Context, q float64, x mat.Matrix, y mat.Vector, o MarginOptions) (program.Solution, error) {
	if err := checkOrder(q, "Cost", o.cost()); err != nil {
		return program.Solution{}, err
	}
	stumps, asStumps := x.(*Stumps)
	asStumps = asStumps && q == 1
	p, err := newLinearProblem(ctx, q, x, y, o.Tol, asStumps)
	if err != nil {
		return program.Solution{}, err
	}
	p.Intercept, p.Costs = o.Intercept, o.costs(len(p.Y))
	p.RowWeights, err = input.Weights("RowWeights", o.RowWeights, len(p.Y))
	if err := cmp.Or(err, input.CheckLabels(p.Y, p.Intercept)); err != nil {
		return program.Solution{}, err
	}
	var s program.Solution
	if asStumps {
		s, err = boost.Exact(ctx, &stumps.matrix, p)
	} else {
		s, err = program.Solve(ctx, p)
	}
	if err == nil && s.Infeasible {
		err = &NotSeparableError{Certificate: input.CopyVector(s.Dual)}
	}
	return s, err
}

// A KernelClassifier is the support vector machine. Without a Cost, it is the function
// of least norm in a kernel's Hilbert space with yᵢ·(f(xᵢ) + b) ≥ 1,
//
//	f(x) = Σ aᵢ·k(x, xᵢ).
//
// It keeps only the rows whose aᵢ is not zero, unless it has weights on the kernel's features.
type KernelClassifier struct{ solution program.KernelSolution }

// NewKernelClassifier fits the labels y, which are +1 and −1, in about 16n²
// bytes. If no f separates them, the error is a [*NotSeparableError].
//
// A Gram matrix holds squares, so it cannot show a margin below about a millionth
// of the rows' length, and that is [ErrNoConvergence]. A kernel with finitely many features,
// such as [LinearKernel], then does without it: the classifier has weights on the features.
func NewKernelClassifier(
	ctx context.Context, k Kernel, x mat.Matrix, y mat.Vector, o *MarginOptions,
) (*KernelClassifier, error) {
	n, d, err := input.DimsWithVector(x, y)
	if err != nil {
		return nil, err
	}
	options, row := input.OrZero(o), describe(k)
	err = cmp.Or(input.NonNegative("Tol", options.Tol), input.NonNegative("Cost", options.cost()), row.RequireDefinite())
	if err != nil {
		return nil, err
	}
	basis, err := kern.NewBasis(ctx, row, "x", x, program.KernelBytes(ctx, row, n, d))
	if err != nil {
		return nil, err
	}
	var p program.Problem
	p.Intercept, p.Costs, p.Tol = options.Intercept, options.costs(n), cmp.Or(options.Tol, defaultGap)
	if p.Y, err = input.Labels(y, p.Intercept); err != nil {
		return nil, err
	}
	if p.RowWeights, err = input.Weights("RowWeights", options.RowWeights, n); err != nil {
		return nil, err
	}
	s, err := program.SolveKernel(ctx, basis, p)
	if err == nil && s.Infeasible {
		err = &NotSeparableError{Certificate: input.CopyVector(s.Dual)}
	}
	return input.OrNil(&KernelClassifier{solution: s}, err)
}

// Decision returns f(x) + Intercept for each row of x.
func (c *KernelClassifier) Decision(ctx context.Context, x mat.Matrix) (*mat.VecDense, error) {
	if c.solution.Basis == nil {
		return nil, errs.ErrZeroValue
	}
	return c.solution.Decision(ctx, x)
}

// Predict returns the sign of Decision, with +1 for zero.
func (c *KernelClassifier) Predict(ctx context.Context, x mat.Matrix) (*mat.VecDense, error) {
	return linear.Signs(c.Decision(ctx, x))
}

// Coefficients returns a, with an entry for each training row. If the classifier has weights on
// the kernel's features, the terms of Σ aᵢ·k(x, xᵢ) may cancel, and only Decision is accurate.
func (c *KernelClassifier) Coefficients() *mat.VecDense { return input.CopyVector(c.solution.Weights) }

// Intercept returns b, which is 0 unless the options asked for it.
func (c *KernelClassifier) Intercept() float64 { return c.solution.Intercept }

// Margin returns 1/‖f‖ = 1/√(aᵀKa).
func (c *KernelClassifier) Margin() float64 { return 1 / c.solution.Norm }

// MarginRows returns the rows where yᵢ·(f(xᵢ) + b) is 1, to rounding, in order.
// They include the support vectors, which are those with a weight in Dual.
func (c *KernelClassifier) MarginRows() []int { return slices.Clone(c.solution.OnMargin) }

// Dual returns the probability vector η that proves the margin: no classifier's
// can exceed ‖Σ ηᵢyᵢ·k(·, xᵢ)‖. With an intercept, Σ ηᵢyᵢ = 0.
func (c *KernelClassifier) Dual() *mat.VecDense { return input.CopyVector(c.solution.Dual) }

// Gap returns the relative gap between Margin and the bound that Dual proves,
// both measured on the Gram matrix or on the features. It includes the rounding in those.
func (c *KernelClassifier) Gap() float64 { return c.solution.Gap }

// Iterations returns the steps of the interior-point method, and of the active
// set that finishes from there. Sequential minimal optimisation counts as pivots.
func (c *KernelClassifier) Iterations() (interior, pivots int) {
	return c.solution.Interior, c.solution.Pivots
}
