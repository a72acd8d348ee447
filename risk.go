package minnorm

import (
	"cmp"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/harmonic"
)

// PredictRisk predicts the risk of a [KernelInterpolant] on n rows of d columns,
// from the [KernelSpectrum]. Where the talk gives a rate, this gives the number.
// With the target's squared norm Fₖ at degree k, it solves for κ in
//
//	n = Σ mₖ/(μₖ + κ) + (ridge + Rest)/κ,  g = Σ mₖμₖ/(μₖ + κ)²/n,
//	NoiseGain = g/(1 − g),  Bias = Σ Fₖκ²/(μₖ + κ)²/(1 − g).
//
// The law must be [SphereLaw] or [RademacherLaw], and the target nil or
// [Monomials]. It is good to a few percent from about d = 25, except within a
// few rows of a peak that has almost no ridge to round it, such as n = d for a
// linear kernel.
//
// Past the rank of a polynomial kernel, it predicts the least-squares fit; at
// that rank, the gain is +Inf. An n that needs more degrees than the spectrum
// resolves, as at a small d with no ridge, gets [ErrTooLarge].
func PredictRisk(k Kernel, m RegressionModel, n, d int64, ridge float64) (Risk, error) {
	space, spectrum, err := decompose(k, m.Law, d)
	if err := cmp.Or(err, errorOf(m.check(d)), positive("n", float64(n)), nonNegative("ridge", ridge)); err != nil {
		return Risk{}, err
	}
	terms, ok := m.Target.(Monomials)
	if !ok && !isNil(m.Target) {
		return Risk{}, fmt.Errorf("%w: a Target of type %T has no known norm at each degree; use Monomials with the same norms, or MeasureRisk", ErrArgument, m.Target)
	}
	var powers []float64
	for degree, c := range trimZeros(terms) {
		powers = append(powers, c*c*space.MonomialSquare(degree))
	}
	bias, gain, ok := spectrum.Risk(float64(n), ridge, powers)
	if !ok {
		return Risk{}, fmt.Errorf("%w: at d = %d the spectrum is resolved to degree %d, too few for n = %d; lower n, or raise d or the ridge",
			ErrTooLarge, d, len(spectrum.Modes)-1, n)
	}
	return checkedRisk(bias, gain, m.Noise)
}

func checkedRisk(bias, gain, noise float64) (Risk, error) {
	r := newRisk(bias, gain, noise)
	if math.IsNaN(r.Bias + r.NoiseGain + r.Total) {
		return Risk{}, fmt.Errorf("%w: the risk overflows; rescale the model", ErrNotFinite)
	}
	return r, nil
}

// PredictLinearRisk is [PredictRisk] for the [MinL2Interpolant], where the
// columns are independent with the given variances, and y = xᵀθ + noise·ε. Each
// column is an eigenspace of its own. A long tail of small variances acts as a
// ridge, and that makes overfitting benign.
//
// It is a limit, which lacks the −1 of [DoubleDescent], and so is too low within
// a few columns of p = n.
func PredictLinearRisk(variances, theta mat.Vector, noise float64, n int64, ridge float64) (Risk, error) {
	lambda, coef, err := readSpectrum(variances, theta)
	if err := cmp.Or(err, nonNegative("noise", noise), positive("n", float64(n)), nonNegative("ridge", ridge)); err != nil {
		return Risk{}, err
	}
	s, unit := harmonic.Spectrum{Modes: make([]harmonic.Mode, len(lambda)), Complete: true}, floats.Max(lambda)
	for j, v := range lambda {
		s.Modes[j] = harmonic.Mode{Eigenvalue: v / unit, Multiplicity: 1, Mass: v / unit}
		coef[j] *= v * coef[j]
	}
	bias, gain, ok := s.Risk(float64(n), ridge/unit*float64(len(lambda)), coef)
	if !ok {
		return Risk{}, fmt.Errorf("%w: the variances span more than a float64 can; drop the least", ErrNotFinite)
	}
	return checkedRisk(bias, gain, noise)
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
	if err := cmp.Or(positive("n", rows), positive("p", cols), nonNegative("signal", signal), nonNegative("noise", noise)); err != nil {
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
	lambda, _, err := readSpectrum(variances, variances)
	if err := cmp.Or(err, errorOf(newPlan(k, 1))); err != nil {
		return Linearisation{}, err
	}
	d := float64(len(lambda))
	if _, scalesRows := k.(sphereSeries); scalesRows {
		floats.Scale(d/floats.Sum(lambda), lambda)
	}
	tau := floats.Sum(lambda) / d
	l := Linearisation{Constant: k.Coefficient(0) + k.Coefficient(2)*floats.Dot(lambda, lambda)/(d*d), Slope: k.Coefficient(1)}
	if !(l.Slope > 0) {
		return Linearisation{}, fmt.Errorf("%w: the kernel's linear coefficient is %v; an implicit ridge needs a positive one", ErrArgument, l.Slope)
	}
	// The subtraction cancels just where the series is quick.
	top, series := k.Eval([]float64{tau}, []float64{1}), 0.0
	for i := 40; i >= 2; i-- {
		series = series*tau + k.Coefficient(i)
	}
	if l.Diagonal = top - k.Coefficient(0) - l.Slope*tau; math.Abs(series*tau*tau-l.Diagonal) < 1e-14*top {
		l.Diagonal = series * tau * tau
	}
	l.Ridge = l.Diagonal / l.Slope
	if err := finite("the linearisation", l.Constant+l.Ridge); err != nil {
		return Linearisation{}, err
	}
	return l, nil
}
