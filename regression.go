package minnorm

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/fixedpoint"
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/kern"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/poly"
	"github.com/minnorm/minnorm/internal/ridge"
	"github.com/minnorm/minnorm/internal/sample"
)

// A Law is a distribution of rows, whose coordinates have mean zero and variance
// one. They are independent, but for [SphereLaw]. A nil Law means [GaussianLaw].
type Law interface {
	describe() (sample.Law, error)
}

func resolveLaw(l Law) (sample.Law, error) {
	if input.IsNil(l) {
		return sample.Gaussian(), nil
	}
	return l.describe()
}

// GaussianLaw has standard normal coordinates.
type GaussianLaw struct{}

func (GaussianLaw) describe() (sample.Law, error) { return sample.Gaussian(), nil }

// UniformLaw has coordinates uniform on [−√3, √3].
type UniformLaw struct{}

func (UniformLaw) describe() (sample.Law, error) { return sample.Uniform(), nil }

// RademacherLaw is uniform on the hypercube {±1}^d.
type RademacherLaw struct{}

func (RademacherLaw) describe() (sample.Law, error) { return sample.Rademacher(), nil }

// StudentLaw has coordinates from Student's t with Nu > 2 degrees of freedom,
// scaled to unit variance. It has the moments of order below Nu.
type StudentLaw struct{ Nu float64 }

func (s StudentLaw) describe() (sample.Law, error) {
	if err := input.Finite("StudentLaw.Nu", s.Nu); err != nil {
		return sample.Law{}, err
	}
	if s.Nu <= 2 {
		return sample.Law{}, fmt.Errorf("%w: StudentLaw.Nu is %v; it must exceed 2, or the second moment is infinite",
			ErrArgument, s.Nu)
	}
	return sample.Student(s.Nu), nil
}

// SphereLaw is uniform on the sphere of radius √d.
type SphereLaw struct{}

func (SphereLaw) describe() (sample.Law, error) { return sample.Sphere(), nil }

// CoordinateLaw has independent coordinates from a law of the caller's own. It
// is used as given, so the caller sees to its mean and variance.
type CoordinateLaw struct {
	// Draw returns one coordinate. It may be called concurrently.
	Draw func(rng *rand.Rand) float64
	// Moment returns E[x^k] for k ≥ 1, or +Inf where there is none. The methods of
	// [RestrictedLowerIsometry] need it. Without it, [PredictRisk] judges the tails by a sample.
	Moment func(k int) float64
}

func (c CoordinateLaw) describe() (sample.Law, error) {
	if c.Draw == nil {
		return sample.Law{}, fmt.Errorf("%w: CoordinateLaw.Draw is nil; set it to a function that draws "+
			"one coordinate", ErrArgument)
	}
	return sample.Independent("CoordinateLaw", c.Draw, c.Moment), nil
}

// A Target is a regression function f*. Eval may be called concurrently, and
// neither keeps nor changes its argument.
type Target interface {
	Eval(x []float64) float64
}

// TargetFunc makes a [Target] of any function.
type TargetFunc func(x []float64) float64

// Eval returns f(x).
func (f TargetFunc) Eval(x []float64) float64 { return f(x) }

// Monomials is the target Σ m[k]·x₁⋯x_k, so {0, 1} is x₁. On the sphere and the
// hypercube, term k is a harmonic of degree k.
type Monomials []float64

// Eval returns Σ m[k]·x₁⋯x_k, or NaN if x is too short for a term.
func (m Monomials) Eval(x []float64) (sum float64) {
	m = poly.Trim(m)
	if len(m) > len(x)+1 {
		return math.NaN()
	}
	for k := len(m) - 1; k > 0; k-- {
		sum = (sum + m[k]) * x[k-1]
	}
	return sum + poly.Coefficient(m, 0)
}

// Tilt is the target exp(⟨w,x⟩ − ‖w‖²), which has norm one under [GaussianLaw].
// Entries of w past its end are zero.
type Tilt []float64

// Eval returns exp(⟨w,x⟩ − ‖w‖²), or NaN if x is shorter than w.
func (w Tilt) Eval(x []float64) float64 {
	if len(w) > len(x) {
		return math.NaN()
	}
	return math.Exp(floats.Dot(w, x[:len(w)]) - floats.Dot(w, w))
}

// checkTarget checks the built-in targets against d columns.
func checkTarget(name string, t Target, d int64) error {
	var entries []float64
	needs := 0
	switch t := t.(type) {
	case Monomials:
		entries, needs = t, len(poly.Trim(t))-1
	case Tilt:
		entries, needs = t, len(t)
	}
	if err := input.AllFinite(name, entries); err != nil {
		return err
	}
	if int64(needs) > d {
		return fmt.Errorf("%w: %s needs %d columns, and d is %d", ErrShape, name, needs, d)
	}
	return nil
}

// IntegralTarget returns f* = ∫k(·,z)·ρ(z) dμ(z), the kind of target that the
// multiple-descent bound assumes, where μ is the law on d columns. It is exact,
// and covers these cases:
//
//   - [Monomials] on the sphere or the hypercube, for any kernel with a
//     [KernelSpectrum]. Each term is scaled by its eigenvalue, so the result is
//     Monomials too, and [PredictRisk] takes it. Terms past the spectrum's last
//     degree become zero.
//   - [Monomials] or a [Tilt] under [GaussianLaw], for an [ExpKernel].
//
// Such targets are nearly constant, as the eigenvalues fall like d^−k.
func IntegralTarget(k Kernel, law Law, d int64, rho Target) (Target, error) {
	l, err := resolveLaw(law)
	if err := cmp.Or(err, input.Positive("d", float64(d)), checkTarget("rho", rho, d)); err != nil {
		return nil, err
	}
	terms, isMonomials := rho.(Monomials)
	if isMonomials && l.Space != nil {
		return integrateHarmonics(k, law, d, terms)
	}
	_, isTilt := rho.(Tilt)
	exp, isExp := dereference(k).(ExpKernel)
	if !l.IsGaussian || !isExp || !isMonomials && !isTilt {
		return nil, fmt.Errorf("%w: there is no closed form for %T and %T under %s; "+
			"use Monomials with SphereLaw or RademacherLaw, or an ExpKernel with GaussianLaw",
			ErrArgument, k, rho, l.Name)
	}
	if err := input.NonNegative("ExpKernel.Scale", exp.Scale); err != nil {
		return nil, err
	}
	return integrateGaussian(kern.ExpScale(exp.Scale), d, rho), nil
}

func integrateHarmonics(k Kernel, law Law, d int64, rho Monomials) (Target, error) {
	s, err := NewKernelSpectrum(k, law, d)
	if err != nil {
		return nil, err
	}
	terms := make(Monomials, len(poly.Trim(rho)))
	for degree := range min(len(terms), len(s.Degrees)) {
		terms[degree] = rho[degree] * s.Degrees[degree].Eigenvalue
	}
	return terms, nil
}

// integrateGaussian is for Monomials or a Tilt. The kernel is exp(‖s‖²/2) times
// the density of a shift by s = scale·x/d.
func integrateGaussian(scale float64, d int64, rho Target) TargetFunc {
	var w Tilt
	switch given := rho.(type) {
	case Monomials:
		rho = slices.Clone(given)
	case Tilt:
		w = slices.Clone(given)
		rho = w
	}
	return func(x []float64) float64 {
		if int64(len(x)) != d {
			return math.NaN()
		}
		s := floats.ScaleTo(make([]float64, d), scale/float64(d), x)
		return math.Exp((floats.Dot(s, s)+floats.Dot(w, w))/2) * rho.Eval(s)
	}
}

// A RegressionModel is a distribution of rows and targets, for simulation and for theory. It draws a row x
// from Law, and its target y = f*(x) + σ·ε, where f* is Target, σ is Noise and ε is a standard normal.
type RegressionModel struct {
	Law    Law     // nil means [GaussianLaw]
	Target Target  // f*; nil means 0
	Noise  float64 // σ
}

// A RegressionSample is rows and targets drawn from a [RegressionModel].
type RegressionSample struct {
	X     *mat.Dense
	Y     *mat.VecDense
	Truth *mat.VecDense // f* at each row: Y without its noise
}

// Sample draws n rows of d columns.
func (m RegressionModel) Sample(n, d int, src rand.Source) (*RegressionSample, error) {
	rng, done, err := sample.Start(n, d, "d", src, par.MatrixBytes(n, d))
	if err != nil {
		return nil, err
	}
	defer done()
	law, err := m.check(int64(d))
	if err != nil {
		return nil, err
	}
	x, y, truth, err := law.Regression(rng, n, d, m.Target, m.Noise)
	if err != nil {
		return nil, err
	}
	return &RegressionSample{X: x, Y: mat.NewVecDense(n, y), Truth: mat.NewVecDense(n, truth)}, nil
}

// check checks the model for d columns, and returns its law.
func (m RegressionModel) check(d int64) (sample.Law, error) {
	law, err := resolveLaw(m.Law)
	if err := cmp.Or(err, input.NonNegative("Noise", m.Noise)); err != nil {
		return sample.Law{}, err
	}
	return law, checkTarget("Target", m.Target, d)
}

// MeasureRisk returns the risk of a [KernelInterpolant] on the design x, for the
// model's target and noise, as a mean over the rows of test. The noise is
// averaged exactly, so none is drawn. [PredictRisk] predicts the result.
//
// A singular Gram matrix cannot interpolate noise, and gets [ErrNotInterpolable]
// unless the options allow LeastSquares.
func MeasureRisk(
	ctx context.Context, k Kernel, m RegressionModel, x, test mat.Matrix, o *InterpolantOptions,
) (Risk, error) {
	_, d, err := input.Dims("x", x)
	if err != nil {
		return Risk{}, err
	}
	if !describe(k).HasCoordinates() && !input.IsNil(m.Target) {
		return Risk{}, fmt.Errorf("%w: with PrecomputedKernel there are no rows to evaluate Target at; "+
			"leave Target nil, or use a KernelFunc", ErrArgument)
	}
	count, err := input.RequireCols("test", test, d)
	_, modelErr := m.check(int64(d))
	if err := cmp.Or(err, modelErr); err != nil {
		return Risk{}, err
	}
	system, err := newSystem(ctx, k, x, o, ridge.Needs{Targets: 1, Other: par.MatrixBytes(count, 3)})
	if err != nil {
		return Risk{}, err
	}
	y, err := sample.Truth(ctx, m.Target, "x", x)
	if err != nil {
		return Risk{}, err
	}
	want, err := sample.Truth(ctx, m.Target, "test", test)
	if err != nil {
		return Risk{}, err
	}
	bias, gain, err := system.Risk(ctx, y, test, want)
	if err != nil {
		return Risk{}, err
	}
	r := newRisk(bias, gain, m.Noise)
	return r, input.Finite("the risk", r.Total)
}

// A LinearModel draws x ~ N(0, Λ) with a diagonal Λ, and y = xᵀθ* + Noise·ε for a standard
// normal ε. [MinLqRisk] is its theory. The other fields are as in a [ClassificationModel].
type LinearModel struct {
	Rho, Noise float64
	Spectrum   []Atom
	Law        Law
}

func (m LinearModel) prepare() ([]fixedpoint.Atom, error) {
	atoms, err := readAtoms(m.Spectrum)
	return atoms, cmp.Or(err, input.NonNegative("Rho", m.Rho), input.NonNegative("Noise", m.Noise))
}

// A LinearSample is rows and targets drawn from a [LinearModel].
type LinearSample struct {
	X *mat.Dense
	Y *mat.VecDense

	layout sample.Layout
}

// Sample draws n rows of p features, laid out as [ClassificationModel.Sample] does.
func (m LinearModel) Sample(n, p int, src rand.Source) (*LinearSample, error) {
	rng, done, err := sample.Start(n, p, "p", src, par.MatrixBytes(n, p)+par.MatrixBytes(4, p))
	if err != nil {
		return nil, err
	}
	defer done()
	atoms, modelErr := m.prepare()
	law, lawErr := resolveLaw(m.Law)
	if err := cmp.Or(modelErr, lawErr); err != nil {
		return nil, err
	}
	layout, err := sample.NewLayout(law, fixedpoint.Model{Rho: m.Rho}, atoms, p)
	if err != nil {
		return nil, err
	}
	x, y, err := layout.DrawLinear(rng, n, m.Noise)
	return input.OrNil(&LinearSample{X: x, Y: y, layout: layout}, err)
}

// Theta returns θ*.
func (s *LinearSample) Theta() *mat.VecDense { return input.CopyVector(s.layout.Theta()) }

// Risk returns (θ − θ*)ᵀΛ(θ − θ*), exactly and with no test set. It is the mean squared
// error of xᵀθ on fresh rows, less Noise². An intercept b adds b² to it.
func (s *LinearSample) Risk(weights mat.Vector) (float64, error) { return s.layout.Risk(weights) }
