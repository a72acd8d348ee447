package study

import (
	"cmp"
	"fmt"
	"math"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/minnorm/minnorm/internal/input"
)

// Check is nil if want lies in the mean's 99.9% t interval, widened by slack·|want|.
func (s Summary) Check(want, slack float64) error {
	const fewest, level = 5, 0.999
	name := cmp.Or(s.Name, "the estimate")
	seen := fmt.Sprintf("%s: expected %.6g, saw %.6g ± %.2g over %d trials", name, want, s.Mean, s.StdErr, s.Trials)
	switch {
	case s.Trials <= 0:
		return fmt.Errorf("%s: expected %.6g, but no trial returned it; Simulation.Names lists what they did",
			name, want)
	case !input.IsFinite(s.Mean) || s.Trials > 1 && input.NonNegative("", s.StdErr) != nil:
		return fmt.Errorf("%s: a value is NaN or infinite; Simulation.Values shows which", seen)
	case s.Trials < fewest:
		return fmt.Errorf("%s: inconclusive; run at least %d", seen, fewest)
	}
	allowed := distuv.StudentsT{Sigma: 1, Nu: float64(s.Trials - 1)}.Quantile((1 + level) / 2)
	distance, halfWidth := math.Abs(s.Mean-want), allowed*s.StdErr
	if distance > halfWidth+slack*math.Abs(want) {
		return fmt.Errorf("%s: they are %.1f standard errors apart, and %.1f are allowed, with a slack of %g",
			seen, distance/s.StdErr, allowed, slack)
	}
	if want != 0 && halfWidth > math.Abs(want)/4 {
		return fmt.Errorf("%s: inconclusive, as the interval of ± %.2g is too wide to tell; run more trials",
			seen, halfWidth)
	}
	return nil
}
