package evidence

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/scalar"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

// A System is what is asked of a solution a of (K + Ridge·I)a = y.
type System struct {
	Rows         int
	Ridge, Tol   float64
	LeastSquares bool
}

// A Fit is the evidence for a solution. Each length is that of the worst target, as a share of
// that target's own.
type Fit struct {
	Residual  float64 // y − (K + Ridge·I)a
	Reachable float64 // the part of that in the range of K, if it was needed
	Misfit    float64 // y − Ka
	// Rounding estimates how far the true Ka may be from the computed one. Floor is the residual
	// that one rounding of each entry of K could leave at most.
	Rounding, Floor float64

	Rank            int
	RankMayBeHigher bool
}

// Worst returns the greatest length of a row of m, as a share of that target's length.
func Worst(m tile.Dense, lengths []float64) (worst float64) {
	for i, whole := range lengths {
		worst = max(worst, Share(floats.Norm(m.Row(i), 2), whole))
	}
	return worst
}

// Measure returns the residuals and their evidence, given the rows y − Ka and a.
func (s System) Measure(misfit, coef tile.Dense, lengths []float64) (tile.Dense, Fit) {
	rest := misfit.Clone()
	rest.Add(-s.Ridge, coef)
	return rest, Fit{Residual: Worst(rest, lengths), Misfit: Worst(misfit, lengths)}
}

// WithRounding returns the evidence with the error of the product that measured it. Estimating
// that takes a pass over K, unless a bound shows that it would not matter.
func (s System) WithRounding(
	ctx context.Context, f Fit, k tile.Operator, coef tile.Dense, lengths []float64,
) (Fit, error) {
	f.Floor = Worst(tile.Column(k.ErrorBounds(coef)), lengths)
	if f.Floor <= max(4*f.Residual, 2*Negligible) && f.Floor <= max(s.Tol, Negligible) {
		return f, nil
	}
	estimates, err := k.Errors(ctx, coef)
	f.Rounding = Worst(tile.Column(estimates), lengths)
	return f, err
}

// TrueResidual is the residual, or its own rounding error if that is more.
func (f Fit) TrueResidual() float64 { return max(f.Residual, unlessNegligible(f.Rounding)) }

// isStable reports whether a ridge fit is as accurate as float64 allows, and accurate enough to
// use. Its backward error is the residual over ‖K‖·‖a‖ + ‖y‖. The residual bounds the error in
// the fitted values.
func (s System) isStable(f Fit) bool {
	return s.Ridge > 0 && f.Residual <= stableRoundings*(f.Floor+scalar.Epsilon) && IsUsable(f.TrueResidual())
}

// IsSolved reports whether a more careful method could not change the verdict on a fit.
func (s System) IsSolved(f Fit) bool { return max(f.Reachable, f.Rounding) <= s.Tol || s.isStable(f) }

// GramSuffices reports whether a Gram matrix, with this diagonal and this condition number at
// unit diagonal, loses so little that the kernel's features are not needed.
func (s System) GramSuffices(condition float64, diagonal []float64) bool {
	// Rows of different lengths cost digits that a unit diagonal does not show.
	spread := (slices.Max(diagonal) + s.Ridge) / (slices.Min(diagonal) + s.Ridge)
	return 50*scalar.Epsilon*condition*spread <= min(s.Tol, harmless)
}

// Refusal returns nil if a fit may be returned. An interpolant must be within Tol of y. A ridge
// fit always exists, so it is judged by its backward error, unless it is within Tol already.
func (s System) Refusal(f Fit) error {
	residual, rounding := f.TrueResidual(), max(f.Reachable, f.Rounding)
	where := func() string { return fmt.Sprintf("at rank %d of %d rows and Ridge = %g", f.Rank, s.Rows, s.Ridge) }
	switch {
	case !(f.Misfit <= NoWorseThanZero && rounding <= max(roughlyUsable, s.Tol)):
		return errs.Imprecise("rounding moves it by %.2g of y, %s; set a larger Ridge", rounding, where())
	case residual <= s.Tol || s.LeastSquares || s.isStable(f):
		return nil
	case s.Ridge > 0:
		return errs.Imprecise("the ridge is lost in the rounding of the Gram matrix, which leaves a residual of "+
			"%.3g %s; set a larger Ridge, or LeastSquares", residual, where())
	case f.Rank == s.Rows || f.RankMayBeHigher || residual <= 4*rounding:
		return errs.Imprecise("rounding leaves a residual of %.3g, above Tol = %g, %s; set a Ridge or LeastSquares%s",
			residual, s.Tol, where(), strings.Replace(raiseTol(residual), ";", ", or", 1))
	}
	return fmt.Errorf("%w: the residual is %.3g, above Tol = %g, %s; set LeastSquares, a Ridge or a larger Tol",
		errs.ErrNotInterpolable, residual, s.Tol, where())
}

// SplineRidges returns the range in which the least ridge lies that rounding does not spoil, for a
// spline of this power. Below it the ridge is lost in the pivots' rounding. Above it the residual,
// which is about ε·n·|K|/Ridge for a target that is all noise, is small enough.
func SplineRidges(rows tile.Dense, power int) (least, most float64) {
	farthest := 0.0
	for i := range rows.Rows {
		farthest = max(farthest, floats.Distance(rows.Row(i), rows.Row(0), 2))
	}
	rounding := scalar.Epsilon * float64(rows.Rows) * math.Pow(farthest, float64(power))
	return rounding / 100, rounding / (Usable / 2)
}

// SplineRemedy is the advice for a spline that rounding has spoilt. It has no scale to set right,
// and a least-squares fit at a lower rank would be another curve.
func SplineRemedy(ridge float64) string {
	return fmt.Sprintf("lower Power, or smooth: Ridge has the units of x to the Power, and about %.0e is needed here",
		ridge)
}

// LeastSquaresRefusal returns nil if a least-squares fit to y, which leaves rest, has fitted
// values whose estimated error is small enough to use.
func LeastSquaresRefusal(y, rest []float64, estimate, tol float64) error {
	size := floats.Norm(y, 2)
	if estimate <= max(Usable, tol)*size && floats.Norm(rest, 2) <= NoWorseThanZero*size {
		return nil
	}
	return errs.Imprecise("its terms cancel, and rounding moves their sums by %.2g of y", estimate/size)
}

// IsUsable reports whether fitted values may be out by this estimated share of y. An estimate
// gets a margin.
func IsUsable(estimate float64) bool { return 2*estimate <= Usable }

// IsClear reports whether a number derived from a fit is clear of its estimated rounding error.
func IsClear(value, estimate float64) bool { return estimate <= roughShare*value }

// These refuse a derived number that is not.
var (
	ErrRoughVariance    = errs.Imprecise("the rounding error of a variance is a large share of it")
	ErrRoughGain        = errs.Imprecise("the rounding error of a noise gain is a large share of it")
	ErrRoughLeaveOneOut = errs.Imprecise("the rounding error of a leave-one-out prediction is a large share of its error")
)

// Length returns what the errors of a fit with a trend are measured against, given the lengths of
// y about its mean and of y itself. The last bits of y are noise, which no fit is held to.
func Length(centred, whole, tol float64) float64 {
	return max(centred, 2*scalar.Epsilon*whole/max(tol, harmless))
}

// Underflows reports whether multiplying coefficients by their unit loses digits that count.
func Underflows(coef []float64, unit float64) bool {
	largest := simd.Largest(coef)
	return largest > 0 && largest*unit < 0x1p-1030
}
