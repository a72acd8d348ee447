package ipm

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/simd"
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
	total                  float64   // of αᵢ·targetᵢ, with κ
	byIntercept, byKappa   direction // the steps for a unit of each unknown
}

// sizeIntercept gives it an entry of D like the other columns'. That does not change the
// steps. A kernel's Gram matrix has the column in it already.
func (m *method) sizeIntercept() {
	if !m.hasIntercept || m.Kernel {
		return
	}
	last, cols := m.Weights, m.Cols.Lines
	sizes := make([]float64, last)
	for j := range sizes {
		sizes[j] = m.d[j] * cols[j].Size * cols[j].Size
	}
	slices.Sort(sizes)
	m.d[last] = max(sizes[last/2], 1/floats.Sum(reciprocals(m.e))) / cols[last].Size / cols[last].Size
}

func (m *method) solveBorders() {
	if m.hasIntercept {
		m.byIntercept = m.newDirection()
		m.byIntercept.theta[m.Weights] = 1
		m.solve(m.byIntercept)
	}
	if m.hasKappa {
		m.byKappa = m.newDirection()
		copy(m.byKappa.alpha, m.target)
		m.solve(m.byKappa)
		m.balance(m.byKappa, 0)
	}
}

// meetBorders makes the step meet the borders' equations.
func (m *method) meetBorders(step direction) {
	m.balance(step, m.w[m.z.Cols-1])
	if m.hasKappa {
		unmet := m.total - simd.Dot(m.target, m.alpha) - simd.Dot(m.target, step.alpha)
		m.kappaStep = unmet / simd.Dot(m.target, m.byKappa.alpha)
		step.add(m.kappaStep, m.byKappa)
	}
}

// balance moves the intercept, until the step cancels the classes' present imbalance.
func (m *method) balance(step direction, present float64) {
	imbalance := func(alpha []float64) (sum float64) {
		for i, a := range alpha {
			sum += a * m.z.Row(i)[m.Weights]
		}
		return sum
	}
	if m.hasIntercept {
		step.add(-(present+imbalance(step.alpha))/imbalance(m.byIntercept.alpha), m.byIntercept)
	}
}
