package minnorm

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/boost"
	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/linear"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/stump"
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

var stepRules = [...]boost.Rule{EdgeStep: boost.Edge, AdaBoostStep: boost.LogOdds, FixedStep: boost.Fixed}

// BoostOptions says how to boost. A nil pointer means the defaults.
type BoostOptions struct {
	Rule StepRule
	// Shrinkage, at most 1, scales every step; 0 means 1.
	Shrinkage float64
	// MaxRounds limits each Run; 0 means a million.
	MaxRounds int
	// Q makes each round a step of steepest descent in the ℓq norm, up to +Inf; 0 means 1.
	// Any other needs EdgeStep and a stored matrix. With v = Σ ηᵢyᵢxᵢ and q′ = q/(q − 1),
	// the edge is ‖v‖_q′, M is maxᵢ‖xᵢ‖_q′, and θ moves along sign(v)·|v|^(q′−1): the
	// gradient at 2, and its sign at +Inf. Margins and guarantees are then in that norm.
	Q float64
	// RowWeights multiply each row's loss, so a weight of 2 acts like the row given twice. A weight of 0
	// drops the row from the margin and the training errors too. They must be finite, and nil means all 1.
	// In the guarantees, n is then the total weight over the least that is not zero.
	RowWeights mat.Vector
}

func (o *BoostOptions) resolve() (BoostOptions, error) {
	r := input.OrZero(o)
	r.Shrinkage, r.MaxRounds = cmp.Or(r.Shrinkage, 1), cmp.Or(r.MaxRounds, 1_000_000)
	r.Q = cmp.Or(r.Q, 1)
	switch {
	case !(r.Q >= 1):
		return r, fmt.Errorf("%w: Q is %v; it must be from 1 to +Inf", ErrArgument, r.Q)
	case r.Q != 1 && r.Rule != EdgeStep:
		return r, fmt.Errorf("%w: Q is %v, which needs EdgeStep as the Rule", ErrArgument, r.Q)
	case r.Rule < EdgeStep || r.Rule > FixedStep:
		return r, fmt.Errorf("%w: Rule is %d; use EdgeStep, AdaBoostStep or FixedStep", ErrArgument, r.Rule)
	case r.MaxRounds < 0:
		return r, fmt.Errorf("%w: MaxRounds is %d; it must not be negative", ErrArgument, r.MaxRounds)
	}
	return r, input.InRange("Shrinkage", r.Shrinkage, 0, 1)
}

// Boost is boosting, of which AdaBoost is one case: greedy coordinate descent on the exponential loss. It
// starts from the weights θ = 0. Each round weights the rows by ηᵢ ∝ exp(−yᵢ·xᵢᵀθ), finds the first column
// j with the largest edge |Σ ηᵢyᵢxᵢⱼ|, and moves θⱼ. With small steps, its margin converges to that of the
// [MinL1Classifier].
//
// A Boost changes as it runs, and is not safe for concurrent use. None of its accessors
// makes a pass over the training data. To save what it has learnt on [Stumps], make
// an [Ensemble] of its Weights.
type Boost struct {
	options BoostOptions
	state   boost.State
	columns int
	stumps  *Stumps // if x is
}

// NewBoost starts boosting on the labels y, which are +1 and −1. It holds 12
// bytes for each entry of x, within the default memory limit of [Compute].
// On [Stumps] it holds up to 64 for each row, and AdaBoostStep is discrete AdaBoost.
func NewBoost(x mat.Matrix, y mat.Vector, o *BoostOptions) (*Boost, error) {
	options, err := o.resolve()
	n, p, shapes := input.DimsWithVector(x, y)
	if err := cmp.Or(err, shapes); err != nil {
		return nil, err
	}
	b, bytes := &Boost{options: options, columns: p}, boost.Bytes(n, p)+input.BorrowBytes(x)
	if s, ok := x.(*Stumps); ok {
		if options.Q != 1 {
			return nil, fmt.Errorf("%w: Q is %v, which needs a stored matrix; on Stumps leave it at 0",
				ErrArgument, options.Q)
		}
		b.stumps, bytes = s, boost.RowBytes*float64(n)
	}
	if err := par.ClaimDefault(fmt.Sprintf("boosting on %d rows and %d columns", n, p), bytes); err != nil {
		return nil, err
	}
	labels, err := input.Labels(y, false)
	if err != nil {
		return nil, err
	}
	how := boost.Options{Rule: stepRules[options.Rule], Shrinkage: options.Shrinkage, Q: options.Q}
	if how.RowWeights, err = input.Weights("RowWeights", options.RowWeights, n); err != nil {
		return nil, err
	}
	if err := input.AllFinite("RowWeights", how.RowWeights); err != nil {
		return nil, err
	}
	if b.stumps != nil {
		b.state = boost.OnStumps(&b.stumps.matrix, labels, how)
		return b, nil
	}
	rows, err := input.Borrow(context.Background(), "x", x)
	if err != nil {
		return nil, err
	}
	b.state, err = boost.New(rows, labels, how)
	return input.OrNil(b, err)
}

// Run makes rounds until done returns true, and calls done before each. After MaxRounds it returns
// [ErrNoConvergence]. Whatever it returns, the state can be read, and Run can be called again.
//
// If every edge is zero, no round can change the weights, and Run returns [ErrNotSeparable]. There is one
// exception: if some weight is not zero and done is only waiting for a number of rounds, Run counts those
// rounds and returns nil.
func (b *Boost) Run(ctx context.Context, done func(*Boost) bool) error {
	const betweenReports = 256
	if b.state.Rows() == 0 {
		return errs.ErrZeroValue
	}
	if done == nil {
		return fmt.Errorf("%w: done is nil; pass a rule such as UntilInterpolation()", ErrArgument)
	}
	if err := par.Claim(ctx, "boosting", 0); err != nil {
		return err
	}
	for round := 0; !done(b); round++ {
		if b.state.IsStuck() {
			if len(b.Support()) > 0 && b.state.Idle(b.options.MaxRounds-round, func() bool { return done(b) }) {
				return nil
			}
			return fmt.Errorf("%w: after %d rounds every column has an edge of zero, so the weights are final and "+
				"no combination of the columns separates the labels; add columns", ErrNotSeparable, b.Rounds())
		}
		if round == b.options.MaxRounds {
			return fmt.Errorf("%w: after %d rounds the margin is %.4g and its bound %.4g; "+
				"Run again, raise MaxRounds, or keep Shrinkage within UntilMargin's eps; "+
				"a bound near zero means that the data may not be separable, which NewMinL1Classifier decides",
				ErrNoConvergence, b.Rounds(), b.Margin(), b.MarginBound())
		}
		if round%betweenReports == 0 {
			par.Report(ctx, "boosting", b.Rounds(), 0)
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := b.state.Round(ctx); err != nil {
			return err
		}
	}
	return nil
}

// UntilRound stops once t rounds have been made in all.
func UntilRound(t int) func(*Boost) bool { return func(b *Boost) bool { return b.Rounds() >= t } }

// UntilInterpolation stops once there is no training error.
func UntilInterpolation() func(*Boost) bool {
	return func(b *Boost) bool { return b.state.Separates() }
}

// UntilMargin stops once Margin ≥ (1 − eps)·MarginBound, which proves that the
// margin is within that factor of the best. That is sure to come only on
// separable data, with Shrinkage ≤ eps. eps is a share: 0.1 asks for 90%.
func UntilMargin(eps float64) func(*Boost) bool {
	return func(b *Boost) bool { return b.state.Separates() && b.Margin() >= (1-eps)*b.MarginBound() }
}

// Rounds returns the number of rounds so far.
func (b *Boost) Rounds() int { return b.state.Rounds() }

// Weights returns θ.
func (b *Boost) Weights() *mat.VecDense { return input.CopyVector(b.state.Weights().Dense(b.columns)) }

// Decision returns xᵀθ for each row of x. After [Stumps], x may be raw rows, with the
// columns of the table. A rule for Run may call it, to stop on a validation error.
func (b *Boost) Decision(x mat.Matrix) (*mat.VecDense, error) {
	if b.columns == 0 {
		return nil, errs.ErrZeroValue
	}
	_, cols, err := input.Dims("x", x)
	if err != nil {
		return nil, err
	}
	_, isStumps := x.(*Stumps)
	if b.stumps != nil && !isStumps && (cols != b.columns || cols == b.stumps.matrix.Features()) {
		return b.stumps.matrix.Ensemble(b.state.Weights()).Decision(x)
	}
	return applyWeights(b.state.Weights().Dense(b.columns), 0, x)
}

// Predict returns the sign of Decision, with +1 for zero.
func (b *Boost) Predict(x mat.Matrix) (*mat.VecDense, error) { return linear.Signs(b.Decision(x)) }

// Support returns the features in use: the columns whose weight is not zero.
func (b *Boost) Support() []int { return b.state.Weights().Columns }

// Margin returns minᵢ yᵢ·xᵢᵀθ/‖θ‖₁, or 0 while θ = 0. A Q sets another norm.
func (b *Boost) Margin() float64 { return b.state.Margin() }

// MarginBound returns the least edge so far, which no θ's margin can exceed. It
// is +Inf before the first round.
func (b *Boost) MarginBound() float64 {
	edge, _ := b.state.Bound()
	return edge
}

// Dual returns the row weights η of the round whose largest edge is MarginBound, which prove that bound. It
// is empty before the first round.
func (b *Boost) Dual() *mat.VecDense {
	_, eta := b.state.Bound()
	return input.CopyVector(eta)
}

// TrainingErrors counts the rows with yᵢ·xᵢᵀθ ≤ 0.
func (b *Boost) TrainingErrors() int { return b.state.Errors() }

// Loss returns the mean of exp(−yᵢ·xᵢᵀθ), under the RowWeights. In a long run it underflows
// to zero, which does not affect the rounds.
func (b *Boost) Loss() float64 { return b.state.Loss() }

// RoundsToInterpolate returns the rounds within which EdgeStep is sure to leave
// no training error, if the data have the given margin κ:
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
	return 2 * math.Log(spare*b.state.Copies()*math.E) * math.Pow(b.state.Largest()/max(margin, 0), 2)
}

// Stumps is the matrix of every decision stump on a table. It is never stored.
//
// A stump is +1 where one column of the table is above a threshold, and −1 elsewhere. The
// thresholds lie midway between neighbouring values, so units and outliers do not matter.
// Column 0 is the constant +1; the rest go by the table's column, and then by threshold.
//
// [NewBoost] and [NewMinL1Classifier] take it as x, and search all its columns in one sweep
// of the table. Other calls read it as any [mat.Matrix], within the memory limit.
type Stumps struct{ matrix stump.Matrix }

// NewStumps sorts each column of x, and holds 19 bytes for each entry.
func NewStumps(ctx context.Context, x mat.Matrix) (*Stumps, error) {
	n, d, err := input.Dims("x", x)
	if err != nil {
		return nil, err
	}
	if err := stump.Claim(ctx, n, d, input.BorrowBytes(x)); err != nil {
		return nil, err
	}
	rows, err := input.Borrow(ctx, "x", x)
	if err != nil {
		return nil, err
	}
	matrix, err := stump.New(ctx, rows)
	if err != nil {
		return nil, err
	}
	return &Stumps{matrix: *matrix}, nil
}

// Dims returns the table's n rows, and up to 1 + d·(n − 1) columns.
func (s *Stumps) Dims() (rows, cols int) { return s.matrix.Rows, s.matrix.Cols }

// At returns +1 or −1. Like gonum's matrices, it panics outside Dims.
func (s *Stumps) At(i, j int) float64 {
	if uint(i) >= uint(s.matrix.Rows) || uint(j) >= uint(s.matrix.Cols) {
		panic(mat.ErrIndexOutOfRange)
	}
	return s.matrix.At(i, j)
}

// T returns the transpose.
func (s *Stumps) T() mat.Matrix { return mat.Transpose{Matrix: s} }

// Ensemble returns the model that has these weights on the columns, such as the Weights of
// a [Boost] or a [MinL1Classifier]. Add a classifier's Intercept to its first weight.
func (s *Stumps) Ensemble(weights mat.Vector) (*Ensemble, error) {
	if s.matrix.Rows == 0 {
		return nil, errs.ErrZeroValue
	}
	theta, err := input.VectorOf("weights", weights, s.matrix.Cols)
	if err != nil {
		return nil, err
	}
	if !input.IsFinite(floats.Norm(theta, 1)) {
		return nil, fmt.Errorf("%w: the sum of the weights overflows; rescale them", ErrNotFinite)
	}
	return &Ensemble{sum: s.matrix.Ensemble(linear.NewSparse(theta))}, nil
}

// applyWeights returns xᵀθ + intercept for each row of x, and spares Stumps being read entry by entry.
func applyWeights(weights []float64, intercept float64, x mat.Matrix) (*mat.VecDense, error) {
	if s, ok := x.(*Stumps); ok && s != nil && weights != nil && s.matrix.Cols == len(weights) {
		return linear.Checked(s.matrix.Apply(weights, intercept))
	}
	return linear.Apply(weights, intercept, x)
}

// An Ensemble is a weighted sum of stumps, as a model on raw rows. It is a step function of
// each column, and their sum cannot learn an interaction such as XOR.
type Ensemble struct{ sum stump.Ensemble }

// A Stump adds its Weight to the decision where the column is above the Threshold, and
// takes it off elsewhere.
type Stump struct {
	Column            int
	Threshold, Weight float64
}

// Stumps lists those with a weight, by column and then by threshold.
func (e *Ensemble) Stumps() (stumps []Stump) {
	for _, steps := range e.sum.Steps {
		for t, threshold := range steps.Thresholds {
			stumps = append(stumps, Stump{Column: steps.Feature, Threshold: threshold, Weight: steps.Weights[t]})
		}
	}
	return stumps
}

// Intercept returns the weight of the constant.
func (e *Ensemble) Intercept() float64 { return e.sum.Constant }

// Decision returns the Intercept plus the sum of the stumps, for each row of x.
func (e *Ensemble) Decision(x mat.Matrix) (*mat.VecDense, error) { return e.sum.Decision(x) }

// Predict returns the sign of Decision, with +1 for zero.
func (e *Ensemble) Predict(x mat.Matrix) (*mat.VecDense, error) { return linear.Signs(e.Decision(x)) }

// OneVsRest turns any integer labels into a column of y for each class, which is +1 on its
// rows and −1 on the others. The classes are in rising order. Fit all the columns at once with
// [NewKernelInterpolant], or each with a classifier, and pass the scores to [Classify].
func OneVsRest(labels []int) (y *mat.Dense, classes []int, err error) {
	if len(labels) == 0 {
		return nil, nil, fmt.Errorf("%w: labels is empty; give one for each row", ErrShape)
	}
	classes = slices.Clone(slices.Compact(slices.Sorted(slices.Values(labels))))
	what := fmt.Sprintf("%d labels in %d classes", len(labels), len(classes))
	if err := par.ClaimDefault(what, par.MatrixBytes(len(labels), len(classes))); err != nil {
		return nil, nil, err
	}
	y = mat.NewDense(len(labels), len(classes), slices.Repeat([]float64{-1}, len(labels)*len(classes)))
	for i, label := range labels {
		class, _ := slices.BinarySearch(classes, label)
		y.Set(i, class, 1)
	}
	return y, classes, nil
}

// Classify returns the class of each row's largest score, the first of equals. scores has a
// column for each class.
func Classify(scores mat.Matrix, classes []int) ([]int, error) {
	if len(classes) == 0 {
		return nil, fmt.Errorf("%w: classes is empty; pass those that OneVsRest returned", ErrShape)
	}
	highest := func(row []float64) float64 { return float64(floats.MaxIdx(row)) }
	best, err := linear.Map("scores", scores, len(classes), highest)
	if err != nil {
		return nil, err
	}
	labels := make([]int, best.Len())
	for i := range labels {
		labels[i] = classes[int(best.AtVec(i))]
	}
	return labels, nil
}
