package ridge

import (
	"cmp"
	"context"
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/evidence"
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/kern"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

// This file answers what a factor knows of new rows, whatever the targets. A prediction
// there is Σ λᵢyᵢ, for some λ.

// NoiseGain returns ‖λ‖² for each row of x.
func (f *Factor) NoiseGain(ctx context.Context, x mat.Matrix) (*mat.VecDense, error) {
	return f.forEachRow(ctx, "noise gain", inverse.noiseGain, x)
}

// Variance returns that of the prediction's error under a Gaussian process, for each row of x.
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
	span, pass := prepare(f.inverse)
	pass.Stage, pass.Cols = stage, 1
	values, err := pass.Over(ctx, span, x)
	if err != nil {
		return nil, f.system.basis.Advise(err)
	}
	return input.OrNil(mat.NewVecDense(values.Rows, values.Data), input.FiniteResult("the "+stage, values))
}

// A reduction is a batch of new rows, ready for the factor. See trend.Deflation.Reduce.
type reduction struct {
	u, p      tile.Dense
	variances []float64 // what the trend adds to k(x,x)
}

// reducing returns the pass that hands each batch's reduction on.
func (f onGram) reducing(then func(context.Context, []float64, kern.Batch, reduction) error) (kern.Span, kern.Pass) {
	s := f.system
	var values tile.Dense
	fill := func(ctx context.Context, dst tile.Dense, batch kern.Batch) error {
		err := batch.Values.Fill(ctx, "", values.Reshape(dst.Rows, s.Total))
		r := reduction{u: s.Weigh(s.Keep(values)), variances: make([]float64, dst.Rows)}
		if err == nil && s.span != nil {
			r.p, err = s.span.Coordinates(ctx, batch.Rows)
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
	// On raw columns a polynomial kernel is so large that its rounding can be all of the
	// difference, and of the noise that an error bar adds to it.
	ridge := f.system.options.Ridge
	guarded := ridge > 0 && f.system.features > 0
	return f.reducing(func(ctx context.Context, variances []float64, batch kern.Batch, r reduction) error {
		prior, err := f.system.whole.Diagonal(ctx, batch)
		if err != nil {
			return err
		}
		explained, err := f.cholesky.Energies(ctx, r.u)
		for i, part := range explained {
			variances[i] = max(prior[i]+r.variances[i]-part, 0)
			if guarded && variances[i]+ridge < evidence.LeastVariance*prior[i] {
				return cmp.Or(err, evidence.ErrRoughVariance)
			}
		}
		return err
	})
}

// extending returns the pass that hands on each batch's features, with the trend's beside them.
func (f onFeatures) extending(then func(context.Context, []float64, tile.Dense) error) (kern.Span, kern.Pass) {
	var rows tile.Dense
	count, span := len(f.features.Weights), f.system.span
	fill := func(ctx context.Context, dst tile.Dense, batch kern.Batch) error {
		rows.Reshape(dst.Rows, count+span.Size())
		if err := batch.Values.Fill(ctx, "", rows.ColRange(0, count)); err != nil {
			return err
		}
		if span != nil {
			rows.ColRange(count, span.Size()).CopyTransposed(span.At(batch.Rows))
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
