package ridge

import (
	"math"
	"slices"

	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/vec"
)

// A merging groups equal rows, and lets one row of each group, its leader, represent the others. Equal rows
// make K singular: its null space contains their contrasts, which are the vectors whose weighted mean over
// each group is zero.
type merging struct {
	input.Weighting
	leader []int     // the leader of each row's group
	counts []float64 // for a leader, its group's total weight divided by its own; otherwise 0
	rank   int       // the number of leaders
}

// merge groups the equal rows. If apart is set, it puts every row in a group of its own.
func (s System) merge(apart bool) merging {
	m := merging{Weighting: s.Weighting, leader: vec.Indices(s.rows), counts: make([]float64, s.rows)}
	rows := s.basis.Rows()
	if s.options.Degree > 0 { // a trend distinguishes rows that a singular metric maps to the same point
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

// ratio returns the factor by which row i of the weighted K is a multiple of its leader's row.
func (m merging) ratio(i int) float64 { return m.Root(i) / m.Root(m.leader[i]) }

// project replaces each row of v by its weighted means over the groups, which removes the contrasts and
// leaves its part in the range of K. This also spreads a leader's coefficient over its group.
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

// goal returns how large the residual within the range of K may be, if the norm of the whole residual must
// not exceed allowed. beyond is the norm of the part of y outside that range, which no fit can reduce. If
// that part alone is too large, goal returns allowed.
func goal(allowed, beyond float64) float64 {
	if beyond >= allowed {
		return allowed
	}
	return allowed * math.Sqrt(1-(beyond/allowed)*(beyond/allowed))
}
