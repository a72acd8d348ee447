package program

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/minnorm/minnorm/internal/tile"
)

// The interior point's working set; package apitest's BenchmarkMinL1 chose these.
const (
	firstRows = 96
	// A rough solution shows well enough which lines are missing.
	roughGap, roughFlatness = 3e-2, 1e-5
	// Fewer missing lines than this are left to the pivots.
	fewMissing = 4
	// Lines this near to a bound, in relative terms, are worth having.
	nearRow, nearCol = 0.5, 0.25
	// A set that costs more than this share of the whole saves nothing, since it
	// takes a few rounds to get right.
	worthwhile = 0.125
	// From this round on no line is dropped, so that the rounds end.
	forgetfulRounds = 8
)

// solveL1 runs the interior point on a working set of rows and columns, adds
// the lines that its solution violates, and hands the last one to the pivots.
func (p *program) solveL1() error {
	rows, cols := p.firstSet()
	for round := 0; ; round++ {
		for _, f := range []*family{&p.rows, &p.cols} {
			for i := range f.lines {
				f.lines[i].promise = 0
			}
		}
		m, err := p.newInterior(rows, cols)
		if err != nil {
			return err
		}
		var result outcome
		missing := 0
		for _, goal := range [][2]float64{{roughGap, roughFlatness}, {1e-10, flat}} {
			result, err = m.run(goal[0], goal[1])
			if err != nil {
				return err
			}
			rows, cols, missing = m.revise(result, round < forgetfulRounds)
			if missing > 0 {
				break
			}
		}
		if missing > 0 {
			continue
		}
		m.handOver(result)
		if p.infeasible {
			return nil
		}
		return p.pivot()
	}
}

// firstSet takes a sample of the rows, and the columns that best agree with
// the targets.
func (p *program) firstSet() (rows, cols int) {
	n := p.z.Rows
	agreement := tile.MulVecT(p.ctx, make([]float64, p.z.Cols), p.z, column(p.rows.lines, low))
	best := ranked(0, p.z.Cols, -1, func(j int) float64 { return p.cols.lines[j].pressure(agreement[j]) })
	sample := rand.New(rand.NewPCG(1, 1)).Perm(n)
	rows = min(firstRows, n)
	return p.choose(sample[:rows], best[:min(3*rows, len(best))])
}

// pressure is a column's activity as a share of its cost.
func (l *line) pressure(activity float64) float64 {
	if l.high == 0 {
		return math.Inf(1) // the intercept is always wanted
	}
	return math.Abs(activity) / l.high
}

// choose makes a working set of the chosen lines, or of all, and returns its size.
func (p *program) choose(rows, cols []int) (int, int) {
	cost := func(rows, cols int) float64 {
		if p.Equality {
			return float64(rows) * float64(rows) * float64(max(rows, cols))
		}
		return float64(rows) * float64(cols) * float64(min(rows, cols))
	}
	if cost(len(rows), len(cols)) > worthwhile*cost(p.z.Rows, p.z.Cols) {
		return p.z.Rows, p.z.Cols
	}
	return p.take(&p.rows, rows), p.take(&p.cols, cols)
}

func (p *program) take(f *family, chosen []int) int {
	if 5*len(chosen) >= 4*len(f.lines) {
		return len(f.lines)
	}
	slices.Sort(chosen) // which moves few of them
	p.bringForward(f, chosen)
	return len(chosen)
}

// revise checks the solution against the whole program. If enough lines outside
// the working set are violated, it makes the next set and returns their number.
func (m *interior) revise(result outcome, forget bool) (rows, cols, missing int) {
	p, rows, cols := m.p, m.z.Rows, m.z.Cols
	if rows == p.z.Rows && cols == p.z.Cols {
		return rows, cols, 0
	}
	// Each line's excess is its relative violation, and negative if it is met.
	colExcess := tile.MulVecT(p.ctx, make([]float64, p.z.Cols), p.z.RowRange(0, rows), m.alpha)
	for j, w := range colExcess {
		colExcess[j] = p.cols.lines[j].pressure(w) - 1
	}
	rowExcess := tile.MulVec(p.ctx, make([]float64, p.z.Rows), p.z.ColRange(0, cols), m.theta)
	for i, value := range rowExcess {
		if target := p.rows.lines[i].low; p.Equality {
			rowExcess[i] = math.Abs(value-target) - 1e-6
		} else {
			rowExcess[i] = 1 - value/target
		}
	}

	missing = countPositive(colExcess[cols:])
	if result != converged { // θ means nothing, and more columns are the only help
		if missing > 0 {
			cols = p.take(&p.cols, next(colExcess, cols, math.Inf(1), cols))
		}
		return rows, cols, missing
	}
	missing += countPositive(rowExcess[rows:])
	if missing < fewMissing {
		return rows, cols, 0
	}
	rowReach, colReach := nearRow, nearCol
	if !forget {
		rowReach, colReach = math.Inf(1), math.Inf(1)
	}
	basis := max(min(countAbove(rowExcess[:rows], -nearRow), countAbove(colExcess[:cols], -nearCol)), 32)
	rows, cols = p.choose(next(rowExcess, rows, rowReach, 2*basis), next(colExcess, cols, colReach, 2*basis))
	return rows, cols, missing
}

// next keeps the first lines that are within reach of their bounds, and adds up
// to limit of the others: the violated ones, and some that nearly are.
func next(excess []float64, first int, reach float64, limit int) []int {
	at := func(i int) float64 { return excess[i] }
	added := ranked(first, len(excess), -nearCol, at)
	return append(ranked(0, first, -reach, at), added[:min(limit, len(added))]...)
}

func countPositive(v []float64) int { return countAbove(v, 0) }

func countAbove(v []float64, floor float64) (count int) {
	for _, x := range v {
		if x > floor {
			count++
		}
	}
	return count
}
