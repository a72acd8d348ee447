package study

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/simd"
)

// A Summary is the mean of some values, with its standard error.
type Summary struct {
	Name         string
	Mean, StdErr float64
	Trials       int
	Shape        Shape
}

// A Shape describes the distribution of some values, apart from their location and scale. The zero value
// means that the distribution is known to be normal.
type Shape struct {
	Distinct  int     // the number of different values, capped at the constant many
	Skew      float64 // the sample skewness, if Distinct is many
	HighShare float64 // the fraction equal to the higher value, if Distinct is 2
}

const many = 3

// checkShape rejects a Shape that no sample could have. The check is needed because callers can set the
// fields.
func (s Summary) checkShape() error {
	shape, n := s.Shape, float64(s.Trials)
	switch {
	case shape.Distinct < 0:
		return input.NonNegative("Distinct", float64(shape.Distinct))
	case shape.Distinct == 2 && !(min(shape.HighShare, 1-shape.HighShare)*n >= 0.5):
		return fmt.Errorf("%w: HighShare is %v; with two distinct outcomes, each must occur in at least one "+
			"of the %d trials", errs.ErrArgument, shape.HighShare, s.Trials)
	}
	return input.Finite("Skew", shape.Skew)
}

// Summarise returns the Summary of the values, which it overwrites.
func Summarise(name string, values []float64) Summary {
	s := Summary{Name: name, Mean: math.NaN(), StdErr: math.NaN(), Trials: len(values)}
	if len(values) == 0 {
		return s
	}
	if simd.FirstNotFinite(values) >= 0 {
		s.Mean = stat.Mean(values, nil)
		return s
	}
	// Subtracting the first value makes the mean of equal values exact.
	unit := simd.Normalise(values)
	first := values[0]
	floats.AddConst(-first, values)
	mean, deviation := stat.MeanStdDev(values, nil)
	s.Mean, s.StdErr = unit*(first+mean), unit*stat.StdErr(deviation, float64(s.Trials))
	s.Shape = shapeOf(values)
	return s
}

func shapeOf(values []float64) Shape {
	low, high := floats.Min(values), floats.Max(values)
	if low == high {
		return Shape{Distinct: 1}
	}
	lows := floats.Count(func(v float64) bool { return v == low }, values)
	highs := floats.Count(func(v float64) bool { return v == high }, values)
	if lows+highs == len(values) {
		return Shape{Distinct: 2, HighShare: float64(highs) / float64(len(values))}
	}
	return Shape{Distinct: many, Skew: stat.Skew(values, nil)}
}

// String gives the error two significant digits, and the mean as many decimal places.
func (s Summary) String() string {
	if !(input.IsFinite(s.Mean) && input.IsFinite(s.StdErr) && s.StdErr > 0) {
		return fmt.Sprintf("%g ± %g", s.Mean, s.StdErr)
	}
	decade := func(v float64) int { return int(math.Floor(math.Log10(math.Abs(v)))) }
	if places := 1 - decade(s.StdErr); -4 <= places && places <= 8 {
		return fmt.Sprintf("%.*f ± %.*f", max(places, 0), s.Mean, max(places, 0), s.StdErr)
	}
	places := decade(max(math.Abs(s.Mean), s.StdErr)) - decade(s.StdErr) + 1
	return fmt.Sprintf("%.*e ± %.1e", min(places, 16), s.Mean, s.StdErr)
}

// An Interval is a range that should hold a true mean.
type Interval struct{ Low, High float64 }

func (i Interval) meets(other Interval) bool  { return i.Low <= other.High && other.Low <= i.High }
func (i Interval) within(outer Interval) bool { return outer.Low <= i.Low && i.High <= outer.High }

// around returns the values within share·|centre| of the centre.
func around(centre, share float64) Interval {
	return Interval{Low: centre - share*math.Abs(centre), High: centre + share*math.Abs(centre)}
}

// Interval returns a confidence interval that contains the true mean with about the given probability, or
// more.
func (s Summary) Interval(level float64) Interval {
	if s.Trials < 2 || !(0 < level && level < 1) || !s.isFinite() || s.checkShape() != nil {
		return Interval{Low: math.NaN(), High: math.NaN()}
	}
	tail := (1 - level) / 2
	switch s.Shape.Distinct {
	case 0:
		return s.student(tail, 0, 0)
	case 1:
		return s.constant(tail)
	case 2:
		return s.binomial(tail)
	}
	return s.guarded(tail, s.Shape.Skew)
}

func (s Summary) isFinite() bool {
	return input.IsFinite(s.Mean) && (s.Trials < 2 || input.NonNegative("", s.StdErr) == nil)
}

// student returns Student's t interval, corrected for skew. Each end moves outwards by the first term of the
// Edgeworth expansion, for a distribution with the given skewness towards that end.
func (s Summary) student(tail, skewDown, skewUp float64) Interval {
	n := float64(s.Trials)
	t := studentQuantile(n-1, tail)
	perSkew := (2*t*t + 1) / (6 * math.Sqrt(n))
	return Interval{Low: s.Mean - (t+skewDown*perSkew)*s.StdErr, High: s.Mean + (t+skewUp*perSkew)*s.StdErr}
}

// guarded returns a t interval that allows for more skew than the sample shows. A sample that misses a long
// tail gives a misleading mean, and also underestimates the skew. TestErrorRates measures the error rates
// that the two constants achieve.
func (s Summary) guarded(tail, skew float64) Interval {
	const seen, unseen = 3, 4
	z := -distuv.UnitNormal.Quantile(tail)
	doubt := unseen * z / math.Sqrt(float64(s.Trials))
	return s.student(tail, max(doubt-seen*skew, 0), max(doubt+seen*skew, 0))
}

// levels recovers the two distinct values of a two-valued sample from its summary.
func (s Summary) levels() Interval {
	p := s.Shape.HighShare
	apart := s.StdErr * math.Sqrt(float64(s.Trials-1)/(p*(1-p)))
	return Interval{Low: s.Mean - p*apart, High: s.Mean + (1-p)*apart}
}

// binomial is Clopper and Pearson's exact interval, for outcomes of two values.
func (s Summary) binomial(tail float64) Interval {
	n, values := float64(s.Trials), s.levels()
	highs, lows := s.Shape.HighShare*n, (1-s.Shape.HighShare)*n
	at := func(share float64) float64 { return s.Mean + (share-s.Shape.HighShare)*(values.High-values.Low) }
	low, _ := beta{a: highs, b: lows + 1}.quantile(tail)
	_, high := beta{a: lows, b: highs + 1}.quantile(tail)
	return Interval{Low: at(low), High: at(high)}
}

// constant returns the interval for a sample of equal values. It allows for another value that is too rare to
// have been seen, and assumes that it differs from the mean by |Mean|. If the mean is zero it assumes a
// difference of 1, as for an indicator.
func (s Summary) constant(tail float64) Interval {
	unseen := -math.Expm1(math.Log(tail) / float64(s.Trials))
	if s.Mean == 0 {
		return Interval{Low: -unseen, High: unseen}
	}
	return around(s.Mean, unseen)
}
