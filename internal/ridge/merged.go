package ridge

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/tile"
)

// A merging lets one row stand for all that equal it. Without a ridge they make K
// singular, and the pseudo-inverse fits their mean target with equal coefficients.
type merging struct {
	input.Weighting
	leader []int     // the row that stands for each
	counts []float64 // the weight that each stands for, over its own; none if the kernel vanishes on it
	rank   int       // the number of rows that stand for any
}

func (s System) merge(diagonal []float64) merging {
	m := merging{Weighting: s.Weighting, leader: make([]int, len(diagonal)), counts: make([]float64, len(diagonal))}
	for i := range m.leader {
		m.leader[i] = i
	}
	if rows := s.basis.Rows(); s.options.Ridge == 0 {
		order := rows.SortedRows()
		for at, i := range order[1:] {
			if slices.Equal(rows.Row(i), rows.Row(order[at])) {
				m.leader[i] = m.leader[order[at]]
			}
		}
	}
	for i, leader := range m.leader {
		if diagonal[leader] != 0 || s.options.Ridge > 0 || s.span != nil {
			m.counts[leader] += m.ratio(i) * m.ratio(i)
		}
	}
	m.rank = floats.Count(func(count float64) bool { return count > 0 }, m.counts)
	return m
}

// ratio returns the multiple that row i of the weighted K is of its leader's.
func (m merging) ratio(i int) float64 { return m.Root(i) / m.Root(m.leader[i]) }

// project replaces each row of v by its means over equal rows, which is its part in the
// range of K. A coefficient that a leader holds alone is so shared out.
func (m merging) project(v tile.Dense) tile.Dense {
	sums := make([]float64, v.Cols)
	for t := range v.Rows {
		row := v.Row(t)
		clear(sums)
		for i, leader := range m.leader {
			sums[leader] += m.ratio(i) * row[i]
		}
		for i, leader := range m.leader {
			row[i] = 0
			if m.counts[leader] > 0 {
				row[i] = m.ratio(i) * sums[leader] / m.counts[leader]
			}
		}
	}
	return v
}

// goal returns the residual within the range of K at which the whole is what is allowed,
// or all of that if the part of y beyond the range is more.
func goal(allowed, beyond float64) float64 {
	if beyond >= allowed {
		return allowed
	}
	return allowed * math.Sqrt(1-(beyond/allowed)*(beyond/allowed))
}
