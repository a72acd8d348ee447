package minnorm

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/boost"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

// A StepRule says how far a round of boosting moves a weight, given the edge e
// of its column and M = max|xᵢⱼ|. Shrinkage multiplies each.
type StepRule int

const (
	// EdgeStep is the talk's, e/M². The guarantees of [Boost] are for this rule.
	EdgeStep StepRule = iota
	// AdaBoostStep is the classical log-odds, ½·log((M + e)/(M − e))/M. A
	// perfect column, whose log-odds are infinite, gets about 18/M.
	AdaBoostStep
	// FixedStep is sign(e)/M, and wants a small Shrinkage.
	FixedStep
)

// BoostOptions says how to boost. A nil pointer means the defaults.
type BoostOptions struct {
	Rule StepRule
	// Shrinkage, at most 1, scales every step; 0 means 1.
	Shrinkage float64
	// MaxRounds limits each Run; 0 means a million.
	MaxRounds int
}

func (o *BoostOptions) resolve() (BoostOptions, error) {
	r := orZero(o)
	r.Shrinkage, r.MaxRounds = cmp.Or(r.Shrinkage, 1), cmp.Or(r.MaxRounds, 1_000_000)
	switch {
	case r.Rule < EdgeStep || r.Rule > FixedStep:
		return r, fmt.Errorf("%w: Rule is %d; use EdgeStep, AdaBoostStep or FixedStep", ErrArgument, r.Rule)
	case r.MaxRounds < 0:
		return r, fmt.Errorf("%w: MaxRounds is %d; it must not be negative", ErrArgument, r.MaxRounds)
	}
	return r, inRange("Shrinkage", r.Shrinkage, 0, 1)
}

// Boost is greedy coordinate descent on the exponential loss. From θ = 0, each
// round weights the rows by ηᵢ ∝ exp(−yᵢ·xᵢᵀθ), takes the column j with the
// largest edge |Σ ηᵢyᵢxᵢⱼ|, the first of equals, and moves θⱼ. With small steps,
// its margin tends to that of the [MinL1Classifier].
//
// A Boost is a stepper, and not safe for concurrent use. None of its accessors
// makes a pass over the data.
type Boost struct {
	options BoostOptions
	search  *boost.Search
	columns tile.Dense // of x, as rows, signed by y and divided by unit
	unit    float64
	largest float64 // M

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

// NewBoost starts boosting on the labels y, which are +1 and −1. It holds 12
// bytes for each entry of x, within the default memory limit of [Compute].
func NewBoost(x mat.Matrix, y mat.Vector, o *BoostOptions) (*Boost, error) {
	options, err := o.resolve()
	if err != nil {
		return nil, err
	}
	n, p, err := dimsWithVector(x, y)
	if err != nil {
		return nil, err
	}
	if err := par.Claim(context.Background(), fmt.Sprintf("boosting on %d rows and %d columns", n, p), boost.Bytes(n, p)+borrowBytes(x)); err != nil {
		return nil, err
	}
	rows, err := borrow("x", x)
	if err != nil {
		return nil, err
	}
	labels, err := readVector("y", y)
	if err := cmp.Or(err, checkLabels(labels, false)); err != nil {
		return nil, err
	}
	b := &Boost{
		options: options, columns: rows.Transposed(), bound: math.Inf(1),
		weights: make([]float64, p), values: make([]float64, n), eta: make([]float64, n),
	}
	tile.ScaleCols(b.columns, labels)
	if b.unit = normalise(b.columns.Data); b.unit < 1e-280 {
		return nil, fmt.Errorf("%w: the entries of x are so small that the weights would overflow; rescale x", ErrNotFinite)
	}
	b.largest, b.search = simd.Largest(b.columns.Data), boost.NewSearch(b.columns)
	b.reweigh()
	return b, nil
}

// Run boosts until done, which it asks before each round. After MaxRounds it
// returns [ErrNoConvergence]. Whatever it returns, the state can be read, and
// Run called again.
func (b *Boost) Run(ctx context.Context, done func(*Boost) bool) error {
	const betweenReports = 256
	if b.search == nil {
		return errZeroValue
	}
	if done == nil {
		return fmt.Errorf("%w: done is nil; pass a rule such as UntilInterpolation()", ErrArgument)
	}
	if err := par.Claim(ctx, "boosting", 0); err != nil {
		return err
	}
	for round := 0; !done(b); round++ {
		if round == b.options.MaxRounds {
			return fmt.Errorf("%w: after %d rounds the margin is %.4g and its bound %.4g; Run again, raise MaxRounds, or keep Shrinkage within UntilMargin's eps; a bound near zero means that the data may not be separable, which NewMinL1Classifier decides",
				ErrNoConvergence, b.rounds, b.Margin(), b.MarginBound())
		}
		if round%betweenReports == 0 {
			par.Report(ctx, "boosting", b.rounds, 0)
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := b.round(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (b *Boost) round(ctx context.Context) error {
	// The running sums are taken afresh this often, so that they cannot drift.
	const betweenSums = 1024
	j, edge, err := b.search.Best(ctx, b.eta)
	if err != nil {
		return err
	}
	if math.Abs(edge) < b.bound {
		b.bound, b.boundsEta = math.Abs(edge), append(b.boundsEta[:0], b.eta...)
	}
	step := b.step(edge)
	b.norm += math.Abs(b.weights[j]+step) - math.Abs(b.weights[j])
	b.weights[j] += step
	simd.Axpy(b.values, b.columns.Row(j), step)
	if b.rounds++; b.rounds%betweenSums == 0 {
		clear(b.values)
		for _, j := range support(b.weights) {
			simd.Axpy(b.values, b.columns.Row(j), b.weights[j])
		}
		b.norm = floats.Norm(b.weights, 1)
	}
	b.reweigh()
	return nil
}

func (b *Boost) step(edge float64) float64 {
	const almostOne = 1 - 0x1p-52
	if edge == 0 {
		return 0
	}
	size := math.Abs(edge) / b.largest
	switch b.options.Rule {
	case AdaBoostStep:
		size = math.Atanh(min(size, almostOne))
	case FixedStep:
		size = 1
	}
	return math.Copysign(b.options.Shrinkage*size/b.largest, edge)
}

// reweigh sets η. Measured from the least value, no exponential overflows.
func (b *Boost) reweigh() {
	b.least = floats.Min(b.values)
	copy(b.eta, b.values)
	floats.AddConst(-b.least, b.eta)
	simd.Exp(b.eta, -1)
	b.total = floats.Sum(b.eta)
	floats.Scale(1/b.total, b.eta)
}

// UntilRound stops once t rounds have been made in all.
func UntilRound(t int) func(*Boost) bool { return func(b *Boost) bool { return b.rounds >= t } }

// UntilInterpolation stops once there is no training error.
func UntilInterpolation() func(*Boost) bool { return func(b *Boost) bool { return b.least > 0 } }

// UntilMargin stops once Margin ≥ (1 − eps)·MarginBound, which proves that the
// margin is within that factor of the best. That is sure to come only on
// separable data, with Shrinkage ≤ eps. eps is a share: 0.1 asks for 90%.
func UntilMargin(eps float64) func(*Boost) bool {
	return func(b *Boost) bool { return b.least > 0 && b.Margin() >= (1-eps)*b.MarginBound() }
}

// Rounds returns the number of rounds so far.
func (b *Boost) Rounds() int { return b.rounds }

// Weights returns θ.
func (b *Boost) Weights() *mat.VecDense {
	weights := copyVector(b.weights)
	floats.Scale(1/b.unit, weights.RawVector().Data)
	return weights
}

// Support returns the features in use: the columns whose weight is not zero.
func (b *Boost) Support() []int { return support(b.weights) }

// Margin returns minᵢ yᵢ·xᵢᵀθ/‖θ‖₁, or 0 while θ = 0.
func (b *Boost) Margin() float64 {
	if b.norm <= 0 {
		return 0
	}
	return b.least / b.norm * b.unit
}

// MarginBound returns the least edge so far, which no θ's margin can exceed. It
// is +Inf before the first round.
func (b *Boost) MarginBound() float64 { return b.bound * b.unit }

// Dual returns the η whose largest edge is MarginBound. It is empty before the
// first round.
func (b *Boost) Dual() *mat.VecDense { return copyVector(b.boundsEta) }

// TrainingErrors counts the rows with yᵢ·xᵢᵀθ ≤ 0.
func (b *Boost) TrainingErrors() int {
	return floats.Count(func(v float64) bool { return v <= 0 }, b.values)
}

// Loss returns the mean of exp(−yᵢ·xᵢᵀθ). In a long run it underflows to zero,
// which boosting itself does not feel.
func (b *Boost) Loss() float64 { return math.Exp(-b.least) * b.total / float64(len(b.values)) }

// RoundsToInterpolate returns the rounds within which EdgeStep is sure to leave
// no training error, if the data have the given L1 margin κ:
//
//	2M²·log(n·e/0.99)/(Shrinkage·κ²).
//
// It is NaN for the other rules, and +Inf if the margin is not positive.
func (b *Boost) RoundsToInterpolate(margin float64) float64 {
	return b.guarantee(margin, 1/0.99) / b.options.Shrinkage
}

// RoundsToMargin is likewise the rounds within which Margin reaches (1 − ε)·κ,
// where ε is the Shrinkage:
//
//	2M²·log(1.01·n·e)/(ε²·κ²).
func (b *Boost) RoundsToMargin(margin float64) float64 {
	return b.guarantee(margin, 1.01) / (b.options.Shrinkage * b.options.Shrinkage)
}

func (b *Boost) guarantee(margin, spare float64) float64 {
	if b.options.Rule != EdgeStep {
		return math.NaN()
	}
	return 2 * math.Log(spare*float64(len(b.values))*math.E) * math.Pow(b.largest*b.unit/max(margin, 0), 2)
}
