package ipm

import (
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/evidence"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/qr"
	"github.com/minnorm/minnorm/internal/scalar"
	"github.com/minnorm/minnorm/internal/scaled"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/vec"
)

// Options say how to follow the central path.
type Options struct {
	// UseQR solves Newton's systems by QR, which is slower and tolerates worse conditioning. It
	// is for a program that is known to be feasible.
	UseQR bool
	// Gap returns the relative duality gap of an iterate. It must be nil while a Gram matrix is in use. If it
	// is nil, the method returns the first iterate whose complementarity products are near rounding error.
	Gap func(scaled.Iterate) float64
}

// Follow takes the central path to its end, and returns the iterate of least gap. If the method
// breaks down before it has one, the iterate is empty.
func Follow(ctx context.Context, program *scaled.Program, o Options) (best scaled.Iterate, err error) {
	p := &solver{Program: program, ctx: par.Quiet(ctx), listener: ctx, toEnd: true, useQR: o.UseQR}
	rows, err := p.rowsToKeep()
	var m *method
	if err == nil {
		m, err = p.newMethod(rows, p.Z.Cols, (*method).startAtCentre)
	}
	if err == nil {
		best, err = m.follow(o.Gap)
	}
	if best.Steps = p.steps; errors.Is(err, errs.ErrNoConvergence) { // only the QR factorisation gives this error
		return best, nil
	}
	return best, err
}

func (m *method) follow(gap func(scaled.Iterate) float64) (best scaled.Iterate, err error) {
	const (
		mostSteps = 250
		patience  = 4 // steps that may fail to lower the gap
		// An iterate is worth measuring once its complementarity products sum to less than nearEnd times the
		// objective. Below atEnd times the objective, it is final.
		nearEnd, atEnd = 1e-8, 1e-13
	)
	mayBeInfeasible, threshold := !m.Soft && !m.Equality && !m.useQR, nearEnd
	if gap == nil {
		threshold = atEnd
	}
	least, enough, idle := math.Inf(1), m.Tol/1000, 0.0
	for moved := true; moved && least > enough && idle < patience; {
		if m.flatness() <= 1e-8 && mayBeInfeasible {
			return m.certificate(), nil
		}
		if moved, err = m.advance(); err != nil {
			return best, err
		}
		moved = moved && m.steps <= mostSteps
		if moved && m.count() > 0 && !(m.product(0, 0) <= threshold*m.kappa*simd.Dot(m.target, m.alpha)) {
			continue
		}
		if gap == nil {
			return m.iterate(m.position(0)), nil
		}
		before := least
		for _, at := range []point{m.predicted, m.position(0)} {
			if it := m.iterate(at); least > enough {
				if g := gap(it); g <= least {
					best, least = it, g
				}
			}
		}
		switch {
		case least < before/2:
		case least < evidence.WorstGap:
			idle++
		default: // it may not yet be plain which multipliers vanish
			idle += 0.25
		}
	}
	return best, nil
}

// startAtCentre starts at θ = 0, with each complementarity product equal to an average row's part of the
// objective there. A soft program's steps then do not depend on the units of the data.
func (m *method) startAtCentre() {
	prices := vec.Map(m.Rows.Lines[:m.z.Rows], func(l scaled.Line) float64 { return l.Price })
	switch {
	case m.Soft && m.Equality:
		m.penalty = prices
	case m.Soft:
		m.slack, m.hinge = newPairs(vec.Scaled(0.5, prices), m.Level), newPairs(vec.Scaled(0.5, prices), m.Level)
	case !m.Equality:
		m.slack = newPairs(reciprocals(m.target), 1)
	}
	if m.Q != 2 {
		m.split = newSplit(m.costs(m.Weights), m.Q, m.Level)
	}
	m.hasIntercept, m.hasKappa, m.total = m.Intercept, !m.Soft && m.Q > 2, float64(m.z.Rows)
}

// forgiveRounding replaces an entry of w = Zᵀα by the value that its split has, up − down, if the two differ
// by no more than the rounding error of that entry's sum. For a column as large as timestamps, the entry may
// be nothing but rounding error.
func (m *method) forgiveRounding() {
	noise := scalar.Epsilon * floats.Norm(m.alpha, 1)
	for j := 0; j < len(m.cost) && m.ofDual; j++ {
		if wanted := m.up.primal[j] - m.down.primal[j]; math.Abs(m.w[j]-wanted) < noise*m.Cols.Lines[j].Size {
			m.w[j] = wanted
		}
	}
}

// rowsToKeep returns the number of leading rows to work on. If many equality constraints may be redundant, it
// moves a linearly independent set of them to the front, and keeps only those.
func (p *solver) rowsToKeep() (int, error) {
	n, d := p.Z.Rows, p.Z.Cols
	if !p.Equality || p.Soft || n <= d && !p.useQR {
		return n, nil
	}
	if err := p.Claim(par.MatrixBytes(n, d) + qr.Bytes(p.ctx, d, n)); err != nil {
		return 0, err
	}
	levelled := p.Z.Transposed()
	for j := range d {
		floats.Scale(vec.UnitScale(simd.Largest(levelled.Row(j))), levelled.Row(j))
	}
	factor, err := qr.New(p.ctx, qr.Problem{X: levelled})
	if err != nil {
		return 0, err
	}
	return max(len(p.Rows.BringForward(factor.Independent())), 1), nil
}

// borders holds the unknowns that are not in the norm, for a program that no exact method will finish. Each
// adds a row and a column to Newton's system, making it a bordered system. The method solves the plain system
// once more for each such unknown, and adds the multiple of that solution which satisfies the extra equation.
//
// One unknown is the intercept, whose equation is Σ αᵢyᵢ = 0. The other is κ, which multiplies the targets of
// a hard program with q > 2: the method maximises κ − ‖θ‖^q/q, and the equation fixes Σ αᵢ·targetᵢ. That
// keeps the weights near 1, where a high power neither overflows nor vanishes, and at q = ∞ bounds them by 1.
type borders struct {
	hasIntercept, hasKappa bool
	kappa, kappaStep       float64
	total                  float64   // the value at which κ's equation fixes Σ αᵢ·targetᵢ
	byIntercept, byKappa   direction // the steps for a unit of each unknown
}

// sizeIntercept gives the intercept an entry of Newton's diagonal D that is comparable to the other columns'
// entries. The choice does not change the steps. A kernel's Gram matrix already includes the intercept's
// column.
func (m *method) sizeIntercept() {
	if !m.hasIntercept || m.Kernel {
		return
	}
	last, cols := m.Weights, m.Cols.Lines
	sizes := vec.Generate(last, func(j int) float64 { return m.d[j] * cols[j].Size * cols[j].Size })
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

// balance adds to the step the change of the intercept that brings Σ αᵢyᵢ from its present value to zero.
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
