package program

import "github.com/minnorm/minnorm/internal/simd"

// pairs is positive primal and dual variables whose products go to zero, and a
// step in each.
type pairs struct {
	primal, dual         []float64
	primalStep, dualStep []float64
	// aim is what the linearised step adds to each primal, over and above
	// −primal − primal/dual·dualStep.
	aim []float64
	// bend, if set, is how fast each dual must rise with its primal, beyond dualStep.
	bend []float64
}

// newPairs starts with every product equal to mu.
func newPairs(dual []float64, mu float64) pairs {
	n := len(dual)
	p := pairs{
		primal:     make([]float64, n),
		dual:       dual,
		primalStep: make([]float64, n),
		dualStep:   make([]float64, n),
		aim:        make([]float64, n),
	}
	for i, v := range dual {
		p.primal[i] = mu / v
	}
	return p
}

// aimAt aims the products at mu, allowing for a share of the last step's second-order term.
func (p pairs) aimAt(mu, share float64) {
	for i, v := range p.dual {
		p.aim[i] = (mu - share*p.primalStep[i]*p.dualStep[i]) / v
	}
}

// follow sets the primal step from the dual one.
func (p pairs) follow() {
	for i, v := range p.primal {
		p.primalStep[i] = p.aim[i] - v - v/p.dual[i]*p.dualStep[i]
	}
	for i, bend := range p.bend {
		p.primalStep[i] /= 1 + p.primal[i]/p.dual[i]*bend
	}
}

// give is how far a primal moves in follow, for each unit that its dual step falls.
func (p pairs) give(i int) float64 {
	if p.bend == nil {
		return p.primal[i] / p.dual[i]
	}
	return 1 / (p.dual[i]/p.primal[i] + p.bend[i])
}

// product returns the sum of the products after steps of the given lengths.
func (p pairs) product(primal, dual float64) float64 {
	return simd.Dot(p.primal, p.dual) + primal*simd.Dot(p.primalStep, p.dual) +
		dual*simd.Dot(p.primal, p.dualStep) + primal*dual*simd.Dot(p.primalStep, p.dualStep)
}

// trend is near 1 where a step keeps the primal and removes the dual, and near
// −1 the other way round. Unlike their ratio, it does not depend on units.
func (p pairs) trend(i int) float64 { return p.primalStep[i]/p.primal[i] - p.dualStep[i]/p.dual[i] }

// room returns the longest step, up to limit, that leaves no value negative.
func room(values, step []float64, limit float64) float64 {
	for i, v := range values {
		if v+limit*step[i] < 0 {
			limit = -v / step[i]
		}
	}
	return limit
}
