package ipm

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/scaled"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/vec"
)

// These constants tune the working set of an L1 program. Package apitest's BenchmarkMinL1 chose them. A line
// is a row or a column of Z.
const (
	firstRows = 96
	// A solution to these loose tolerances shows well enough which lines are missing from the set.
	roughGap, roughFlatness = 3e-2, 1e-5
	// If fewer lines than this are missing, the simplex method is left to add them.
	fewMissing = 4
	// A line is included if its relative distance from its bound is less than this.
	nearRow, nearCol = 0.5, 0.25
	// A working set that costs more than this fraction of the whole program saves nothing, because finding
	// the right set takes a few rounds.
	worthwhile = 0.125
	// From this round on no line is dropped, which guarantees termination.
	forgetfulRounds = 8
)

// Identify runs the interior-point method until it is clear which constraints are active at the optimum, so
// that the simplex or active-set method can finish. In the L1 norm it uses a working set of a few rows and
// columns, and adds those that its solution violates.
func Identify(ctx context.Context, program *scaled.Program) (scaled.Iterate, error) {
	p := &solver{Program: program, ctx: par.Quiet(ctx), listener: ctx}
	rows, cols, start := p.Z.Rows, p.Z.Cols, (*method).startEuclidean
	goals := []goal{{gap: 1e-10, flatness: scaled.Flat}}
	if p.Q == 1 {
		rows, cols = p.firstSet()
		start, goals = (*method).startLinear, []goal{{gap: roughGap, flatness: roughFlatness}, goals[0]}
	}
rounds:
	for round := 0; ; round++ {
		m, err := p.newMethod(rows, cols, start)
		if err != nil {
			return scaled.Iterate{}, err
		}
		var result outcome
		for _, g := range goals {
			if result, err = m.run(g, p.steps); err != nil {
				return scaled.Iterate{}, err
			}
			var changed bool
			if rows, cols, changed = m.revise(result, round < forgetfulRounds); changed {
				continue rounds
			}
		}
		if result == diverged {
			return m.certificate(), nil
		}
		return m.iterate(m.position(0)), nil
	}
}

func (m *method) startEuclidean() { m.slack = newPairs(vec.Ones(m.z.Rows), 1) }

// startLinear sets the starting point of an L1 program. It is far enough from the boundary that the iterates
// become feasible before the complementarity products are small.
func (m *method) startLinear() {
	const (
		distance = 3
		// A column of zero cost would leave the dual feasible set no interior, so it gets a small cost. The
		// simplex method uses the true cost again.
		freeCost = 1e-3
	)
	m.cost = m.costs(m.z.Cols)
	if free := slices.Index(m.cost, 0); free >= 0 {
		m.cost[free] = 1
		m.cost[free] = freeCost * slices.Min(m.cost)
	}
	cost := distance * floats.Sum(m.cost) / float64(m.z.Cols)
	alpha := cost / math.Sqrt(float64(m.z.Rows))
	mu := distance * alpha
	m.up, m.down = newPairs(vec.Filled(m.z.Cols, cost), mu), newPairs(vec.Filled(m.z.Cols, cost), mu)
	if !m.Equality {
		m.slack = newPairs(vec.Filled(m.z.Rows, alpha), mu)
	}
}

// A goal says when a run stops. It has converged at this relative duality gap, and has diverged towards a
// certificate of infeasibility at this scaled.Program.Flatness.
type goal struct{ gap, flatness float64 }

type outcome int

const (
	converged outcome = iota
	diverged
	stalled
)

// run takes steps until the goal is met, or until the gap is small and every line is clearly active or
// clearly inactive. first is the step count at the start, and the run has stalled if it takes mostSteps more.
func (m *method) run(g goal, first int) (outcome, error) {
	const mostSteps = 80 // several times the usual count; the exact method takes over there
	inDoubt := func(promise float64) bool { return math.Abs(promise) < 0.8 }
	for m.steps < first+mostSteps {
		if m.flatness() <= g.flatness {
			return diverged, nil
		}
		gap := max(m.product(0, 0)/math.Abs(simd.Dot(m.target, m.alpha)), m.unmet)
		if gap <= g.gap || gap <= 1e-4 && !slices.ContainsFunc(m.rowPromise, inDoubt) &&
			!slices.ContainsFunc(m.colPromise[:len(m.cost)], inDoubt) {
			return converged, nil
		}
		if ok, err := m.advance(); !ok || err != nil {
			return stalled, err
		}
	}
	return stalled, nil
}

// firstSet chooses the first working set: a random sample of the rows, and the columns that are most
// correlated with the targets.
func (p *solver) firstSet() (rows, cols int) {
	n := p.Z.Rows
	best := vec.Ranked(p.pressures(p.Rows.Targets(n)), -1)
	rows = min(firstRows, n)
	return p.choose(rand.New(rand.NewPCG(1, 1)).Perm(n)[:rows], best[:min(3*rows, len(best))])
}

// pressures returns |Zᵀα|ⱼ divided by the cost of each column j, for multipliers α of the leading rows. A
// value above 1 violates a dual constraint. The intercept's value is infinite, so it is always selected.
func (p *solver) pressures(alpha []float64) []float64 {
	pressures := tile.MulVecT(p.ctx, make([]float64, p.Z.Cols), p.Z.RowRange(0, len(alpha)), alpha)
	for j, col := range p.Cols.Lines {
		if pressures[j] = math.Abs(pressures[j]) / col.High; col.High == 0 {
			pressures[j] = math.Inf(1)
		}
	}
	return pressures
}

// choose moves the given rows and columns to the front as the working set, and returns their numbers. If that
// would save too little work, the working set is the whole program.
func (p *solver) choose(rows, cols []int) (int, int) {
	cost := func(rows, cols int) float64 {
		if p.Equality {
			return float64(rows) * float64(rows) * float64(max(rows, cols))
		}
		return float64(rows) * float64(cols) * float64(min(rows, cols))
	}
	if c := cost(len(rows), len(cols)); c == 0 || c > worthwhile*cost(p.Z.Rows, p.Z.Cols) {
		return p.Z.Rows, p.Z.Cols
	}
	return take(p.Rows, rows), take(p.Cols, cols)
}

func take(f scaled.Family, chosen []int) int {
	if 5*len(chosen) >= 4*len(f.Lines) {
		return len(f.Lines)
	}
	slices.Sort(chosen) // in sorted order, few of them need to move
	return len(f.BringForward(chosen))
}

// revise checks the solution against the whole program. If enough lines outside the working
// set are violated, it makes the next set.
func (m *method) revise(result outcome, forget bool) (rows, cols int, changed bool) {
	rows, cols = m.z.Rows, m.z.Cols
	if rows == m.Z.Rows && cols == m.Z.Cols {
		return rows, cols, false
	}
	// Each line's excess is its relative violation, and negative if it is met.
	colExcess := m.pressures(m.alpha)
	floats.AddConst(-1, colExcess)
	missing := countAbove(colExcess[cols:], 0)
	if result != converged { // θ is meaningless, and only more columns can help
		if missing > 0 {
			cols = take(m.Cols, next(colExcess, cols, math.Inf(1), cols))
		}
		return rows, cols, missing > 0
	}
	rowExcess := tile.MulVec(m.ctx, make([]float64, m.Z.Rows), m.Z.ColRange(0, cols), m.theta)
	for i, value := range rowExcess {
		if target := m.Rows.Lines[i].Low; m.Equality {
			rowExcess[i] = math.Abs(value-target) - 1e-6
		} else {
			rowExcess[i] = 1 - value/target
		}
	}
	if missing+countAbove(rowExcess[rows:], 0) < fewMissing {
		return rows, cols, false
	}
	rowReach, colReach := nearRow, nearCol
	if !forget {
		rowReach, colReach = math.Inf(1), math.Inf(1)
	}
	basis := max(min(countAbove(rowExcess[:rows], -nearRow), countAbove(colExcess[:cols], -nearCol)), 32)
	rows, cols = m.choose(next(rowExcess, rows, rowReach, 2*basis), next(colExcess, cols, colReach, 2*basis))
	return rows, cols, true
}

// next returns the lines of the next working set. Of the present set, which is lines 0 to first − 1, it keeps
// those within reach of their bounds. It adds up to limit others that are violated or nearly so.
func next(excess []float64, first int, reach float64, limit int) []int {
	chosen, added := vec.Ranked(excess[:first], -reach), vec.Ranked(excess[first:], -nearCol)
	for _, at := range added[:min(limit, len(added))] {
		chosen = append(chosen, first+at)
	}
	return chosen
}

func countAbove(v []float64, floor float64) int {
	return floats.Count(func(x float64) bool { return x > floor }, v)
}
