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
	target, cost []float64
	theta, alpha []float64
	w            []float64 // the combination of the rows by α

	slack    pairs // Zθ − target, with α; empty for equalities
	up, down pairs // θ = up − down, with cost − w and cost + w; empty but for L1

	thetaStep, alphaStep, wStep []float64
	unmet                       float64 // the share that remains of the start's infeasibility
	steps                       int
}

// maxSteps is several times the usual count; the exact method takes over there.
const maxSteps = 80

func (p *program) newInterior(rows, cols int) (*interior, error) {
	system, err := p.newNewton(p.z.View(0, 0, rows, cols))
	if err != nil {
		return nil, err
	}
	m := &interior{
		newton: system, target: column(p.rows.lines[:rows], low), unmet: 1,
		theta: make([]float64, cols), alpha: make([]float64, rows), w: make([]float64, cols),
		thetaStep: make([]float64, cols), alphaStep: make([]float64, rows), wStep: make([]float64, cols),
	}
	if p.Norm == L1 {
		m.startL1()
	} else {
		m.slack = newPairs(filled(rows, 1), 1)
	}
	if !p.Equality {
		m.alpha, m.alphaStep = m.slack.dual, m.slack.dualStep
	}
	return m, nil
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
	return m.slack.product(primal, dual) + m.up.product(primal, dual) + m.down.product(primal, dual)
}

// advance takes one step, and reports whether it could.
func (m *interior) advance() (bool, error) {
	const caution = 0.995 // the share of the way to the boundary that a step may go
	all := []pairs{m.slack, m.up, m.down}
	for i, s := range m.slack.primal {
		m.e[i] = s / m.alpha[i]
	}
	for j := range m.cost {
		m.d[j] = m.up.primal[j]/m.up.dual[j] + m.down.primal[j]/m.down.dual[j]
	}
	if err := m.factorise(); err != nil {
		return false, err
	}
	shortfall := tile.MulVec(m.p.ctx, make([]float64, m.z.Rows), m.z, m.theta)
	floats.SubTo(shortfall, m.target, shortfall)

	count := 0
	for _, p := range all {
		clear(p.aim)
		count += len(p.aim)
	}
	if err := m.direct(shortfall); err != nil {
		return false, err
	}
	now, predicted := m.product(0, 0), m.product(m.room(1))
	for _, p := range all {
		p.aimAt(math.Pow(min(predicted/now, 1), 3) * now / float64(count))
	}
	if err := m.direct(shortfall); err != nil {
		return false, err
	}
	primal, dual := m.room(1 / caution)
	primal, dual = caution*primal, caution*dual
	if !(max(primal, dual) > 1e-8) || !(simd.Dot(m.thetaStep, m.thetaStep)+simd.Dot(m.alphaStep, m.alphaStep) < 1e200) {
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
	m.unmet *= 1 - min(primal, dual)
	return true, nil
}

// direct sets every step, for the pairs' present aims.
func (m *interior) direct(shortfall []float64) error {
	copy(m.alphaStep, shortfall)
	simd.Axpy(m.alphaStep, m.slack.aim, 1)
	up, down := m.up, m.down
	for j, cost := range m.cost { // the steps as they would be if w stood still
		up.dualStep[j], down.dualStep[j] = cost-m.w[j]-up.dual[j], cost+m.w[j]-down.dual[j]
	}
	if m.p.Norm == L1 {
		up.follow()
		down.follow()
		floats.SubTo(m.thetaStep, up.primalStep, down.primalStep)
	} else {
		floats.SubTo(m.thetaStep, m.w, m.theta)
		if last := m.z.Cols - 1; m.p.Intercept {
			m.thetaStep[last] = m.w[last]
		}
	}
	err := m.solve(m.thetaStep, m.alphaStep, m.wStep)
	simd.Axpy(up.dualStep, m.wStep[:len(m.cost)], -1)
	simd.Axpy(down.dualStep, m.wStep[:len(m.cost)], 1)
	m.slack.follow()
	up.follow()
	down.follow()
	return err
}

// room returns the longest primal and dual steps. A Euclidean norm ties θ to α,
// so there they are the same.
func (m *interior) room(limit float64) (primal, dual float64) {
	primal, dual = limit, limit
	for _, p := range []pairs{m.slack, m.up, m.down} {
		primal, dual = room(p.primal, p.primalStep, primal), room(p.dual, p.dualStep, dual)
	}
	if m.p.Norm != L1 {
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
		larger := m.up
		if m.theta[j] < 0 {
			larger = m.down
		}
		m.p.cols.lines[j].promise = larger.trend(j)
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
