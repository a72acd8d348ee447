package faults

import (
	"cmp"
	"errors"
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm"
)

// vanishing is a ridge whose fit is the least-squares fit of least norm, to all digits.
const vanishing = 0x1p-700

// options draws interpolation, least squares or a ridge.
func (p problem) options() *minnorm.InterpolantOptions {
	return []*minnorm.InterpolantOptions{{}, {LeastSquares: true}, {Ridge: p.ridge()}}[p.rng.IntN(3)]
}

func (p problem) ridge() float64 { return between(p.rng, -10, 2) }

// judgeRefusal holds a claim that nothing interpolates to the exact fit.
func (p problem) judgeRefusal(err error, best mat.Vector, tol float64) error {
	if errors.Is(err, minnorm.ErrNotInterpolable) && !errors.Is(err, minnorm.ErrNoConvergence) &&
		p.apart(best, p.y) > tol/2 {
		return nil
	}
	return err
}

// judgeFitted holds an interpolant to its Tol, and any other fit to the exact one.
func (p problem) judgeFitted(o *minnorm.InterpolantOptions, fitted, best mat.Matrix, claimed float64) error {
	const usable = 1e-3
	if o.Ridge == 0 && !o.LeastSquares {
		return cmp.Or(within("Residual", claimed, 1e-6), within("the residual", p.apart(fitted, p.y), 3*claimed+1e-12))
	}
	return within("the distance from the exact fit", p.apart(fitted, best), usable)
}

func judgeMinL2Interpolant(t *testing.T, p problem) error {
	o := p.options()
	weights, best := exactLinearFit(p.x, p.y, max(o.Ridge, vanishing))
	f, err := minnorm.NewMinL2Interpolant(t.Context(), p.x, p.y, o)
	if err != nil {
		return p.judgeRefusal(err, best, 1e-6)
	}
	fitted := roundedVector(times(exactRows(p.x), exactVector(f.Weights())))
	return cmp.Or(
		p.judgeFitted(o, fitted, best, f.Residual()),
		within("the residual", p.apart(fitted, p.y), 3*f.Residual()+1e-12),
		p.judgeNorm(f.Norm(), mat.Norm(weights, 2), o.Ridge),
	)
}

// judgeNorm holds a norm to the least, unless that hangs on the last bits of x. Those
// are changed so that equal entries stay equal.
func (p problem) judgeNorm(got, least, ridge float64) error {
	err := within("the norm", got, 1.01*least)
	if err == nil {
		return nil
	}
	var nudged mat.Dense
	nudged.Apply(func(_, _ int, v float64) float64 { return v * (1 + 0x1p-49*math.Sin(1e18*math.Sin(v))) }, p.x)
	weights, _ := exactLinearFit(&nudged, p.y, max(ridge, vanishing))
	if math.Abs(mat.Norm(weights, 2)/least-1) > 0.01 {
		return nil
	}
	return err
}

func judgeMinL1Interpolant(t *testing.T, p problem) error {
	tol := []float64{1e-9, 1e-6, 0.3}[p.rng.IntN(3)]
	f, err := minnorm.NewMinL1Interpolant(t.Context(), p.x, p.y, &minnorm.PursuitOptions{Tol: tol})
	if err != nil {
		_, best := exactLinearFit(p.x, p.y, vanishing)
		return p.judgeRefusal(err, best, tol)
	}
	fitted, dual := roundedVector(times(exactRows(p.x), exactVector(f.Weights()))), exactVector(f.Dual())
	bound := rounded(dot(dual, exactVector(p.y))) /
		mat.Norm(roundedVector(times(exactRows(p.x.T()), dual)), math.Inf(1))
	return cmp.Or(
		within("the residual", p.apart(fitted, p.y), min(f.Residual(), tol)+1e-12),
		within("the gap", math.Abs(1-bound/f.Norm()), min(f.Gap(), max(tol, 1e-4))+1e-12),
	)
}

// polynomial draws a kernel of a degree up to 3.
func (p problem) polynomial() minnorm.Kernel {
	return []minnorm.Kernel{
		minnorm.LinearKernel{},
		minnorm.PolynomialKernel{Coef: []float64{1, 1}},
		minnorm.PolynomialKernel{Coef: []float64{1, 2, 1}},
		cubic,
	}[p.rng.IntN(4)]
}

// other draws a kernel that separates any distinct rows, at about the scale of the data.
func (p problem) other() minnorm.Kernel {
	var diff mat.VecDense
	diff.SubVec(p.x.RowView(0), p.x.RowView(2))
	scale, largest := between(p.rng, -2, 1)/cmp.Or(diff.Norm(2), 1), max(mat.Max(p.x), -mat.Min(p.x), 1e-8)
	return []minnorm.Kernel{
		minnorm.GaussianKernel{Gamma: scale * scale},
		minnorm.LaplaceKernel{Gamma: scale},
		minnorm.ExpKernel{Scale: between(p.rng, -1, 2) / largest / largest},
	}[p.rng.IntN(3)]
}

// predictAfterSaving returns a fit's predictions on the rows of x, from a loaded copy.
func predictAfterSaving(t *testing.T, f *minnorm.KernelInterpolant, x *mat.Dense) *mat.Dense {
	var loaded minnorm.KernelInterpolant
	data, err := f.MarshalBinary()
	if err := cmp.Or(err, loaded.UnmarshalBinary(data)); err != nil {
		t.Fatal(err)
	}
	fitted, err := loaded.Predict(t.Context(), x)
	if err != nil {
		t.Fatal(err)
	}
	return fitted
}

func judgePolynomialInterpolant(t *testing.T, p problem) error {
	k, o := p.polynomial(), p.options()
	best := exactKernelFit(k, p.x, p.y, max(o.Ridge, vanishing))
	f, err := minnorm.NewKernelInterpolant(t.Context(), k, p.x, p.y, o)
	if err != nil {
		return p.judgeRefusal(err, best, 1e-6)
	}
	return p.judgeFitted(o, predictAfterSaving(t, f, p.x), best, f.Residual())
}

// With no features to fall back on, a least-squares fit claims only its Residual and
// to beat zero, and a refusal only its numerical rank.
func judgeKernelInterpolant(t *testing.T, p problem) error {
	k, o := p.other(), p.options()
	f, err := minnorm.NewKernelInterpolant(t.Context(), k, p.x, p.y, o)
	g := exactGram(k, p.x)
	if err != nil {
		err = p.judgeRefusal(err, roundedVector(times(g, solve(g, 0x1p-400, exactVector(p.y)))), 1e-6)
		return p.excuseFit(err, k, o)
	}
	a := f.Coefficients().ColView(0)
	fitted := roundedVector(times(g, exactVector(a)))
	var left mat.VecDense
	left.AddScaledVec(fitted, o.Ridge, a)
	return cmp.Or(
		within("the residual", p.apart(&left, p.y), 5*f.Residual()+1e-12),
		within("the error of Predict", p.apart(predictAfterSaving(t, f, p.x), fitted), 5*f.Residual()+1e-12),
		within("the misfit", p.apart(fitted, p.y), 1+1e-6),
	)
}

func judgeBoost(t *testing.T, p problem) error {
	b, err := minnorm.NewBoost(p.x, p.labels, nil)
	if err == nil {
		err = b.Run(t.Context(), minnorm.UntilRound(50))
	}
	if errors.Is(err, minnorm.ErrNotSeparable) {
		return within("the first edge", norm(p.combination(p.labels), 2), 0x1p-52*mat.Norm(p.x, 1))
	}
	if err != nil || mat.Norm(b.Weights(), 1) == 0 {
		return err
	}
	least := p.leastMargin(times(exactRows(p.x), exactVector(b.Weights())), 0)
	largest := max(mat.Max(p.x), -mat.Min(p.x))
	return within("the error of Margin", math.Abs(b.Margin()-least/mat.Norm(b.Weights(), 1)), 1e-12*largest)
}
