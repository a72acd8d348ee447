package minnorm

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/curve"
	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/harmonic"
	"github.com/minnorm/minnorm/internal/input"
)

// A LearningCurve forecasts how well a [KernelInterpolant] will do with more rows
// like those of a pilot sample. It measures the error and the noise gain on nested
// subsets of the pilot, always out of sample, and carries each on by its own law.
//
// A forecast is typically off by a sixth at four times the pilot, and a quarter at sixteen.
// No pilot can see a peak or a plateau that lies beyond it, a curve that steepens
// (as it does without noise), or new rows that differ from its own. Such a forecast
// is wrong and may not be flagged. Nor can a pilot tell noise from what is hard to
// learn. Rows that depend on each other, as in a time series, make it too hopeful.
type LearningCurve struct{ curve *curve.Curve }

// A Forecast is for a fit to some number of rows.
type Forecast struct {
	// MSE is the mean squared error on new rows, noise included, summed over the
	// targets. Low and High are a band that is meant to hold it nine times in ten,
	// and does so over many data sets; on a single one it may hold far less often.
	MSE, Low, High float64
	// NoiseGain is as in [Risk]. Above 1, a ridge is likely to help.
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
// its own, so drop mere copies. A Gram matrix that is still singular gets
// [ErrNotInterpolable].
func NewLearningCurve(
	ctx context.Context, k Kernel, x, y mat.Matrix, src rand.Source, o *InterpolantOptions,
) (*LearningCurve, error) {
	if _, err := countTargets(x, y); err != nil {
		return nil, err
	}
	options, err := o.resolveDirect()
	if err != nil {
		return nil, err
	}
	if options.Degree > 0 || !input.IsNil(options.RowWeights) {
		return nil, fmt.Errorf("%w: a learning curve takes Intercept, but no Degree or RowWeights", ErrArgument)
	}
	if err := cmp.Or(input.Source(src), describe(k).RefuseSpline()); err != nil {
		return nil, err
	}
	fit := curve.Fit{Kernel: describe(k), Ridge: options.Ridge, Intercept: options.Intercept}
	c, err := curve.New(ctx, fit, x, y, src)
	if err != nil {
		return nil, err
	}
	return &LearningCurve{curve: c}, nil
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

// A SpectralModel is a kernel and a target by their eigenvalues alone. It takes the
// eigenfunctions at the rows for independent normals, which is fair when many of them matter.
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
// where interpolating is best, and +Inf where predicting zero is.
func (m SpectralModel) BestRidge(n int64) (float64, Risk, error) {
	s, err := m.scaled()
	if err := cmp.Or(err, input.Positive("n", float64(n))); err != nil {
		return 0, Risk{}, err
	}
	ridge := s.spectrum.BestRidge(float64(n), func(ridge float64) float64 {
		if r, err := s.risk(n, ridge); err == nil {
			return r.Total
		}
		return math.Inf(1)
	})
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
		return s, fmt.Errorf("%w: Modes is empty", ErrShape)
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
		return Risk{}, fmt.Errorf("%w: the eigenvalues span more than a float64 can; drop the least", ErrNotFinite)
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
