// Package evidence measures a candidate answer on the caller's own data, decides whether it may
// be returned, and chooses a remedy if not. Its functions change none of their arguments, and
// know nothing of how the answer was found. The tolerances that they share are named in this file.
package evidence

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/tile"
)

const (
	// Negligible is the relative rounding error that any gap or residual is understood to have.
	// Less than this is not added to the figure that is reported.
	Negligible = 2.5e-13

	// On badly scaled data a duality gap may exceed Tol, if it is within gapRoundings times its
	// own rounding error. No amount of rounding excuses a gap above WorstGap.
	gapRoundings = 8
	WorstGap     = 1e-4
	// scoringGap is enough for a fit that is only cross-validated.
	scoringGap = 1e-8
	// A row is on the margin if its distance from it is at most marginWidth plus its rounding error. A row
	// with a positive multiplier may be as far as supportWidth, a distance that the duality gap cannot
	// resolve.
	marginWidth, supportWidth = 1e-9, 1e-4
	// A combination of a kernel's rows counts as zero if its squared norm is at most this fraction of what it
	// would be without cancellation. A Gram matrix holds squares, so it cannot resolve a margin much below
	// the square root of this.
	cancelledSquare = 1e-12

	// A solution is backward stable if it is exact for a matrix within this many roundings of
	// the true one.
	stableRoundings = 16
	// Usable is the fraction of ‖y‖ by which rounding may move the fitted values of a fit that need not
	// interpolate. roughlyUsable replaces it for least squares on a Gram matrix, whose numerical rank itself
	// depends on rounding.
	Usable, roughlyUsable = 1e-3, 0.05
	// NoWorseThanZero is the relative residual of predicting zero, with room for rounding.
	NoWorseThanZero = 1 + 1e-9
	// harmless is the relative error that a change of representation may introduce. If a Gram matrix may
	// introduce more, the fit uses the kernel's explicit features instead.
	harmless = 1e-6
	// roughShare is the relative rounding error allowed in a number derived from a fit: the square root of a
	// variance or of a noise gain, or a leave-one-out error.
	roughShare = 0.02
)

// Advise adds the Remedy for a linear model to an ErrNoConvergence.
func Advise(err error, x tile.Dense) error {
	if !errors.Is(err, errs.ErrNoConvergence) {
		return err
	}
	return fmt.Errorf("%w%s", err, Remedy(x, false))
}

// Remedy returns a sentence for the end of an error message, naming a column of x whose units may be the
// cause. It returns "" if the columns are roughly standardised already. A radial kernel depends only on
// differences of rows, so if radial is set, large entries alone are not reported.
func Remedy(x tile.Dense, radial bool) string {
	const unusual = 100 // standardised columns of any ordinary length stay within this factor of 1
	ranges := input.Ranges(context.Background(), x)
	narrowest, widest := -1, 0
	for j, r := range ranges {
		if r.Spread() > 0 && (narrowest < 0 || r.Spread() < ranges[narrowest].Spread()) {
			narrowest = j
		}
		if r.Spread() > ranges[widest].Spread() {
			widest = j
		}
	}
	describe := func(j int) string {
		return fmt.Sprintf("%d runs from %.6g to %.6g", j, ranges[j].Least, ranges[j].Most)
	}
	const advice = ", so it may help to standardise the columns"
	large := slices.IndexFunc(ranges, func(r input.Range) bool { return r.Magnitude() > unusual })
	switch {
	case large >= 0 && !radial:
		return ". Column " + describe(large) + advice
	case narrowest < 0:
		return ""
	case ranges[widest].Spread() < 1.0/unusual:
		return ". Even the widest column is narrow: column " + describe(widest) + advice
	case ranges[widest].Spread() > unusual*ranges[narrowest].Spread():
		return ". Column " + describe(narrowest) + ", and column " + describe(widest) + advice
	}
	return ""
}
