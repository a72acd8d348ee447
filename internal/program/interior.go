package program

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

// interior is Mehrotra's predictor-corrector method on a leading block of Z. If
// no θ meets the constraints, α grows without bound along a certificate.
type interior struct {
	*newton
	target       []float64
	theta, alpha []float64
	w            []float64 // the combination of the rows by α

	slack   pairs     // Zθ + hinge − target, with α; empty for equalities
	hinge   pairs     // with the cost less α; empty without a Cost
	penalty []float64 // Zθ + penalty·α = target; empty without a Penalty
	split             // empty for a Euclidean norm
	borders

	thetaStep, alphaStep, wStep []float64
	unmet                       float64 // the share that remains of the start's infeasibility
	steps                       int
	aimedAt                     point // where the last predictor would have led, with products of zero
}

// maxSteps is several times the usual count; the exact method takes over there.
const maxSteps = 80

func (p *program) newInterior(rows, cols int) (*interior, error) {
	system, err := p.newNewton(p.z.View(0, 0, rows, cols))
	if err != nil {
		return nil, err
	}
	m := &interior{
		newton: system, target: column(p.rows.lines[:rows], low), unmet: 1, borders: borders{kappa: 1},
		theta: make([]float64, cols), alpha: make([]float64, rows), w: make([]float64, cols),
		thetaStep: make([]float64, cols), alphaStep: make([]float64, rows), wStep: make([]float64, cols),
	}
	switch {
	case !p.hasExactMethod():
		err = m.startAtCentre()
	case p.Norm == L1:
		m.startL1()
	default:
		m.slack = newPairs(filled(rows, 1), 1)
	}
	if !p.Equality {
		m.alpha, m.alphaStep = m.slack.dual, m.slack.dualStep
	}
	return m, err
}

// startL1 starts far enough out that the constraints are met before the
// products are small.
func (m *interior) startL1() {
	const (
		distance = 3
		// A free column has no interior. The pivots take this cost off again.
		freeCost = 1e-3
	)
	m.cost = column(m.p.cols.lines[:m.z.Cols], func(l *line) float64 { return l.high })
	if free := slices.Index(m.cost, 0); free >= 0 {
		m.cost[free] = 1
		m.cost[free] = freeCost * slices.Min(m.cost)
	}
	cost := distance * floats.Sum(m.cost) / float64(m.z.Cols)
	alpha := cost / math.Sqrt(float64(m.z.Rows))
	mu := distance * alpha
	m.up, m.down = newPairs(filled(m.z.Cols, cost), mu), newPairs(filled(m.z.Cols, cost), mu)
	if !m.p.Equality {
		m.slack = newPairs(filled(m.z.Rows, alpha), mu)
	}
}

// An outcome is why the method paused.
type outcome int

const (
	converged outcome = iota
	diverged          // α is within the given flatness of a certificate
	stalled
)

// run goes on until the relative gap is below tol, or it is plain which lines
// end at their bounds.
func (m *interior) run(tol, flatness float64) (outcome, error) {
	for ; m.steps < maxSteps; m.steps++ {
		if m.flatness() <= flatness {
			return diverged, nil
		}
		gap := max(m.product(0, 0)/math.Abs(simd.Dot(m.target, m.alpha)), m.unmet)
		if gap <= tol || gap <= 1e-4 && m.decided() {
			return converged, nil
		}
		if err := m.p.step("interior point", &m.p.interior); err != nil {
			return stalled, err
		}
		if ok, err := m.advance(); !ok || err != nil {
			return stalled, err
		}
	}
	return stalled, nil
}

// flatness brings w up to date, and says how near α is to a certificate.
func (m *interior) flatness() float64 {
	combination := m.p.combine(m.w, m.z, m.alpha)
	if m.p.Norm == Kernel {
		combination = tile.MulVecT(m.p.ctx, m.wStep, m.z, m.alpha)
	}
	return m.p.flatness(combination, m.alpha)
}

func (m *interior) product(primal, dual float64) float64 {
	sum := 0.0
	for _, p := range m.all() {
		sum += p.product(primal, dual)
	}
	return sum
}

func (m *interior) all() []pairs { return []pairs{m.slack, m.up, m.down, m.hinge} }

// count is the number of products.
func (m *interior) count() int { return len(m.slack.aim) + len(m.hinge.aim) + 2*len(m.cost) }

// linearise sets the diagonals of Newton's system, and factorises it.
func (m *interior) linearise() error {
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
	return m.solveBorders()
}

// advance takes one step, and reports whether it could.
func (m *interior) advance() (bool, error) {
	const caution = 0.995 // the share of the way to the boundary that a step may go
	if err := m.linearise(); err != nil {
		return false, err
	}
	all, shortfall := m.all(), tile.MulVec(m.p.ctx, make([]float64, m.z.Rows), m.z, m.theta)
	for i, value := range shortfall {
		shortfall[i] = m.kappa*m.target[i] - value
	}
	for i, penalty := range m.penalty {
		shortfall[i] -= penalty * m.alpha[i]
	}

	count := m.count()
	for _, p := range all {
		clear(p.aim)
	}
	if err := m.direct(shortfall); err != nil {
		return false, err
	}
	if !m.p.hasExactMethod() {
		m.aimedAt = m.destination()
	}
	primal, dual := m.room(1)
	now, predicted, share := m.product(0, 0), m.product(primal, dual), 1.0
	if length := min(primal, dual); length < 0.1 && !m.p.hasExactMethod() {
		share = length // a step that cannot be taken says little of the curvature
	}
	for _, p := range all {
		p.aimAt(math.Pow(min(predicted/now, 1), 3)*now/float64(count), share)
	}
	if err := m.direct(shortfall); err != nil {
		return false, err
	}
	primal, dual = m.room(1 / caution)
	primal, dual = caution*primal, caution*dual
	if count == 0 { // the program is linear algebra
		primal, dual = 1, 1
	}
	if !(max(primal, dual) > 1e-8) || !(simd.Dot(m.thetaStep, m.thetaStep)+simd.Dot(m.alphaStep, m.alphaStep) < 1e300) {
		return false, nil
	}

	m.record()
	simd.Axpy(m.theta, m.thetaStep, primal)
	if m.p.Equality {
		simd.Axpy(m.alpha, m.alphaStep, dual)
	}
	for _, p := range all {
		simd.Axpy(p.primal, p.primalStep, primal)
		simd.Axpy(p.dual, p.dualStep, dual)
	}
	m.kappa += primal * m.kappaStep
	m.unmet *= 1 - min(primal, dual)
	return true, nil
}

// direct sets every step, for the pairs' present aims.
func (m *interior) direct(shortfall []float64) error {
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
	case m.p.Intercept && m.cost == nil:
		m.thetaStep[last] = m.w[last]
	}
	err := m.solve(m.thetaStep, m.alphaStep, m.wStep)
	m.meetBorders()
	floats.ScaleTo(m.hinge.dualStep, -1, m.alphaStep[:len(m.hinge.dual)])
	m.slack.follow()
	m.hinge.follow()
	m.complete(m.thetaStep, m.wStep)
	return err
}

// room returns the longest primal and dual steps. Outside a linear program θ is tied
// to α, so there they are the same.
func (m *interior) room(limit float64) (primal, dual float64) {
	primal, dual = limit, limit
	for _, p := range m.all() {
		primal, dual = room(p.primal, p.primalStep, primal), room(p.dual, p.dualStep, dual)
	}
	if m.p.Norm != L1 || m.penalty != nil {
		return min(primal, dual), min(primal, dual)
	}
	return primal, dual
}

// record notes on each line what the present step promises for it.
func (m *interior) record() {
	for i := range m.z.Rows {
		m.p.rows.lines[i].promise = 1
		if !m.p.Equality {
			m.p.rows.lines[i].promise = -m.slack.trend(i)
		}
	}
	for j := range m.cost {
		m.p.cols.lines[j].promise = m.split.trend(j, m.theta[j])
	}
	for i := range m.hinge.primal {
		m.p.rows.lines[i].beyond = m.hinge.trend(i) > 0
	}
}

func (m *interior) decided() bool {
	inDoubt := func(l line) bool { return math.Abs(l.promise) < 0.8 }
	rows, cols := m.p.rows.lines[:m.z.Rows], m.p.cols.lines[:len(m.cost)]
	return !slices.ContainsFunc(rows, inDoubt) && !slices.ContainsFunc(cols, inDoubt)
}

// handOver leaves α on the rows, as a certificate or for the exact method.
func (m *interior) handOver(result outcome) {
	m.p.infeasible = result == diverged && !m.p.Equality
	for i, alpha := range m.alpha {
		if row := &m.p.rows.lines[i]; row.promise > 0 || result == diverged {
			row.multiplier = alpha
		}
	}
}
