// Package boost runs boosting, which is steepest descent on the exponential loss.
//
// Each round has a probability vector η over the rows. The edge of column j is |Σ ηᵢyᵢxᵢⱼ|, its weighted
// correlation with the labels. The package finds the column with the largest edge at much less than the cost
// of a pass over the data. M denotes the largest dual norm of a row.
package boost

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/linear"
	"github.com/minnorm/minnorm/internal/scalar"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/stump"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/vec"
)

// A Rule chooses the step size. It is given the edge divided by M, and returns the step multiplied by M.
type Rule func(edge float64) float64

// Edge makes the step proportional to the edge, as in Liang's talk "Theory for Minimum Norm Interpolation".
func Edge(edge float64) float64 { return edge }

// LogOdds is AdaBoost's rule, kept finite for a perfect column.
func LogOdds(edge float64) float64 { return math.Atanh(min(edge, 1-scalar.Epsilon)) }

// Fixed ignores the edge.
func Fixed(float64) float64 { return 1 }

// Options say how to boost.
type Options struct {
	Rule         Rule
	Shrinkage, Q float64
	RowWeights   []float64 // finite; nil means all 1
}

// A learner chooses and takes the steps of θ. Its data have each row multiplied by its label, and are divided
// by a common scale, State.unit.
type learner interface {
	// edge returns the dual norm of Σ ηᵢyᵢxᵢ, and remembers the direction that attains it.
	edge(ctx context.Context, eta []float64) (float64, error)
	// move takes a step of the given size in that direction, updates each yᵢ·xᵢᵀθ in values, and returns ‖θ‖.
	move(step float64, values []float64) float64
	// weights returns a copy of θ.
	weights() linear.Sparse
}

// A State is a boosting run in progress. The zero value has no rows, and can only be read.
type State struct {
	Options
	learner learner
	unit    float64
	largest float64 // M
	// handicaps holds −log(weight/mean weight) for each row, or is nil without row weights. Adding it to a
	// row's value multiplies that row's exponential loss by its relative weight.
	handicaps []float64

	// The remaining fields refer to the data divided by unit.
	rounds    int
	norm      float64
	values    []float64 // yᵢ·xᵢᵀθ
	least     float64   // the least value among rows of positive weight
	lowest    float64   // the least sum of a value and its handicap
	eta       []float64
	total     float64 // Σ exp(lowest − value − handicap), which normalises η
	bound     float64
	boundsEta []float64
}

// New starts from θ = 0, on its own copy of the rows.
func New(rows tile.Dense, labels []float64, o Options) (State, error) {
	columns := rows.Transposed()
	signs := slices.Clone(labels)
	for i, weight := range o.RowWeights {
		if weight == 0 { // a row of zero weight must not affect M
			signs[i] = 0
		}
	}
	tile.ScaleCols(columns, signs)
	unit := simd.Normalise(columns.Data)
	if unit < 1e-280 {
		return State{}, fmt.Errorf("%w: the entries of x are so small that the weights would overflow; rescale x",
			errs.ErrNotFinite)
	}
	if o.Q == 1 {
		return start(&greedy{dictionary: NewSearch(columns)}, rows.Rows, unit, simd.Largest(columns.Data), o), nil
	}
	l := newSteepest(columns, o.Q)
	return start(l, rows.Rows, unit, l.longestRow(), o), nil
}

// OnStumps starts boosting on decision stumps from θ = 0, in the L1 norm.
func OnStumps(m *stump.Matrix, labels []float64, o Options) State {
	return start(&greedy{dictionary: newStumps(m, labels)}, m.Rows, 1, 1, o)
}

// RowBytes is the memory that boosting on stumps needs for each row.
const RowBytes = 64

func start(l learner, n int, unit, largest float64, o Options) State {
	s := State{
		Options: o, learner: l, unit: unit, largest: largest, bound: math.Inf(1),
		values: make([]float64, n), eta: make([]float64, n),
	}
	if o.RowWeights != nil {
		heaviest := floats.Max(o.RowWeights)
		logMean := math.Log(heaviest) + math.Log(floats.Sum(vec.Scaled(1/heaviest, o.RowWeights))/float64(n))
		s.handicaps = vec.Map(o.RowWeights, func(weight float64) float64 { return logMean - math.Log(weight) })
	}
	s.reweigh()
	return s
}

// Round takes one step.
func (s *State) Round(ctx context.Context) error {
	edge, err := s.learner.edge(ctx, s.eta)
	if err != nil {
		return err
	}
	if edge < s.bound {
		s.bound, s.boundsEta = edge, append(s.boundsEta[:0], s.eta...)
	}
	s.rounds++
	if edge > 0 {
		s.norm = s.learner.move(s.Shrinkage*s.Rule(edge/s.largest)/s.largest, s.values)
		s.reweigh()
	}
	return nil
}

// IsStuck reports whether a round has found every edge to be zero. No later one can move a weight.
func (s *State) IsStuck() bool { return s.bound == 0 }

// Idle advances the round count of a stuck state, whose rounds need no work, until done returns true or for
// at most the given number of rounds. It reports whether done returned true. If not, it restores the count.
func (s *State) Idle(most int, done func() bool) bool {
	before := s.rounds
	for range most {
		if s.rounds++; done() {
			return true
		}
	}
	s.rounds = before
	return false
}

// reweigh recomputes η. It subtracts the least value before it takes exponentials, so that none overflows.
func (s *State) reweigh() {
	copy(s.eta, s.values)
	if s.handicaps != nil {
		floats.Add(s.eta, s.handicaps)
	}
	if s.lowest, s.least = simd.Least(s.eta), math.Inf(1); s.handicaps == nil {
		s.least = s.lowest
	}
	for i, weight := range s.RowWeights {
		if weight > 0 && s.values[i] < s.least {
			s.least = s.values[i]
		}
	}
	floats.AddConst(-s.lowest, s.eta)
	simd.Exp(s.eta, -1)
	s.total = floats.Sum(s.eta)
	floats.Scale(1/s.total, s.eta)
}

// Rows returns the number of rows.
func (s *State) Rows() int { return len(s.values) }

// Rounds returns the number of rounds so far.
func (s *State) Rounds() int { return s.rounds }

// Largest returns M, the largest dual norm of a row.
func (s *State) Largest() float64 { return s.largest * s.unit }

// Weights returns a copy of θ.
func (s *State) Weights() linear.Sparse {
	if s.learner == nil {
		return linear.Sparse{}
	}
	theta := s.learner.weights()
	floats.Scale(1/s.unit, theta.Values)
	return theta
}

// Separates reports whether there is no training error.
func (s *State) Separates() bool { return s.least > 0 }

// Margin returns minᵢ yᵢ·xᵢᵀθ/‖θ‖, or 0 while θ = 0.
func (s *State) Margin() float64 {
	if s.norm <= 0 {
		return 0
	}
	return s.least / s.norm * s.unit
}

// Bound returns the least edge of any round so far, which is an upper bound on the best margin, and the η of
// that round. The caller must not change η.
func (s *State) Bound() (edge float64, eta []float64) { return s.bound * s.unit, s.boundsEta }

// Errors counts the rows of positive weight that have yᵢ·xᵢᵀθ ≤ 0.
func (s *State) Errors() (count int) {
	for i, v := range s.values {
		if v <= 0 && (s.RowWeights == nil || s.RowWeights[i] > 0) {
			count++
		}
	}
	return count
}

// Copies returns the total row weight divided by the least positive one. That is the number of rows if each
// weight is read as a count of copies.
func (s *State) Copies() float64 {
	if s.RowWeights == nil {
		return float64(s.Rows())
	}
	return floats.Sum(s.RowWeights) / floats.Min(vec.Pick(s.RowWeights, vec.Support(s.RowWeights)))
}

// Loss returns the mean of exp(−yᵢ·xᵢᵀθ).
func (s *State) Loss() float64 { return math.Exp(-s.lowest) * s.total / float64(len(s.values)) }
