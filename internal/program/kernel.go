package program

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/chol"
	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/kern"
	"github.com/minnorm/minnorm/internal/linear"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/trend"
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
	k := kernelProblem{Problem: p, basis: b, diagonal: make([]float64, n)}
	for i := range n {
		k.diagonal[i] = p.X.Row(i)[i]
	}
	s, err := k.solve(ctx)
	if err != nil || s.Infeasible {
		return KernelSolution{Solution: s}, err
	}
	support, err := b.Subset(ctx, "the support vectors", linear.Support(s.Weights))
	return KernelSolution{Solution: s, Basis: support}, err
}

// A kernelProblem knows where its Gram matrix came from. The matrix alone cannot
// tell a margin below a millionth from none, so a certificate needs more.
type kernelProblem struct {
	Problem
	basis     *kern.Basis
	diagonal  []float64
	clearRank bool // the matrix is singular, and its pivots end far above rounding
}

// factorise refuses a matrix that is not semidefinite, for which the dual proves nothing.
func (k *kernelProblem) factorise(ctx context.Context) error {
	n := k.X.Rows
	factor, err := chol.New(par.Quiet(ctx), tile.NewLower[float64](ctx, n), tile.Held(k.X, true), 0, k.Held)
	if err != nil && !errors.Is(err, errs.ErrNoConvergence) {
		return err
	}
	k.clearRank = factor != nil && factor.Rank < n && factor.HasClearRank()
	return nil
}

func (k kernelProblem) solve(ctx context.Context) (s Solution, err error) {
	if !k.basis.Kernel.IsSemidefinite() || !k.isSoft() && !k.basis.Kernel.IsStrict() {
		if err := k.factorise(ctx); err != nil {
			return Solution{}, err
		}
	}
	if !k.isSoft() {
		if eta := k.plainCertificate(); eta != nil {
			return Solution{Infeasible: true, Dual: eta}, nil
		}
	}
	k.rounding = k.basis.Kernel.Rounding(slices.Max(k.diagonal))
	if s, ok := k.solveByDescent(ctx); ok || ctx.Err() != nil {
		return s, ctx.Err()
	}
	if k.isSoft() {
		k.anchor = k.anchors()[0]
		s, err = k.solveSoft(ctx)
		return s, cmp.Or(ctx.Err(), err)
	}
	features := k.basis.Features()
	for attempt, anchor := range k.anchors() {
		k.anchor = anchor
		s, err = Solve(ctx, k.Problem)
		if s.Infeasible && (features != nil || !k.trustsGram(ctx)) {
			s, err = Solution{}, errUndecided
		}
		if !errors.Is(err, errs.ErrNoConvergence) {
			return s, err
		}
		if features != nil && attempt == 0 {
			if eta, err := k.certificateOfFeatures(ctx, features); eta != nil || err != nil {
				return Solution{Infeasible: true, Dual: eta}, err
			}
		}
	}
	if k.basis.Kernel.IsStrict() {
		err = fmt.Errorf("%w: this kernel separates any distinct rows, but here by too small a margin for float64; "+
			"standardise the columns of x, or use a less smooth kernel", errs.ErrNoConvergence)
	}
	return Solution{}, err
}

// plainCertificate finds two rows that contradict each other, or one that is zero.
func (k kernelProblem) plainCertificate() []float64 {
	for i, square := range k.diagonal {
		if square == 0 && !k.Intercept && simd.Largest(k.basis.Rows().Row(i)) == 0 {
			eta := make([]float64, len(k.diagonal))
			eta[i] = 1
			return eta
		}
	}
	return contradiction(k.basis.Rows(), k.Y)
}

// anchors lists the sizes to try for the intercept's column. It should outweigh the
// shortest row on the margin, and not drown it; which row that is, is not yet known.
func (k kernelProblem) anchors() []float64 {
	const even = 1e3
	sorted := slices.DeleteFunc(slices.Sorted(slices.Values(k.diagonal)), func(v float64) bool { return v == 0 })
	if len(sorted) == 0 {
		return []float64{1}
	}
	shortest, longest := sorted[0], sorted[len(sorted)-1]
	if !k.Intercept || longest <= even*shortest {
		return []float64{longest}
	}
	return []float64{min(sorted[len(sorted)/2], even*shortest), sorted[len(sorted)/2], longest}
}

// trustsGram reports whether rows that cancel in the Gram matrix really do: its rank
// is clear, and no column of x is too faint to show in it.
func (k kernelProblem) trustsGram(ctx context.Context) bool {
	const faint = 1e-4
	if !k.clearRank || k.basis.Kernel.IsStrict() {
		return false
	}
	if k.basis.Kernel.Kind == kern.Precomputed {
		return true
	}
	least, most := columnRanges(ctx, k.basis.Rows())
	largest := max(simd.Largest(least), simd.Largest(most))
	for j := range most {
		if spread := most[j] - least[j]; 0 < spread && spread < faint*largest {
			return false
		}
	}
	return true
}

// certificateOfFeatures decides by a linear program, and is nil unless that proves
// them inseparable. The sizes of the features do not matter there, so they are made alike.
func (k kernelProblem) certificateOfFeatures(ctx context.Context, features kern.Features) ([]float64, error) {
	n := k.basis.Size()
	p := Problem{Y: k.Y, Norm: L2, Intercept: k.Intercept, Tol: worstGap}
	p.Held = k.Held + features.Bytes(n) + k.basis.Bytes() + Bytes(ctx, n, len(features.Weights()))
	if err := k.grow(ctx, p.Held-k.Held); err != nil {
		return nil, err
	}
	monomials, err := features.Problem(ctx, k.basis)
	if err != nil {
		return nil, err
	}
	p.X, p.origin = monomials.X, &monomials.Origin
	if k.basis.Kernel.Width() > 0 {
		p.X, p.origin = p.X.Clone(), nil // random features are the basis's own, and powers of nothing
	}
	least, most := columnRanges(ctx, p.X)
	scales := make([]float64, p.X.Cols)
	for j, weight := range monomials.Weights {
		if weight > 0 {
			scales[j] = reciprocal(max(-least[j], most[j]))
		}
	}
	tile.ScaleCols(p.X, scales)
	s, err := Solve(ctx, p)
	if errors.Is(err, errs.ErrNoConvergence) || err == nil && !s.Infeasible {
		return nil, nil
	}
	return s.Dual, err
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
	values, err := kern.Combine(ctx, s.Basis, tile.Vector(coef), trend.Fit{}, x)
	if err != nil {
		return nil, err
	}
	floats.AddConst(s.Intercept, values.Data)
	if err := input.FiniteResult("the prediction", values); err != nil {
		return nil, err
	}
	return mat.NewVecDense(values.Rows, values.Data), nil
}
