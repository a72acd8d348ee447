// Package smoother fits linear and cubic splines in one dimension, in linear time, with a two-filter (forward
// and backward Kalman) smoother. These splines are the posterior means of a Brownian motion and of its
// integral, under a flat prior on the initial state. Reinsch's banded algorithm loses accuracy where knots
// are close together, and this method does not.
package smoother

import "context"

// A number is complex only to differentiate a variance, by the complex-step method.
type number interface{ float64 | complex128 }

// A summary is the filter's state: the Gaussian posterior, given some rows, of the spline's tangent line at
// one point. At the distance offset from that point, the line's height has mean value and variance variance.
// The offset is chosen so that this height is independent of the slope, which has mean pull/precision and
// variance 1/precision. All variances are stored as a twelfth of those under the kernel.
//
// The zero value holds no information. A linear spline's summary has only a value and a variance.
type summary[T number] struct {
	offset, value, variance, precision, pull T
	informed                                 bool
}

// observation returns the summary of one noisy value, at the point where it was observed.
func observation[T number](value, noise T) summary[T] {
	return summary[T]{value: value, variance: noise / 12, informed: true}
}

// merge combines the summaries of two disjoint sets of rows. They must not both have zero variance.
func (s summary[T]) merge(other summary[T]) summary[T] {
	if !s.informed {
		return other
	}
	if !other.informed {
		return s
	}
	total, gap := s.variance+other.variance, other.offset-s.offset
	own, theirs := other.variance/total, s.variance/total
	return summary[T]{
		offset:    own*s.offset + theirs*other.offset,
		value:     own*s.value + theirs*other.value,
		variance:  own * s.variance,
		precision: s.precision + other.precision + gap*gap/total,
		pull:      s.pull + other.pull + gap*(other.value-s.value)/total,
		informed:  true,
	}
}

// move is the filter's prediction step: it returns the summary at the point a signed step away. length is
// |step|.
func (s summary[T]) move(cubic bool, step, length T) summary[T] {
	if !cubic {
		s.variance += length / 6
		return s
	}
	kept, lag := 1/(1+length*s.precision), step/2-s.offset
	s.offset = -step/2 - lag*kept
	s.value += lag * length * kept * s.pull
	s.variance += length * (step*step/12 + lag*lag*kept)
	s.precision, s.pull = s.precision*kept, s.pull*kept
	return s
}

// read returns the spline's value and slope at the point, and the value's variance under the kernel. It
// reports false if the rows are too few to determine those.
func (s summary[T]) read(cubic bool) (value, slope, variance T, ok bool) {
	if !cubic || s.precision == 0 {
		return s.value, 0, 12 * s.variance, s.informed && !cubic
	}
	slope = s.pull / s.precision
	return s.value - s.offset*slope, slope, 12 * (s.variance + s.offset*s.offset/s.precision), true
}

// sweep returns, for each knot, the summary of the rows before it, and that of the rows after it.
func sweep[T number](
	ctx context.Context, cubic bool, gaps []T, at func(knot int) summary[T],
) (before, after []summary[T]) {
	before, after = make([]summary[T], len(gaps)+1), make([]summary[T], len(gaps)+1)
	for k, gap := range gaps {
		if k%(1<<14) == 0 && ctx.Err() != nil {
			break
		}
		// Each sweep is limited by the latency of its divisions, so interleaving the two lets them overlap.
		back := len(gaps) - k
		forwards, backwards := before[k].merge(at(k)), after[back].merge(at(back))
		before[k+1], after[back-1] = forwards.move(cubic, gap, gap), backwards.move(cubic, -gaps[back-1], gaps[back-1])
	}
	return before, after
}
