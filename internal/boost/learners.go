package boost

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/linear"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

// Running sums are taken afresh after this many moves, so that they cannot drift.
const betweenSums = 1024

// greedy is steepest descent in ℓ1: it moves the one weight whose column has the largest edge.
type greedy struct {
	search *Search
	theta  []float64
	norm   float64
	moves  int
	column int
	sign   float64
}

func newGreedy(columns tile.Dense) *greedy {
	return &greedy{search: NewSearch(columns), theta: make([]float64, columns.Rows)}
}

func (g *greedy) edge(ctx context.Context, eta []float64) (float64, error) {
	column, edge, err := g.search.Best(ctx, eta)
	g.column, g.sign = column, math.Copysign(1, edge)
	return math.Abs(edge), err
}

func (g *greedy) move(step float64, values []float64) float64 {
	j, columns := g.column, g.search.columns
	step *= g.sign
	g.norm += math.Abs(g.theta[j]+step) - math.Abs(g.theta[j])
	g.theta[j] += step
	simd.Axpy(values, columns.Row(j), step)
	g.moves++
	if g.moves%betweenSums == 0 {
		clear(values)
		for _, j := range linear.Support(g.theta) {
			simd.Axpy(values, columns.Row(j), g.theta[j])
		}
		g.norm = floats.Norm(g.theta, 1)
	}
	return g.norm
}

func (g *greedy) weights() []float64 { return g.theta }

// steepest is steepest descent in ℓq, above q = 1. With v the columns' edges, its
// direction is sign(v)·|v/‖v‖|^(q′−1).
type steepest struct {
	columns          tile.Dense
	q                float64
	theta, direction []float64
	values           []float64 // that the direction gives
}

func newSteepest(columns tile.Dense, q float64) *steepest {
	p := columns.Rows
	return &steepest{
		columns: columns, q: q,
		theta: make([]float64, p), direction: make([]float64, p), values: make([]float64, columns.Cols),
	}
}

func (s *steepest) longestRow() (longest float64) {
	row := make([]float64, s.columns.Rows)
	for i := range s.columns.Cols {
		for j := range row {
			row[j] = s.columns.Row(j)[i]
		}
		longest = max(longest, linear.Norm(row, linear.Conjugate(s.q)))
	}
	return longest
}

func (s *steepest) edge(ctx context.Context, eta []float64) (float64, error) {
	edges, power := tile.MulVec(ctx, s.direction, s.columns, eta), 1/(s.q-1)
	largest, sum := simd.Largest(edges), 0.0
	if largest == 0 {
		return 0, ctx.Err()
	}
	for j, v := range edges {
		if v != 0 {
			s.direction[j] = math.Copysign(math.Pow(math.Abs(v)/largest, power), v)
			sum += s.direction[j] * v / largest
		}
	}
	length := math.Pow(sum, 1/s.q)
	floats.Scale(1/length, s.direction)
	tile.MulVecT(ctx, s.values, s.columns, s.direction)
	return largest * sum / length, ctx.Err()
}

func (s *steepest) move(step float64, values []float64) float64 {
	simd.Axpy(s.theta, s.direction, step)
	simd.Axpy(values, s.values, step)
	return linear.Norm(s.theta, s.q)
}

func (s *steepest) weights() []float64 { return s.theta }
