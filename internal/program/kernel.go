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
	// Basis has the support vectors, or all rows if Features is set.
	Basis *kern.Basis
	// Features is set only if the decision function is computed from explicit features, with FeatureWeights.
	Features       *kern.Features
	FeatureWeights []float64
}

// KernelBytes returns the memory that SolveKernel needs in addition to a basis of n rows and d columns. If
// the Gram matrix is too large, a kernel with explicit features may do without it.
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

// A kernelTable describes the kernel and rows behind a Gram matrix. The matrix alone cannot tell a margin
// below 1e-6 from none, so a certificate of inseparability needs this information too.
type kernelTable struct {
	basis     *kern.Basis
	features  int // the number of explicit features, or 0 if the kernel has none
	diagonal  []float64
	clearRank bool // the matrix is singular, and its last nonzero pivot is far above rounding error
}

// SolveKernel is Solve in the feature space of a kernel. It sets the problem's X, Q and Held itself.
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
	if !p.IsSoft() { // a hard margin's Dual is the multipliers divided by their sum, which is ‖f‖²
		floats.Scale(result.Norm*result.Norm, result.Weights)
	}
	return result, input.FiniteResult("a coefficient", tile.Vector(result.Weights))
}

// fillGram computes the Gram matrix. It returns an error if the matrix is not positive semidefinite, because
// the dual bound is then invalid.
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

// findContradiction looks for a trivial proof of inseparability: two equal rows with opposite labels, or
// without an intercept a row whose kernel values are zero.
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

// minimalOptimisation tries sequential minimal optimisation (SMO). Its budget of steps is a fraction of the
// work that the interior-point method would take.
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

// finish solves exactly for a kernel's coefficients by an active-set method, with at most the given number of
// changes to the active set.
func (s *search) finish(a answer, changes int) (_ answer, err error) {
	a.weights, a.intercept, err = s.dualProblem().Finish(par.Quiet(s.ctx), a.weights, a.intercept, changes)
	if err == nil {
		a.dual = s.Signed(a.weights)
	}
	return a, err
}

// finishSoft runs finish on a soft classifier whose multipliers are nearly optimal, and offers the result. If
// that does not settle the search, it offers the unfinished answer too.
func (s *search) finishSoft(rough answer) error {
	rough.weights = s.Signed(rough.dual)
	finished, err := s.finish(rough, 100+4*len(s.Y))
	if err == nil && !s.offer(finished) {
		s.offer(rough)
	}
	return err
}

// onFeatures solves for a linear classifier on a kernel's explicit features. Their condition number is the
// square root of that of their Gram matrix.
func (s *search) onFeatures() error {
	found, err := s.solveOnFeatures()
	if s.hasTable() && (errors.Is(err, errs.ErrTooLarge) || errors.Is(err, errs.ErrNoConvergence)) {
		s.setback = err // the Gram matrix may still serve
		return nil
	}
	if err == nil && s.IsSoft() && s.hasTable() && found.Verdict == evidence.Accepted {
		// Coefficients on the rows are preferred to weights on the features, if the Gram matrix can make them
		// exact from this start.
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

// anchor returns the value of k(x,x) that sets the scale of the intercept's column. That column should be
// larger than the shortest row on the margin, but not so large that the row is lost in rounding. Which row
// that is, is not yet known.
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

// isTrustworthy reports whether rows that cancel in the Gram matrix also cancel in exact arithmetic. The
// matrix must have a clear numerical rank, and no column of x may vary too little to affect it. A polynomial
// kernel never qualifies, because its low powers of x can always be too small to show.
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
