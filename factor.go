package minnorm

import (
	"context"
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/ridge"
)

// A GramFactor is a factorisation of K + Ridge·I, for more than one use of it.
// It holds about 4n² bytes.
type GramFactor struct{ factor *ridge.Factor }

// NewGramFactor factorises the Gram matrix of the rows of x, which may be
// singular.
func NewGramFactor(ctx context.Context, k Kernel, x mat.Matrix, o *InterpolantOptions) (*GramFactor, error) {
	system, err := newSystem(ctx, k, x, o, ridge.Needs{})
	if err != nil {
		return nil, err
	}
	factor, err := system.Factorise(ctx)
	if err != nil {
		return nil, err
	}
	return &GramFactor{factor: factor}, nil
}

// Rank is as for [KernelInterpolant.Rank].
func (g *GramFactor) Rank() int {
	if g.factor == nil {
		return 0
	}
	return g.factor.Rank()
}

// Condition is as for [KernelInterpolant.Condition].
func (g *GramFactor) Condition() float64 {
	if g.factor == nil {
		return 0
	}
	return g.factor.Condition()
}

// Interpolate fits y as [NewKernelInterpolant] does, without factorising again.
func (g *GramFactor) Interpolate(ctx context.Context, y mat.Matrix) (*KernelInterpolant, error) {
	if g.factor == nil {
		return nil, errs.ErrZeroValue
	}
	fit, err := g.factor.Fit(ctx, y)
	if err != nil {
		return nil, err
	}
	return &KernelInterpolant{fit: fit}, nil
}

// NoiseGain returns ‖(K + Ridge·I)⁺k(X,x)‖² for each row of x: the variance of
// the prediction there, for each unit of variance in the targets' noise.
func (g *GramFactor) NoiseGain(ctx context.Context, x mat.Matrix) (*mat.VecDense, error) {
	if g.factor == nil {
		return nil, errs.ErrZeroValue
	}
	gains, err := g.factor.NoiseGain(ctx, x)
	if err != nil {
		return nil, err
	}
	return mat.NewVecDense(len(gains), gains), nil
}

// LeaveOneOut returns, in row i, the prediction at xᵢ of the fit to all rows
// but i. With A = K + Ridge·I, that is yᵢ − (A⁻¹y)ᵢ/(A⁻¹)ᵢᵢ, which costs about
// as much as the factorisation did.
//
// The formula is wrong for a singular A, which gets [ErrNotInterpolable].
func (g *GramFactor) LeaveOneOut(ctx context.Context, y mat.Matrix) (*mat.Dense, error) {
	if g.factor == nil {
		return nil, errs.ErrZeroValue
	}
	predictions, err := g.factor.LeaveOneOut(ctx, y)
	if err != nil {
		return nil, err
	}
	return input.Adopt(predictions), nil
}

// A RidgeFit is one step of a [RidgePath].
type RidgeFit struct {
	Interpolant *KernelInterpolant
	// LeaveOneOut is each target's mean squared leave-one-out error. It is nil
	// where K + Ridge·I is singular; see [GramFactor.LeaveOneOut].
	LeaveOneOut []float64
}

// RidgePath fits y at each of the ridges, in their order. It computes the Gram
// matrix once and keeps it beside each factorisation, in about 8n² bytes. The
// fits share one copy of x. The options' own Ridge must be zero.
//
// If only some ridges have no fit, as zero has none on contradictory rows, it
// returns the path together with their errors. Their Interpolant is nil.
func RidgePath(
	ctx context.Context, k Kernel, x, y mat.Matrix, ridges []float64, o *InterpolantOptions,
) ([]RidgeFit, error) {
	if err := checkRidges(ridges, o); err != nil {
		return nil, err
	}
	targets, err := countTargets(x, y)
	if err != nil {
		return nil, err
	}
	system, err := newSystem(ctx, k, x, o, ridge.PathNeeds(targets, len(ridges)))
	if err != nil {
		return nil, err
	}
	steps, err := system.Path(ctx, y, ridges)
	if steps == nil {
		return nil, err
	}
	path := make([]RidgeFit, len(steps))
	for i, step := range steps {
		if step.Fit.Basis != nil {
			path[i] = RidgeFit{Interpolant: &KernelInterpolant{fit: step.Fit}, LeaveOneOut: step.LeaveOneOut}
		}
	}
	return path, err
}

func checkRidges(ridges []float64, o *InterpolantOptions) error {
	if len(ridges) == 0 {
		return fmt.Errorf("%w: ridges is empty", ErrShape)
	}
	if ridge := input.OrZero(o).Ridge; ridge != 0 {
		return fmt.Errorf("%w: the options have Ridge = %v; put it among the ridges", ErrArgument, ridge)
	}
	for i, ridge := range ridges {
		if err := input.NonNegative(fmt.Sprintf("ridges[%d]", i), ridge); err != nil {
			return err
		}
	}
	return nil
}
