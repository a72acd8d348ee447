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

// A System states the requirements on a solution a of (K + Ridge·I)a = y, where K is a Gram matrix.
type System struct {
	Rows         int
	Ridge, Tol   float64
	LeastSquares bool
}

// A Fit is the evidence for a solution. Each norm in it is relative to ‖y‖, and with several target vectors y
// it is the largest such ratio.
type Fit struct {
	Residual  float64 // y − (K + Ridge·I)a
	Reachable float64 // the part of that in the range of K, if it was needed
	Misfit    float64 // y − Ka
	// Rounding estimates how far the true Ka may be from the computed one. Floor is the largest residual that
	// rounding each entry of K once could cause.
	Rounding, Floor float64

	Rank            int
	RankMayBeHigher bool
}

// Worst returns the largest ratio of the norm of row i of m to lengths[i].
func Worst(m tile.Dense, lengths []float64) (worst float64) {
	for i, whole := range lengths {
		worst = max(worst, Share(floats.Norm(m.Row(i), 2), whole))
	}
	return worst
}

// Measure returns the residuals y − (K + Ridge·I)a and their evidence. For each target vector y, misfit has
// the row y − Ka, coef has the row a, and lengths has the norm to measure against.
func (s System) Measure(misfit, coef tile.Dense, lengths []float64) (tile.Dense, Fit) {
	rest := misfit.Clone()
	rest.Add(-s.Ridge, coef)
	return rest, Fit{Residual: Worst(rest, lengths), Misfit: Worst(misfit, lengths)}
}

// WithRounding adds to f the rounding error of the product Ka with which f was measured. Estimating that
// error takes a pass over K, which is skipped if a cheap bound shows that the error does not matter.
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

// TrueResidual returns the residual, or the rounding error in computing it if that is larger.
func (f Fit) TrueResidual() float64 { return max(f.Residual, unlessNegligible(f.Rounding)) }

// isStable reports whether a ridge fit is as accurate as float64 allows, and accurate enough to
// use. Its backward error is the residual over ‖K‖·‖a‖ + ‖y‖. The residual bounds the error in
// the fitted values.
func (s System) isStable(f Fit) bool {
	return s.Ridge > 0 && f.Residual <= stableRoundings*(f.Floor+scalar.Epsilon) && IsUsable(f.TrueResidual())
}

// IsSolved reports whether a more careful method could not change the verdict on a fit.
func (s System) IsSolved(f Fit) bool { return max(f.Reachable, f.Rounding) <= s.Tol || s.isStable(f) }

// GramSuffices reports whether solving with a Gram matrix loses so few digits that the kernel's explicit
// features are not needed. condition is the matrix's condition number after scaling it to a unit diagonal,
// and diagonal is its diagonal before that scaling.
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
		return errs.Imprecise("rounding moves the fitted values by %.2g times the norm of y, %s; set a larger Ridge",
			rounding, where())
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

// SplineRidges returns an interval that contains the smallest ridge with which a spline of this power can be
// fitted accurately. A ridge below the interval is lost in the rounding of the pivots. Above the interval the
// residual, which is about ε·n·|K|/Ridge for a target of pure noise, is small enough.
func SplineRidges(rows tile.Dense, power int) (least, most float64) {
	farthest := 0.0
	for i := range rows.Rows {
		farthest = max(farthest, floats.Distance(rows.Row(i), rows.Row(0), 2))
	}
	rounding := scalar.Epsilon * float64(rows.Rows) * math.Pow(farthest, float64(power))
	return rounding / 100, rounding / (Usable / 2)
}

// SplineRemedy returns the advice for a spline that rounding has spoilt. The usual remedies do not apply: a
// spline has no length scale to adjust, and a least-squares fit at a lower rank would be a different curve.
func SplineRemedy(ridge float64) string {
	return fmt.Sprintf("lower Power, or smooth the fit with a Ridge, which has the units of x raised to the Power, "+
		"and about %.0e is needed here", ridge)
}

// LeastSquaresRefusal returns nil if a least-squares fit to y is accurate enough to use. rest is its
// residual, and estimate is the estimated error of its fitted values.
func LeastSquaresRefusal(y, rest []float64, estimate, tol float64) error {
	size := floats.Norm(y, 2)
	if estimate <= max(Usable, tol)*size && floats.Norm(rest, 2) <= NoWorseThanZero*size {
		return nil
	}
	return errs.Imprecise("the terms of each prediction nearly cancel, so rounding moves the fitted values "+
		"by %.2g times the norm of y", estimate/size)
}

// IsUsable reports whether fitted values with this estimated error, relative to ‖y‖, are accurate enough to
// use. It allows a factor of two for the uncertainty of the estimate.
func IsUsable(estimate float64) bool { return 2*estimate <= Usable }

// IsClear reports whether a number derived from a fit is well above its estimated rounding error.
func IsClear(value, estimate float64) bool { return estimate <= roughShare*value }

// These errors are returned for a derived number that fails IsClear.
var (
	ErrRoughVariance    = errs.Imprecise("a variance is too small relative to its rounding error")
	ErrRoughGain        = errs.Imprecise("a noise gain is too small relative to its rounding error")
	ErrRoughLeaveOneOut = errs.Imprecise("a leave-one-out residual is too small relative to its rounding error")
)

// Length returns the norm against which the errors of a fit with a trend are measured. centred is the norm of
// y less its mean, and whole is that of y itself. The result has a floor because the last bits of y are
// rounding noise, which no fit is required to match.
func Length(centred, whole, tol float64) float64 {
	return max(centred, 2*scalar.Epsilon*whole/max(tol, harmless))
}

// Underflows reports whether multiplying the coefficients by unit would lose significant digits to underflow.
func Underflows(coef []float64, unit float64) bool {
	largest := simd.Largest(coef)
	return largest > 0 && largest*unit < 0x1p-1030
}
