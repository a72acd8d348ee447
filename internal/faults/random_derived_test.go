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

// A process is a Gaussian process on a problem's rows, in exact arithmetic.
type process struct {
	problem
	k       minnorm.Kernel
	o       *minnorm.InterpolantOptions
	kernel  func(x, z []*big.Float) *big.Float // with the trend
	rows    [][]*big.Float
	system  [][]*big.Float // K + Ridge/w
	weights *mat.VecDense
}

// process draws a ridge, and perhaps weights and a trend, for a polynomial kernel or another.
func (p problem) process(polynomial bool) process {
	g := process{problem: p, k: p.polynomial(), rows: exactRows(p.x)}
	g.o, g.weights = p.withTrend()
	degree := p.rng.IntN(3) - 1
	if !polynomial {
		g.k = []minnorm.Kernel{p.other(), p.other(), minnorm.SplineKernel{Power: 3}}[p.rng.IntN(3)]
	}
	if _, spline := g.k.(minnorm.SplineKernel); spline {
		degree = 1
	}
	g.o.Ridge, g.o.LeastSquares, g.o.Intercept, g.o.Degree = p.ridge(), false, degree >= 0, max(degree, 0)
	g.kernel = beside(g.k, g.o)
	g.system = pairs(g.rows, g.kernel)
	for i := range g.rows {
		g.system[i][i] = add(g.system[i][i], quo(exact(g.o.Ridge), exact(g.weights.AtVec(i))))
	}
	return g
}

// judged returns the judge that factorises a process, and then checks one thing of it.
func judged(polynomial bool, check func(*testing.T, process, *minnorm.GramFactor) error) judge {
	return func(t *testing.T, p problem) error {
		g := p.process(polynomial)
		factor, err := minnorm.NewGramFactor(t.Context(), g.k, p.x, g.o)
		if errors.Is(err, minnorm.ErrArgument) {
			return p.judgeUndetermined(err)
		}
		if err == nil {
			err = check(t, g, factor)
		}
		return p.excuseFit(err, g.k, g.o)
	}
}

// newRows returns a training row, and the point midway between two.
func (g process) newRows() *mat.Dense {
	_, d := g.x.Dims()
	return table(2, d, func(i, j int) float64 { return (g.x.At(0, j) + g.x.At(2*i, j)) / 2 })
}

// influence returns the kernel's values at a new row, and the λ of the prediction Σ λᵢyᵢ there.
func (g process) influence(at []*big.Float) (u, lambda []*big.Float) {
	for _, row := range g.rows {
		u = append(u, g.kernel(row, at))
	}
	return u, solve(g.system, 0, u)
}

// checkVariance holds the variance of a new y to 10%, which is 5% of an error bar.
func checkVariance(t *testing.T, g process, factor *minnorm.GramFactor) error {
	got, err := factor.Variance(t.Context(), g.newRows())
	for i, at := range exactRows(g.newRows()) {
		u, lambda := g.influence(at)
		if want := rounded(sub(g.kernel(at, at), dot(u, lambda))); err == nil {
			err = within(fmt.Sprintf("the error of %.3g", want), math.Abs(got.AtVec(i)-want), 0.1*(want+g.o.Ridge))
		}
	}
	return err
}

func checkNoiseGain(t *testing.T, g process, factor *minnorm.GramFactor) error {
	got, err := factor.NoiseGain(t.Context(), g.newRows())
	for i, at := range exactRows(g.newRows()) {
		_, lambda := g.influence(at)
		if want := rounded(dot(lambda, lambda)); err == nil {
			err = within(fmt.Sprintf("the error of %.3g", want), math.Abs(got.AtVec(i)-want), 0.1*want+0.01)
		}
	}
	return err
}

func checkLeaveOneOut(t *testing.T, g process, factor *minnorm.GramFactor) error {
	got, err := factor.LeaveOneOut(t.Context(), g.y)
	if errors.Is(err, minnorm.ErrArgument) && strings.Contains(err.Error(), "cannot be left out") {
		return nil
	}
	if errors.Is(err, minnorm.ErrNotInterpolable) { // which names the rank
		return errors.Join(err, minnorm.ErrNoConvergence)
	}
	a, n := solve(g.system, 0, exactVector(g.y)), g.y.Len()
	for i := 0; i < min(n, 13) && err == nil; i++ {
		unit := mat.NewVecDense(n, nil)
		unit.SetVec(i, 1)
		miss := rounded(quo(a[i], solve(g.system, 0, exactVector(unit))[i]))
		err = within(fmt.Sprintf("in row %d, the error of %.3g", i, miss),
			math.Abs(g.y.AtVec(i)-got.At(i, 0)-miss), 0.05*(math.Abs(miss)+mat.Norm(g.y, math.Inf(1))))
	}
	return err
}

// checkRidgeFit holds the fitted values to a thousandth of y, and the norm to its documented error.
func checkRidgeFit(t *testing.T, g process, _ *minnorm.GramFactor) error {
	f, err := minnorm.NewKernelInterpolant(t.Context(), g.k, g.x, g.y, g.o)
	if err != nil {
		return err
	}
	a := solve(g.system, 0, exactVector(g.y))
	best := perRow(g.x, func(i int, _ []float64) float64 {
		return g.y.AtVec(i) - rounded(a[i])*g.o.Ridge/g.weights.AtVec(i)
	})
	square := rounded(dot(a, times(exactGram(g.k, g.x), a)))
	allowed := 0.02*square + 20*max(f.Residual(), 1e-15)*mat.Norm(g.y, 2)*mat.Norm(f.Coefficients(), 2)*mat.Max(g.weights)
	allowed += 0x1p-400 // the reference's trend is not quite free
	degree := 1
	if k, ok := g.k.(minnorm.PolynomialKernel); ok {
		degree = len(k.Coef) - 1
	}
	// Another function within the same Residual may have far less norm. So may the fit to rows that
	// differ in their last bits, if those are all that a column's highest power has.
	if f.Rank() < g.y.Len() || 0x1p-52*math.Pow(g.coarsestColumn()/0x1p-52, float64(degree)) > 1e-3 {
		allowed = math.Inf(1)
	}
	return cmp.Or(
		g.judgeTrend(g.o, g.weights, best, predictAfterSaving(t, f, g.x), nil, false),
		within(fmt.Sprintf("the error of the squared norm %.3g", square),
			math.Abs(f.Norms()[0]*f.Norms()[0]-square), allowed),
	)
}
