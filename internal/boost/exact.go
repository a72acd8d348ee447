package boost

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/evidence"
	"github.com/minnorm/minnorm/internal/linear"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/program"
	"github.com/minnorm/minnorm/internal/stump"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/vec"
)

// A master solves an L1 program over all stumps, by column generation: it solves on a few
// that it stores, and the dual of that shows which others would do better.
type master struct {
	program.Problem
	matrix  *stump.Matrix
	scan    *stump.Scan
	columns []int // of X, in order
	held    float64

	interior, pivots int
}

// Exact is program.Solve for a classifier on stumps, which take the place of X.
func Exact(ctx context.Context, matrix *stump.Matrix, p program.Problem) (program.Solution, error) {
	const mostSolves = 1000
	m := &master{Problem: p, matrix: matrix, scan: matrix.NewScan(p.Y), held: p.Held}
	if err := m.warmUp(ctx); err != nil {
		return program.Solution{}, err
	}
	for solves, least := 0, math.Inf(1); solves < mostSolves; solves++ {
		par.Report(ctx, "column generation", solves, 0)
		s, err := m.solve(par.Quiet(ctx), m.Costs, m.RowWeights)
		if err != nil {
			return program.Solution{}, err
		}
		edges := m.edges(ctx, s.Dual)
		wanted, largest, err := m.price(ctx, s, edges)
		if err != nil {
			return program.Solution{}, err
		}
		if len(wanted) == 0 {
			return m.widen(s, largest/m.bound(s, edges))
		}
		// Columns go only when the objective has fallen, so that no set comes back.
		if value := m.objective(s); value < least*(1-1e-6) {
			least = value
			m.dropIdle(s, edges)
		}
		m.add(wanted[:min(len(wanted), max(len(m.columns), 128))])
	}
	return program.Solution{}, fmt.Errorf("%w: the program on stumps has not settled after %d solves; raise Tol",
		errs.ErrNoConvergence, mostSolves)
}

// warmUp starts from the constant, and the stumps that AdaBoost takes.
func (m *master) warmUp(ctx context.Context) error {
	s := OnStumps(m.matrix, m.Y, Options{Rule: LogOdds, Shrinkage: 1, RowWeights: m.counted()})
	for range min(m.matrix.Rows, 1000) {
		if err := s.Round(ctx); err != nil {
			return err
		}
	}
	m.add(append(s.Weights().Columns, 0))
	return nil
}

// counted returns a weight of 1 for each row that has any, or nil if there are no weights.
func (m *master) counted() (weights []float64) {
	for _, weight := range m.RowWeights {
		weights = append(weights, min(math.Ceil(weight), 1))
	}
	return weights
}

func (m *master) add(columns []int) {
	m.columns = append(m.columns, columns...)
	slices.Sort(m.columns)
	m.columns = slices.Compact(m.columns)
}

func (m *master) solve(ctx context.Context, costs, weights []float64) (program.Solution, error) {
	n, width := m.matrix.Rows, len(m.columns)
	m.X, m.Held = tile.Dense{}, m.held+par.MatrixBytes(n, width)+program.Bytes(ctx, n, width)
	if err := par.Grow(ctx, fmt.Sprintf("a program with %d rows and %d stumps", n, width), m.Held); err != nil {
		return program.Solution{}, err
	}
	var err error
	m.X, err = m.matrix.Gather(ctx, m.columns)
	if err != nil {
		return program.Solution{}, err
	}
	p := m.Problem
	p.Costs, p.RowWeights, p.Tol = costs, weights, m.Tol/2
	s, err := program.Solve(ctx, p)
	m.interior, m.pivots = m.interior+s.Interior, m.pivots+s.Pivots
	return s, err
}

// edges returns those of the stored columns, with their signs.
func (m *master) edges(ctx context.Context, dual []float64) []float64 {
	return tile.Combination(ctx, m.X, m.Signed(dual))
}

// bound is the edge that no column may pass, if the solution is to hold for all of them.
func (m *master) bound(s program.Solution, edges []float64) float64 {
	const cancelled = 1e-12
	switch {
	case s.Infeasible:
		return max(floats.Norm(edges, math.Inf(1)), cancelled)
	case m.IsSoft():
		return 1
	}
	return floats.Norm(edges, math.Inf(1))
}

// price returns the columns that the solution wants, and the largest edge of all.
func (m *master) price(ctx context.Context, s program.Solution, edges []float64) ([]int, float64, error) {
	wanted, largest, err := m.above(ctx, s.Dual, m.bound(s, edges))
	if err != nil || !s.Infeasible || len(wanted) == 0 {
		return wanted, largest, err
	}
	// A certificate may rest on two rows. A soft margin shows all that are in trouble.
	const cost = 10
	soft, err := m.solve(par.Quiet(ctx), vec.Filled(len(m.Y), cost), m.counted())
	if err != nil {
		return nil, 0, err
	}
	more, _, err := m.above(ctx, soft.Dual, 1)
	return slices.Concat(wanted[:1], more, wanted[1:]), largest, err
}

func (m *master) above(ctx context.Context, dual []float64, bound float64) ([]int, float64, error) {
	columns, largest, err := m.scan.Above(ctx, dual, bound*(1+min(m.Tol, 1e-9)/4))
	isStored := func(j int) bool {
		_, found := slices.BinarySearch(m.columns, j)
		return found
	}
	return slices.DeleteFunc(columns, isStored), largest, err
}

func (m *master) objective(s program.Solution) float64 {
	switch {
	case s.Infeasible:
		return math.Inf(1)
	case m.IsSoft():
		return floats.Sum(s.Dual)
	}
	return s.Norm
}

// dropIdle keeps the constant, and the columns that are near to having a weight.
func (m *master) dropIdle(s program.Solution, edges []float64) {
	const near = 0.7
	kept, bound := m.columns[:1], m.bound(s, edges)
	for at := 1; at < len(m.columns); at++ {
		if s.Weights[at] != 0 || math.Abs(edges[at]) >= near*bound {
			kept = append(kept, m.columns[at])
		}
	}
	m.columns = kept
}

// widen returns the solution on all columns, whose largest edge is so many times the bound.
func (m *master) widen(s program.Solution, ratio float64) (_ program.Solution, err error) {
	s.Interior, s.Pivots = m.interior, m.pivots
	if s.Infeasible {
		return s, nil
	}
	s.Weights = linear.Sparse{Columns: m.columns, Values: s.Weights}.Dense(m.matrix.Cols)
	s.Gap, err = evidence.GapOverMoreColumns(s.Gap, ratio, m.Tol)
	if m.IsSoft() && ratio > 1+1e-12 {
		floats.Scale(1/ratio, s.Dual)
	}
	return s, err
}
