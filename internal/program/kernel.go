package program

import (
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
	"github.com/minnorm/minnorm/internal/scalar"
	"github.com/minnorm/minnorm/internal/scaled"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/smo"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/trend"
	"github.com/minnorm/minnorm/internal/vec"
)

// A KernelSolution has a weight for every training row.
type KernelSolution struct {
	Solution
	// Basis has the rows whose weight is not zero, or all rows if there are Features.
	Basis *kern.Basis
	// Features is nil unless the classifier decides by FeatureWeights on them.
	Features       *kern.Features
	FeatureWeights []float64
}

// KernelBytes is what SolveKernel needs beside a basis of n rows and d columns. If the Gram
// matrix is too large, a kernel with features may do without it.
func KernelBytes(ctx context.Context, k kern.Kernel, n, d int) float64 {
	if count := k.FeatureCount(n, d); count > 0 && !gramFits(ctx, n, 0) {
		return min(Bytes(ctx, n, count)+2*par.MatrixBytes(n, count), gramBytes(ctx, n))
	}
	return gramBytes(ctx, n)
}

func gramBytes(ctx context.Context, n int) float64 { return Bytes(ctx, n, n) + chol.Bytes(ctx, n) }

func gramFits(ctx context.Context, n int, held float64) bool {
	return held+gramBytes(ctx, n) <= float64(par.MaxBytes(ctx))
}

// A kernelTable is where a Gram matrix came from. The matrix alone cannot tell a margin below a
// millionth from none, so a certificate needs more.
type kernelTable struct {
	basis     *kern.Basis
	features  int // their number, if the kernel has any
	diagonal  []float64
	clearRank bool // the matrix is singular, and its pivots end far above rounding
}

// SolveKernel is Solve in the space of a kernel. It sets the problem's table, norm and Held.
func SolveKernel(ctx context.Context, b *kern.Basis, p Problem) (KernelSolution, error) {
	p.Q, p.Kernel, p.Held = 2, true, b.Bytes()
	s := &search{Problem: p, ctx: ctx, kernel: &kernelTable{basis: b}}
	if s.kernel.features = b.Kernel.FeatureCount(b.Size(), b.Cols); s.kernel.features == 0 ||
		gramFits(ctx, b.Size(), p.Held) {
		if err := s.fillGram(); err != nil {
			return KernelSolution{}, err
		}
	}
	found, err := s.run()
	if err != nil {
		return KernelSolution{}, b.Advise(err)
	}
	result := KernelSolution{Basis: b.ForPrediction()}
	if result.Solution, err = p.solution(found); err != nil && !p.IsSoft() && b.Kernel.IsStrict() {
		err = fmt.Errorf("%w: this kernel separates any distinct rows, but here by too small a margin for float64; "+
			"use a less smooth kernel, or set a Cost", errs.ErrNoConvergence)
	}
	switch {
	case err != nil || result.Infeasible:
		return result, b.Advise(err)
	case !found.onFeatures:
		result.Basis, err = b.Subset(ctx, "the support vectors", vec.Support(result.Weights))
		return result, err
	}
	result.Features, result.Weights = b.Features(), vec.Product(result.Dual, p.Y)
	result.FeatureWeights = vec.Product(found.Weights, result.Features.Weights)
	if !p.IsSoft() { // whose dual is the multipliers over their sum, ‖f‖²
		floats.Scale(result.Norm*result.Norm, result.Weights)
	}
	return result, input.FiniteResult("a coefficient", tile.Vector(result.Weights))
}

// fillGram also refuses a matrix that is not semidefinite, for which the dual proves nothing.
func (s *search) fillGram() error {
	k, n := s.kernel, s.kernel.basis.Size()
	s.X, s.Held = scaled.NewGram(n), s.Held+Bytes(s.ctx, n, n)
	if err := k.basis.Gram().Fill(s.ctx, "Gram matrix", s.X); err != nil {
		return err
	}
	for i := range n {
		k.diagonal = append(k.diagonal, s.X.Row(i)[i])
	}
	s.XError, s.setup.Anchor = k.basis.Kernel.Rounding(slices.Max(k.diagonal)), k.anchor()
	if k.basis.Kernel.IsSemidefinite() && (s.IsSoft() || k.features > 0 || k.basis.Kernel.IsStrict()) {
		return nil
	}
	factor, err := chol.New(par.Quiet(s.ctx), tile.NewLower[float64](s.ctx, n), tile.Held(s.X, true), 0, s.Held)
	if err != nil && !errors.Is(err, errs.ErrNoConvergence) {
		return err
	}
	k.clearRank = factor != nil && factor.Rank < n && factor.HasClearRank()
	return nil
}

func (s *search) isHardKernel() bool { return s.Kernel && s.isHardMargin() }
func (s *search) hasPositiveGram() bool {
	return s.Kernel && s.hasTable() && slices.Min(s.kernel.diagonal) > 0
}

// Features that are fewer than the rows make a smaller program than the Gram matrix does.
func (s *search) hasFewFeatures() bool {
	return s.Kernel && 0 < s.kernel.features && s.kernel.features < len(s.Y)
}
func (s *search) hasManyFeatures() bool { return s.Kernel && s.kernel.features >= len(s.Y) }

// findContradiction looks for two rows that contradict each other, or one that is zero.
func (s *search) findContradiction() error {
	rows := s.kernel.basis.Rows()
	for i, square := range s.kernel.diagonal {
		if square == 0 && !s.Intercept && simd.Largest(rows.Row(i)) == 0 {
			s.refute(linear.Sparse{Columns: []int{i}, Values: []float64{1}}.Dense(rows.Rows))
			return nil
		}
	}
	if eta := contradiction(rows, s.Y); eta != nil {
		s.refute(eta)
	}
	return nil
}

func (s *search) dualProblem() smo.Problem {
	return smo.Problem{Gram: s.X, Y: s.Y, Costs: s.Costs, Intercept: s.Intercept}
}

// minimalOptimisation is allowed a share of the work that the interior point would take.
func (s *search) minimalOptimisation() error {
	solver, n := smo.New(s.dualProblem()), len(s.Y)
	for _, tol := range []float64{1e-4, 1e-6, 1e-8, 1e-11} {
		if !solver.Descend(s.ctx, tol, n/8*(n/8)) {
			break
		}
		rough := answer{pivots: solver.Steps}
		rough.weights, rough.intercept = solver.Iterate()
		if finished, err := s.finish(rough); err != nil || s.offer(finished) {
			return err
		}
	}
	return nil
}

// finish solves exactly for those of a kernel's coefficients that are not at a limit.
func (s *search) finish(a answer) (_ answer, err error) {
	a.weights, a.intercept, err = s.dualProblem().Finish(par.Quiet(s.ctx), a.weights, a.intercept)
	if err == nil {
		a.dual = s.Signed(a.weights)
	}
	return a, err
}

// onFeatures solves the linear program on a kernel's features, whose condition number is the
// root of their Gram matrix's.
func (s *search) onFeatures() error {
	b, n, count := s.kernel.basis, len(s.Y), s.kernel.features
	features, p := b.Features(), s.Problem
	p.Kernel, p.XError = false, max(features.Rounding, scalar.Epsilon)
	p.Held += b.Kernel.FeatureBytes(n, b.Cols) + par.MatrixBytes(n, count) + Bytes(s.ctx, n, count)
	if err := s.claimMore(p.Held - s.Held); err != nil {
		if s.hasTable() && errors.Is(err, errs.ErrTooLarge) {
			return nil // the Gram matrix may still serve
		}
		return err
	}
	table, err := features.Problem(s.ctx, b)
	if err != nil {
		return err
	}
	if p.X = table.X.Clone(); table.Origin.Degree > 0 {
		p.origin = &table.Origin
	}
	tile.ScaleCols(p.X, features.Weights)
	found, err := s.part(p)
	found.onFeatures = true
	if s.consider(found); !s.hasTable() {
		s.last = found
	}
	return err
}

// anchor returns the k(x,x) to size the intercept's column by. That column should outweigh the
// shortest row on the margin, and not drown it; which row that is, is not yet known.
func (k *kernelTable) anchor() float64 {
	const even = 1e3
	sorted := slices.DeleteFunc(slices.Sorted(slices.Values(k.diagonal)), func(v float64) bool { return v == 0 })
	if len(sorted) == 0 {
		return 1
	}
	if shortest := sorted[0]; slices.Max(sorted) > even*shortest {
		return min(sorted[len(sorted)/2], even*shortest)
	}
	return slices.Max(sorted)
}

// isTrustworthy reports whether rows that cancel in the Gram matrix really do: its rank
// is clear, and no column of x is too faint to show in it. Features decide for themselves.
func (k *kernelTable) isTrustworthy(ctx context.Context) bool {
	const faint = 1e-4
	if !k.clearRank || k.features > 0 || k.basis.Kernel.IsStrict() {
		return false
	}
	ranges := input.Ranges(ctx, k.basis.Coordinates())
	largest := simd.Largest(vec.Map(ranges, input.Range.Magnitude))
	isFaint := func(r input.Range) bool { return 0 < r.Spread() && r.Spread() < faint*largest }
	return !slices.ContainsFunc(ranges, isFaint)
}

// Decision returns f(x) + Intercept for each row of x.
func (s KernelSolution) Decision(ctx context.Context, x mat.Matrix) (*mat.VecDense, error) {
	span, coef := kern.Span(s.Basis), s.Weights
	if s.Features != nil {
		span, coef = s.Features, s.FeatureWeights
	} else if s.Basis.Size() < len(coef) {
		coef = slices.DeleteFunc(slices.Clone(coef), func(a float64) bool { return a == 0 })
	}
	values, err := kern.Combine(ctx, span, tile.Vector(coef), trend.Fit{}, x)
	if err != nil {
		return nil, err
	}
	floats.AddConst(s.Intercept, values.Data)
	return linear.Checked(values.Data)
}
