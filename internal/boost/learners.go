package boost

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/linear"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/stump"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/vec"
)

// Running sums are recomputed after this many moves, so that rounding errors cannot accumulate.
const betweenSums = 1024

// A dictionary is the set of columns that boosting chooses from. Each entry is multiplied by its row's label.
type dictionary interface {
	// Best returns the first column of largest edge, and that edge with its sign.
	Best(ctx context.Context, eta []float64) (column int, edge float64, err error)
	// Column returns column j. The slice is valid until the next call of either method.
	Column(j int) []float64
}

// stumps is the dictionary of all decision stumps. It computes a column only when that is asked for.
type stumps struct {
	matrix         *stump.Matrix
	scan           *stump.Scan
	labels, column []float64
	held           int // the index of the stump that is in column
}

func newStumps(m *stump.Matrix, labels []float64) *stumps {
	return &stumps{matrix: m, scan: m.NewScan(labels), labels: labels, column: slices.Clone(labels)}
}

func (s *stumps) Best(ctx context.Context, eta []float64) (int, float64, error) {
	j, err := s.scan.Best(ctx, eta)
	return j, simd.Dot(s.Column(j), eta), err
}

func (s *stumps) Column(j int) []float64 {
	if j != s.held {
		s.matrix.Column(s.column, j, s.labels)
		s.held = j
	}
	return s.column
}

// greedy is steepest descent in ℓ1: it moves the one weight whose column has the largest edge.
type greedy struct {
	dictionary
	theta  linear.Sparse
	norm   float64
	moves  int
	column int
	sign   float64
}

func (g *greedy) edge(ctx context.Context, eta []float64) (float64, error) {
	column, edge, err := g.Best(ctx, eta)
	g.column, g.sign = column, math.Copysign(1, edge)
	return math.Abs(edge), err
}

func (g *greedy) move(step float64, values []float64) float64 {
	before, after := g.theta.Add(g.column, g.sign*step)
	g.norm += math.Abs(after) - math.Abs(before)
	simd.Axpy(values, g.Column(g.column), g.sign*step)
	g.moves++
	if g.moves%betweenSums == 0 {
		clear(values)
		for at, j := range g.theta.Columns {
			simd.Axpy(values, g.Column(j), g.theta.Values[at])
		}
		g.norm = floats.Norm(g.theta.Values, 1)
	}
	return g.norm
}

func (g *greedy) weights() linear.Sparse {
	return linear.Sparse{Columns: slices.Clone(g.theta.Columns), Values: slices.Clone(g.theta.Values)}
}

// steepest is steepest descent in the ℓq norm, for q > 1. With v the columns' signed edges and q′ the
// conjugate exponent of q, its direction is sign(v)·|v/‖v‖|^(q′−1).
type steepest struct {
	columns          tile.Dense
	q                float64
	theta, direction []float64
	values           []float64 // the change of each yᵢ·xᵢᵀθ for a unit step along direction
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
		longest = max(longest, vec.Norm(row, vec.Conjugate(s.q)))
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
	return vec.Norm(s.theta, s.q)
}

func (s *steepest) weights() linear.Sparse { return linear.NewSparse(s.theta) }
