package faults

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/big"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm"
)

// withTrend draws options with an intercept, and for half the tables weights up to 1e6 apart.
func (p problem) withTrend() (o *minnorm.InterpolantOptions, weights *mat.VecDense) {
	o = p.options()
	o.Intercept = true
	spread := float64(3 * p.rng.IntN(2))
	weights = perRow(p.x, func(int, []float64) float64 { return between(p.rng, -spread, spread) })
	if spread > 0 {
		o.RowWeights = weights
	}
	return o, weights
}

// beside returns k with the options' trend, as a kernel that overwhelms it.
func beside(k minnorm.Kernel, o *minnorm.InterpolantOptions) func(x, z []*big.Float) *big.Float {
	const overwhelming = 0x1p450
	return func(x, z []*big.Float) *big.Float {
		trend := exact(0)
		if o.Intercept {
			trend = add(exact(1), mul(exact(float64(o.Degree)), dot(x, z)))
		}
		return add(exactKernel(k, x, z), mul(exact(overwhelming), trend))
	}
}

// exactTrendFit returns the fitted values.
func exactTrendFit(k minnorm.Kernel, p problem, o *minnorm.InterpolantOptions, weights *mat.VecDense) *mat.VecDense {
	const negligible = 0x1p-450
	g := pairs(exactRows(p.x), beside(k, o))
	ridges, fitted := make([]*big.Float, len(g)), exactVector(p.y)
	for i := range g {
		ridges[i] = quo(exact(max(o.Ridge, negligible)), exact(weights.AtVec(i)))
		g[i][i] = add(g[i][i], ridges[i])
	}
	for i, a := range solve(g, 0, fitted) {
		fitted[i] = sub(fitted[i], mul(ridges[i], a))
	}
	return roundedVector(fitted)
}

// judgeTrend holds fitted values to the exact ones, in the weighted norm. Only a kernel with
// features promises that of a least-squares fit; see judgeKernelInterpolant.
func (p problem) judgeTrend(
	o *minnorm.InterpolantOptions, weights, best *mat.VecDense, fitted mat.Matrix, err error, byFeatures bool,
) error {
	switch {
	case errors.Is(err, minnorm.ErrArgument) && strings.Contains(err.Error(), "do not determine"):
		return p.judgeUndetermined(err)
	case err != nil:
		return p.judgeRefusal(err, best, 1e-7)
	case o.Ridge == 0 && !o.LeastSquares:
		return within("the residual", p.apart(fitted, p.y), 3e-6)
	}
	weigh := func(m mat.Matrix) *mat.VecDense {
		return perRow(p.x, func(i int, _ []float64) float64 { return m.At(i, 0) * math.Sqrt(weights.AtVec(i)) })
	}
	p.y = weigh(p.y)
	if o.LeastSquares && !byFeatures {
		return within("the misfit", p.apart(weigh(fitted), p.y), 1+1e-6)
	}
	return within("the distance from the exact fit", p.apart(weigh(fitted), weigh(best)), 1e-3)
}

// judgeUndetermined accepts the claim if the standardised columns are nearly dependent, or
// if one is so far from zero that its last bits are much of its spread.
func (p problem) judgeUndetermined(claim error) error {
	n, d := p.x.Dims()
	standard := table(n, d+1, func(int, int) float64 { return 1 })
	for j := range d {
		column := p.x.ColView(j)
		spread := cmp.Or(mat.Max(column)-mat.Min(column), 1)
		for i := range n {
			standard.Set(i, j, (column.AtVec(i)-column.AtVec(0))/spread)
		}
	}
	if n <= d || mat.Cond(standard, 2)*max(1e-8, 32*p.coarsestColumn()) > 0.1 {
		return nil
	}
	return fmt.Errorf("the rows determine the trend, but: %v", claim)
}

// coarsestColumn returns the largest share of a column's range that is one rounding of its entries.
func (p problem) coarsestColumn() (coarsest float64) {
	for j := range p.x.RawMatrix().Cols {
		column := p.x.ColView(j)
		coarsest = max(coarsest, 0x1p-52*math.Abs(column.AtVec(0))/cmp.Or(mat.Max(column)-mat.Min(column), 1))
	}
	return coarsest
}

func judgeIntercept(t *testing.T, p problem) error {
	o, weights := p.withTrend()
	var fitted *mat.VecDense
	f, err := minnorm.NewMinL2Interpolant(t.Context(), p.x, p.y, o)
	if err == nil {
		fitted, err = f.Predict(p.x)
	}
	return p.judgeTrend(o, weights, exactTrendFit(minnorm.LinearKernel{}, p, o, weights), fitted, err, true)
}

func judgePolynomialTrend(t *testing.T, p problem) error {
	return p.judgeKernelTrend(t, p.polynomial(), true)
}

func judgeSpline(t *testing.T, p problem) error {
	k := p.other()
	if laplace, ok := k.(minnorm.LaplaceKernel); ok {
		k = minnorm.MaternKernel{Gamma: laplace.Gamma}
	}
	kernels := []minnorm.Kernel{k, minnorm.SplineKernel{Power: 1 + 2*p.rng.IntN(2)}}
	return p.judgeKernelTrend(t, kernels[p.rng.IntN(2)], false)
}

func (p problem) judgeKernelTrend(t *testing.T, k minnorm.Kernel, byFeatures bool) error {
	o, weights := p.withTrend()
	if spline, _ := k.(minnorm.SplineKernel); spline.Power == 3 || p.rng.IntN(3) == 0 {
		o.Degree = 1
	}
	var fitted *mat.Dense
	f, err := minnorm.NewKernelInterpolant(t.Context(), k, p.x, p.y, o)
	if err == nil {
		fitted = predictAfterSaving(t, f, p.x)
	}
	return p.excuseFit(p.judgeTrend(o, weights, exactTrendFit(k, p, o, weights), fitted, err, byFeatures), k, o)
}
