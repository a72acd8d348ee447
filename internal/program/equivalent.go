package program

import (
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/evidence"
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/qr"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/vec"
)

// A soft program always has an optimum, but multipliers in float64 cannot always prove it. On a column of
// size 1e18, a change in their last bit moves Xᵀα by hundreds. The attempts in this file solve an equivalent
// program that has no such columns, and use its proof of optimality.

// offerEquivalent offers weights that were derived from other, the accepted answer to an equivalent program.
// It first tries other's multipliers as a direct proof, and otherwise compares the two objectives.
func (s *search) offerEquivalent(weights []float64, intercept float64, other outcome) {
	s.offer(answer{weights, other.Dual.Alpha, intercept, other.interior, other.pivots})
	if s.last.Verdict != evidence.Accepted {
		other.Report = s.JudgeAgainst(s.last.Report, other.Report)
		s.consider(other)
	}
}

func (s *search) isSoftEuclidean() bool { return s.isSoftLinear() && s.Q == 2 && !s.isEquivalent }

// onPrincipalAxes rotates the columns until they are nearly orthogonal, and leaves out those that depend on
// the others. A rotation does not change the Euclidean norm.
func (s *search) onPrincipalAxes() error {
	n, d := s.X.Rows, s.X.Cols
	rotated := s.Problem
	rotated.Held += qr.Bytes(s.ctx, n, d+1) + 3*par.MatrixBytes(n, d+1)
	if err := rotated.claim(s.ctx, 0); err != nil {
		return err
	}
	table := qr.Problem{X: s.X, Rounded: s.XError > 0, Origin: s.monomials()}
	factor, err := qr.New(s.ctx, table.WithIntercept(s.Intercept))
	if err == nil {
		rotated.X, err = factor.Graded(s.ctx)
	}
	if err != nil {
		return err
	}
	rotated.XError, rotated.isEquivalent = 0, true
	found, err := s.part(rotated)
	if err != nil || found.Verdict != evidence.Accepted {
		return err
	}
	coef, err := factor.FromGraded(s.ctx, found.Weights)
	if err == nil {
		s.offerEquivalent(coef[:d:d], found.Intercept+floats.Sum(coef[d:]), found)
	}
	return err
}

func (p Problem) monomials() qr.Monomials {
	if p.origin != nil {
		return *p.origin
	}
	return qr.Columns(p.X)
}

// mayHaveHugeColumns is false for a Euclidean program until onPrincipalAxes has rotated it.
func (s *search) mayHaveHugeColumns() bool {
	return s.isSoftLinear() && !s.isShrunk && (s.Q != 2 || s.isEquivalent)
}

// withShrunkColumns scales down the columns that are so large that their weights contribute almost nothing to
// the norm, as far as it can while that stays true. The limit depends on the optimal objective, which is
// first estimated by the objective at θ = 0 and is then corrected after each solve.
func (s *search) withShrunkColumns() error {
	const unfelt, mostSolves = 1e-11, 12 // unfelt is the fraction of the objective that such a weight may add
	shrunk, size := s.Problem, input.Range.Magnitude
	shrunk.isShrunk, shrunk.Held = true, s.Held+par.MatrixBytes(s.X.Rows, s.X.Cols)+qr.Bytes(s.ctx, s.X.Rows, s.X.Cols)
	// The shrunk columns are still large enough for their rounding errors to affect the gap, so Tol is
	// relaxed.
	if shrunk.Tol = max(s.Tol, 1e-7); s.Intercept {
		size = input.Range.Spread
	}
	sizes := vec.Map(input.Ranges(s.ctx, s.X), size)
	atZero, _ := s.Objective(s.MeasurePrimal(s.ctx, make([]float64, s.X.Cols), 0), make([]float64, s.X.Rows))
	limit := simd.Largest(s.Y) / math.Pow(s.Q*unfelt*atZero, 1/s.Q)
	for solves := 0; solves < mostSolves && !s.isSettled() && limit < slices.Max(sizes)/2; solves++ {
		if err := shrunk.claim(s.ctx, 0); err != nil {
			return err
		}
		scales := vec.Map(sizes, func(size float64) float64 { return min(vec.UnitScale(size/limit), 1) })
		shrunk.X = s.X.Clone()
		tile.ScaleCols(shrunk.X, scales)
		if distinct, err := shrunk.areDistinct(s.ctx, scales); !distinct {
			return err
		}
		found, err := s.part(shrunk)
		if err != nil || found.Verdict != evidence.Accepted {
			return err
		}
		// If shrinking adds noticeably to the objective, it may be keeping the weights from a far better fit.
		weights := vec.Product(found.Weights, scales)
		objective, _ := shrunk.Objective(found.Primal, found.Dual.Alpha)
		overcharge := (math.Pow(found.Norm, s.Q) - math.Pow(vec.Norm(weights, s.Q), s.Q)) / s.Q
		if overcharge <= 10*unfelt*objective {
			s.offerEquivalent(weights, found.Intercept, found)
			break
		}
		limit *= math.Pow(max(overcharge/objective/unfelt, 100), 1/s.Q)
	}
	return nil
}

// areDistinct reports whether the shrunk columns are either clearly independent or exactly dependent.
// Shrinking two nearly equal columns would lose their small difference, and no later check would notice.
func (p Problem) areDistinct(ctx context.Context, scales []float64) (bool, error) {
	const faint = 1e-9
	chosen := vec.Map(scales, func(scale float64) float64 { return 1 - math.Floor(scale) })
	factor, err := qr.New(ctx, qr.Problem{X: p.X, Weights: chosen}.WithIntercept(p.Intercept))
	return err == nil && faint*factor.Sensitivity() <= 1, err
}

// allowsBackwardError reports whether an answer may be accepted by its backward error. It is false for q > 2
// on columns that are far from standardised. There the units alone make the objective tiny, and an error that
// names the column is more useful.
func (p Problem) allowsBackwardError() bool { return p.Q <= 2 || evidence.Remedy(p.X, false) == "" }

func (s *search) mayInterpolate() bool {
	return s.Penalty > 0 && !s.isEquivalent && !s.isShrunk && s.allowsBackwardError()
}

// withinRounding handles a regression whose optimal objective is smaller than the loss from rounding its
// weights. The fit then interpolates y to its last bits, and is judged by its backward error: it must be
// optimal for targets that differ from y only in those bits.
func (s *search) withinRounding() error {
	if s.last.Verdict == evidence.LargeGap {
		s.last.Report = s.JudgeBackward(s.last.Primal, s.last.Dual)
		s.consider(s.last)
	}
	if s.isAnswered() {
		return nil
	}
	hard := s.Problem
	hard.Penalty = 0
	found, err := s.part(hard)
	if found.Verdict == evidence.Accepted {
		dual := s.measureDual(s.ctx, vec.Scaled(math.Pow(found.Norm, s.Q-1), found.Dual.Alpha))
		found.Report = s.JudgeBackward(found.Primal, dual)
		s.consider(found)
	}
	if errors.Is(err, errs.ErrNoConvergence) { // the caller did not ask for the interpolant, so ignore its failure
		return nil
	}
	return err
}

// asHardMargin handles a Cost so large that no row has a hinge loss, by solving for the hard margin. On the
// soft program, the interior-point method would have to descend through all the orders of magnitude between
// the Cost and the multipliers.
func (s *search) asHardMargin() error {
	hard := s.Problem
	hard.Costs = nil
	found, err := s.part(hard)
	if found.Verdict == evidence.Accepted {
		alpha := vec.Scaled(math.Pow(found.Norm, s.Q), found.Dual.Alpha)
		s.offer(answer{found.Weights, alpha, found.Intercept, found.interior, found.pivots})
	}
	return err
}

func (s *search) hasLinearHinge() bool { return s.isSoftLinear() && !s.Equality }
