package ridge

import (
	"math"
	"slices"

	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/vec"
)

// A merging lets one row stand for all that equal it. Equal rows make K singular: it is zero on
// their contrasts, which are the vectors whose weighted mean over each group is zero.
type merging struct {
	input.Weighting
	leader []int     // the row that stands for each
	counts []float64 // the weight that each stands for, over its own
	rank   int       // the number of rows that stand for any
}

// merge groups the equal rows, or with apart leaves each by itself.
func (s System) merge(apart bool) merging {
	m := merging{Weighting: s.Weighting, leader: vec.Indices(s.rows), counts: make([]float64, s.rows)}
	rows := s.basis.Rows()
	if s.options.Degree > 0 { // a trend tells apart the rows that a singular metric does not
		rows = s.basis.Given()
	}
	if !apart {
		order := rows.SortedRows()
		for at, i := range order[1:] {
			if slices.Equal(rows.Row(i), rows.Row(order[at])) {
				m.leader[i] = m.leader[order[at]]
			}
		}
	}
	for i, leader := range m.leader {
		m.counts[leader] += m.ratio(i) * m.ratio(i)
	}
	m.rank = len(vec.Support(m.counts))
	return m
}

// dropVanishing leaves out the rows on which the kernel, whose diagonal is given, is zero.
func (m *merging) dropVanishing(diagonal []float64) {
	for i, v := range diagonal {
		if v == 0 && m.counts[i] > 0 {
			m.counts[i], m.rank = 0, m.rank-1
		}
	}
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
