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

// A master solves an L1 program over all stumps by column generation. It solves the restricted master problem
// on a few stored stumps, and the dual solution shows which other stumps would improve the objective.
type master struct {
	program.Problem
	matrix  *stump.Matrix
	scan    *stump.Scan
	columns []int // the stumps that X stores, as sorted columns of matrix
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
		// Columns are dropped only after the objective has fallen, so that the method cannot cycle.
		if value := m.objective(s); value < least*(1-1e-6) {
			least = value
			m.dropIdle(s, edges)
		}
		m.add(wanted[:min(len(wanted), max(len(m.columns), 128))])
	}
	return program.Solution{}, fmt.Errorf("%w: column generation still finds better stumps after %d rounds, "+
		"with Tol = %g; raise Tol", errs.ErrNoConvergence, mostSolves, m.Tol)
}

// warmUp chooses the first columns: the constant, and the stumps that a short run of AdaBoost selects.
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

// counted returns 1 for each row of positive weight and 0 for the others, or nil without row weights.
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

// edges returns the signed edges of the stored columns under the given dual solution.
func (m *master) edges(ctx context.Context, dual []float64) []float64 {
	return tile.Combination(ctx, m.X, m.Signed(dual))
}

// bound returns the largest edge that any column may have if the solution is to hold for all columns.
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

// price is the pricing step. It returns the columns that should be added, and the largest edge of any column.
func (m *master) price(ctx context.Context, s program.Solution, edges []float64) ([]int, float64, error) {
	wanted, largest, err := m.above(ctx, s.Dual, m.bound(s, edges))
	if err != nil || !s.Infeasible || len(wanted) == 0 {
		return wanted, largest, err
	}
	// A certificate of infeasibility may involve only two rows, and so suggest few columns. The dual of a
	// soft margin involves every row that is hard to separate.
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

// dropIdle drops the columns that have no weight and whose edge is well below the bound. It keeps the
// constant.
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

// widen extends a solution on the stored columns to all columns. ratio is the largest edge of any column,
// divided by the bound.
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
