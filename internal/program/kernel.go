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
	"github.com/minnorm/minnorm/internal/evidence"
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
	if needsGram(ctx, k, n, d) {
		return gramBytes(ctx, n)
	}
	return featureBytes(ctx, k, n, d)
}

func featureBytes(ctx context.Context, k kern.Kernel, n, d int) float64 {
	count := k.FeatureCount(n, d)
	return k.FeatureBytes(n, d) + par.MatrixBytes(n, count) + Bytes(ctx, n, count)
}

func gramBytes(ctx context.Context, n int) float64 { return Bytes(ctx, n, n) + chol.Bytes(ctx, n) }

func needsGram(ctx context.Context, k kern.Kernel, n, d int) bool {
	return k.FeatureCount(n, d) == 0 || k.Check(d) != nil ||
		gramBytes(ctx, n) <= max(float64(par.MaxBytes(ctx))-k.BasisBytes(n, d), featureBytes(ctx, k, n, d))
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
	if err := b.CheckDefaultScale(ctx); err != nil {
		return KernelSolution{}, err
	}
	p.Q, p.Kernel, p.Held = 2, true, b.Bytes()
	features := b.Kernel.FeatureCount(b.Size(), b.Cols)
	if p.RowWeights == nil {
		return solveKernel(ctx, b, features, p)
	}
	var last KernelSolution
	s, err := p.classifyWeighted(func(rows []int, part Problem) (_ Solution, err error) {
		kept := b
		if len(rows) < b.Size() {
			part.Held += b.Bytes()
			if err := par.Grow(ctx, "a kernel on the rows that have a weight", part.Held); err != nil {
				return Solution{}, err
			}
			if kept, err = b.Restrict(ctx, rows); err != nil {
				return Solution{}, err
			}
		}
		if last, err = solveKernel(ctx, kept, features, part); err == nil && !last.Infeasible {
			last.Weights = linear.Sparse{Columns: rows, Values: last.Weights}.Dense(b.Size())
		}
		return last.Solution, err
	})
	if last.Solution = s; last.Features != nil {
		last.Basis, last.Features = b.ForPrediction(), b.Features()
	} else if !b.Kernel.HasCoordinates() {
		last.Basis = b.ForPrediction()
	}
	return last, err
}

// solveKernel may use the kernel's features, if their number is not 0.
func solveKernel(ctx context.Context, b *kern.Basis, features int, p Problem) (KernelSolution, error) {
	s := &search{Problem: p, ctx: ctx, kernel: &kernelTable{basis: b, features: features}}
	if features == 0 || needsGram(ctx, b.Kernel, b.Size(), b.Cols) {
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
	if k.basis.Kernel.IsSemidefinite() && (s.IsSoft() || k.basis.Kernel.IsPolynomial() || k.basis.Kernel.IsStrict()) {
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
		if finished, err := s.finish(rough, 16); err != nil || s.offer(finished) {
			return err
		}
	}
	return nil
}

// finish solves exactly for a kernel's coefficients, freeing or fixing at most so many.
func (s *search) finish(a answer, changes int) (_ answer, err error) {
	a.weights, a.intercept, err = s.dualProblem().Finish(par.Quiet(s.ctx), a.weights, a.intercept, changes)
	if err == nil {
		a.dual = s.Signed(a.weights)
	}
	return a, err
}

// finishSoft offers the exact end of a soft classifier whose multipliers are nearly right.
func (s *search) finishSoft(rough answer) error {
	rough.weights = s.Signed(rough.dual)
	finished, err := s.finish(rough, 100+4*len(s.Y))
	if err == nil && !s.offer(finished) {
		s.offer(rough)
	}
	return err
}

// onFeatures solves the linear program on a kernel's features, whose condition number is the
// root of their Gram matrix's.
func (s *search) onFeatures() error {
	found, err := s.solveOnFeatures()
	if s.hasTable() && (errors.Is(err, errs.ErrTooLarge) || errors.Is(err, errs.ErrNoConvergence)) {
		s.setback = err // the Gram matrix may still serve
		return nil
	}
	if err == nil && s.IsSoft() && s.hasTable() && found.Verdict == evidence.Accepted {
		// Coefficients are better than weights, if the Gram matrix can now make them exact.
		rough := answer{s.Signed(found.Dual.Alpha), found.Dual.Alpha, found.Intercept, found.interior, found.pivots}
		if finished, err := s.finish(rough, 100); err != nil || s.offer(finished) {
			return err
		}
	}
	found.onFeatures = true
	if s.consider(found); !s.hasTable() {
		s.last = found
	}
	return err
}

func (s *search) solveOnFeatures() (outcome, error) {
	b, p := s.kernel.basis, s.Problem
	p.Held += featureBytes(s.ctx, b.Kernel, b.Size(), b.Cols)
	what := fmt.Sprintf("a program with %d rows and %d features", b.Size(), s.kernel.features)
	if err := par.Grow(s.ctx, what, p.Held); err != nil {
		return outcome{}, err
	}
	features := b.Features()
	table, err := features.Problem(s.ctx, b)
	if err != nil {
		return outcome{}, err
	}
	p.X, p.Kernel, p.XError, p.origin = table.X.Clone(), false, max(features.Rounding, scalar.Epsilon), nil
	if tile.ScaleCols(p.X, features.Weights); table.Origin.Degree > 0 {
		p.origin = &table.Origin
	}
	return s.part(p)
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

// isTrustworthy reports whether rows that cancel in the Gram matrix really do: its rank is
// clear, and no column of x is too faint to show in it, as a low power of x can always be.
func (k *kernelTable) isTrustworthy(ctx context.Context) bool {
	const faint = 1e-4
	if !k.clearRank || k.basis.Kernel.IsPolynomial() || k.basis.Kernel.IsStrict() {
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
