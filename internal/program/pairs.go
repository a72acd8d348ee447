package program

import (
	"slices"

	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/smo"
	"github.com/minnorm/minnorm/internal/tile"
)

func (s *search) isSoftKernel() bool { return s.IsSoft() && s.hasPositiveGram() }

// withPairsCancelled is for equal rows with opposite labels. Both of their multipliers are near the
// Cost, and under a large kernel the rounding of those outweighs the coefficient that they leave. But
//
//	(1 − f)₊ + (1 + f)₊ = 2 + (−1 − f)₊ + (f − 1)₊,
//
// so such a pair is a constant, and two rows whose hinges start at the other label. Their multipliers
// are small, and each is what its partner's falls short of the Cost.
func (s *search) withPairsCancelled() error {
	pairs, p := oppositePairs(s.kernel.basis.Rows(), s.Y, s.Costs), s.dualProblem()
	if pairs == nil {
		return nil
	}
	p.Targets = slices.Clone(s.Y)
	for _, pair := range pairs {
		p.Targets[pair[0]], p.Targets[pair[1]] = s.Y[pair[1]], s.Y[pair[0]]
	}
	solver, n := smo.New(p), len(s.Y)
	solver.Descend(s.ctx, 1e-6, 10*n)
	coef, intercept := solver.Iterate()
	coef, intercept, err := p.Finish(par.Quiet(s.ctx), coef, intercept, 100+8*n)
	if err != nil {
		return err
	}
	dual := slices.Clone(s.Signed(coef))
	for _, pair := range pairs {
		i, j := pair[0], pair[1]
		dual[i], dual[j] = s.Costs[i]-dual[j], s.Costs[j]-dual[i]
	}
	s.offer(answer{weights: coef, dual: dual, intercept: intercept, pivots: solver.Steps})
	return nil
}

// oppositePairs matches equal rows that have opposite labels and the same cost.
func oppositePairs(x tile.Dense, y, costs []float64) (pairs [][2]int) {
	var waiting []int // equal to the present row
	for _, i := range x.SortedRows() {
		if len(waiting) > 0 && !slices.Equal(x.Row(i), x.Row(waiting[0])) {
			waiting = nil
		}
		if len(waiting) > 0 && y[waiting[0]] != y[i] && costs[waiting[0]] == costs[i] {
			pairs, waiting = append(pairs, [2]int{waiting[0], i}), waiting[1:]
		} else {
			waiting = append(waiting, i)
		}
	}
	return pairs
}
