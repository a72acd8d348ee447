package program

import (
	"slices"

	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/smo"
	"github.com/minnorm/minnorm/internal/tile"
)

func (s *search) isSoftKernel() bool { return s.IsSoft() && s.hasPositiveGram() }

// withPairsCancelled handles equal rows with opposite labels. Both of their multipliers are near the Cost,
// and if the kernel's values are large, the rounding errors of the multipliers outweigh their difference,
// which is the coefficient. But
//
//	(1 − f)₊ + (1 + f)₊ = 2 + (−1 − f)₊ + (f − 1)₊,
//
// so the loss of such a pair equals a constant plus two hinge losses that each start at the opposite label.
// The multipliers of the new hinges are small: each is the Cost less the original multiplier of the other
// row. If the rows have different costs, the pair takes the smaller one. The excess becomes a third hinge,
// which starts where the new hinge of the cheaper row does.
func (s *search) withPairsCancelled() error {
	pairs, p := oppositePairs(s.kernel.basis.Rows(), s.Y, s.Costs), s.dualProblem()
	if pairs == nil {
		return nil
	}
	p.Targets, p.Costs, p.Reverse = slices.Clone(s.Y), slices.Clone(s.Costs), make([]float64, len(s.Y))
	for _, pair := range pairs {
		heavy, light := pair[0], pair[1]
		p.Targets[heavy], p.Targets[light] = s.Y[light], s.Y[heavy]
		p.Costs[heavy], p.Reverse[light] = s.Costs[light], s.Costs[heavy]-s.Costs[light]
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
		heavy, light := pair[0], pair[1]
		dual[heavy], dual[light] = min(s.Costs[light]-dual[light], s.Costs[heavy]), s.Costs[light]-dual[heavy]
	}
	s.offer(answer{weights: coef, dual: dual, intercept: intercept, pivots: solver.Steps})
	return nil
}

// oppositePairs matches equal rows that have opposite labels. The first of each pair costs at least as much.
func oppositePairs(x tile.Dense, y, costs []float64) (pairs [][2]int) {
	var waiting []int // unpaired rows that are equal to the present row
	for _, i := range x.SortedRows() {
		if len(waiting) > 0 && !slices.Equal(x.Row(i), x.Row(waiting[0])) {
			waiting = nil
		}
		if len(waiting) > 0 && y[waiting[0]] != y[i] {
			pair := [2]int{waiting[0], i}
			if costs[i] > costs[waiting[0]] {
				pair = [2]int{i, waiting[0]}
			}
			pairs, waiting = append(pairs, pair), waiting[1:]
		} else {
			waiting = append(waiting, i)
		}
	}
	return pairs
}
