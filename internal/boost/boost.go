// Package boost makes the rounds of boosting. It finds the column with the largest
// edge at much less than the cost of a pass over the data.
package boost

import (
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/linear"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

// A Rule returns the size of a step, times M, from that of the edge, over M.
type Rule func(edge float64) float64

// Edge is the talk's rule.
func Edge(edge float64) float64 { return edge }

// LogOdds is AdaBoost's rule, kept finite for a perfect column.
func LogOdds(edge float64) float64 { return math.Atanh(min(edge, 1-0x1p-52)) }

// Fixed ignores the edge.
func Fixed(float64) float64 { return 1 }

// A State is boosting under way. The zero value has no rows, and can only be read.
type State struct {
	rule      Rule
	shrinkage float64
	search    *Search
	columns   tile.Dense // of x, as rows, signed by y and divided by unit
	unit      float64
	largest   float64 // M

	// What follows is all in those units.
	rounds    int
	weights   []float64
	norm      float64
	values    []float64 // yᵢ·xᵢᵀθ
	least     float64   // of the values
	eta       []float64
	total     float64 // of exp(least − value)
	bound     float64
	boundsEta []float64
}

// New starts from θ = 0, on its own copy of the rows.
func New(rows tile.Dense, labels []float64, rule Rule, shrinkage float64) (State, error) {
	s := State{
		rule: rule, shrinkage: shrinkage, columns: rows.Transposed(), bound: math.Inf(1),
		weights: make([]float64, rows.Cols), values: make([]float64, rows.Rows), eta: make([]float64, rows.Rows),
	}
	tile.ScaleCols(s.columns, labels)
	s.unit = simd.Normalise(s.columns.Data)
	if s.unit < 1e-280 {
		return State{}, fmt.Errorf("%w: the entries of x are so small that the weights would overflow; rescale x",
			errs.ErrNotFinite)
	}
	s.largest, s.search = simd.Largest(s.columns.Data), NewSearch(s.columns)
	s.reweigh()
	return s, nil
}

// Round moves one weight.
func (s *State) Round(ctx context.Context) error {
	// The running sums are taken afresh this often, so that they cannot drift.
	const betweenSums = 1024
	j, edge, err := s.search.Best(ctx, s.eta)
	if err != nil {
		return err
	}
	if math.Abs(edge) < s.bound {
		s.bound, s.boundsEta = math.Abs(edge), append(s.boundsEta[:0], s.eta...)
	}
	step := s.step(edge)
	s.norm += math.Abs(s.weights[j]+step) - math.Abs(s.weights[j])
	s.weights[j] += step
	simd.Axpy(s.values, s.columns.Row(j), step)
	s.rounds++
	if s.rounds%betweenSums == 0 {
		clear(s.values)
		for _, j := range s.Support() {
			simd.Axpy(s.values, s.columns.Row(j), s.weights[j])
		}
		s.norm = floats.Norm(s.weights, 1)
	}
	s.reweigh()
	return nil
}

func (s *State) step(edge float64) float64 {
	if edge == 0 {
		return 0
	}
	return math.Copysign(s.shrinkage*s.rule(math.Abs(edge)/s.largest)/s.largest, edge)
}

// reweigh sets η. Measured from the least value, no exponential overflows.
func (s *State) reweigh() {
	s.least = floats.Min(s.values)
	copy(s.eta, s.values)
	floats.AddConst(-s.least, s.eta)
	simd.Exp(s.eta, -1)
	s.total = floats.Sum(s.eta)
	floats.Scale(1/s.total, s.eta)
}

// Rows returns the number of rows.
func (s *State) Rows() int { return len(s.values) }

// Rounds returns the number of rounds so far.
func (s *State) Rounds() int { return s.rounds }

// Largest returns M, the largest entry of x in size.
func (s *State) Largest() float64 { return s.largest * s.unit }

// Weights returns a copy of θ.
func (s *State) Weights() []float64 {
	return floats.ScaleTo(make([]float64, len(s.weights)), 1/s.unit, s.weights)
}

// Support returns the columns whose weight is not zero.
func (s *State) Support() []int { return linear.Support(s.weights) }

// Separates reports whether there is no training error.
func (s *State) Separates() bool { return s.least > 0 }

// Margin returns minᵢ yᵢ·xᵢᵀθ/‖θ‖₁, or 0 while θ = 0.
func (s *State) Margin() float64 {
	if s.norm <= 0 {
		return 0
	}
	return s.least / s.norm * s.unit
}

// Bound returns the least edge so far, and the η that had it, which must not be changed.
func (s *State) Bound() (edge float64, eta []float64) { return s.bound * s.unit, s.boundsEta }

// Errors counts the rows with yᵢ·xᵢᵀθ ≤ 0.
func (s *State) Errors() int { return floats.Count(func(v float64) bool { return v <= 0 }, s.values) }

// Loss returns the mean of exp(−yᵢ·xᵢᵀθ).
func (s *State) Loss() float64 { return math.Exp(-s.least) * s.total / float64(len(s.values)) }
