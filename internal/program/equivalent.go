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

// A soft program always has an answer, but multipliers in float64 cannot always prove it. On a
// column of size 1e18, their last bit moves the dual's combination by hundreds. The attempts in
// this file solve an equivalent program that has no such columns, and take the proof from there.

// offerEquivalent offers weights that stand for the accepted answer to an equivalent program. If
// its multipliers prove them as they are, that proof is preferred.
func (s *search) offerEquivalent(weights []float64, intercept float64, other outcome) {
	s.offer(answer{weights, other.Dual.Alpha, intercept, other.interior, other.pivots})
	if s.last.Verdict != evidence.Accepted {
		other.Report = s.JudgeAgainst(s.last.Report, other.Report)
		s.consider(other)
	}
}

func (s *search) isSoftEuclidean() bool { return s.isSoftLinear() && s.Q == 2 && !s.isEquivalent }

// onPrincipalAxes rotates the columns until they are about orthogonal, and leaves out those that
// depend on the others. The Euclidean norm does not feel that.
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

// mayHaveHugeColumns leaves a Euclidean program to be put on its principal axes first.
func (s *search) mayHaveHugeColumns() bool {
	return s.isSoftLinear() && !s.isShrunk && (s.Q != 2 || s.isEquivalent)
}

// withShrunkColumns scales down the columns whose weights are too small for the norm to feel,
// as far as leaves them so. How far that is depends on the objective, which starts as that of
// θ = 0 and is corrected by each solve.
func (s *search) withShrunkColumns() error {
	const unfelt, mostSolves = 1e-11, 12 // the share of the objective that such a weight may cost
	shrunk, size := s.Problem, input.Range.Magnitude
	shrunk.isShrunk, shrunk.Held = true, s.Held+par.MatrixBytes(s.X.Rows, s.X.Cols)+qr.Bytes(s.ctx, s.X.Rows, s.X.Cols)
	// The columns stay large enough for their rounding to show in the gap.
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
		// While the shrinking is felt at all, it may be what holds the weights back from a far better fit.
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

// areDistinct reports whether the shrunk columns are clearly independent, or else exactly
// dependent. A faint difference of two would be lost by shrinking them, and not be missed.
func (p Problem) areDistinct(ctx context.Context, scales []float64) (bool, error) {
	const faint = 1e-9
	chosen := vec.Map(scales, func(scale float64) float64 { return 1 - math.Floor(scale) })
	factor, err := qr.New(ctx, qr.Problem{X: p.X, Weights: chosen}.WithIntercept(p.Intercept))
	return err == nil && faint*factor.Sensitivity() <= 1, err
}

// allowsBackwardError is false for a high power on raw columns. There the units alone make the
// objective vanish, and the refusal that names them is of more use.
func (p Problem) allowsBackwardError() bool { return p.Q <= 2 || evidence.Remedy(p.X, false) == "" }

func (s *search) mayInterpolate() bool {
	return s.Penalty > 0 && !s.isEquivalent && !s.isShrunk && s.allowsBackwardError()
}

// withinRounding is for a regression whose objective is less than rounding its weights must cost.
// The fit then interpolates to the last bits, and is judged for targets that differ by those.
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
	if errors.Is(err, errs.ErrNoConvergence) { // of the interpolant, which was not asked for
		return nil
	}
	return err
}

// asHardMargin is for a Cost so large that no row pays it. The interior point would have to
// descend through all the orders of magnitude between the Cost and the multipliers.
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
