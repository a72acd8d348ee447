package minnorm

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/chol"
	"github.com/minnorm/minnorm/internal/ipm"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/tile"
)

// A KernelClassifier is the hard-margin support vector machine: the function
// of least norm in a kernel's Hilbert space with yᵢ·(f(xᵢ) + b) ≥ 1,
//
//	f(x) = Σ aᵢ·k(x, xᵢ).
//
// It keeps only the rows whose aᵢ is not zero.
type KernelClassifier struct {
	separation
	coef  []float64 // for every training row
	basis basis
}

// NewKernelClassifier fits the labels y, which are +1 and −1, in about 16n²
// bytes. If no f separates them, the error is a [*NotSeparableError].
func NewKernelClassifier(ctx context.Context, k Kernel, x mat.Matrix, y mat.Vector, o *MarginOptions) (*KernelClassifier, error) {
	n, _, err := dimsWithVector(x, y)
	if err != nil {
		return nil, err
	}
	work := ipm.Bytes(ctx, n, n) + chol.Bytes(ctx, n)
	b, err := newBasis(ctx, k, "x", x, func(int) float64 { return work })
	if err != nil {
		return nil, err
	}
	p := ipm.Problem{Norm: ipm.Kernel, Intercept: orZero(o).Intercept, Held: b.bytes(n) + ipm.Bytes(ctx, n, n)}
	if p.Tol, err = gapTolerance(orZero(o).Tol); err != nil {
		return nil, err
	}
	if p.Y, err = readVector("y", y); err != nil {
		return nil, err
	}
	if err := checkLabels(p.Y, p.Intercept); err != nil {
		return nil, err
	}
	p.X = ipm.NewGram(n)
	if err := b.gram().Fill(ctx, "Gram matrix", p.X); err != nil {
		return nil, err
	}
	// The dual proves nothing for a matrix that is not semidefinite.
	if _, err := chol.New(par.Quiet(ctx), tile.NewLower[float64](ctx, n), tile.Held(p.X, true), 0, p.Held); err != nil {
		return nil, err
	}
	c := new(KernelClassifier)
	if c.separation, c.coef, err = separate(ctx, p); err != nil {
		return nil, err
	}
	if c.basis, err = b.subset(support(c.coef)); err != nil {
		return nil, err
	}
	return c, nil
}

// subset keeps some rows. Precomputed values come for all rows, so there it keeps all.
func (b basis) subset(rows []int) (basis, error) {
	if b.precomputed() {
		return b.forPrediction(), nil
	}
	kept := tile.New[float64](len(rows), b.d)
	for to, from := range rows {
		copy(kept.Row(to), b.points.Rows.Row(from))
	}
	points, err := b.reference("the support vectors", kept)
	return basis{b.plan, points}, err
}

// Coefficients returns a, with an entry for each training row.
func (c *KernelClassifier) Coefficients() *mat.VecDense { return copyVector(c.coef) }

// Decision returns f(x) + Intercept for each row of x.
func (c *KernelClassifier) Decision(ctx context.Context, x mat.Matrix) (*mat.VecDense, error) {
	coef := c.coef
	if !c.basis.precomputed() {
		coef = slices.DeleteFunc(slices.Clone(coef), func(a float64) bool { return a == 0 })
	}
	values, err := c.basis.combine(ctx, tile.Vector(coef), x)
	if err != nil {
		return nil, err
	}
	floats.AddConst(c.intercept, values.Data)
	if err := finiteResult("the prediction", values); err != nil {
		return nil, err
	}
	return mat.NewVecDense(values.Rows, values.Data), nil
}

// Predict returns the sign of Decision, with +1 for zero.
func (c *KernelClassifier) Predict(ctx context.Context, x mat.Matrix) (*mat.VecDense, error) {
	return signs(c.Decision(ctx, x))
}
