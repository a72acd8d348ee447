package minnorm

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/gram"
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/network"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/qr"
)

// A Loss is what a [Descent] minimises, for a model f.
type Loss int

const (
	// SquaredLoss is ½·Σ (yᵢ − f(xᵢ))².
	SquaredLoss Loss = iota
	// LogisticLoss is Σ log(1 + exp(−yᵢ·f(xᵢ))), for labels of +1 and −1. A descent follows the logarithm of
	// this sum. That takes the same path with longer steps, and never underflows.
	LogisticLoss
	// ExponentialLoss is likewise Σ exp(−yᵢ·f(xᵢ)).
	ExponentialLoss
)

// DescentOptions says how to descend. A nil pointer means the defaults.
type DescentOptions struct {
	Loss Loss
	// Scale is the size of the parameters at the start, which a linear model does without. Step multiplies
	// the learning rate, which is otherwise the reciprocal of a bound on the objective's curvature where
	// the descent is. A smaller Step follows the gradient flow more closely. For both, 0 means 1.
	Scale, Step float64
	// Penalty is weight decay, for a network under SquaredLoss. It adds ½·Penalty times the sum of the
	// squares of all the weights.
	Penalty float64
	// Bias appends the coordinate √d to each row of a network, as in [NTK].
	Bias bool
	// MaxSteps limits each Run; 0 means a million.
	MaxSteps int
}

// A Descent is full-batch gradient descent, which shows the interpolant that a model's parameters favour.
// It changes as it runs, and is not safe for concurrent use.
type Descent struct {
	state    network.Descent
	maxSteps int
}

// NewLinearDescent descends on f(x) = xᵀθ from θ = 0. Under SquaredLoss it tends to the [MinL2Interpolant],
// and under the others its direction tends to that of the [MinL2Classifier].
func NewLinearDescent(x mat.Matrix, y mat.Vector, o *DescentOptions) (*Descent, error) {
	return newDescent(x, y, 0, input.OrZero(o), network.NewLinear)
}

// NewDiagonalDescent descends on f(x) = xᵀθ with θ = u² − v², from u = v = Scale in every entry.
// Under SquaredLoss it ends near [DiagonalLimit], at a distance in proportion to Step.
func NewDiagonalDescent(x mat.Matrix, y mat.Vector, o *DescentOptions) (*Descent, error) {
	return newDescent(x, y, 0, input.OrZero(o), network.NewDiagonal)
}

// NewNetworkDescent trains both layers of a [Network] of the given width. It draws half of the units as
// [NewFiniteNTK] does, times Scale/√width, and gives each a twin of the opposite sign. So f starts at zero.
//
// At a large Scale the training is lazy: it ends at the interpolant of the TangentKernel that it started with.
// At a small Scale the units move, and the path norm is often far lower. It does not always reach the least,
// which [NewMinNormNetwork] finds: from a very small Scale the units may align early, and never fit. Expect
// the least norm only approximately, with a Penalty or under a classification loss.
func NewNetworkDescent(x mat.Matrix, y mat.Vector, width int, src rand.Source, o *DescentOptions) (*Descent, error) {
	if err := cmp.Or(input.Positive("width", float64(width)), input.Source(src)); err != nil {
		return nil, err
	}
	return newDescent(x, y, width, input.OrZero(o), network.TwoLayers(width, rand.New(src)))
}

// newDescent takes a width of 0 for a model that is no network.
func newDescent(x mat.Matrix, y mat.Vector, width int, o DescentOptions, start network.Start) (*Descent, error) {
	n, d, err := input.DimsWithVector(x, y)
	if err := cmp.Or(err, o.check(width > 0)); err != nil {
		return nil, err
	}
	bytes := network.Bytes(n, d, max(width, 2))
	if err := par.ClaimDefault(fmt.Sprintf("a descent on %d rows and %d columns", n, d), bytes); err != nil {
		return nil, err
	}
	rows, err := input.Own(context.Background(), "x", x)
	targets, yErr := input.Vector("y", y)
	if err = cmp.Or(err, yErr); err == nil && o.Loss != SquaredLoss {
		err = input.CheckLabels(targets, false)
	}
	if err != nil {
		return nil, err
	}
	state, err := start(rows, targets, network.Options{
		Loss: network.Loss(o.Loss), Scale: cmp.Or(o.Scale, 1), Step: cmp.Or(o.Step, 1), Penalty: o.Penalty, Bias: o.Bias,
	})
	if err != nil {
		return nil, err
	}
	return &Descent{state: *state, maxSteps: cmp.Or(o.MaxSteps, 1_000_000)}, nil
}

func (o DescentOptions) check(isNetwork bool) error {
	switch {
	case o.Loss < SquaredLoss || o.Loss > ExponentialLoss:
		return fmt.Errorf("%w: Loss is %d; use SquaredLoss, LogisticLoss or ExponentialLoss", ErrArgument, o.Loss)
	case o.MaxSteps < 0:
		return fmt.Errorf("%w: MaxSteps is %d; it must not be negative", ErrArgument, o.MaxSteps)
	case o.Penalty > 0 && (!isNetwork || o.Loss != SquaredLoss):
		return fmt.Errorf("%w: Penalty is %v, and only a network under SquaredLoss takes one", ErrArgument, o.Penalty)
	case o.Bias && !isNetwork:
		return fmt.Errorf("%w: only a network takes Bias; add a constant column to x instead", ErrArgument)
	}
	return cmp.Or(
		input.NonNegative("Scale", o.Scale), input.NonNegative("Step", o.Step), input.NonNegative("Penalty", o.Penalty))
}

// Run steps until done, which it calls before each step, is true. It returns [ErrNoConvergence] after MaxSteps, if
// the descent diverges, or if it stalls where no step moves a weight. Whatever it returns, the state can be read,
// and is finite.
//
// If the descent stalls and done only waits for more steps, those are counted, with no error.
func (d *Descent) Run(ctx context.Context, done func(*Descent) bool) error {
	const betweenReports = 256
	switch {
	case d.maxSteps == 0:
		return errs.ErrZeroValue
	case done == nil:
		return fmt.Errorf("%w: done is nil; pass a function that reads Steps, Residual or Margin", ErrArgument)
	}
	if err := par.Claim(ctx, "a descent", 0); err != nil {
		return err
	}
	quiet, taken := par.Quiet(ctx), d.Steps()
	for step := 0; !done(d); step++ {
		if step%betweenReports == 0 {
			par.Report(ctx, "descent", d.Steps(), 0)
		}
		switch {
		case ctx.Err() != nil:
			d.state.Steps = taken
			return ctx.Err()
		case step == d.maxSteps && d.state.IsStuck():
			d.state.Steps = taken
			return fmt.Errorf("%w: the descent has stalled after %d steps, at a residual of %.3g and a margin of %.3g; "+
				"the model may be unable to do better, or may need another Scale or more units",
				ErrNoConvergence, taken, d.Residual(), d.Margin())
		case step == d.maxSteps:
			return fmt.Errorf("%w: after %d steps the residual is %.3g and the margin %.3g; "+
				"Run again, or raise MaxSteps",
				ErrNoConvergence, taken, d.Residual(), d.Margin())
		case !d.state.IsStuck():
			if err := d.state.Advance(quiet); err != nil {
				return err
			}
			taken = d.Steps()
		}
		if d.state.IsStuck() {
			d.state.Steps++
		}
	}
	return nil
}

// Steps returns the number of steps so far.
func (d *Descent) Steps() int { return d.state.Steps }

// Residual returns ‖f − y‖₂/‖y‖₂ on the training rows.
func (d *Descent) Residual() float64 { return d.state.Residual() }

// Margin returns the least yᵢ·f(xᵢ), over ‖θ‖₂ or over a network's path norm. It is 0 while f is.
func (d *Descent) Margin() float64 { return d.state.Margin() }

// Weights returns θ, or nil for a network.
func (d *Descent) Weights() *mat.VecDense {
	if theta := d.state.Weights(); theta != nil {
		return input.CopyVector(theta)
	}
	return nil
}

// Network returns a copy of the network as it is now, or nil for a linear or diagonal model.
func (d *Descent) Network() *Network {
	if f, ok := d.state.Network(); ok {
		return &Network{f}
	}
	return nil
}

// DiagonalLimit returns the θ at which the gradient flow of a diagonal network ends, under SquaredLoss and from
// the given Scale. With c = 2·scale², it is the interpolant that minimises
//
//	Σ θⱼ·asinh(θⱼ/c) − √(θⱼ² + c²),
//
// as Woodworth and others showed. That tends to the [MinL2Interpolant] as the scale grows, and to the
// [MinL1Interpolant] as it falls. Its relative residual is within 1e-9. If nothing interpolates, the error is
// [ErrNotInterpolable]. The scale must be from 1e-100 to 1e100.
func DiagonalLimit(ctx context.Context, scale float64, x mat.Matrix, y mat.Vector) (*mat.VecDense, error) {
	n, d, err := input.DimsWithVector(x, y)
	if err := cmp.Or(err, input.Positive("scale", scale), input.InRange("scale", scale, 1e-100, 1e100)); err != nil {
		return nil, err
	}
	bytes := 2*qr.Bytes(ctx, n, d) + input.BorrowBytes(x)
	if err := par.Claim(ctx, fmt.Sprintf("a limit on %d rows and %d columns", n, d), bytes); err != nil {
		return nil, err
	}
	rows, err := input.Borrow(ctx, "x", x)
	targets, yErr := input.Vector("y", y)
	if err := cmp.Or(err, yErr); err != nil {
		return nil, err
	}
	theta, err := network.DiagonalLimit(ctx, scale, rows, targets)
	return input.OrNil(input.CopyVector(theta), err)
}

// A Network is a two-layer ReLU network,
//
//	f(x) = Σ aⱼ·relu(wⱼ·x̃).
//
// With a bias, x̃ is x with √d appended, and otherwise it is x.
type Network struct{ f network.Network }

// Predict returns f at each row of x.
func (f *Network) Predict(x mat.Matrix) (*mat.VecDense, error) {
	if f.f.Output == nil {
		return nil, errs.ErrZeroValue
	}
	return f.f.Predict(x)
}

// Weights returns a row for each wⱼ, whose last entry is the bias's if there is one, and the aⱼ.
func (f *Network) Weights() (hidden *mat.Dense, output *mat.VecDense) {
	return input.Adopt(f.f.Hidden.Clone()), input.CopyVector(f.f.Output)
}

// Norm returns the path norm, Σ |aⱼ|·‖wⱼ‖₂. It is the least that half the sum of the squared weights can be,
// over all ways to rescale the units without changing f.
func (f *Network) Norm() float64 { return f.f.Norm() }

// TangentKernel returns ⟨∇f(x), ∇f(z)⟩, with the gradient in all the weights. Unlike a [FiniteNTK], it does
// not scale the rows. A model that is fitted with it can be saved.
func (f *Network) TangentKernel() Kernel { return unitsKernel{f.f.Units} }

// AdaptedKernel returns the kernel of Dou and Liang, whose rank is at most the width:
//
//	Σ (|aⱼ|/‖wⱼ‖)·relu(wⱼ·x̃)·relu(wⱼ·z̃).
//
// A network that is stationary under a Penalty is this kernel's fit with that Ridge. The network of
// least norm is its interpolant, and the square of its norm there is the path norm.
func (f *Network) AdaptedKernel() Kernel { return unitsKernel{f.f.Adapted()} }

type unitsKernel struct{ units gram.Units }

func (k unitsKernel) Eval(x, z []float64) float64 { return k.units.Eval(x, z) }

// NetworkOptions says which network of least norm to find. A nil pointer means the defaults.
type NetworkOptions struct {
	// Tol is the largest Gap to accept, and for an interpolant the largest Residual too; 0 means 1e-6.
	// Penalty, if positive, makes the fit minimise ½‖f − y‖² + Penalty times the path norm. That is the least
	// objective of a [Descent] with the same Penalty.
	Tol, Penalty float64
	// Bias appends the coordinate √d to each row. Its weights count in the norm, so centre the columns.
	Bias bool
	// Margin asks for yᵢ·f(xᵢ) ≥ 1 on labels of +1 and −1, and not for f(xᵢ) = yᵢ. It takes no Penalty.
	Margin bool
}

// A MinNormNetwork is the [Network] of least path norm that fits the data, among all widths.
type MinNormNetwork struct{ fit network.Least }

// NewMinNormNetwork fits up to three columns, counting the bias as one. In more, finding the best unit to add
// is a hard problem, and no gap could be proved. If no network fits, as with equal rows whose targets differ, the
// error is [ErrNotInterpolable], or under Margin a [*NotSeparableError].
//
// It solves a linear program of n rows and a few times as many columns some tens of times, which suits up to a
// thousand rows or so.
func NewMinNormNetwork(ctx context.Context, x mat.Matrix, y mat.Vector, o *NetworkOptions) (*MinNormNetwork, error) {
	options := input.OrZero(o)
	n, d, err := input.DimsWithVector(x, y)
	if err := cmp.Or(err, options.check(d)); err != nil {
		return nil, err
	}
	if err := par.Claim(ctx, fmt.Sprintf("the least network on %d rows", n), network.LeastBytes(ctx, n)); err != nil {
		return nil, err
	}
	p := network.Problem{Bias: options.Bias, Margin: options.Margin}
	p.Tol, p.Penalty = cmp.Or(options.Tol, 1e-6), options.Penalty
	if p.X, err = input.Borrow(ctx, "x", x); err == nil {
		p.Y, err = input.Vector("y", y)
	}
	if err == nil && p.Margin {
		err = input.CheckLabels(p.Y, false)
	}
	if err != nil {
		return nil, err
	}
	fit, err := p.Solve(ctx)
	switch {
	case fit.Infeasible && p.Margin:
		err = &NotSeparableError{Certificate: input.CopyVector(fit.Dual)}
	case fit.Infeasible:
		err = fmt.Errorf("%w: some rows are equal, or without a Bias are multiples of each other, and no network "+
			"has their targets; set a Penalty", ErrNotInterpolable)
	}
	return input.OrNil(&MinNormNetwork{fit: fit}, err)
}

func (o NetworkOptions) check(d int) error {
	if o.Bias {
		d++
	}
	switch {
	case d > network.MostCoordinates:
		return fmt.Errorf("%w: x has %d columns, counting a bias as one, and the least norm can be proved for at most "+
			"three: beyond, the search for the best unit is no longer exact; use NewNetworkDescent with a Penalty",
			ErrArgument, d)
	case o.Margin && o.Penalty > 0:
		return fmt.Errorf("%w: Penalty is %v, and Margin takes none", ErrArgument, o.Penalty)
	}
	return cmp.Or(input.NonNegative("Tol", o.Tol), input.NonNegative("Penalty", o.Penalty))
}

// Network returns the network, whose hidden weights are unit vectors.
func (f *MinNormNetwork) Network() *Network { return &Network{f.fit.Network} }

// Residual returns ‖f − y‖₂/‖y‖₂, or 0 under Margin.
func (f *MinNormNetwork) Residual() float64 { return f.fit.Residual }

// Dual returns the α that proves the norm. Let its peak be the largest |Σ αᵢ·relu(w·x̃ᵢ)| over unit vectors w.
// That is at most 1, and so no interpolant has a norm below yᵀα. Under a Penalty, no objective is below
// Penalty·(yᵀα − ½·Penalty·‖α‖²).
//
// Under Margin it is a probability vector η instead, and no network's margin exceeds the peak of ηᵢ·yᵢ.
func (f *MinNormNetwork) Dual() *mat.VecDense { return input.CopyVector(f.fit.Dual) }

// Gap returns the relative gap between the norm, or the objective, and the bound that Dual proves.
func (f *MinNormNetwork) Gap() float64 { return f.fit.Gap }
