package program

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

// borders are the unknowns that no norm charges for, in a program that the interior point
// must finish alone. Each adds an equation, which a multiple of its own solution of
// Newton's system meets.
//
// One is the intercept, with Σ αᵢyᵢ = 0. The other is κ, which multiplies the targets of a
// hard program above q = 2: it maximises κ − ‖θ‖^q/q, with Σ αᵢ·targetᵢ fixed. That keeps
// the weights near 1, where a high power has a meaning, and at q = ∞ bounds them by 1.
type borders struct {
	hasIntercept, hasKappa bool
	kappa, kappaStep       float64
	total                  float64 // of αᵢ·targetᵢ, with κ
	byIntercept, byKappa   response
}

// A response is the steps of θ, α and w for a unit of a border's unknown.
type response struct{ theta, alpha, w []float64 }

func newResponse(z tile.Dense) response {
	return response{theta: make([]float64, z.Cols), alpha: make([]float64, z.Rows), w: make([]float64, z.Cols)}
}

// sizeIntercept gives it an entry of D like the other columns'. That does not change the
// steps. A kernel's Gram matrix has the column in it already.
func (m *interior) sizeIntercept() {
	if !m.hasIntercept || m.p.Norm == Kernel {
		return
	}
	last, cols := m.z.Cols-1, m.p.cols.lines
	sizes := make([]float64, last)
	for j := range sizes {
		sizes[j] = m.d[j] * cols[j].size * cols[j].size
	}
	slices.Sort(sizes)
	m.d[last] = max(sizes[last/2], 1/floats.Sum(reciprocals(m.e))) / cols[last].size / cols[last].size
}

func (m *interior) solveBorders() error {
	if m.hasIntercept {
		m.byIntercept = newResponse(m.z)
		m.byIntercept.theta[m.z.Cols-1] = 1
		if err := m.solve(m.byIntercept.theta, m.byIntercept.alpha, m.byIntercept.w); err != nil {
			return err
		}
	}
	if !m.hasKappa {
		return nil
	}
	m.byKappa = newResponse(m.z)
	copy(m.byKappa.alpha, m.target)
	if err := m.solve(m.byKappa.theta, m.byKappa.alpha, m.byKappa.w); err != nil {
		return err
	}
	m.balance(m.byKappa, 0)
	return nil
}

// meetBorders makes the step meet the borders' equations.
func (m *interior) meetBorders() {
	step := response{theta: m.thetaStep, alpha: m.alphaStep, w: m.wStep}
	m.balance(step, m.w[m.z.Cols-1])
	if m.hasKappa {
		unmet := m.total - simd.Dot(m.target, m.alpha) - simd.Dot(m.target, m.alphaStep)
		m.kappaStep = unmet / simd.Dot(m.target, m.byKappa.alpha)
		step.add(m.kappaStep, m.byKappa)
	}
}

// balance moves the intercept, until r cancels the classes' present imbalance.
func (m *interior) balance(r response, present float64) {
	if !m.hasIntercept {
		return
	}
	imbalance := func(alpha []float64) (sum float64) {
		for i, a := range alpha {
			sum += a * m.z.Row(i)[m.z.Cols-1]
		}
		return sum
	}
	r.add(-(present+imbalance(r.alpha))/imbalance(m.byIntercept.alpha), m.byIntercept)
}

func (r response) add(factor float64, other response) {
	simd.Axpy(r.theta, other.theta, factor)
	simd.Axpy(r.alpha, other.alpha, factor)
	simd.Axpy(r.w, other.w, factor)
}
