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

// ties are the equal rows of a system with a ridge. On their contrasts the system is just
// Ridge·a = y, which a factorisation would lose if the ridge were below the rounding of K.
//
// So the contrasts are taken out of y, and solved apart. With N the projection on them, the
// routes get K + σN in place of K, where σ is about as large as K's entries in each group.
type ties struct {
	merging
	sigma []float64 // by leader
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

// entry returns that of N, for two rows of one group. On the diagonal it is 1 − ratio²/counts.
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

// correctInverse turns the diagonal of (K + σN + Ridge·I)⁻¹ into that without σ.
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

// withContrasts completes a candidate with the coefficients of the targets' contrasts. They cancel
// in every prediction. If their rounding would spoil those, they are left out, and the residual
// shows it.
func (s System) withContrasts(ctx context.Context, t targets, c candidate) (candidate, error) {
	if s.ties == nil {
		return c, nil
	}
	added, rounding := t.contrasts.Clone(), 0.0
	floats.Scale(1/s.options.Ridge, added.Data)
	switch {
	case c.order > 0: // there is no time for a pass over K, so each of its entries counts as typical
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
