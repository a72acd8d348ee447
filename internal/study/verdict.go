package study

import (
	"cmp"
	"fmt"
	"math"

	"github.com/minnorm/minnorm/internal/errs"
)

const (
	fewestTrials = 5
	// A true theory lies beyond each end of an interval with this probability.
	falseAlarm = 0.0005
	// A mean outside the tolerance is put inside it with this probability.
	falsePass = 0.01
)

// Check is nil if want, give or take slack·|want|, agrees with trials that are
// enough to tell.
func (s Summary) Check(want, slack float64) error {
	if err := s.judgeable(want); err != nil {
		return err
	}
	allowed := around(want, slack)
	for _, i := range []Interval{s.student(falseAlarm, 0, 0), s.likely()} {
		if i.meets(allowed) && (want == 0 || i.High-i.Low <= math.Abs(want)/2) {
			return nil
		}
	}
	if err := s.refute(want, allowed, fmt.Sprintf("a slack of %g", slack)); err != nil {
		return err
	}
	return s.undecided(want, 1-2*falseAlarm)
}

// CheckWithin is nil if the trials put the mean within tol·|want| of want.
func (s Summary) CheckWithin(want, tol float64) error {
	if err := s.judgeable(want); err != nil {
		return err
	}
	allowed := around(want, tol)
	if s.Interval(1 - 2*falsePass).within(allowed) {
		return nil
	}
	if err := s.refute(want, allowed, fmt.Sprintf("a tolerance of %g", tol)); err != nil {
		return err
	}
	return s.undecided(want, 1-2*falsePass)
}

// likely is the interval for the shape that was seen, with no guard against
// another. Between its ends and the guarded ones, nothing passes or is refuted.
func (s Summary) likely() Interval {
	if s.Shape.Distinct == 2 {
		return s.binomial(falseAlarm)
	}
	if s.Shape.Distinct < many {
		return s.student(falseAlarm, 0, 0)
	}
	return s.student(falseAlarm, max(-s.Shape.Skew, 0), max(s.Shape.Skew, 0))
}

func (s Summary) name() string { return cmp.Or(s.Name, "the estimate") }

func (s Summary) against(want float64) string {
	return fmt.Sprintf("%s: expected %.6g, saw %.6g ± %.2g over %d trials", s.name(), want, s.Mean, s.StdErr, s.Trials)
}

func (s Summary) judgeable(want float64) error {
	switch {
	case s.Trials <= 0:
		return fmt.Errorf("%s: expected %.6g, but no trial returned it; Simulation.Names lists what they did",
			s.name(), want)
	case !s.isFinite():
		return fmt.Errorf("%s: a value is NaN or infinite; Simulation.Values shows which", s.against(want))
	case s.Trials < fewestTrials:
		return fmt.Errorf("%w: %s; run at least %d", errs.ErrInconclusive, s.against(want), fewestTrials)
	}
	return s.checkShape()
}

// refute returns an error if the trials exclude every allowed mean.
func (s Summary) refute(want float64, allowed Interval, allowance string) error {
	possible := s.Interval(1 - 2*falseAlarm)
	if s.Shape.Distinct == 2 && !s.between(want) {
		// The theory then has a third value, and the binomial law does not apply.
		p := s.Shape.HighShare
		general := s.guarded(falseAlarm, (1-2*p)/math.Sqrt(p*(1-p)))
		possible = Interval{Low: min(possible.Low, general.Low), High: max(possible.High, general.High)}
	}
	if s.Shape.Distinct == 1 || possible.meets(allowed) {
		return nil
	}
	reach := possible.High - s.Mean
	if want < s.Mean {
		reach = s.Mean - possible.Low
	}
	return fmt.Errorf("%s: they are %.1f standard errors apart, and %.1f are allowed, with %s",
		s.against(want), math.Abs(s.Mean-want)/s.StdErr, reach/s.StdErr, allowance)
}

// between reports whether want lies between two values, by more than rounding.
func (s Summary) between(want float64) bool {
	values := s.levels()
	rounding := 1e-12 * (values.High - values.Low)
	return values.Low+rounding < want && want < values.High-rounding
}

func (s Summary) undecided(want, level float64) error {
	if s.Shape.Distinct == 1 {
		return fmt.Errorf("%w: %s; they are all equal, and cannot show how far off a rare one would be; "+
			"run more trials, or compare a value that is not random directly", errs.ErrInconclusive, s.against(want))
	}
	i := s.Interval(level)
	return fmt.Errorf("%w: %s; the %.3g%% interval, %.4g to %.4g, is too wide to tell; run more trials",
		errs.ErrInconclusive, s.against(want), 100*level, i.Low, i.High)
}
