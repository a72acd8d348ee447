package minnorm

import (
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/chol"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

// A system is (K + Ridge·I)a = y before it is factorised.
type system struct {
	basis   basis
	gram    tile.Source
	options InterpolantOptions
	bytes   float64 // claimed so far
}

// newSystem claims memory for a factorisation and extra(n) bytes more.
func newSystem(ctx context.Context, k Kernel, x mat.Matrix, o *InterpolantOptions, extra func(n int) float64) (system, error) {
	options, err := o.resolve()
	if err != nil {
		return system{}, err
	}
	work := func(n int) float64 {
		bytes := chol.Bytes(ctx, n) + extra(n)
		if _, d := x.Dims(); keepsGram(n, d) {
			bytes += tile.LowerBytes(ctx, n)
		}
		return bytes
	}
	b, err := newBasis(ctx, k, "x", x, work)
	if err != nil {
		return system{}, err
	}
	return system{b, b.gram(), options, b.bytes(b.size()) + work(b.size())}, nil
}

// newFit is newSystem with targets, which are checked before the long work starts.
func newFit(ctx context.Context, k Kernel, x, y mat.Matrix, o *InterpolantOptions, extra func(n, targets int) float64) (system, targets, error) {
	n, _, err := dims("x", x)
	if err != nil {
		return system{}, targets{}, err
	}
	count, err := requireRows("y", y, n)
	if err != nil {
		return system{}, targets{}, err
	}
	s, err := newSystem(ctx, k, x, o, func(n int) float64 { return targetBytes(n, count) + extra(n, count) })
	if err != nil {
		return system{}, targets{}, err
	}
	t, err := readTargets(y)
	return s, t, err
}

// keepsGram reports whether the Gram matrix is so small, in itself or beside
// the rows, that a copy is a better price for the residual than a second pass.
func keepsGram(n, d int) bool { return n <= max(128, d/2) }

// storeGram computes the Gram matrix once, for every later use of s.
func (s *system) storeGram(ctx context.Context) error {
	stored := tile.NewLower[float64](ctx, s.basis.size())
	err := s.gram.FillLower(ctx, "Gram matrix", stored)
	s.gram = tile.Stored(stored)
	return err
}

func (s system) factorise(ctx context.Context) (*GramFactor, error) {
	if keepsGram(s.basis.size(), s.basis.d) {
		if err := s.storeGram(ctx); err != nil {
			return nil, err
		}
	}
	return s.factoriseIn(ctx, tile.NewLower[float64](ctx, s.basis.size()))
}

func (s system) factoriseIn(ctx context.Context, storage tile.Lower[float64]) (*GramFactor, error) {
	factor, err := chol.New(ctx, storage, s.gram, s.options.Ridge, s.bytes)
	if err != nil {
		return nil, err
	}
	return &GramFactor{s, factor}, nil
}

// A solution is coefficients for the scaled targets, with their evidence. Each
// matrix has a row for each target.
type solution struct {
	coef     tile.Dense
	rest     tile.Dense // y − (K + Ridge·I)a
	energies []float64  // aᵀKa
	residual float64    // of the worst target, relative to it
}

// start is the solution a = 0.
func (t targets) start() solution {
	return solution{coef: tile.New[float64](t.scaled.Rows, t.scaled.Cols), rest: t.scaled}
}

// improve solves for what a solution leaves of the targets, and measures the
// sum against the Gram matrix itself.
func (s system) improve(ctx context.Context, solve func(context.Context, tile.Dense) error, t targets, from solution) (solution, error) {
	coef, product := from.rest.Clone(), tile.New[float64](t.scaled.Rows, t.scaled.Cols)
	if err := solve(ctx, coef); err != nil {
		return solution{}, err
	}
	coef.Add(1, from.coef)
	if err := s.gram.Apply(ctx, "residual", product, coef); err != nil {
		return solution{}, err
	}
	return s.measure(t, coef, product), nil
}

// measure takes over the coefficients, and K times them.
func (s system) measure(t targets, coef, product tile.Dense) solution {
	next := solution{coef: coef, rest: product}
	for i := range t.units {
		a, rest, y := coef.Row(i), product.Row(i), t.scaled.Row(i)
		next.energies = append(next.energies, simd.Dot(a, rest))
		simd.Axpy(rest, a, s.options.Ridge)
		next.residual = max(next.residual, relativeDistance(rest, y))
		floats.SubTo(rest, y, rest)
	}
	return next
}

// finish undoes the scaling of the targets, and judges the fit.
func (s system) finish(t targets, best solution, rank int, condition float64) (*KernelInterpolant, error) {
	f := &KernelInterpolant{
		basis: s.basis.forPrediction(), coef: best.coef, norms: make([]float64, len(t.units)),
		rank: rank, ridge: s.options.Ridge, residual: best.residual, condition: condition,
	}
	for i, unit := range t.units {
		floats.Scale(unit, f.coef.Row(i))
		f.norms[i] = unit * math.Sqrt(max(best.energies[i], 0))
		if simd.FirstNotFinite(f.coef.Row(i)) >= 0 || !(f.norms[i]+f.residual <= math.MaxFloat64) {
			return nil, fmt.Errorf("%w: the fit to column %d of y overflows; rescale y or the kernel", ErrNotFinite, i)
		}
	}
	if err := s.options.accept(f.residual, rank, f.coef.Cols); err != nil {
		return nil, err
	}
	return f, nil
}
