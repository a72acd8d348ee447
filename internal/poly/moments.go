package poly

import (
	"context"

	"github.com/minnorm/minnorm/internal/par"
)

// A product identifies a feature of degree up to MaxDegree. It lists each coordinate, numbered from one, as
// many times as its power.
type product [MaxDegree]int32

// Moments returns E[f²] and E[f⁴] for f = Σ coef[i]·(feature i, unweighted). The
// family is orthonormal up to twice the basis's degree, so E[f⁴] is the sum of
// the squared coefficients of f². held is the bytes claimed so far.
func (b *Basis) Moments(
	ctx context.Context, family *Family, coef []float64, held float64,
) (second, fourth float64, err error) {
	const termBytes = 160 // in the map and the list, as they grow
	s := squarer{features: b.features, index: map[product]int{}}
	for i := range b.degree + 1 {
		for j := range b.degree + 1 {
			for k := range i + j + 1 {
				s.triples[i][j][k] = family.triple(i, j, k)
			}
		}
	}
	var used []int
	for i, c := range coef {
		if c != 0 {
			used = append(used, i)
		}
	}
	for done, i := range used {
		bytes := held + termBytes*float64(len(s.coef)+len(used))
		if err := par.Grow(ctx, "the fourth moment along the direction", bytes); err != nil {
			return 0, 0, err
		}
		s.add(product{}, 0, i, i, coef[i]*coef[i])
		for _, j := range used[:done] {
			s.add(product{}, 0, i, j, 2*coef[i]*coef[j])
		}
		par.Report(ctx, "fourth moment", done+1, len(used))
	}
	for _, c := range s.coef {
		fourth += c * c
	}
	if at, ok := s.index[product{}]; ok {
		second = s.coef[at]
	}
	return second, fourth, nil
}

// A squarer sums products of features, in the orthonormal basis.
type squarer struct {
	features []feature
	triples  [MaxDegree/2 + 1][MaxDegree/2 + 1][MaxDegree + 1]float64
	index    map[product]int
	coef     []float64 // in a fixed order, which a map lacks
}

// add adds the expansion of c·p·(feature i)·(feature j), where p is the product of its first filled entries.
func (s *squarer) add(p product, filled, i, j int, c float64) {
	if i == 0 && j == 0 {
		at, ok := s.index[p]
		if !ok {
			at, s.index[p], s.coef = len(s.coef), len(s.coef), append(s.coef, 0)
		}
		s.coef[at] += c
		return
	}
	f, g := s.features[i], s.features[j]
	coordinate := min(f.coordinate, g.coordinate)
	if f.coordinate > coordinate {
		f = feature{rest: i}
	} else if g.coordinate > coordinate {
		g = feature{rest: j}
	}
	for power, share := range s.triples[f.power][g.power][:f.power+g.power+1] {
		if power > 0 {
			p[filled+power-1] = int32(coordinate + 1)
		}
		if share != 0 {
			s.add(p, filled+power, f.rest, g.rest, c*share)
		}
	}
}
