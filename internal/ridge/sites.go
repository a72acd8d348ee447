package ridge

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/vec"
)

// sites are the distinct rows of a system. Restricted to them, the system's matrix is D·K·D + Ridge·I, where
// D is diagonal and D² holds the total weight of each site's copies.
type sites struct {
	points tile.Dense
	roots  []float64 // D
	// Row i belongs to site siteOf[i]. Each site corresponds to a unit vector over its copies, in which row i
	// has the entry entries[i].
	siteOf  []int
	entries []float64
}

func (s System) newSites() sites {
	var m merging
	if s.ties != nil {
		m = s.ties.merging
	} else {
		m = s.merge(s.options.Ridge > 0) // with a ridge and no ties, the rows are known to be distinct
	}
	leaders := vec.Support(m.counts)
	t := sites{points: s.basis.Rows().Gather(leaders), siteOf: make([]int, s.rows), entries: make([]float64, s.rows)}
	for site, leader := range leaders {
		t.siteOf[leader], t.roots = site, append(t.roots, m.Root(leader)*math.Sqrt(m.counts[leader]))
	}
	for i, leader := range m.leader {
		t.siteOf[i], t.entries[i] = t.siteOf[leader], m.ratio(i)/math.Sqrt(m.counts[leader])
	}
	return t
}

// compress maps each row of v from the system's rows to the sites. It discards the differences among equal
// rows.
func (s sites) compress(v tile.Dense) tile.Dense {
	result := tile.New[float64](v.Rows, len(s.roots))
	for t := range v.Rows {
		for i, value := range v.Row(t) {
			result.Row(t)[s.siteOf[i]] += s.entries[i] * value
		}
	}
	return result
}

// expand is the transpose of compress.
func (s sites) expand(v tile.Dense) tile.Dense {
	result := tile.New[float64](v.Rows, len(s.siteOf))
	for t := range v.Rows {
		floats.Mul(tile.Gather(result.Row(t), v.Row(t), s.siteOf), s.entries)
	}
	return result
}

// sample returns a systematic sample of the sites, with probability proportional to weight, followed by the
// most remote site. For any quantity, the sum over the sample with the returned weights estimates the
// weighted sum over all sites.
func (s sites) sample() (chosen []int, weights []float64) {
	const count = 48
	step, reached, remote, farthest := floats.Dot(s.roots, s.roots)/count, 0.0, 0, 0.0
	for site, root := range s.roots {
		for reached += root * root; (float64(len(chosen))+0.5)*step < reached; {
			chosen, weights = append(chosen, site), append(weights, step)
		}
	}
	for site := range s.roots {
		distance := floats.Distance(s.points.Row(site), s.points.Row(chosen[len(chosen)/2]), 1)
		if distance > farthest {
			remote, farthest = site, distance
		}
	}
	return append(chosen, remote), append(weights, s.roots[remote]*s.roots[remote])
}

// beyond returns an orthonormal basis for the orthogonal complement of known within the span of rows. The
// rows must be orthonormal, and known must lie in their span. It overwrites known.
func beyond(known, rows tile.Dense) tile.Dense {
	var basis [][]float64
	extend := func(v []float64) {
		floats.Scale(1/floats.Norm(v, 2), v)
		basis = append(basis, v)
	}
	reduce := func(v []float64) []float64 {
		for range 2 {
			for _, unit := range basis {
				simd.Axpy(v, unit, -simd.Dot(v, unit))
			}
		}
		return v
	}
	for k := range known.Rows {
		extend(reduce(known.Row(k)))
	}
	rest, result := rows.Clone(), tile.New[float64](max(rows.Rows-known.Rows, 0), rows.Cols)
	for k := range result.Rows {
		longest := floats.MaxIdx(vec.Generate(rest.Rows, func(i int) float64 {
			return floats.Norm(reduce(rest.Row(i)), 2)
		}))
		copy(result.Row(k), rest.Row(longest))
		extend(result.Row(k))
	}
	return result
}
