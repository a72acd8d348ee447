package minnorm

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/harmonic"
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/poly"
	"github.com/minnorm/minnorm/internal/predict"
)

// Risk is the mean squared distance from a fit to f*, over new rows and over the
// noise in y. It leaves out the σ² of a new row's own noise.
type Risk struct {
	Bias      float64 // the risk without noise: squared bias, and the variance from the design
	NoiseGain float64 // V = E‖(K + Ridge·I)⁺k(X,x)‖²
	Total     float64 // Bias + σ²·NoiseGain
}

func newRisk(bias, gain, noise float64) Risk {
	r := Risk{Bias: bias, NoiseGain: gain, Total: bias}
	if noise*noise != 0 { // without noise, even an infinite gain adds nothing
		r.Total += noise * noise * gain
	}
	return r
}

func checkedRisk(bias, gain, noise float64) (Risk, error) {
	r := newRisk(bias, gain, noise)
	if math.IsNaN(r.Bias + r.NoiseGain + r.Total) {
		return Risk{}, fmt.Errorf("%w: the risk overflows; rescale the model", ErrNotFinite)
	}
	return r, nil
}

// A KernelSpectrum is the eigenvalues of a kernel h(⟨x,z⟩/d) on the sphere or
// the hypercube, whose eigenfunctions are the harmonics of each degree.
type KernelSpectrum struct {
	// Degrees runs from degree 0 for as long as the masses can be resolved.
	Degrees []Eigenspace
	// Rest is the mass of all higher degrees, which acts as a ridge.
	Rest float64
}

// An Eigenspace is the harmonics of one degree k. At a large d, the first two
// fields may underflow and overflow, where Mass does not.
type Eigenspace struct {
	Eigenvalue   float64 // μₖ
	Multiplicity float64 // Nₖ
	Mass         float64 // Nₖ·μₖ; the masses sum to k(x,x)
}

// NewKernelSpectrum returns the spectrum under [SphereLaw] or [RademacherLaw],
// on d ≥ 3 columns. There it covers the Gaussian, Laplace, Matérn, ReLU and
// cosine kernels, the [NTK], a [DeepNTK] of up to 100 layers, and any [SeriesKernel].
func NewKernelSpectrum(k Kernel, law Law, d int64) (KernelSpectrum, error) {
	l, err := resolveLaw(law)
	if err != nil {
		return KernelSpectrum{}, err
	}
	if l.Space == nil {
		return KernelSpectrum{}, fmt.Errorf("%w: no spectrum is known under %s; "+
			"the nearest law that has one is SphereLaw, which it approaches as d grows", ErrArgument, l.Name)
	}
	if d < 3 {
		return KernelSpectrum{}, fmt.Errorf("%w: d is %d; a spectrum needs at least 3", ErrArgument, d)
	}
	s, err := describe(k).Spectrum(l.Space(float64(d)), float64(d))
	if err != nil {
		return KernelSpectrum{}, err
	}
	result := KernelSpectrum{Rest: s.Rest}
	for _, mode := range s.Modes {
		result.Degrees = append(result.Degrees, Eigenspace(mode))
	}
	return result, nil
}

// PredictRisk predicts the risk of a [KernelInterpolant] on n rows of d columns. Where
// the talk gives a rate, this gives the number. The kernel is one that has a
// [KernelSpectrum], or [RandomFeatures], for which it is the mean over draws of that
// width. The target is nil or [Monomials]. For data, see [LearningCurve].
//
// Under [SphereLaw] and [RademacherLaw] it is [SpectralModel.Risk] on that spectrum. It
// is good to a few percent from about d = 25, except within a few rows of a peak that
// has almost no ridge to round it, such as n = d for a linear kernel.
//
// Under the other laws it solves such equations for each length of a row. From d = 16,
// the gain is within 3% on Gaussian rows, and within 6% on others whose fourth moment is
// from 1.8 to 4.5. At d = 10 it is up to 12% low; fewer columns are refused, and so is a law
// with no fourth moment. Where the true mean is infinite, as for [StudentLaw] with
// an [ExpKernel], it predicts a typical test set.
//
// For random features, the risk is within 5% from d = 20 and away from p = n. Those of
// a Laplace kernel with a Gamma far below the default are an exception, under laws that
// have rows of unequal lengths: their gain is up to a sixth low.
//
// Past the rank of a polynomial kernel, it predicts the least-squares fit; at
// that rank, the gain is +Inf, or huge. An n that needs eigenvalues beyond those
// resolved, as at a small d with no ridge, gets [ErrTooLarge].
func PredictRisk(k Kernel, m RegressionModel, n, d int64, ridge float64) (Risk, error) {
	setting, err := m.setting(k, n, ridge)
	if err != nil {
		return Risk{}, err
	}
	if setting.Kernel.Width() > 0 {
		err = setting.Kernel.Check(int(min(d, math.MaxInt32)))
	}
	if err := cmp.Or(err, checkTarget("Target", m.Target, max(d, 0))); err != nil {
		return Risk{}, err
	}
	bias, gain, err := setting.At(d)
	if err != nil {
		return Risk{}, err
	}
	return checkedRisk(bias, gain, m.Noise)
}

func (m RegressionModel) setting(k Kernel, n int64, ridge float64) (predict.Setting, error) {
	law, err := m.check(math.MaxInt64)
	if err := cmp.Or(err, input.Positive("n", float64(n)), input.NonNegative("ridge", ridge)); err != nil {
		return predict.Setting{}, err
	}
	terms, ok := m.Target.(Monomials)
	if !ok && !input.IsNil(m.Target) {
		return predict.Setting{}, fmt.Errorf("%w: a Target of type %T has no known norm at each degree; "+
			"use Monomials with the same norms, or MeasureRisk", ErrArgument, m.Target)
	}
	return predict.Setting{Kernel: describe(k), Terms: poly.Trim(terms), N: float64(n), Ridge: ridge}.Under(law)
}

// A RiskTurn is a peak or a valley of the predicted risk, as a function of d.
type RiskTurn struct {
	Peak bool
	D    int64
	Risk Risk
}

// RiskTurns returns the peaks and valleys of [PredictRisk]'s Total at a given n,
// in order of d, from the least that the law allows to 4n. It skips any d too small for
// the target, or for the spectrum to serve n. Turns within 2% of each other in d may be
// missed; under [StudentLaw] or a [CoordinateLaw], so may those within 2% in the risk.
// Of [RandomFeatures] it takes the kernel and the width.
func RiskTurns(ctx context.Context, k Kernel, m RegressionModel, n int64, ridge float64) ([]RiskTurn, error) {
	if err := cmp.Or(input.InRange("n", float64(n), 1, 1e15), par.Claim(ctx, "the risk curve", 1<<18)); err != nil {
		return nil, err
	}
	setting, err := m.setting(k, n, ridge)
	if err != nil {
		return nil, err
	}
	found, err := setting.Turns(ctx, func(bias, gain float64) (float64, error) {
		r, err := checkedRisk(bias, gain, m.Noise)
		return r.Total, err
	})
	if err != nil {
		return nil, err
	}
	var turns []RiskTurn
	for _, turn := range found {
		bias, gain, err := setting.At(turn.D)
		if err != nil {
			return nil, err
		}
		turns = append(turns, RiskTurn{Peak: turn.Peak, D: turn.D, Risk: newRisk(bias, gain, m.Noise)})
	}
	return turns, nil
}

// RateExponent returns the β of the multiple-descent bound, risk ≲ n^−β, at
// d = n^α. With ι = ⌊1/α⌋,
//
//	β = min((ι + 1)·α − 1, 1 − ι·α).
//
// It is NaN unless 0 < α ≤ 1.
func RateExponent(alpha float64) float64 {
	if !(0 < alpha && alpha <= 1) {
		return math.NaN()
	}
	return math.Abs(math.Remainder(1, alpha)) // the distance from 1 to a multiple of α
}

// RateTurns returns the α of the risk's peak for a degree ι ≥ 1, which is 1/ι,
// and of the valley just below it, 1/(ι + ½). They hold as n → ∞, and that is
// slow: at a given n the peak is near d^ι/ι! = n. [RiskTurns] finds those.
func RateTurns(degree int) (peak, valley float64) {
	if degree < 1 {
		return math.NaN(), math.NaN()
	}
	return 1 / float64(degree), 1 / (float64(degree) + 0.5)
}

// A RiskBound is the multiple-descent bound of Liang, Rakhlin and Zhai, up to a
// constant that depends on neither n nor d.
type RiskBound struct {
	// Degree is the ι with d^ι ≤ n < d^(ι+1).
	Degree int
	// InnerProduct is for kernels h(⟨x,z⟩/d): log d·d^ι/n + n/d^(ι+1). The talk
	// lacks the logarithm, which the authors' corrigendum adds.
	InnerProduct float64
	// Cosine is for the NTK's family: d^ι/n + n·log d/d^(ι+1).
	Cosine float64
}

// BoundRisk returns the bound for n ≥ d ≥ 2.
func BoundRisk(n, d int64) (RiskBound, error) {
	if d < 2 || n < d {
		return RiskBound{}, fmt.Errorf("%w: n is %d and d is %d; the bound needs n ≥ d ≥ 2", ErrArgument, n, d)
	}
	degree, power := 1, d
	for ; power <= n/d; degree++ {
		power *= d
	}
	below, log := float64(power)/float64(n), math.Log(float64(d))
	above := 1 / (below * float64(d))
	return RiskBound{Degree: degree, InnerProduct: log*below + above, Cosine: below + log*above}, nil
}

// DoubleDescent returns the exact expected risk of least-norm least squares on
// n standard normal rows of p columns, where ‖θ‖₂ = signal:
//
//	σ²·p/(n − p − 1)                         for p < n − 1,
//	signal²·(1 − n/p) + σ²·n/(p − n − 1)     for p > n + 1.
//
// Between those, the gain is +Inf. The usual limit omits the −1, which costs a
// tenth at n = 200 and p = 190.
func DoubleDescent(n, p int64, signal, noise float64) (Risk, error) {
	rows, cols := float64(n), float64(p)
	err := cmp.Or(input.Positive("n", rows), input.Positive("p", cols),
		input.NonNegative("signal", signal), input.NonNegative("noise", noise))
	if err != nil {
		return Risk{}, err
	}
	return checkedRisk(signal*(signal*max(1-rows/cols, 0)), min(rows, cols)/max(math.Abs(rows-cols)-1, 0), noise)
}

// A Linearisation is what the Gram matrix of h(⟨x,z⟩/d) is close to in operator
// norm, when d is comparable to n:
//
//	Constant·11ᵀ + Slope·XXᵀ/d + Diagonal·I.
//
// With the covariance Σ and τ = tr Σ/d, those are h(0) + h″(0)·tr(Σ²)/2d², h′(0)
// and h(τ) − h(0) − h′(0)·τ. Liang and Rakhlin print the first without its ½.
type Linearisation struct {
	Constant, Slope, Diagonal float64
	// Ridge is Diagonal/Slope. Interpolating is close to a fit of [LinearKernel]
	// with this ridge, and an intercept.
	Ridge float64
}

// ImplicitRidge linearises a kernel, for rows whose covariance has the given
// eigenvalues.
func ImplicitRidge(k SeriesKernel, variances mat.Vector) (Linearisation, error) {
	lambda, err := input.Variances(variances)
	if err != nil {
		return Linearisation{}, err
	}
	if err := describe(k).Check(1); err != nil {
		return Linearisation{}, err
	}
	d := float64(len(lambda))
	if scalesRows(k) {
		floats.Scale(d/floats.Sum(lambda), lambda)
	}
	l := Linearisation{Slope: k.Coefficient(1)}
	if !(l.Slope > 0) {
		return Linearisation{}, fmt.Errorf("%w: the kernel's linear coefficient is %v; "+
			"an implicit ridge needs a positive one", ErrArgument, l.Slope)
	}
	tau := floats.Sum(lambda) / d
	l.Constant = k.Coefficient(0) + k.Coefficient(2)*floats.Dot(lambda, lambda)/(d*d)
	l.Diagonal = harmonic.PastLinear(tau, k.Eval([]float64{tau}, []float64{1}), k.Coefficient)
	l.Ridge = l.Diagonal / l.Slope
	if err := input.Finite("the linearisation", l.Constant+l.Ridge); err != nil {
		return Linearisation{}, err
	}
	return l, nil
}
