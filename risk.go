package minnorm

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/curve"
	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/harmonic"
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/poly"
	"github.com/minnorm/minnorm/internal/predict"
)

// Risk is the mean squared distance from a fit to the true function f*, over new rows x and over the noise
// in the training targets. With σ² the variance of that noise, the test error is Total + σ².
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

// PredictRisk predicts the risk of a [KernelInterpolant] on n rows of d columns that are drawn from the
// model. It gives a number at finite size, where the talk gives only a rate. The kernel must have a
// [KernelSpectrum], or be [RandomFeatures], for which the risk is the mean over draws of that width. The
// model's Target must be nil or [Monomials]. For real data, use a [LearningCurve].
//
// Under [SphereLaw] and [RademacherLaw] it is [SpectralModel.Risk] on that spectrum. It
// is good to a few percent from about d = 25, except within a few rows of a peak that
// has almost no ridge to round it, such as n = d for a linear kernel.
//
// On fewer columns, chance gaps between the rows can decide the risk, above all for a
// smooth kernel with little ridge. So can repeated or opposite rows, on a hypercube
// whose 2^d vertices are not far more than n. Where an estimate of those effects is
// large, the error is [ErrTooLarge]. Otherwise Total is within a quarter as a rule,
// though a Bias that is tiny beside the target may be several times too low.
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
// With more rows than a polynomial kernel has features, it predicts the least-squares fit, and with
// equally many the gain is +Inf or huge. An n that needs eigenvalues beyond those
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
	s := predict.Setting{Kernel: describe(k), Terms: poly.Trim(terms), N: float64(n), Ridge: ridge, Noise: m.Noise}
	return s.Under(law)
}

// A RiskTurn is a peak or a valley of the predicted risk, as a function of d.
type RiskTurn struct {
	Peak bool
	D    int64
	Risk Risk
}

// RiskTurns returns the peaks and valleys of [PredictRisk]'s Total at a given n,
// in order of d, from the least that the law allows to 4n. It skips any d too small for
// the target, or that PredictRisk refuses as [ErrTooLarge], and a turn next to one.
// Turns within 2% of each other in d may be missed; under [StudentLaw] or a
// [CoordinateLaw], so may those within 2% in the risk. Of [RandomFeatures] it takes
// the kernel and the width.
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

// RateExponent returns the exponent β in the multiple-descent bound, by which the risk falls like n^−β when
// the dimension grows as d = n^α. With the degree ι = ⌊1/α⌋,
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
	if err := cmp.Or(err, describe(k).Check(1)); err != nil {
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

// A LearningCurve forecasts the test error of a [KernelInterpolant] on more rows than you have. It measures
// the error and the noise gain on nested subsets of your sample, called the pilot, always on rows that were
// left out. It then extrapolates each.
//
// A forecast is typically off by a sixth at four times the pilot's rows, and by a quarter at sixteen times.
// It cannot predict a rise or a levelling-off beyond the rows you supplied, or a curve that steepens, as it
// does without noise. It also assumes that new rows are like the pilot's. Where these assumptions fail, the
// forecast is wrong and may not be flagged. It cannot tell noise from signal that is hard to learn. Rows
// that depend on each other, as in a time series, make it too optimistic.
type LearningCurve struct{ curve *curve.Curve }

// A Forecast is the test error that a [LearningCurve] expects at some number of training rows.
type Forecast struct {
	// MSE is the mean squared error on new rows, noise included, summed over the
	// targets. Low and High are a band that is meant to hold it nine times in ten,
	// and does so over many data sets; on a single one it may hold far less often.
	MSE, Low, High float64
	// NoiseGain is the one that [Risk] defines. Above 1, a ridge is likely to help.
	NoiseGain float64
	// Misclassified is the share of new rows in the wrong class, and NaN unless the
	// targets are labels: ones among zeros or among minus ones, in a single column
	// or with a column for each class. It is rougher than MSE.
	Misclassified float64
	// Unstable says that the pilot cannot support this forecast: it is for more than
	// sixteen times the rows, the noise gain is above 1, the measured curve has no
	// usual shape, or High is above twice MSE. What was measured is never flagged.
	Unstable bool
}

// NewLearningCurve measures a pilot of m ≥ 50 rows, in 8 orders that src draws. That
// takes about 4m³ operations and 14m² bytes. Of the options it reads Ridge, which is
// the same at every size, and Intercept. It refuses Degree and RowWeights.
//
// Without a ridge, equal rows are merged: their targets are averaged, they are left
// out together, and each n counts different rows. With one, each row counts as a draw of
// its own, so drop accidental duplicates. A Gram matrix that is still singular gets
// [ErrNotInterpolable].
func NewLearningCurve(
	ctx context.Context, k Kernel, x, y mat.Matrix, src rand.Source, o *InterpolantOptions,
) (*LearningCurve, error) {
	_, shapes := countTargets(x, y)
	options, err := o.resolveDirect()
	if err := cmp.Or(shapes, err); err != nil {
		return nil, err
	}
	if options.Degree > 0 || !input.IsNil(options.RowWeights) {
		return nil, fmt.Errorf("%w: a learning curve takes Intercept, but no Degree or RowWeights", ErrArgument)
	}
	if err := cmp.Or(input.Source(src), describe(k).RequireDefinite()); err != nil {
		return nil, err
	}
	fit := curve.Fit{Kernel: describe(k), Ridge: options.Ridge, Intercept: options.Intercept}
	c, err := curve.New(ctx, fit, x, y, src)
	return input.OrNil(&LearningCurve{curve: c}, err)
}

// At forecasts a fit to n rows. Up to the pilot's size, that is what was measured.
func (c *LearningCurve) At(n int64) (Forecast, error) {
	if c.curve == nil {
		return Forecast{}, errs.ErrZeroValue
	}
	if err := input.Positive("n", float64(n)); err != nil {
		return Forecast{}, err
	}
	f := Forecast(c.curve.At(n))
	return f, input.Finite("the forecast", f.High)
}

// RowsFor returns the least n at which the forecast MSE is at most the given one.
// [LearningCurve.At] says how far to trust it. An error that takes more than about
// sixteen times the pilot is out of reach, and gets [ErrInconclusive].
func (c *LearningCurve) RowsFor(mse float64) (int64, error) {
	if c.curve == nil {
		return 0, errs.ErrZeroValue
	}
	if err := input.NonNegative("mse", mse); err != nil {
		return 0, err
	}
	return c.curve.RowsFor(mse)
}

// A SpectralModel predicts the risk of a kernel regression from the kernel's eigenvalues, and the size of
// the target along each. It treats the eigenfunctions' values at the rows as independent normals, which is
// accurate when many of them matter.
type SpectralModel struct {
	Modes []Mode
	// Rest is the sum of all other eigenvalues, each too small to be learnt. Noise is σ.
	Rest, Noise float64
	// Features is the number of [RandomFeatures]; 0 means the kernel itself.
	Features int64
}

// A Mode is an eigenspace of the kernel under the law of the rows, so a sample's K/n has
// about its Eigenvalue. Signal is the target's squared norm there. A part of the
// target that the kernel cannot reach has Eigenvalue 0. A zero Multiplicity means 1.
type Mode struct{ Eigenvalue, Multiplicity, Signal float64 }

// Risk predicts the risk of a fit to n rows, with K + ridge·I. Given the eigenvalues μ, with
// multiplicities N and signals F, and p features, it solves for τ in
//
//	z = Σ Nμ/(μ + τ) + Rest/τ,  τ·(n − z)·(1 − z/p) = ridge.
//
// With q = Σ Nμ²/(μ + τ)², c = (z − q)/(p − q) and g = (q + c·(z − q))/n,
//
//	NoiseGain = g/(1 − g),  Bias = Σ F·τ·(τ + cμ)/(μ + τ)²/(1 − g).
//
// Past the rank, or with fewer features than rows, a zero ridge means least squares.
// At a peak with no ridge, such as p = n, the risk is +Inf.
func (m SpectralModel) Risk(n int64, ridge float64) (Risk, error) {
	s, err := m.scaled()
	if err := cmp.Or(err, input.Positive("n", float64(n)), input.NonNegative("ridge", ridge)); err != nil {
		return Risk{}, err
	}
	return s.risk(n, ridge/s.unit)
}

// BestRidge returns the ridge of least Total for n rows, and its risk. The ridge is 0
// where interpolating is best, and +Inf where predicting zero is. With fewer rows than
// modes, a best ridge below about 1e-14 of the eigenvalues' sum is lost in rounding, and is 0.
func (m SpectralModel) BestRidge(n int64) (float64, Risk, error) {
	s, err := m.scaled()
	if err := cmp.Or(err, input.Positive("n", float64(n))); err != nil {
		return 0, Risk{}, err
	}
	ridge := s.spectrum.BestRidge(float64(n), float64(m.Features), m.Noise, s.signals)
	r, err := s.risk(n, ridge)
	return ridge * s.unit, r, err
}

// EffectiveRanks returns the two of Bartlett, Long, Lugosi and Tsigler, for the eigenvalues
// past the k largest, each counted as often as its multiplicity:
//
//	r = Σμ/max μ,  R = (Σμ)²/Σμ².
//
// At the least k with r ≥ n, the ridgeless noise gain is k/n + n/R up to a constant factor,
// so overfitting is benign if both terms are small. Rest adds to Σμ alone. Past every
// mode, both ranks are +Inf with a Rest, and 0 without.
func (m SpectralModel) EffectiveRanks(k int64) (r, R float64, err error) {
	s, err := m.scaled()
	if err := cmp.Or(err, input.NonNegative("k", float64(k))); err != nil {
		return 0, 0, err
	}
	r, R = s.spectrum.EffectiveRanks(float64(k))
	return r, R, nil
}

// A scaledModel is checked, and has its eigenvalues in a unit that keeps their sums finite.
type scaledModel struct {
	SpectralModel
	spectrum harmonic.Spectrum
	signals  []float64
	unit     float64
}

func (m SpectralModel) scaled() (scaledModel, error) {
	s := scaledModel{SpectralModel: m, unit: m.Rest}
	err := cmp.Or(input.NonNegative("Rest", m.Rest), input.NonNegative("Noise", m.Noise),
		input.NonNegative("Features", float64(m.Features)))
	if err != nil {
		return s, err
	}
	if len(m.Modes) == 0 {
		return s, fmt.Errorf("%w: Modes is empty; give at least one", ErrShape)
	}
	for i, mode := range m.Modes {
		err := cmp.Or(input.NonNegative("Eigenvalue", mode.Eigenvalue), input.NonNegative("Signal", mode.Signal),
			input.NonNegative("Multiplicity", mode.Multiplicity))
		if err != nil {
			return s, fmt.Errorf("%w (at Modes[%d])", err, i)
		}
		s.unit, s.signals = max(s.unit, mode.Eigenvalue), append(s.signals, mode.Signal)
	}
	s.unit = cmp.Or(s.unit, 1)
	s.spectrum = harmonic.Spectrum{Rest: m.Rest / s.unit, Complete: true}
	for _, mode := range m.Modes {
		mu, count := mode.Eigenvalue/s.unit, cmp.Or(mode.Multiplicity, 1)
		s.spectrum.Modes = append(s.spectrum.Modes,
			harmonic.Mode{Eigenvalue: mu, Multiplicity: count, Mass: mu * count})
	}
	return s, nil
}

func (s scaledModel) risk(n int64, ridge float64) (Risk, error) {
	bias, gain, ok := s.spectrum.FeatureRisk(float64(n), float64(s.Features), ridge, s.signals)
	if !ok {
		return Risk{}, fmt.Errorf("%w: the eigenvalues span a wider range than float64 holds; "+
			"drop the smallest", ErrNotFinite)
	}
	return checkedRisk(bias, gain, s.Noise)
}

// PredictLinearRisk is [PredictRisk] for the [MinL2Interpolant], where the p columns are
// independent with the given variances, and y = xᵀθ + noise·ε. It is the [SpectralModel]
// with a mode for each column. A long tail of small variances acts as a ridge, and that
// makes overfitting benign.
//
// The ridge is that of [InterpolantOptions], on XXᵀ/p: the fit minimises
// ‖Xθ − y‖² + p·ridge·‖θ‖², so scikit-learn's alpha is p·ridge.
//
// It is a limit, which lacks the −1 of [DoubleDescent], and so is too low within
// a few columns of p = n.
func PredictLinearRisk(variances, theta mat.Vector, noise float64, n int64, ridge float64) (Risk, error) {
	lambda, coef, err := readSpectrum(variances, theta)
	if err := cmp.Or(err, input.NonNegative("noise", noise)); err != nil {
		return Risk{}, err
	}
	m := SpectralModel{Noise: noise}
	for j, v := range lambda {
		m.Modes = append(m.Modes, Mode{Eigenvalue: v / float64(len(lambda)), Signal: coef[j] * (v * coef[j])})
	}
	return m.Risk(n, ridge)
}
