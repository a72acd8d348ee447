package program

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/chol"
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/kern"
	"github.com/minnorm/minnorm/internal/linear"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/tile"
)

// A KernelSolution has a weight for every training row, and a basis of those
// whose weight is not zero.
type KernelSolution struct {
	Solution
	Basis *kern.Basis
}

// KernelBytes is what SolveKernel needs beside a basis of n rows.
func KernelBytes(ctx context.Context, n int) float64 { return Bytes(ctx, n, n) + chol.Bytes(ctx, n) }

// SolveKernel is Solve on the Gram matrix of a basis. It sets the problem's X,
// Norm and Held.
func SolveKernel(ctx context.Context, b *kern.Basis, p Problem) (KernelSolution, error) {
	n := b.Size()
	p.X, p.Norm, p.Held = newGram(n), Kernel, b.Bytes()+Bytes(ctx, n, n)
	if err := b.Gram().Fill(ctx, "Gram matrix", p.X); err != nil {
		return KernelSolution{}, err
	}
	// The dual proves nothing for a matrix that is not semidefinite.
	if _, err := chol.New(par.Quiet(ctx), tile.NewLower[float64](ctx, n), tile.Held(p.X, true), 0, p.Held); err != nil {
		return KernelSolution{}, err
	}
	s, err := Solve(ctx, p)
	if err != nil || s.Infeasible {
		return KernelSolution{Solution: s}, err
	}
	support, err := b.Subset(ctx, "the support vectors", linear.Support(s.Weights))
	return KernelSolution{Solution: s, Basis: support}, err
}

// newGram returns the storage for a Gram matrix. It has a spare column for the
// intercept, so that Solve can work in place and put the entries back.
func newGram(n int) tile.Dense { return tile.New[float64](n, n+1).ColRange(0, n) }

// Decision returns f(x) + Intercept for each row of x.
func (s KernelSolution) Decision(ctx context.Context, x mat.Matrix) (*mat.VecDense, error) {
	coef := s.Weights
	if s.Basis.Size() < len(coef) {
		coef = slices.DeleteFunc(slices.Clone(coef), func(a float64) bool { return a == 0 })
	}
	values, err := s.Basis.Combine(ctx, tile.Vector(coef), x)
	if err != nil {
		return nil, err
	}
	floats.AddConst(s.Intercept, values.Data)
	if err := input.FiniteResult("the prediction", values); err != nil {
		return nil, err
	}
	return mat.NewVecDense(values.Rows, values.Data), nil
}
