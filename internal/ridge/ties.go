package ridge

import (
	"cmp"
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/evidence"
	"github.com/minnorm/minnorm/internal/scalar"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/vec"
)

// ties are the groups of equal rows in a system with a ridge. K is zero on their contrasts (the deviations
// from each group's mean), so there the system is just Ridge·a = y. A factorisation would lose that equation
// if the ridge were smaller than the rounding error of K.
//
// The contrasts are therefore removed from y and solved separately. With N the orthogonal projection onto
// them, the routes get K + σN in place of K, where σ is about as large as K's entries in each group.
type ties struct {
	merging
	sigma []float64 // indexed by each group's leader
}

// newTies returns nil if no two rows are equal.
func (s System) newTies(ctx context.Context) (*ties, error) {
	m := s.merge(false)
	if m.rank == s.rows {
		return nil, nil
	}
	diagonal, err := s.basis.GramDiagonal(ctx)
	size, sizeErr := s.basis.TypicalValue(ctx)
	if err := cmp.Or(err, sizeErr); err != nil {
		return nil, err
	}
	t := &ties{merging: m, sigma: vec.Filled(s.rows, math.Inf(1))}
	for i, leader := range m.leader {
		t.sigma[leader] = min(t.sigma[leader], cmp.Or(math.Abs(diagonal[i]), size)*m.Root(i)*m.Root(i))
	}
	return t, nil
}

// entry returns N[i,j] for two rows of the same group. On the diagonal it is 1 − ratio²/counts.
func (t *ties) entry(i, j int) float64 {
	shared := t.ratio(i) * t.ratio(j) / t.counts[t.leader[i]]
	if i == j {
		return 1 - shared
	}
	return -shared
}

// added returns K + σN, given K.
func (t *ties) added(k tile.Source) tile.Source {
	add := func(block tile.Dense, row, col int) {
		for i := range block.Rows {
			leader := t.leader[row+i]
			for j := 0; j < block.Cols && t.counts[leader] != 1; j++ {
				if t.leader[col+j] == leader {
					block.Row(i)[j] += t.sigma[leader] * t.entry(row+i, col+j)
				}
			}
		}
	}
	return k.Changed(func() tile.Change { return add })
}

// correctInverse converts the diagonal of (K + σN + Ridge·I)⁻¹ to that of (K + Ridge·I)⁻¹.
func (t *ties) correctInverse(diagonal []float64, ridge float64) {
	for i := 0; t != nil && i < len(diagonal); i++ {
		sigma := t.sigma[t.leader[i]]
		diagonal[i] += t.entry(i, i) * sigma / (sigma + ridge) / ridge
	}
}

// logDetAdded returns what σ adds to the logarithm of the determinant.
func (t *ties) logDetAdded(ridge float64) (sum float64) {
	for i := 0; t != nil && i < len(t.leader); i++ {
		if leader := t.leader[i]; leader != i {
			sum += math.Log(t.sigma[leader]+ridge) - math.Log(ridge)
		}
	}
	return sum
}

// withContrasts adds to a candidate the coefficients for the targets' contrasts, which are the contrasts
// divided by Ridge. In exact arithmetic they cancel in every prediction. If their rounding errors would spoil
// the predictions, they are left out, and the contrasts are counted in the residual instead.
func (s System) withContrasts(ctx context.Context, t targets, c candidate) (candidate, error) {
	if s.ties == nil {
		return c, nil
	}
	added, rounding := t.contrasts.Clone(), 0.0
	floats.Scale(1/s.options.Ridge, added.Data)
	switch {
	case c.order > 0: // a pass over K would be too slow, so assume that every entry has the typical size
		size, err := s.basis.TypicalValue(ctx)
		if err != nil {
			return c, err
		}
		roots := floats.Norm(vec.Generate(s.rows, s.Root), 2)
		rounding = scalar.Epsilon * size * roots * evidence.Worst(s.Weigh(added.Clone()), t.lengths)
	case c.features == nil && c.pieces == nil:
		sizes := vec.Map(s.ties.leader, func(leader int) float64 { return s.ties.sigma[leader] })
		estimates, err := s.operator(s.gram, floats.AddTo(sizes, sizes, c.diagonal)).Errors(ctx, added)
		if err != nil {
			return c, err
		}
		rounding = evidence.Worst(tile.Column(estimates), t.lengths)
	}
	if evidence.IsUsable(rounding) {
		c.coef.Add(1, added)
		c.Rounding = math.Hypot(c.Rounding, rounding)
	} else {
		c.Residual = math.Hypot(c.Residual, evidence.Worst(t.contrasts, t.lengths))
	}
	return c, nil
}
