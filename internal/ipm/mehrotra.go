// Package ipm is Mehrotra's predictor-corrector interior-point method, for minimum-norm programs.
// Identify runs it until an exact method can take over, and Follow runs it to the optimum.
package ipm

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/scaled"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/vec"
)

// A method is one run of the interior-point method, on a leading block of Z. Package scaled defines Z, the
// weights θ and the multipliers α. If no θ meets the constraints, α grows without bound in the direction of a
// certificate of infeasibility.
type method struct {
	*newton
	target       []float64
	theta, alpha []float64
	w            []float64 // Zᵀα

	slack   pairs     // Zθ + hinge − target, paired with α; empty for equalities
	hinge   pairs     // the hinge loss, paired with the row's Price − α; empty without a Cost
	penalty []float64 // Zθ + penalty·α = target; empty without a Penalty
	split             // empty for a Euclidean norm
	borders

	thetaStep, alphaStep, wStep []float64
	unmet                       float64 // the fraction of the starting infeasibility that remains
	predicted                   point   // where the last predictor would have led

	// A promise is a Tapia indicator, which predicts whether a constraint is active at the optimum. It is
	// near 1 if the last step was taking the row or column to a bound, and near −1 if away from it.
	// hingePromise predicts in the same way whether a row has a positive hinge loss.
	rowPromise, colPromise, hingePromise []float64
}

// A solver is what the runs of the method on one program share.
type solver struct {
	*scaled.Program
	ctx, listener context.Context // ctx has progress reports switched off; listener receives them
	toEnd         bool            // no exact method will finish the work
	useQR         bool
	steps         int
}

type point struct{ theta, alpha []float64 }

// newMethod starts a run on the leading rows and columns. start initialises the complementary pairs.
func (p *solver) newMethod(rows, cols int, start func(*method)) (*method, error) {
	system, err := p.newNewton(p.Z.View(0, 0, rows, cols))
	if err != nil {
		return nil, err
	}
	m := &method{
		newton: system, target: p.Rows.Targets(rows), unmet: 1, borders: borders{kappa: 1},
		theta: make([]float64, cols), alpha: make([]float64, rows), w: make([]float64, cols),
		thetaStep: make([]float64, cols), alphaStep: make([]float64, rows), wStep: make([]float64, cols),
		rowPromise: make([]float64, rows), colPromise: make([]float64, cols), hingePromise: make([]float64, rows),
	}
	if start(m); !p.Equality {
		m.alpha, m.alphaStep = m.slack.dual, m.slack.dualStep
	}
	return m, nil
}

func (p *solver) costs(cols int) []float64 {
	return vec.Map(p.Cols.Lines[:cols], func(l scaled.Line) float64 { return l.High })
}

// flatness recomputes w, and returns how nearly α cancels the rows. At 0, α is a certificate of
// infeasibility.
func (m *method) flatness() float64 {
	combination := m.Combine(m.ctx, m.w, m.z, m.alpha)
	if m.Kernel { // w then holds coefficients, which need not vanish when the function that they define does
		combination = tile.MulVecT(m.ctx, m.wStep, m.z, m.alpha)
	}
	return m.Flatness(combination, m.alpha)
}

func (m *method) all() []pairs { return []pairs{m.slack, m.up, m.down, m.hinge} }

// product returns the sum of the complementarity products after steps of the given lengths.
func (m *method) product(primal, dual float64) (sum float64) {
	for _, p := range m.all() {
		sum += p.product(primal, dual)
	}
	return sum
}

// count returns the number of complementarity products.
func (m *method) count() int { return len(m.slack.aim) + len(m.hinge.aim) + 2*len(m.cost) }

// linearise sets the diagonals of Newton's system, and factorises it.
func (m *method) linearise() error {
	copy(m.e, m.penalty)
	for i := range m.slack.primal {
		m.e[i] = m.slack.give(i)
	}
	for i := range m.hinge.primal {
		m.e[i] += m.hinge.give(i)
	}
	m.split.linearise(m.d)
	m.forgiveRounding()
	m.sizeIntercept()
	if err := m.factorise(); err != nil {
		return err
	}
	m.solveBorders()
	return m.ctx.Err()
}

// advance takes one step, and reports whether it could.
func (m *method) advance() (bool, error) {
	const caution = 0.995 // the share of the way to the boundary that a step may go
	m.steps++
	par.Report(m.listener, "interior point", m.steps, 0)
	if err := m.linearise(); err != nil {
		return false, err
	}
	all, shortfall := m.all(), tile.MulVec(m.ctx, make([]float64, m.z.Rows), m.z, m.theta)
	for i, value := range shortfall {
		shortfall[i] = m.kappa*m.target[i] - value
	}
	for i, penalty := range m.penalty {
		shortfall[i] -= penalty * m.alpha[i]
	}

	// The predictor, or affine-scaling step, aims every complementarity product at zero.
	for _, p := range all {
		clear(p.aim)
	}
	m.direct(shortfall)
	primal, dual := m.room(1)
	now, predicted, share := m.product(0, 0), m.product(primal, dual), 1.0
	if m.toEnd {
		m.predicted = m.position(1)
		if length := min(primal, dual); length < 0.1 {
			share = length // the second-order correction is unreliable after a step that is blocked so early
		}
	}

	// The corrector aims them at a common value, which is lower the better the predictor did.
	for _, p := range all {
		p.aimAt(math.Pow(min(predicted/now, 1), 3)*now/float64(m.count()), share)
	}
	m.direct(shortfall)
	primal, dual = m.room(1 / caution)
	primal, dual = caution*primal, caution*dual
	if m.count() == 0 { // without inequalities, the full Newton step solves the program
		primal, dual = 1, 1
	}
	if !(max(primal, dual) > 1e-8) || !(simd.Dot(m.thetaStep, m.thetaStep)+simd.Dot(m.alphaStep, m.alphaStep) < 1e300) {
		return false, m.ctx.Err()
	}

	m.recordPromises()
	simd.Axpy(m.theta, m.thetaStep, primal)
	if m.Equality {
		simd.Axpy(m.alpha, m.alphaStep, dual)
	}
	for _, p := range all {
		simd.Axpy(p.primal, p.primalStep, primal)
		simd.Axpy(p.dual, p.dualStep, dual)
	}
	m.kappa += primal * m.kappaStep
	m.unmet *= 1 - min(primal, dual)
	return true, m.ctx.Err()
}

// direct computes the Newton direction of every variable, for the pairs' present aims.
func (m *method) direct(shortfall []float64) {
	copy(m.alphaStep, shortfall)
	simd.Axpy(m.alphaStep, m.slack.aim, 1)
	simd.Axpy(m.alphaStep, m.hinge.aim, -1)
	if m.cost != nil {
		m.propose(m.thetaStep, m.theta, m.w, m.d)
	} else {
		floats.SubTo(m.thetaStep, m.w, m.theta)
	}
	switch last := m.z.Cols - 1; {
	case m.hasIntercept:
		m.thetaStep[last] = 0
	case m.Intercept && m.cost == nil:
		m.thetaStep[last] = m.w[last]
	}
	step := direction{theta: m.thetaStep, alpha: m.alphaStep, w: m.wStep}
	m.solve(step)
	m.meetBorders(step)
	floats.ScaleTo(m.hinge.dualStep, -1, m.alphaStep[:len(m.hinge.dual)])
	m.slack.follow()
	m.hinge.follow()
	m.complete(m.thetaStep, m.wStep)
}

// room returns the longest primal and dual steps, up to limit, that keep every pair nonnegative. Unless the
// program is linear, the optimality conditions tie θ to α, so the two steps must be equal.
func (m *method) room(limit float64) (primal, dual float64) {
	primal, dual = limit, limit
	for _, p := range m.all() {
		primal, dual = ratioTest(p.primal, p.primalStep, primal), ratioTest(p.dual, p.dualStep, dual)
	}
	if m.Q != 1 || m.penalty != nil {
		return min(primal, dual), min(primal, dual)
	}
	return primal, dual
}

func (m *method) recordPromises() {
	for i := range m.rowPromise {
		m.rowPromise[i] = 1
		if !m.Equality {
			m.rowPromise[i] = -m.slack.trend(i)
		}
	}
	for j := range m.cost {
		m.colPromise[j] = m.split.trend(j, m.theta[j])
	}
	for i := range m.hinge.primal {
		m.hingePromise[i] = m.hinge.trend(i)
	}
}

// position returns θ and α after the given fraction of the present step. It divides θ by κ, so that θ refers
// to the true targets.
func (m *method) position(share float64) point {
	at := point{theta: slices.Clone(m.theta), alpha: slices.Clone(m.alpha)}
	kappa := m.kappa
	if share > 0 {
		floats.AddScaled(at.theta, share, m.thetaStep)
		floats.AddScaled(at.alpha, share, m.alphaStep)
		kappa += share * m.kappaStep
	}
	floats.Scale(1/kappa, at.theta)
	return at
}

// iterate converts a point to an Iterate. Each weight or multiplier that is predicted to end at a bound is
// set exactly to that bound. It overwrites the point.
func (m *method) iterate(at point) scaled.Iterate {
	for j := range m.cost {
		if m.Q == 1 && m.colPromise[j] <= 0 {
			at.theta[j] = 0
		}
	}
	for i, alpha := range at.alpha {
		switch {
		case m.rowPromise[i] <= 0:
			at.alpha[i] = 0
		case m.hingePromise[i] > 0:
			at.alpha[i] = m.Rows.Lines[i].Price
		case !m.Equality:
			at.alpha[i] = max(alpha, 0)
		}
	}
	return scaled.Iterate{
		Theta: m.Cols.ByIndex(at.theta), Alpha: m.Rows.ByIndex(at.alpha), Steps: m.steps,
		RowPromise: m.Rows.ByIndex(m.rowPromise), ColPromise: m.Cols.ByIndex(m.colPromise),
	}
}

// certificate returns the iterate of a run that has diverged, with α as a candidate certificate of
// infeasibility. With equality constraints it claims no certificate, and the exact method must decide.
func (m *method) certificate() scaled.Iterate {
	it := m.iterate(m.position(0))
	it.Alpha, it.Infeasible = m.Rows.ByIndex(m.alpha), !m.Equality
	return it
}
