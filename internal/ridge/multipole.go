package ridge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/evidence"
	"github.com/minnorm/minnorm/internal/kriging"
	"github.com/minnorm/minnorm/internal/krylov"
	"github.com/minnorm/minnorm/internal/multipole"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/vec"
)

// nearLinear is the route for x of two or three columns. It uses conjugate gradients, with the fast multipole
// method for products and local kriging as the preconditioner, and stops at Tol. It measures the residual
// with an independent multipole product, of a higher order and on a shifted tree.
type nearLinear struct{}

// A multipoleTuning holds the constants that depend on the number of columns.
type multipoleTuning struct {
	working, checking int     // the initial orders of the products that iterate and that check
	mostGain          float64 // the largest residual reduction worth seeking in a round, given the working order
	// These are times in seconds: to build the multipole transfer operators, to set up each row's neighbours,
	// and to solve for each row of one target.
	fixed, setUp, solve float64
}

var multipoleTunings = [...]multipoleTuning{
	2: {working: 14, checking: 18, mostGain: 1e12, fixed: 0.08, setUp: 6e-6, solve: 1e-5},
	3: {working: 8, checking: 12, mostGain: 1e7, fixed: 0.4, setUp: 1.5e-5, solve: 3.5e-5},
}

// The working and checking orders rise together by orderStep at a time, by at most mostRaise in all.
const orderStep, mostRaise = 2, 4

// LeastOrder and HighestOrder bound the Order of a fit, unless that is 0.
const LeastOrder, HighestOrder = 12, 22

func (nearLinear) estimate(_ context.Context, s shape, _ float64) (cost, bool) {
	const vectors = 10 // for each target
	if _, serves := s.kernel.Rough(s.cols); !serves || s.needs.Factor || s.rows >= math.MaxInt32 {
		return cost{}, false
	}
	dims := s.kernel.Maps.Dims(s.cols)
	tuning := multipoleTunings[dims]
	n, passes := float64(s.rows), tuning.solve*float64(s.needs.Targets)
	if s.options.Tol < 1/tuning.mostGain { // so tight a tolerance takes more rounds, at higher orders
		passes *= 4
	}
	seconds := tuning.fixed + n*(tuning.setUp+passes)
	// The other routes' estimates omit the time to fill the Gram matrix, so subtract that time to compare
	// fairly.
	if s.options.Solver == Auto {
		seconds = max(seconds-1e-9*n*n, 0)
	}
	return cost{
		bytes: kriging.Bytes(s.rows, dims) + multipole.Bytes(s.rows, dims) +
			par.MatrixBytes(s.rows, vectors*s.needs.Targets+dims+4),
		seconds: seconds,
	}, s.options.Solver == Auto || s.options.Solver == MatrixFree
}

func (r nearLinear) solve(ctx context.Context, p *problem) (candidate, error) {
	it := &multipoleIteration{problem: p, sites: p.newSites()}
	it.rough, _ = p.kernel.Rough(p.cols)
	it.multipoleTuning = multipoleTunings[it.points.Cols]
	own, _ := r.estimate(ctx, p.shape, 0)
	it.besideSum = p.held + own.bytes - multipole.Bytes(p.rows, it.points.Cols)
	var best candidate
	err := it.precondition(ctx)
	if err == nil {
		best, err = it.run(ctx)
	}
	var stall krylov.Stall
	if errors.As(err, &stall) {
		best.gaveUp, err = fmt.Errorf("%w: %s; the residual is %.3g, with Tol = %g and Ridge = %g; set a larger "+
			"Ridge or Tol", errs.ErrNoConvergence, stall, best.TrueResidual(), p.options.Tol, p.options.Ridge), nil
	}
	// If the tree turned out larger than estimated, another route may need less memory.
	if errors.Is(err, errs.ErrTooLarge) && p.rival > 0 {
		best.gaveUp, err = err, nil
	}
	if best.isLastWord = true; err == nil && p.rival > 0 && !p.isSettled(best) {
		runtime.GC() // the next route may need the memory
	}
	return best, err
}

// A multipoleIteration is the state of the nearLinear route. It works on the sites, which are the distinct
// rows.
type multipoleIteration struct {
	*problem
	sites
	multipoleTuning
	krylov.Method
	rough         kriging.Kernel
	besideSum     float64 // the bytes held apart from the multipole sum
	leastVariance float64
}

func (it *multipoleIteration) precondition(ctx context.Context) error {
	noise := vec.Map(it.roots, func(root float64) float64 { return it.options.Ridge / root / root })
	inverse, err := kriging.New(ctx, it.rough, it.points, noise)
	if err != nil {
		return err
	}
	scratch := make([]float64, len(noise))
	it.leastVariance = inverse.LeastVariance
	it.Precondition = func(ctx context.Context, dst, v tile.Dense) error {
		for t := 0; t < v.Rows && ctx.Err() == nil; t++ {
			inverse.Apply(dst.Row(t), floats.DivTo(scratch, v.Row(t), it.roots))
			floats.Div(dst.Row(t), it.roots)
		}
		return ctx.Err()
	}
	if it.span == nil {
		return nil
	}
	trend, annihilated := it.compress(it.span.Q), inverse.Annihilated()
	tile.ScaleCols(annihilated, it.roots)
	return it.Constrain(ctx, trend, beyond(annihilated, trend))
}

// product returns a function that multiplies by D·K·D + ridge·I, where D is the diagonal matrix of the sites'
// roots.
func (it *multipoleIteration) product(ctx context.Context, order, shift int, ridge float64) (krylov.Product, error) {
	claim := func(bytes float64) error {
		return par.Grow(ctx, fmt.Sprintf("a multipole product on %d rows", it.rows), it.besideSum+bytes)
	}
	settings := multipole.Settings{Order: order, Shift: shift, Claim: claim}
	sum, err := multipole.NewSymmetric(ctx, it.rough, it.points, settings)
	return func(ctx context.Context, dst, v tile.Dense) (err error) {
		for t := 0; t < v.Rows && err == nil; t++ {
			row := dst.Row(t)
			err = sum.Apply(ctx, row, floats.MulTo(row, v.Row(t), it.roots))
			floats.Mul(row, it.roots)
			simd.Axpy(row, v.Row(t), ridge)
		}
		return err
	}, err
}

// run restarts conjugate gradients in rounds, each from the residual that the last check measured. If a round
// gains little, and rounding is not the cause, the products are too inaccurate and run raises their order.
func (it *multipoleIteration) run(ctx context.Context) (best candidate, err error) {
	const leastGain, mostPasses = 8, 150
	budget := func(passes int) float64 { return float64(mostPasses - passes) }
	coef := tile.New[float64](it.targets.count(), len(it.roots))
	rest, distance := it.compress(it.targets.scaled), math.Inf(1)
	goals := vec.Generate(rest.Rows, func(t int) float64 {
		whole := it.options.Tol * it.targets.lengths[t]
		return goal(whole, floats.Distance(it.targets.scaled.Row(t), it.expand(rest.RowRange(t, 1)).Data, 2))
	})
	for shift, raise := 1, 0; ; shift++ {
		if it.Multiply, err = it.product(ctx, it.working+raise, 0, it.options.Ridge); err != nil {
			return best, err
		}
		trial, aims := coef.Clone(), lengths(rest)
		for t := range aims {
			aims[t] = max(goals[t]*it.lightRowShare()/2, aims[t]/it.mostGain)
		}
		stalled := it.Improve(ctx, trial, rest, aims, budget)
		if it.Multiply = nil; stalled != nil && !errors.As(stalled, new(krylov.Stall)) {
			return best, stalled
		}
		c, floor, err := it.check(ctx, trial, it.checking+raise, shift)
		if err != nil {
			return best, err
		}
		left := it.compress(c.rest)
		c.Reachable = evidence.Worst(left, it.targets.lengths)
		reached := max(evidence.Worst(left, goals)*it.options.Tol, c.Rounding)
		gain := min(distance, 1) / reached
		if reached < distance || shift == 1 {
			best, coef, rest, distance = c, trial, left, reached
		}
		switch best.passes = it.Passes; {
		case distance <= it.options.Tol:
			return best, nil
		case gain < leastGain && distance <= 4*floor:
			best.isAtFloor = it.options.Solver == MatrixFree
			return best, nil
		case gain >= leastGain && stalled == nil:
		case raise < mostRaise && budget(it.Passes) > 0:
			raise += orderStep
		case it.demand().IsSolved(best.Fit):
			return best, nil
		default:
			return best, cmp.Or(stalled,
				error(krylov.Stall("the multipole product is not accurate enough for such large coefficients")))
		}
	}
}
