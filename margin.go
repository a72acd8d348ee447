package minnorm

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/ipm"
	"github.com/minnorm/minnorm/internal/par"
)

// MarginOptions says which classifier to find. A nil pointer means the defaults.
type MarginOptions struct {
	// Tol is the largest relative duality gap to accept; 0 means 1e-9. On badly
	// scaled data, a gap within a few roundings of the sums is accepted too.
	Tol float64
	// Intercept adds a constant, which is free of the norm.
	Intercept bool
}

// A MinL1Classifier is the linear classifier of largest L1 margin:
//
//	minimise ‖θ‖₁ subject to yᵢ·(xᵢᵀθ + b) ≥ 1.
//
// It is a vertex, so the weights off its support are exactly zero. It is what
// [Boost] tends to.
type MinL1Classifier struct{ linearClassifier }

// NewMinL1Classifier fits the labels y, which are +1 and −1. If no θ separates
// them, the error is a [*NotSeparableError].
func NewMinL1Classifier(ctx context.Context, x mat.Matrix, y mat.Vector, o *MarginOptions) (*MinL1Classifier, error) {
	c, err := newLinearClassifier(ctx, ipm.L1, x, y, o)
	if err != nil {
		return nil, err
	}
	return &MinL1Classifier{c}, nil
}

// Support returns the columns whose weight is not zero, in order.
func (c *MinL1Classifier) Support() []int { return support(c.weights) }

// A MinL2Classifier is the linear hard-margin support vector machine:
//
//	minimise ‖θ‖₂ subject to yᵢ·(xᵢᵀθ + b) ≥ 1.
type MinL2Classifier struct{ linearClassifier }

// NewMinL2Classifier fits the labels y, which are +1 and −1. If no θ separates
// them, the error is a [*NotSeparableError].
func NewMinL2Classifier(ctx context.Context, x mat.Matrix, y mat.Vector, o *MarginOptions) (*MinL2Classifier, error) {
	c, err := newLinearClassifier(ctx, ipm.L2, x, y, o)
	if err != nil {
		return nil, err
	}
	return &MinL2Classifier{c}, nil
}

// A NotSeparableError proves that no classifier separates the labels. It wraps
// [ErrNotSeparable].
type NotSeparableError struct {
	// Certificate is a probability vector η under which the two classes cancel:
	// |Σᵢ ηᵢyᵢxᵢⱼ| ≤ 1e-9·maxᵢ|xᵢⱼ| in every column j. An intercept counts as a
	// column of ones.
	//
	// For a kernel, Σᵢⱼ ηᵢηⱼyᵢyⱼ·k(xᵢ, xⱼ) ≤ 1e-12·maxᵢ k(xᵢ, xᵢ). A Gram matrix
	// cannot show a margin much smaller than that leaves room for.
	Certificate *mat.VecDense
}

func (e *NotSeparableError) Error() string {
	return fmt.Sprintf("%v: a mixture of the rows of x, signed by y, cancels (see Certificate); add features, or use a richer kernel", ErrNotSeparable)
}

// Unwrap returns [ErrNotSeparable].
func (e *NotSeparableError) Unwrap() error { return ErrNotSeparable }

// separation is what every classifier knows besides its weights.
type separation struct {
	optimum
	intercept float64
	onMargin  []int
}

// Intercept returns b, which is 0 unless the options asked for it.
func (s *separation) Intercept() float64 { return s.intercept }

// Margin returns 1/‖θ‖, in the classifier's own norm.
func (s *separation) Margin() float64 { return 1 / s.norm }

// Dual returns the probability vector η that proves the margin: no classifier's
// can exceed the dual norm of Σ ηᵢyᵢxᵢ, which is the largest entry for L1 and the
// length otherwise. With an intercept, Σ ηᵢyᵢ = 0.
func (s *separation) Dual() *mat.VecDense { return copyVector(s.dual) }

// MarginRows returns the rows where yᵢ·f(xᵢ) is 1, to rounding, in order. They
// include every row with a weight in Dual.
func (s *separation) MarginRows() []int { return slices.Clone(s.onMargin) }

// optimum is the evidence that a program was solved.
type optimum struct {
	norm, gap        float64
	dual             []float64
	interior, pivots int
}

func newOptimum(s ipm.Solution) optimum { return optimum{s.Norm, s.Gap, s.Dual, s.Interior, s.Pivots} }

// Gap returns the relative gap between the fit and the bound that Dual proves,
// both measured on the caller's data.
func (o *optimum) Gap() float64 { return o.gap }

// Iterations returns the steps of the interior-point method, and of the exact
// method that finishes from there.
func (o *optimum) Iterations() (interior, pivots int) { return o.interior, o.pivots }

type linearClassifier struct {
	separation
	weights []float64
}

func newLinearClassifier(ctx context.Context, norm ipm.Norm, x mat.Matrix, y mat.Vector, o *MarginOptions) (linearClassifier, error) {
	p, err := newLinearProblem(ctx, norm, x, y, orZero(o).Tol)
	if err != nil {
		return linearClassifier{}, err
	}
	p.Intercept = orZero(o).Intercept
	if err := checkLabels(p.Y, p.Intercept); err != nil {
		return linearClassifier{}, err
	}
	s, weights, err := separate(ctx, p)
	return linearClassifier{s, weights}, err
}

// Weights returns θ. Every row has yᵢ·(xᵢᵀθ + Intercept) ≥ 1.
func (c *linearClassifier) Weights() *mat.VecDense { return copyVector(c.weights) }

// Decision returns xᵀθ + Intercept for each row of x.
func (c *linearClassifier) Decision(x mat.Matrix) (*mat.VecDense, error) {
	return applyWeights(c.weights, c.intercept, x)
}

// Predict returns the sign of Decision, with +1 for zero.
func (c *linearClassifier) Predict(x mat.Matrix) (*mat.VecDense, error) { return signs(c.Decision(x)) }

// newLinearProblem checks sizes and memory before it reads x and y.
func newLinearProblem(ctx context.Context, norm ipm.Norm, x mat.Matrix, y mat.Vector, tol float64) (ipm.Problem, error) {
	n, d, err := dimsWithVector(x, y)
	if err != nil {
		return ipm.Problem{}, err
	}
	p := ipm.Problem{Norm: norm, Held: ipm.Bytes(ctx, n, d) + borrowBytes(x)}
	if p.Tol, err = gapTolerance(tol); err != nil {
		return p, err
	}
	if err := par.Claim(ctx, fmt.Sprintf("a program with %d rows and %d columns", n, d), p.Held); err != nil {
		return p, err
	}
	if p.X, err = borrow("x", x); err == nil {
		p.Y, err = readVector("y", y)
	}
	return p, err
}

func gapTolerance(tol float64) (float64, error) { return cmp.Or(tol, 1e-9), nonNegative("Tol", tol) }

// separate solves for a classifier, and returns its weights too.
func separate(ctx context.Context, p ipm.Problem) (separation, []float64, error) {
	s, err := ipm.Solve(ctx, p)
	if err == nil && s.Infeasible {
		err = &NotSeparableError{copyVector(s.Dual)}
	}
	return separation{newOptimum(s), s.Intercept, s.OnMargin}, s.Weights, err
}

func checkLabels(y []float64, intercept bool) error {
	for i, label := range y {
		if label != 1 && label != -1 {
			return fmt.Errorf("%w: y has %v in row %d, and labels are ±1; code the classes as +1 and −1", ErrArgument, label, i)
		}
	}
	if intercept && !slices.Contains(y, -y[0]) {
		return fmt.Errorf("%w: every label in y is %v, so an intercept alone has an infinite margin; give both classes, or drop Intercept", ErrArgument, y[0])
	}
	return nil
}
