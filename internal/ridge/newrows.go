package ridge

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/evidence"
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/kern"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/scalar"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/vec"
)

// This file computes the quantities at new rows that depend on the factor but not on the targets. A
// prediction at a new row is linear in the targets: it is Σ λᵢyᵢ, for some vector of weights λ.

// NoiseGain returns ‖λ‖² for each row of x.
func (f *Factor) NoiseGain(ctx context.Context, x mat.Matrix) (*mat.VecDense, error) {
	return f.forEachRow(ctx, "noise gain", inverse.noiseGain, x)
}

// Variance returns the variance of the prediction's error under a Gaussian process, for each row of x.
func (f *Factor) Variance(ctx context.Context, x mat.Matrix) (*mat.VecDense, error) {
	if f != nil && !f.system.kernel.HasCoordinates() {
		return nil, fmt.Errorf("%w: Variance needs k(x,x), which the rows of a PrecomputedKernel do not hold; "+
			"give the kernel as a KernelFunc", errs.ErrArgument)
	}
	return f.forEachRow(ctx, "variance", inverse.variance, x)
}

func (f *Factor) forEachRow(
	ctx context.Context, stage string, prepare func(inverse) (kern.Span, kern.Pass), x mat.Matrix,
) (*mat.VecDense, error) {
	if f == nil {
		return nil, errs.ErrZeroValue
	}
	if o := f.system.options; o.Ridge > 0 && f.rank < f.system.rows && !o.LeastSquares {
		return nil, f.system.basis.Advise(errs.Imprecise("Ridge = %g is lost in the rounding of the Gram matrix, "+
			"which still has rank %d of %d; the %s needs a larger Ridge, or LeastSquares",
			o.Ridge, f.rank, f.system.rows, stage))
	}
	span, pass := prepare(f.inverse)
	pass.Stage, pass.Cols = stage, 1
	values, err := pass.Over(ctx, span, x)
	if err != nil {
		return nil, f.system.basis.Advise(err)
	}
	return input.OrNil(mat.NewVecDense(values.Rows, values.Data), input.FiniteResult("the "+stage, values))
}

// A reduction is a batch of new rows, prepared for a solve with the factor. u holds their kernel values, and
// p their coordinates in the trend's basis. See trend.Deflation.Reduce.
type reduction struct {
	u, p      tile.Dense
	variances []float64 // what the trend adds to k(x,x)
}

// reducing returns a pass that computes the reduction of each batch and gives it to then.
func (f onGram) reducing(then func(context.Context, []float64, kern.Batch, reduction) error) (kern.Span, kern.Pass) {
	s := f.system
	var values tile.Dense
	fill := func(ctx context.Context, dst tile.Dense, batch kern.Batch) error {
		err := batch.Values.Fill(ctx, "", values.Reshape(dst.Rows, s.Total))
		r := reduction{u: s.Weigh(s.Keep(values)), variances: make([]float64, dst.Rows)}
		if err == nil && s.span != nil {
			r.p, err = s.span.Coordinates(ctx, batch.Given)
		}
		if err == nil && s.span != nil {
			r.variances, err = f.deflation.Reduce(ctx, r.u, r.p, s.options.Ridge)
		}
		if err != nil {
			return err
		}
		return then(ctx, dst.Data, batch, r)
	}
	work := s.Total + 6*s.span.Size()
	if f.cholesky.Rank < s.Size() {
		work += 2 * s.Size() // to project the values
	}
	return s.whole, kern.Pass{Work: work, Fill: fill}
}

func (f onGram) noiseGain() (kern.Span, kern.Pass) {
	return f.reducing(func(ctx context.Context, gains []float64, _ kern.Batch, r reduction) error {
		// Least squares is truncated at the numerical rank, so its gain is the one for that rank, even if
		// rounding decided the rank. Other fits need an accurate solve.
		if !f.system.options.LeastSquares && !evidence.IsClear(1, f.relativeError()) {
			return evidence.ErrRoughGain
		}
		err := f.solveInPlace(ctx, r.u)
		if f.system.span != nil {
			err = cmp.Or(err, tile.Mul(ctx, r.u, 1, r.p, f.system.span.Q))
		}
		f.system.Weigh(r.u)
		for i := range r.u.Rows {
			gains[i] = simd.Dot(r.u.Row(i), r.u.Row(i))
		}
		return err
	})
}

func (f onGram) variance() (kern.Span, kern.Pass) {
	s, size := f.system, 0.0
	for i, v := range f.diagonal {
		size = max(size, v/s.Root(i)/s.Root(i))
	}
	// The error also grows with ‖λ‖², which can be large only if the condition number is.
	rounding, margin := s.kernel.Rounding(size), max(1e4, scalar.Epsilon*math.Pow(f.cholesky.Condition, 2)/1e3)
	return f.reducing(func(ctx context.Context, variances []float64, batch kern.Batch, r reduction) error {
		prior, err := s.whole.Diagonal(ctx, batch)
		if err != nil {
			return err
		}
		explained, err := f.cholesky.Energies(ctx, r.u)
		for i := 0; i < len(explained) && err == nil; i++ {
			variances[i] = max(prior[i]+r.variances[i]-explained[i], 0)
			terms := math.Abs(prior[i]) + explained[i]
			if s.span != nil || !s.kernel.IsSemidefinite() {
				terms += size
			}
			if s.options.Ridge > 0 && variances[i]+s.options.Ridge < margin*rounding*max(terms, size) {
				variances[i], err = f.varianceBesideNearest(ctx, batch, i, prior[i], rounding, terms)
			}
		}
		return err
	})
}

// varianceBesideNearest recomputes the variance at a new row x when the usual formula, prior minus explained
// variance, loses it to cancellation. That happens near a training row z when K is huge relative to the
// ridge. The error of predicting f(x) equals that of predicting f(x) − y(z), whose terms are small. rounding
// is the relative error of the kernel's values, and terms is the size of the terms at x.
func (f onGram) varianceBesideNearest(
	ctx context.Context, batch kern.Batch, i int, prior, rounding, terms float64,
) (float64, error) {
	s, x := f.system, batch.Rows.Row(i)
	z := floats.MinIdx(vec.Generate(s.rows, func(j int) float64 {
		return floats.Distance(s.basis.Rows().Row(j), x, 2)
	}))
	both := tile.New[float64](2, s.cols)
	copy(both.Row(0), batch.Given.Row(i))
	copy(both.Row(1), s.basis.Given().Row(z))
	values, err := s.basis.Cross(par.Quiet(ctx), input.Adopt(both))
	if err != nil {
		return 0, err
	}
	isTrainingRow := slices.Equal(both.Row(0), both.Row(1))
	if isTrainingRow { // k(x,x), k(x,z) and k(z,z) must then be equal, however each was rounded
		prior = values.Row(1)[z]
		copy(values.Row(0), values.Row(1))
	}
	noise, u := s.options.Ridge/s.Root(z)/s.Root(z), values.RowRange(0, 1)
	variance := (prior - values.Row(0)[z]) + (values.Row(1)[z] - values.Row(0)[z]) + noise
	u.Add(-1, values.RowRange(1, 1))
	u.Row(0)[z] -= noise
	// If other training rows equal z, the factor can solve only for their mean.
	if s.Weigh(u); s.ties != nil {
		s.ties.project(u)
		variance -= noise * s.ties.entry(z, z)
	}
	var p tile.Dense
	if s.span != nil {
		if p, err = s.span.Coordinates(ctx, both); err != nil {
			return 0, err
		}
		p.RowRange(0, 1).Add(-1, p.RowRange(1, 1))
		added, err := f.deflation.Reduce(ctx, u, p.RowRange(0, 1), s.options.Ridge)
		if err != nil {
			return 0, err
		}
		variance += added[0]
	}
	lambda := u.Clone()
	explained, err := f.cholesky.Energies(ctx, u)
	if err := cmp.Or(err, f.solveInPlace(ctx, lambda)); err != nil {
		return 0, err
	}
	// With E the rounding error of K, this is the size of λᵀEλ, in units of rounding.
	ofGram := simd.Dot(vec.Product(lambda.Data, lambda.Data), f.diagonal)
	// Unless x is z, the kernel values of the two rows have different rounding errors, which do not cancel.
	length, estimate := floats.Norm(s.Weigh(lambda).Data, 2)+floats.Norm(p.RowRange(0, 1).Data, 2), 0.0
	if variance = max(variance-explained[0], 0); !isTrainingRow {
		estimate = 1 + length
	}
	estimate = rounding * (terms*estimate + max(terms*length*length, ofGram))
	if total := variance + s.options.Ridge; !evidence.IsClear(2*total, estimate) {
		return 0, evidence.ErrRoughVariance
	}
	return variance, nil
}

// extending returns a pass that computes each batch's features, appends the trend's monomials as further
// columns, and gives the result to then.
func (f onFeatures) extending(then func(context.Context, []float64, tile.Dense) error) (kern.Span, kern.Pass) {
	var rows tile.Dense
	count, span := len(f.features.Weights), f.system.span
	fill := func(ctx context.Context, dst tile.Dense, batch kern.Batch) error {
		rows.Reshape(dst.Rows, count+span.Size())
		if err := batch.Values.Fill(ctx, "", rows.ColRange(0, count)); err != nil {
			return err
		}
		if span != nil {
			rows.ColRange(count, span.Size()).CopyTransposed(span.At(batch.Given))
		}
		return then(ctx, dst.Data, rows)
	}
	return f.features, kern.Pass{Work: 4*(count+span.Size()) + len(f.system.Roots), Fill: fill}
}

func (f onFeatures) noiseGain() (kern.Span, kern.Pass) {
	return f.extending(func(ctx context.Context, gains []float64, rows tile.Dense) error {
		return f.stable.Gains(ctx, gains, rows, f.system.Roots)
	})
}

func (f onFeatures) variance() (kern.Span, kern.Pass) { return f.extending(f.stable.Variances) }
