// Package smoother fits the linear and the cubic spline on a line, in linear time, by a two-filter
// smoother. A spline is the posterior mean of a Brownian motion, or of its integral, under a flat prior
// on where it starts. Reinsch's banded form loses its digits where knots are close, and this does not.
package smoother

import "context"

// A number is complex only to differentiate a variance, by the complex-step method.
type number interface{ float64 | complex128 }

// A summary is what some rows say of the spline's tangent at one point. The tangent has the given value
// at an offset from that point, with the given variance. Independently of that, it has the slope
// pull/precision, with that precision. Variances are twelfths of those under the kernel.
//
// The zero value says nothing. A linear spline's summary has only a value and a variance.
type summary[T number] struct {
	offset, value, variance, precision, pull T
	informed                                 bool
}

// observation is the summary of one value, at its own point.
func observation[T number](value, noise T) summary[T] {
	return summary[T]{value: value, variance: noise / 12, informed: true}
}

// merge returns what two summaries of different rows say together. They must not both be exact.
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

// move returns what the summary says of the point a step further on. length is the step's size.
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
		// Each sweep waits on its own divisions, so the two go step by step together.
		back := len(gaps) - k
		forwards, backwards := before[k].merge(at(k)), after[back].merge(at(back))
		before[k+1], after[back-1] = forwards.move(cubic, gap, gap), backwards.move(cubic, -gaps[back-1], gaps[back-1])
	}
	return before, after
}
