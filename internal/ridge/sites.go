package ridge

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/vec"
)

// sites are a system's distinct rows. On those it is D·K·D + Ridge·I again, where D² has the total
// weight of each row's copies.
type sites struct {
	points tile.Dense
	roots  []float64 // D
	// Each row has a site, and an entry in that site's unit vector.
	siteOf  []int
	entries []float64
}

func (s System) newSites() sites {
	var m merging
	if s.ties != nil {
		m = s.ties.merging
	} else {
		m = s.merge(s.options.Ridge > 0) // under a ridge, equal rows would have made ties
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

// compress takes each row of v from the system's rows to the sites. It loses the contrasts of equal rows.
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

// sample returns some sites, drawn evenly by weight, and last the one that is most remote. The sum of any
// quantity over all sites, each times its weight, is about that over the sample with the weights returned.
func (s sites) sample() (chosen []int, weights []float64) {
	const count = 48
	step, reached, remote, farthest := floats.Dot(s.roots, s.roots)/count, 0.0, 0, 0.0
	for site, root := range s.roots {
		for reached += root * root; (float64(len(chosen))+0.5)*step < reached; {
			chosen, weights = append(chosen, site), append(weights, step)
		}
	}
	for site := range s.roots {
		if distance := floats.Distance(s.points.Row(site), s.points.Row(chosen[len(chosen)/2]), 1); distance > farthest {
			remote, farthest = site, distance
		}
	}
	return append(chosen, remote), append(weights, s.roots[remote]*s.roots[remote])
}

// beyond returns a basis for the part of some orthonormal rows that is orthogonal to the known ones, which lie in
// their span. It changes the known rows.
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
		longest := floats.MaxIdx(vec.Generate(rest.Rows, func(i int) float64 { return floats.Norm(reduce(rest.Row(i)), 2) }))
		copy(result.Row(k), rest.Row(longest))
		extend(result.Row(k))
	}
	return result
}
