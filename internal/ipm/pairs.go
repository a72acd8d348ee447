package ipm

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/vec"
)

// pairs holds complementary variables, with a step for each. They are positive, and the method drives each
// product primal[i]·dual[i] to zero.
type pairs struct {
	primal, dual         []float64
	primalStep, dualStep []float64
	// aim is the centring and second-order term of the linearised step:
	// primalStep = aim − primal − primal/dual·dualStep.
	aim []float64
	// bend, if set, is the curvature of the objective in each primal variable. The dual then changes by
	// bend·primalStep as well as by dualStep.
	bend []float64
}

// newPairs starts with every product equal to mu.
func newPairs(dual []float64, mu float64) pairs {
	zeros := func() []float64 { return make([]float64, len(dual)) }
	primal := vec.Map(dual, func(v float64) float64 { return mu / v })
	return pairs{primal: primal, dual: dual, primalStep: zeros(), dualStep: zeros(), aim: zeros()}
}

// aimAt makes mu the target of every product. It includes the given fraction of Mehrotra's second-order
// correction, which comes from the last step.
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

// give returns how far follow raises primal variable i for each unit by which its dual step falls.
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

// trend is the Tapia indicator of pair i. It is near 1 if the step keeps the primal variable and takes the
// dual to zero, and near −1 in the opposite case. Unlike the ratio of the two, it does not depend on units.
func (p pairs) trend(i int) float64 { return p.primalStep[i]/p.primal[i] - p.dualStep[i]/p.dual[i] }

// ratioTest returns the longest step, up to limit, that leaves no value negative.
func ratioTest(values, step []float64, limit float64) float64 {
	for i, v := range values {
		if v+limit*step[i] < 0 {
			limit = -v / step[i]
		}
	}
	return limit
}

// A split writes a vector as a difference of nonnegative vectors, up − down, for a norm that is not
// Euclidean.
//
// Let q′ be the conjugate exponent of q. At an optimum, w = Zᵀα is the gradient of ‖θ‖^q/q, and θ is the
// gradient of ‖w‖^q′/q′. The vector that is split is θ if q ≤ 2 and otherwise w, so its exponent is at most
// 2. With e that exponent less 1, and v the other vector, the dual variables of the two halves are
// cost·up^e − v and cost·down^e + v.
type split struct {
	up, down pairs
	cost     []float64
	power    float64   // e
	ofDual   bool      // w is split, and not θ
	lacks    []float64 // cost·primal^e − dual, for up and then for down
}

// newSplit starts at θ = w = 0, with every product equal to mu.
func newSplit(cost []float64, q, mu float64) split {
	s := split{cost: cost, power: q - 1, ofDual: q > 2}
	if s.ofDual {
		s.power = 1 / (q - 1)
	}
	duals := func() []float64 {
		return vec.Map(cost, func(c float64) float64 { return c * math.Pow(mu/c, s.power/(1+s.power)) })
	}
	s.up, s.down = newPairs(duals(), mu), newPairs(duals(), mu)
	if s.power > 0 {
		s.up.bend, s.down.bend = make([]float64, len(cost)), make([]float64, len(cost))
	}
	return s
}

// linearise sets d to the diagonal D of Newton's system, which is the derivative of θ with respect to w.
func (s *split) linearise(d []float64) {
	s.lacks = s.lacks[:0]
	for _, half := range []pairs{s.up, s.down} {
		for j, level := range s.cost {
			if x := half.primal[j]; half.bend != nil {
				level *= math.Exp(s.power * math.Log(x))
				half.bend[j] = s.power * level / x
			}
			s.lacks = append(s.lacks, level-half.dual[j])
		}
	}
	for j := range s.cost {
		d[j] = s.up.give(j) + s.down.give(j)
		if s.ofDual {
			d[j] = 1 / d[j]
		}
	}
}

// propose sets shift to the step that θ would take if w did not change.
func (s *split) propose(shift, theta, w, d []float64) {
	own, other := theta, w
	if s.ofDual {
		own, other = w, theta
	}
	for j := range s.cost {
		s.up.dualStep[j], s.down.dualStep[j] = s.lacks[j]-other[j], s.lacks[len(s.cost)+j]+other[j]
	}
	s.up.follow()
	s.down.follow()
	floats.SubTo(shift[:len(s.cost)], s.up.primalStep, s.down.primalStep)
	for j := range s.cost {
		shift[j] += s.up.primal[j] - s.down.primal[j] - own[j]
		if s.ofDual {
			shift[j] *= -d[j]
		}
	}
}

// complete sets the halves' steps, once those of θ and w are known.
func (s *split) complete(thetaStep, wStep []float64) {
	step := wStep[:len(s.cost)]
	if s.ofDual {
		step = thetaStep[:len(s.cost)]
	}
	simd.Axpy(s.up.dualStep, step, -1)
	simd.Axpy(s.down.dualStep, step, 1)
	for _, half := range []pairs{s.up, s.down} {
		half.follow()
		for j, bend := range half.bend {
			half.dualStep[j] += bend * half.primalStep[j]
		}
	}
}

// trend returns the indicator of the half that carries weight j: down if theta is negative, and otherwise up.
func (s *split) trend(j int, theta float64) float64 {
	if theta < 0 {
		return s.down.trend(j)
	}
	return s.up.trend(j)
}
