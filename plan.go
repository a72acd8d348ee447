package minnorm

import (
	"cmp"
	"fmt"
	"math"
	"reflect"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/gram"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

// A plan is a checked kernel, with the fastest way to compute it on d columns.
type plan struct {
	kernel Kernel // shares no slice with the caller's
	blocks gram.Kernel
	d      int
}

// newPlan goes by concrete types, so that a caller's type which embeds a
// built-in kernel keeps its own Eval.
func newPlan(k Kernel, d int) (plan, error) {
	if isNil(k) {
		return plan{}, fmt.Errorf("%w: the kernel is nil", ErrArgument)
	}
	p, perColumn := plan{kernel: dereference(k), d: d}, 1/float64(d)
	var err error
	switch k := p.kernel.(type) {
	case GaussianKernel:
		err = nonNegative("GaussianKernel.Gamma", k.Gamma)
		p.blocks = gram.Distance(func(v []float64) { simd.Exp(v, -k.gamma(d)) })
	case LaplaceKernel:
		err = nonNegative("LaplaceKernel.Gamma", k.Gamma)
		p.blocks = gram.Distance(func(v []float64) { simd.Sqrt(v); simd.Exp(v, -k.gamma(d)) })
	case LinearKernel:
		p.blocks = gram.Inner(func(v []float64) { floats.Scale(perColumn, v) })
	case ExpKernel:
		err = nonNegative("ExpKernel.Scale", k.Scale)
		p.blocks = gram.Inner(func(v []float64) { simd.Exp(v, k.scale()*perColumn) })
	case PolynomialKernel:
		k.Coef, err = checkCoef("PolynomialKernel.Coef", k.Coef)
		p.kernel, p.blocks = k, gram.Inner(func(v []float64) { simd.Polynomial(v, k.Coef, perColumn) })
	case CosineKernel:
		k.Coef, err = checkCoef("CosineKernel.Coef", k.Coef)
		p.kernel, p.blocks = k, gram.Cosine(func(v []float64) { simd.Polynomial(v, k.Coef, 1) })
	case InnerProductKernel:
		p.blocks = gram.Inner(func(v []float64) {
			for i, product := range v {
				v[i] = k(product / float64(d))
			}
		})
	case NTK:
		p.blocks = gram.Tangent{}
		if k.Bias {
			p.blocks = gram.Tangent{Bias: math.Sqrt(float64(d))}
		}
	case sphereSeries:
		if k.inner != (NTK{Bias: true}) {
			return newPlan(k.inner, d)
		}
		p.blocks = gram.Tangent{Bias: 1, Unit: true}
	case *FiniteNTK:
		if p.blocks = k.network; k.network.Hidden.Cols != d {
			err = fmt.Errorf("%w: the rows have %d columns, and the FiniteNTK was made for %d", ErrShape, d, k.network.Hidden.Cols)
		}
	case DeepNTK:
		err = k.check()
		p.blocks = gram.DeepTangent{Depth: max(k.Depth, 1), Weight: math.Sqrt(cmp.Or(k.WeightVariance, 2)), Bias: math.Sqrt(k.BiasVariance)}
	case PrecomputedKernel:
		p.blocks = gram.Precomputed{}
	default:
		p.blocks = gram.Pairwise(k.Eval)
	}
	return p, err
}

// dereference turns a pointer to a built-in kernel into its value.
func dereference(k Kernel) Kernel {
	switch k.(type) {
	case *GaussianKernel, *LaplaceKernel, *LinearKernel, *ExpKernel, *PolynomialKernel,
		*CosineKernel, *NTK, *DeepNTK, *PrecomputedKernel:
		if !isNil(k) {
			return reflect.ValueOf(k).Elem().Interface().(Kernel)
		}
	}
	return k
}

// checkCoef returns a copy of the coefficients.
func checkCoef(name string, coef []float64) ([]float64, error) {
	if len(coef) == 0 {
		return nil, fmt.Errorf("%w: %s is empty; give at least one coefficient", ErrArgument, name)
	}
	if i := simd.FirstNotFinite(coef); i >= 0 {
		return nil, finite(fmt.Sprintf("%s[%d]", name, i), coef[i])
	}
	return slices.Clone(coef), nil
}

func (k DeepNTK) check() error {
	if k.Depth < 0 || k.Depth > maxDepth {
		return fmt.Errorf("%w: DeepNTK.Depth is %d; it must be from 0 to %d", ErrArgument, k.Depth, maxDepth)
	}
	return cmp.Or(nonNegative("DeepNTK.WeightVariance", k.WeightVariance), nonNegative("DeepNTK.BiasVariance", k.BiasVariance))
}

func (p plan) precomputed() bool {
	_, ok := p.kernel.(PrecomputedKernel)
	return ok
}

// bytes bounds the size of n prepared rows.
func (p plan) bytes(n int) float64 {
	return float64(1+p.blocks.Copies()) * (floatBytes(n, p.d) + floatBytes(n, 2))
}

// reference prepares the set that other rows are compared with.
func (p plan) reference(name string, rows tile.Dense) (*gram.Points, error) {
	points := &gram.Points{Rows: rows, Name: name}
	return points, p.blocks.Prepare(points, nil)
}
