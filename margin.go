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

// MarginOptions holds the settings of a support vector machine. A nil pointer means the defaults.
type MarginOptions struct {
	// Tol is the largest relative duality gap to accept; 0 means 1e-9. On badly
	// scaled data, a gap within a few roundings of the sums is accepted too,
	// up to 1e-4. Anything worse is [ErrNoConvergence].
	Tol float64
	// Intercept adds a constant b to the decision function, and does not penalise it.
	Intercept bool
	// Cost makes the margin soft, so that the classes may overlap. It is the C of scikit-learn's SVC. With
	// f the decision function, the classifier then minimises
	//
	//	‖θ‖_q^q/q + Cost·Σ max(1 − yᵢ·f(xᵢ), 0),
	//
	// where q is the order of its norm, which must be at most 10, and is 2 for a kernel. A Cost of 0 or
	// +Inf means the hard margin.
	//
	// With a Cost, Dual returns a vector α with entries from 0 to Cost. With q′ = q/(q − 1), no classifier
	// has an objective below
	//
	//	Σ αᵢ − ‖Σ αᵢyᵢxᵢ‖_q′^q′/q′.
	//
	// At q = 1 the last term is 0, and its norm is at most 1. On columns as large as a date in nanoseconds,
	// rounding α to float64 destroys this bound. Gap is then proved on an equivalent table with smaller
	// columns, and Dual returns that table's α.
	Cost float64
	// RowWeights multiply each row's Cost, and so the limit on its α. A weight of 2 acts like the row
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
	return fmt.Sprintf("%v: the classes overlap, as Certificate proves; "+
		"set a Cost for a soft margin, add features, or use a richer kernel", ErrNotSeparable)
}

// Unwrap returns [ErrNotSeparable].
func (e *NotSeparableError) Unwrap() error { return ErrNotSeparable }

// A MinL1Classifier is the linear classifier of largest L1 margin, also called the L1-norm support vector
// machine. Its weights θ and its intercept b solve:
//
//	minimise ‖θ‖₁ subject to yᵢ·(xᵢᵀθ + b) ≥ 1.
//
// Its weights are sparse, with exact zeros, and [Boost] converges to it. For classes that overlap, set the
// Cost of [MarginOptions].
type MinL1Classifier struct{ solution program.Solution }

// NewMinL1Classifier fits the labels y, which are +1 and −1. Without a Cost, labels that no θ separates get
// a [*NotSeparableError].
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

// Weights returns θ. Without a Cost, every row that counts has yᵢ·(xᵢᵀθ + Intercept) ≥ 1.
func (c *MinL1Classifier) Weights() *mat.VecDense { return input.CopyVector(c.solution.Weights) }

// Support returns the columns whose weight is not zero, in order.
func (c *MinL1Classifier) Support() []int { return vec.Support(c.solution.Weights) }

// Intercept returns b, which is 0 unless the options asked for it.
func (c *MinL1Classifier) Intercept() float64 { return c.solution.Intercept }

// Margin returns 1/‖θ‖₁. With a Cost, rows may lie inside this margin, and it is +Inf if every weight is
// zero.
func (c *MinL1Classifier) Margin() float64 { return 1 / c.solution.Norm }

// MarginRows returns, in rising order, the rows whose label times Decision is 1 to within rounding. With a
// Cost it also returns those where that is less. They include the support vectors, which are the rows where
// Dual is not zero.
func (c *MinL1Classifier) MarginRows() []int { return slices.Clone(c.solution.OnMargin) }

// Dual returns the vector that proves the fit optimal, with an entry for each training row. Without a Cost
// it is a probability vector η, and no classifier has a margin above ‖Σ ηᵢyᵢxᵢ‖∞. With a Cost it is the α
// that [MarginOptions] describes, which need not sum to 1. With an intercept, its sums over the two classes
// are equal.
func (c *MinL1Classifier) Dual() *mat.VecDense { return input.CopyVector(c.solution.Dual) }

// Gap returns the relative duality gap, which is the distance from the bound that Dual proves to Margin, or
// with a Cost to the objective. It is measured on the training data.
func (c *MinL1Classifier) Gap() float64 { return c.solution.Gap }

// Iterations returns the steps of the interior-point method, and the simplex
// pivots that finish from there.
func (c *MinL1Classifier) Iterations() (interior, pivots int) {
	return c.solution.Interior, c.solution.Pivots
}

// A MinL2Classifier is the linear support vector machine (SVM). Its weights θ and its intercept b solve:
//
//	minimise ‖θ‖₂ subject to yᵢ·(xᵢᵀθ + b) ≥ 1.
//
// For classes that overlap, set the Cost of [MarginOptions].
type MinL2Classifier struct{ solution program.Solution }

// NewMinL2Classifier fits the labels y, which are +1 and −1. Without a Cost, labels that no θ separates get
// a [*NotSeparableError].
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

// Weights returns θ. Without a Cost, every row that counts has yᵢ·(xᵢᵀθ + Intercept) ≥ 1.
func (c *MinL2Classifier) Weights() *mat.VecDense { return input.CopyVector(c.solution.Weights) }

// Intercept returns b, which is 0 unless the options asked for it.
func (c *MinL2Classifier) Intercept() float64 { return c.solution.Intercept }

// Margin returns 1/‖θ‖₂. With a Cost, rows may lie inside this margin, and it is +Inf if every weight is
// zero.
func (c *MinL2Classifier) Margin() float64 { return 1 / c.solution.Norm }

// MarginRows returns, in rising order, the rows whose label times Decision is 1 to within rounding. With a
// Cost it also returns those where that is less. They include the support vectors, which are the rows where
// Dual is not zero.
func (c *MinL2Classifier) MarginRows() []int { return slices.Clone(c.solution.OnMargin) }

// Dual returns the vector that proves the fit optimal, with an entry for each training row. Without a Cost
// it is a probability vector η, and no classifier has a margin above ‖Σ ηᵢyᵢxᵢ‖₂. With a Cost it is the α
// that [MarginOptions] describes, which need not sum to 1. With an intercept, its sums over the two classes
// are equal.
func (c *MinL2Classifier) Dual() *mat.VecDense { return input.CopyVector(c.solution.Dual) }

// Gap returns the relative duality gap, which is the distance from the bound that Dual proves to Margin, or
// with a Cost to the objective. It is measured on the training data.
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

// NewMinLqClassifier fits the labels y, which are +1 and −1, for q from 1 to +Inf. Without a Cost, labels
// that no θ separates get a [*NotSeparableError]. [MinLqLimit] predicts the hard-margin fit.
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

// Weights returns θ. Without a Cost, every row that counts has yᵢ·(xᵢᵀθ + Intercept) ≥ 1.
func (c *MinLqClassifier) Weights() *mat.VecDense { return input.CopyVector(c.solution.Weights) }

// Support returns the columns whose weight is not zero, in order. Only q = 1 gives sparse weights.
func (c *MinLqClassifier) Support() []int { return vec.Support(c.solution.Weights) }

// Intercept returns b, which is 0 unless the options asked for it.
func (c *MinLqClassifier) Intercept() float64 { return c.solution.Intercept }

// Margin returns 1/‖θ‖_q. With a Cost, rows may lie inside this margin, and it is +Inf if every weight is
// zero.
func (c *MinLqClassifier) Margin() float64 { return 1 / c.solution.Norm }

// MarginRows returns, in rising order, the rows whose label times Decision is 1 to within rounding. With a
// Cost it also returns those where that is less. They include the support vectors, which are the rows where
// Dual is not zero.
func (c *MinLqClassifier) MarginRows() []int { return slices.Clone(c.solution.OnMargin) }

// Dual returns the vector that proves the fit optimal, with an entry for each training row. Without a Cost
// it is a probability vector η, and no classifier has a margin above ‖Σ ηᵢyᵢxᵢ‖_q′, where q′ = q/(q − 1).
// With a Cost it is the α that [MarginOptions] describes, which need not sum to 1. With an intercept, its
// sums over the two classes are equal.
func (c *MinLqClassifier) Dual() *mat.VecDense { return input.CopyVector(c.solution.Dual) }

// Gap returns the relative duality gap, which is the distance from the bound that Dual proves to Margin, or
// with a Cost to the objective. It is measured on the training data.
func (c *MinLqClassifier) Gap() float64 { return c.solution.Gap }

// Iterations returns the steps of the interior-point method, and the pivots that finish from there. Only q
// = 1 and q = 2 make pivots.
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

// A KernelClassifier is the support vector machine (SVM). Without a Cost, it is the function f of least
// norm in the Hilbert space of a kernel k with yᵢ·(f(xᵢ) + b) ≥ 1, where b is the intercept. It has the
// form
//
//	f(x) = Σ aᵢ·k(x, xᵢ).
//
// It keeps only the rows whose aᵢ is not zero, unless it has weights on the kernel's features. For classes
// that overlap, set the Cost of [MarginOptions].
type KernelClassifier struct{ solution program.KernelSolution }

// NewKernelClassifier fits the labels y, which are +1 and −1, in about 16n² bytes. Without a Cost, labels
// that no f separates get a [*NotSeparableError].
//
// A Gram matrix holds squared lengths, so rounding hides a hard margin below about a millionth of the rows'
// length, and the error is then [ErrNoConvergence]. A kernel with finitely many features, such as
// [LinearKernel], avoids this limit by fitting weights on those features.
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

// Margin returns 1/‖f‖, where ‖f‖² = aᵀKa. With a Cost, rows may lie inside this margin, and it is +Inf if
// every weight is zero.
func (c *KernelClassifier) Margin() float64 { return 1 / c.solution.Norm }

// MarginRows returns, in rising order, the rows whose label times Decision is 1 to within rounding. With a
// Cost it also returns those where that is less. They include the support vectors, which are the rows where
// Dual is not zero.
func (c *KernelClassifier) MarginRows() []int { return slices.Clone(c.solution.OnMargin) }

// Dual returns the vector that proves the fit optimal, with an entry for each training row. Without a Cost
// it is a probability vector η, and no classifier has a margin above ‖Σ ηᵢyᵢ·k(·, xᵢ)‖. With a Cost it is
// the α that [MarginOptions] describes, which need not sum to 1. With an intercept, its sums over the two
// classes are equal.
func (c *KernelClassifier) Dual() *mat.VecDense { return input.CopyVector(c.solution.Dual) }

// Gap returns the relative duality gap, which is the distance from the bound that Dual proves to Margin, or
// with a Cost to the objective. It is measured on the Gram matrix or on the features, and includes their
// rounding error.
func (c *KernelClassifier) Gap() float64 { return c.solution.Gap }

// Iterations returns the steps of the interior-point method, and of the active
// set that finishes from there. Sequential minimal optimisation counts as pivots.
func (c *KernelClassifier) Iterations() (interior, pivots int) {
	return c.solution.Interior, c.solution.Pivots
}
