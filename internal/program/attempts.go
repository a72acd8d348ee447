package program

import (
	"context"
	"errors"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/activeset"
	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/evidence"
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/ipm"
	"github.com/minnorm/minnorm/internal/lasso"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/qr"
	"github.com/minnorm/minnorm/internal/scaled"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/simplex"
	"github.com/minnorm/minnorm/internal/vec"
)

// A setup says how to run the interior point. The zero value is the quickest way.
type setup struct {
	scaled.Settings
	useQR bool
	// nearest, if set, replaces Y. It is the projection of Y on the column space of X. span is the QR
	// factorisation of X, or nil if X has full row rank.
	nearest []float64
	span    *qr.Factor
}

func (s *search) isLasso() bool      { return s.Penalty > 0 && s.Q == 1 }
func (s *search) hasTable() bool     { return s.X.Rows > 0 }
func (s *search) isSoftLinear() bool { return s.IsSoft() && !s.Kernel }
func (s *search) isHardMargin() bool { return !s.IsSoft() && !s.Equality && s.hasTable() }

func (s *search) coordinateDescent() error {
	if s.descent == nil {
		s.descent = lasso.NewPath(s.ctx, s.X, s.Y, s.claimMore)
	}
	if err := s.descent.Descend(s.Penalty); err != nil {
		return err
	}
	offer := func(costs []float64) bool {
		weights, dual := s.descent.Solution(costs)
		return s.offer(answer{weights: weights, dual: dual, pivots: s.descent.Steps()})
	}
	if !offer(nil) {
		offer(s.discounts())
	}
	return nil
}

func (s *search) interiorPoint() error { return s.solveWith(s.setup) }

// solveWith runs the interior point, and then an exact method if the program has one.
func (s *search) solveWith(setup setup) error {
	s.setup = setup
	standIn := s.Problem
	if setup.nearest != nil {
		standIn.Y, standIn.Tol = setup.nearest, min(s.Tol, 1e-9)
	}
	found, err := standIn.iterate(s.ctx, setup)
	switch {
	case errors.Is(err, errs.ErrNotFinite) && s.isSoftLinear(): // smaller columns may bring the loss into range
		s.setback = err
		return nil
	case err != nil:
		return err
	case found.weights == nil:
		s.last = outcome{Report: evidence.Report{Dual: evidence.Dual{Alpha: found.dual}}}
		return nil
	case s.Kernel && s.IsSoft():
		return s.finishSoft(found)
	case setup.span != nil:
		// Once it is projected on the column space, the dual proves the same bound for Y as for Y's
		// projection.
		fit, err := setup.span.Refined(s.ctx, found.dual)
		if err != nil {
			return err
		}
		projected := found
		if projected.dual = floats.SubTo(fit.Rest, found.dual, fit.Rest); s.offer(projected) {
			return nil
		}
	}
	s.offer(found)
	return nil
}

// iterate scales the program, runs the methods on it, and returns their answer in the caller's units. If they
// suspect that the program is infeasible, the answer has a dual and no weights.
func (p Problem) iterate(ctx context.Context, setup setup) (answer, error) {
	form, err := scaled.New(ctx, p.Program, setup.Settings, func(bytes float64) error { return p.claim(ctx, bytes) })
	if err != nil {
		return answer{}, err
	}
	defer form.Release()
	unscale := func(it scaled.Iterate) (a answer) {
		if it.Alpha != nil {
			a.weights, a.intercept, a.dual = form.Unscale(it)
		}
		if it.Infeasible {
			a.weights = nil
		}
		return a
	}
	if !scaled.HasExactMethod(p.Program) {
		o := ipm.Options{UseQR: setup.useQR}
		if !p.Kernel {
			o.Gap = func(it scaled.Iterate) float64 { return p.distance(ctx, p.balanced(unscale(it))) }
		}
		it, err := ipm.Follow(ctx, form, o)
		a := p.balanced(unscale(it))
		a.interior = it.Steps
		return a, err
	}
	rough, err := ipm.Identify(ctx, form)
	if err != nil || rough.Infeasible {
		return unscale(rough), err
	}
	finish := activeset.Solve
	if p.Q == 1 {
		finish = simplex.Solve
	}
	it, err := finish(ctx, form, rough)
	a := unscale(it)
	a.interior, a.pivots = rough.Steps, it.Steps
	return a, err
}

func (s *search) mayHaveNoInterpolant() bool {
	return s.Equality && !s.IsSoft() && (s.Q != 1 || s.last.Verdict != evidence.LargeGap)
}

// fromLeastSquares uses least squares to decide whether any fit is within Tol of Y. If one is, it
// interpolates the projection of Y on the column space of X.
func (s *search) fromLeastSquares() error {
	s.Held += qr.Bytes(s.ctx, s.X.Rows, s.X.Cols)
	if err := s.claimMore(0); err != nil {
		return err
	}
	factor, err := qr.New(s.ctx, qr.Problem{X: s.X, Origin: qr.Columns(s.X)})
	if err != nil {
		return err
	}
	fit, err := factor.Fit(s.ctx, s.Y, s.Tol)
	if err != nil {
		return err
	}
	next := setup{nearest: floats.SubTo(make([]float64, len(s.Y)), s.Y, fit.Rest)}
	if factor.Rank() < s.X.Rows {
		next.span = factor
	}
	switch {
	case next.span != nil && !s.Reaches(floats.Norm(fit.Rest, 2)-4*fit.Error):
		s.refute(nil)
	case simd.Largest(next.nearest) == 0:
		s.offer(answer{weights: make([]float64, s.X.Cols), dual: make([]float64, s.X.Rows)})
	case s.Q == 1:
		return s.solveWith(next)
	default:
		return s.fromFeasible(next, fit.Coef)
	}
	return nil
}

func (s *search) mayHaveNoSeparator() bool {
	return s.isHardMargin() && !scaled.HasExactMethod(s.Program)
}

// fromEuclidean decides whether the rows are separable by solving the Euclidean program, which has an exact
// method. Separability does not depend on the norm.
func (s *search) fromEuclidean() error {
	euclidean := s.Problem
	euclidean.Q, euclidean.Tol = 2, evidence.WorstGap
	found, err := s.part(euclidean)
	if err != nil || found.infeasible {
		s.consider(found)
		return err
	}
	if found.Verdict != evidence.Accepted {
		found.Weights = nil
	}
	return s.fromFeasible(setup{}, found.Weights)
}

// fromFeasible retries with QR steps, which tolerate worse conditioning. It scales the program by the given
// weights, which meet the constraints.
//
// For q > 2, a column that is far larger than those weights need gets a weight too small to affect the norm,
// so the interior-point method can hardly determine it. The first try therefore gives such a weight a tighter
// bound of its own, which is still far too loose to change the optimum.
func (s *search) fromFeasible(next setup, weights []float64) error {
	const spare = 1e3
	next.useQR, next.Guess = true, simd.Largest(weights)
	if s.Q <= 2 || weights == nil {
		return s.solveWith(next)
	}
	size := input.Range.Magnitude
	if s.Intercept {
		size = input.Range.Spread
	}
	sizes, narrowed := vec.Map(input.Ranges(s.ctx, s.X), size), next
	needed := simd.Largest(vec.Product(weights, sizes)) / next.Guess
	var unfelt []int
	narrowed.Costs = vec.Ones(len(sizes))
	for j, size := range sizes {
		if share := spare * needed / size; share < 0.1 {
			narrowed.Costs[j], unfelt = share, append(unfelt, j)
		}
	}
	if unfelt != nil {
		if err := s.solveWith(narrowed); err != nil || s.isAnswered() {
			return err
		}
		if err := s.cancelUnfelt(unfelt); err != nil || s.isAnswered() {
			return err
		}
	}
	return s.solveWith(next)
}

// cancelUnfelt offers the last answer again, after correcting its multipliers so that Xᵀα is zero on the
// given columns. Their weights are too small to affect the norm, so optimal multipliers have that property.
// The interior-point method leaves a remainder there that is small relative to such a column, but not
// relative to the dual norm.
func (s *search) cancelUnfelt(columns []int) error {
	last, unfelt := s.last, s.Problem
	if last.Verdict != evidence.LargeGap {
		return nil
	}
	unfelt.X, unfelt.Held = s.X.GatherCols(columns), s.Held+par.MatrixBytes(s.X.Rows, s.X.Cols)
	factors, err := unfelt.fitOnes(s.ctx, last.Dual.Alpha, vec.Indices(s.X.Rows))
	if err == nil {
		s.offer(answer{last.Weights, vec.Product(last.Dual.Alpha, factors), last.Intercept, last.interior, last.pivots})
	} else if errors.Is(err, errs.ErrNoConvergence) {
		return nil
	}
	return err
}

// withQR retries a soft program with QR steps, which tolerate worse conditioning.
func (s *search) withQR() error {
	return s.solveWith(setup{useQR: true, Settings: scaled.Settings{Costs: s.discounts()}})
}

func (s *search) isSpoiltByRounding() bool {
	return (s.last.Verdict == evidence.LargeGap || s.last.Verdict == evidence.ShortOfMargin) &&
		!s.IsSoft() && (s.Q == 1 || !s.Equality) && s.hasTable()
}

// withRoomForRounding solves again after raising each row's target, and lowering each column's cost, by a few
// times its own rounding error. The rounding error of one long row then need not reduce the margin of all
// rows.
func (s *search) withRoomForRounding() error {
	next := s.setup
	if next.Costs = s.discounts(); !s.Equality {
		next.Targets = vec.Map(s.last.Roundings, func(rounding float64) float64 { return 1 + 4*rounding })
	}
	if simd.FirstNotFinite(next.Targets) >= 0 {
		return nil
	}
	return s.solveWith(next)
}

// discounts returns factors that lower the cost of each column of an L1 program by a few times the rounding
// error in its entry of Xᵀα, for the last dual α. The next dual then stays that far inside its bound. This
// changes the objective little, since a column with large entries has a small weight. discounts returns nil
// in any other norm, or if there is no dual.
func (s *search) discounts() []float64 {
	dual, bound := s.last.Dual, 1.0
	if !s.IsSoft() {
		bound = dual.Norm
	}
	if s.Q != 1 || !(dual.Norm > 0) || !input.IsFinite(dual.Norm) {
		return nil
	}
	return vec.Map(s.ColumnRoundings(dual.Alpha), func(r float64) float64 { return max(1-2*r/bound, 0.01) })
}
