package network

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/chol"
	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/evidence"
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/scalar"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/vec"
)

// A Loss mirrors package minnorm's Loss, and has the same values.
type Loss int

const (
	Squared Loss = iota
	Logistic
	Exponential
)

// Options are package minnorm's DescentOptions, checked and with their defaults.
type Options struct {
	Loss                 Loss
	Scale, Step, Penalty float64
	Bias                 bool
}

// A model is a parametric function that gradient descent can train.
type model interface {
	// evaluate sets at.values to the model's values on the rows. It sets at.descent to the sum of the rows'
	// gradients, each multiplied by its pull, which is minus the derivative of the row's loss.
	evaluate(ctx context.Context, at *position, pull func(row int, value float64) float64) error
	// curvature bounds the curvature of the objective. reach is Descent.reach, and force bounds the norm of
	// the pulls.
	curvature(at *position, reach, force float64) float64
	// norm returns the norm of the model, by which its margin is divided.
	norm(parameters []float64) float64
}

// A position is a parameter vector, with the gradient, fitted values and errors there.
type position struct {
	parameters, descent []float64 // the latter is minus the gradient of the loss
	values              []float64
	leastMargin, miss   float64
}

// A Descent is a run of gradient descent in progress. The zero value has no rows.
type Descent struct {
	Options
	model
	y, losses []float64
	// reach is ‖X‖₂ under the squared loss, and otherwise the length of the longest row.
	reach float64

	Steps     int
	now, next position
	isStuck   bool
}

func start(m model, x tile.Dense, y, parameters []float64, o Options) (*Descent, error) {
	d := &Descent{Options: o, model: m, y: y, losses: make([]float64, len(y))}
	for _, at := range []*position{&d.now, &d.next} {
		*at = position{
			parameters: make([]float64, len(parameters)), descent: make([]float64, len(parameters)),
			values: make([]float64, len(y)),
		}
	}
	copy(d.now.parameters, parameters)
	d.reach = floats.Max(vec.Generate(x.Rows, func(i int) float64 { return floats.Norm(x.Row(i), 2) }))
	if d.reach < 1e-100 || d.reach > 1e100 {
		return nil, fmt.Errorf("%w: the longest row of x has length %g, and a learning rate can be chosen only "+
			"for lengths from 1e-100 to 1e100; rescale x", errs.ErrArgument, d.reach)
	}
	ctx := context.Background()
	if o.Loss == Squared {
		values := make([]float64, x.Rows)
		square, err := chol.LargestEigenvalue(ctx, x.Cols, func(v []float64) error {
			tile.MulVecT(ctx, v, x, tile.MulVec(ctx, values, x, v))
			return nil
		})
		if d.reach = math.Sqrt(square); err != nil {
			return nil, err
		}
	}
	if err := d.measure(ctx, &d.now); err != nil || d.isSound(&d.now) {
		return input.OrNil(d, err)
	}
	return nil, fmt.Errorf("%w: the model overflows at Scale = %g; lower it, or rescale the data",
		errs.ErrNotFinite, o.Scale)
}

// measure evaluates the model at a position. For a classification loss, the objective is the logarithm of the
// total loss. Each loss is scaled by the exponential of the previous least margin, so that it does not
// underflow.
func (d *Descent) measure(ctx context.Context, at *position) error {
	shift := d.now.leastMargin
	if d.Loss == Logistic {
		shift = max(shift, 0)
	}
	err := d.evaluate(ctx, at, func(i int, value float64) (pull float64) {
		if d.Loss == Squared {
			return d.y[i] - value
		}
		pull, d.losses[i] = d.Loss.at(d.y[i]*value, shift)
		return d.y[i] * pull
	})
	if d.Loss != Squared {
		floats.Scale(1/floats.Sum(d.losses), at.descent)
	}
	at.miss, at.leastMargin = floats.Distance(at.values, d.y, 2), math.Inf(1)
	for i, value := range at.values {
		at.leastMargin = min(at.leastMargin, d.y[i]*value)
	}
	return err
}

// at returns minus the slope of a classification loss at a margin, and its value, both times exp(shift).
func (l Loss) at(margin, shift float64) (pull, loss float64) {
	const exponential = 40 // above this margin the logistic and exponential losses agree to rounding
	switch small := math.Exp(-math.Abs(margin)); {
	case l == Exponential || margin > exponential:
		pull = math.Exp(shift - margin)
		return pull, pull
	case margin > 0:
		return math.Exp(shift-margin) / (1 + small), math.Exp(shift) * math.Log1p(small)
	default:
		return math.Exp(shift) / (1 + small), math.Exp(shift) * (math.Log1p(small) - margin)
	}
}

func (d *Descent) isSound(at *position) bool {
	const diverged = 1e10 // times the residual at the start
	return input.IsFinite(at.miss+simd.Dot(at.descent, at.descent)+simd.Dot(at.parameters, at.parameters)) &&
		(d.Loss != Squared || at.miss <= diverged*floats.Norm(d.y, 2) || at.miss <= d.now.miss)
}

// Advance takes a step. After an error the state is as it was.
func (d *Descent) Advance(ctx context.Context) error {
	force := 1.0
	if d.Loss == Squared {
		force = d.now.miss
	}
	rate := d.Step / (d.curvature(&d.now, d.reach, force) + d.Penalty)
	floats.ScaleTo(d.next.parameters, 1-rate*d.Penalty, d.now.parameters)
	simd.Axpy(d.next.parameters, d.now.descent, rate)
	if d.isStuck = !hasMoved(d.now.parameters, d.next.parameters) || math.IsInf(rate, 1); d.isStuck {
		return nil
	}
	if err := d.measure(ctx, &d.next); err != nil {
		return err
	}
	if !d.isSound(&d.next) {
		return fmt.Errorf("%w: the descent diverges at step %d, with Step = %g; lower it",
			errs.ErrNoConvergence, d.Steps+1, d.Step)
	}
	d.now, d.next, d.Steps = d.next, d.now, d.Steps+1
	return nil
}

func hasMoved(before, after []float64) bool {
	for i, v := range before {
		if !(math.Abs(after[i]-v) <= scalar.Epsilon*math.Abs(v)) {
			return true
		}
	}
	return false
}

// IsStuck reports whether the last step moved no parameter by more than rounding. No later one can.
func (d *Descent) IsStuck() bool { return d.isStuck }

// Residual returns ‖f − y‖/‖y‖.
func (d *Descent) Residual() float64 { return evidence.Share(d.now.miss, floats.Norm(d.y, 2)) }

// Margin returns the least y·f(x) divided by the model's norm, or 0 while that least value is zero.
func (d *Descent) Margin() float64 {
	if d.model == nil || d.now.leastMargin == 0 {
		return 0
	}
	return d.now.leastMargin / d.norm(d.now.parameters)
}

// Weights returns the weights of a linear or diagonal model, or nil for a network. They must not be changed.
func (d *Descent) Weights() []float64 {
	if m, ok := d.model.(linearModel); ok {
		return m.weights(d.now.parameters)
	}
	return nil
}

// Network returns a copy of the network, or false for another model.
func (d *Descent) Network() (Network, bool) {
	if m, ok := d.model.(*twoLayers); ok {
		return m.network(d.now.parameters), true
	}
	return Network{}, false
}

// A Start begins the descent of one kind of model. It takes ownership of x and y.
type Start func(x tile.Dense, y []float64, o Options) (*Descent, error)

// TwoLayers returns the Start of a network.
func TwoLayers(width int, rng *rand.Rand) Start {
	return func(x tile.Dense, y []float64, o Options) (*Descent, error) { return newTwoLayers(x, y, width, rng, o) }
}
