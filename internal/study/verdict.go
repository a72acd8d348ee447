package study

import (
	"cmp"
	"fmt"
	"math"

	"github.com/minnorm/minnorm/internal/errs"
)

const (
	fewestTrials = 5
	// falseAlarm is the probability that a correct prediction lies beyond a given end of the interval.
	falseAlarm = 0.0005
	// falsePass is the probability that a true mean outside the tolerance passes the check.
	falsePass = 0.01
)

// A claim is that a true mean lies in an interval.
type claim struct {
	want       float64
	allowed    Interval
	falseAlarm float64
	// relation goes before want in a message, and allowance after the verdict.
	relation, allowance string
}

func within(want, tol float64) claim {
	return claim{
		want: want, allowed: around(want, tol), falseAlarm: falseAlarm,
		allowance: fmt.Sprintf(", with a tolerance of %g", tol),
	}
}

// Check returns nil if the trials are consistent with a mean within slack·|want| of want. Unless want is
// zero, their interval must also be no wider than |want|/2, so that too few trials cannot pass.
func (s Summary) Check(want, slack float64) error {
	c := within(want, slack)
	c.allowance = fmt.Sprintf(", with a slack of %g", slack)
	return s.judge(c, 1-2*falseAlarm, func(s Summary) bool {
		agrees := func(i Interval) bool { return i.meets(c.allowed) && (want == 0 || i.High-i.Low <= math.Abs(want)/2) }
		return agrees(s.student(falseAlarm, 0, 0)) || agrees(s.likely())
	})
}

// CheckWithin is nil if the trials put the mean within tol·|want| of want.
func (s Summary) CheckWithin(want, tol float64) error { return s.confirm(within(want, tol)) }

// CheckAtMost is nil if the trials put the mean at or below a bound.
func (s Summary) CheckAtMost(bound float64) error {
	allowed := Interval{Low: math.Inf(-1), High: bound}
	return s.confirm(claim{want: bound, allowed: allowed, falseAlarm: falseAlarm, relation: "at most "})
}

// CheckAtLeast is nil if the trials put the mean at or above a bound.
func (s Summary) CheckAtLeast(bound float64) error {
	allowed := Interval{Low: bound, High: math.Inf(1)}
	return s.confirm(claim{want: bound, allowed: allowed, falseAlarm: falseAlarm, relation: "at least "})
}

func (s Summary) confirm(c claim) error {
	const level = 1 - 2*falsePass
	return s.judge(c, level, func(s Summary) bool { return s.Interval(level).within(c.allowed) })
}

// judge returns nil if the claim passes, and a plain error if the trials refute it. Otherwise it returns an
// inconclusive error, which shows the confidence interval at the given level.
func (s Summary) judge(c claim, level float64, passes func(Summary) bool) error {
	if err := s.judgeable(c); err != nil || passes(s) {
		return err
	}
	if possible, refuted := s.excludes(c); refuted {
		reach := possible.High - s.Mean
		if c.want < s.Mean {
			reach = s.Mean - possible.Low
		}
		return fmt.Errorf("%s: they are %.1f standard errors apart, and %.1f are allowed%s",
			s.against(c), math.Abs(s.Mean-c.want)/s.StdErr, reach/s.StdErr, c.allowance)
	}
	return &inconclusive{func() string {
		advice := s.advice(func(more Summary) bool {
			_, refuted := more.excludes(c)
			return refuted || passes(more)
		})
		if s.Shape.Distinct == 1 {
			return fmt.Sprintf("%s; they are all equal, and cannot show how far off a rare one would be; %s; "+
				"compare a value that is not random directly", s.against(c), advice)
		}
		i := s.Interval(level)
		return fmt.Sprintf("%s; the %.3g%% interval, %.4g to %.4g, is too wide to tell; %s",
			s.against(c), 100*level, i.Low, i.High, advice)
	}}
}

// An inconclusive error builds its message only on demand, because estimating the trials needed takes a
// search.
type inconclusive struct{ reason func() string }

func (e *inconclusive) Error() string { return fmt.Sprintf("%v: %s", errs.ErrInconclusive, e.reason()) }
func (e *inconclusive) Unwrap() error { return errs.ErrInconclusive }

// advice says how many trials would decide, if their mean, deviation and shape stayed as they are.
func (s Summary) advice(decides func(Summary) bool) string {
	const most = 1e8
	for n := float64(s.Trials); n < most; {
		// Two significant digits are more than the estimate deserves.
		unit := math.Pow(10, max(math.Floor(math.Log10(n))-1, 0))
		n = unit * math.Ceil(1.1*n/unit)
		more := s
		more.Trials, more.StdErr = int(n), s.StdErr*math.Sqrt(float64(s.Trials-1)/(n-1))
		if decides(more) {
			return fmt.Sprintf("run more trials: about %d in all would decide it, if the mean holds", more.Trials)
		}
	}
	return "more trials will not decide it while the mean is at the edge of what is allowed"
}

// likely returns the interval for the observed shape, without the allowance for unseen skew that guarded
// makes. A prediction outside this interval but inside the guarded one is inconclusive.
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

func (s Summary) against(c claim) string {
	return fmt.Sprintf("%s: expected %s%.6g, saw %.6g ± %.2g over %d trials",
		s.name(), c.relation, c.want, s.Mean, s.StdErr, s.Trials)
}

func (s Summary) judgeable(c claim) error {
	switch {
	case s.Trials <= 0:
		return fmt.Errorf("%s: expected %s%.6g, but no trial returned it; "+
			"Simulation.Names lists the names that the trials returned", s.name(), c.relation, c.want)
	case !s.isFinite():
		return fmt.Errorf("%s: a value is NaN or infinite; Simulation.Values shows which", s.against(c))
	case s.Trials < fewestTrials:
		return &inconclusive{func() string { return fmt.Sprintf("%s; run at least %d", s.against(c), fewestTrials) }}
	}
	return s.checkShape()
}

// excludes returns the interval of means that are consistent with the trials, and reports whether it lies
// wholly outside the interval that the claim allows.
func (s Summary) excludes(c claim) (possible Interval, refuted bool) {
	possible = s.Interval(1 - 2*c.falseAlarm)
	if s.Shape.Distinct == 2 && !s.between(c.want) {
		// The prediction then implies a third value, so the binomial distribution does not apply.
		p := s.Shape.HighShare
		general := s.guarded(c.falseAlarm, (1-2*p)/math.Sqrt(p*(1-p)))
		possible = Interval{Low: min(possible.Low, general.Low), High: max(possible.High, general.High)}
	}
	return possible, s.Shape.Distinct != 1 && !possible.meets(c.allowed)
}

// between reports whether want lies between the two values of a two-valued sample, by more than rounding.
func (s Summary) between(want float64) bool {
	values := s.levels()
	rounding := 1e-12 * (values.High - values.Low)
	return values.Low+rounding < want && want < values.High-rounding
}
