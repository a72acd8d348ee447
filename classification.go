package minnorm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/convex"
	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/fixedpoint"
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/sample"
	"github.com/minnorm/minnorm/internal/scalar"
)

// A ClassificationModel is a distribution of labelled rows, for simulation and for theory. A row x is
// normal with mean zero and a diagonal covariance Λ. Its label is +1 with probability Link(xᵀθ*), where θ*
// holds the true weights, and is otherwise −1. With Mixture set, the rows come from two normal clouds
// instead.
type ClassificationModel struct {
	// Link is any function into [0, 1], with jumps or without; nil means
	// [LogisticLink]. It may be called concurrently.
	Link func(float64) float64
	// Rho is the signal's strength, √(θ*ᵀΛθ*).
	Rho float64
	// Spectrum gives the variances of the columns, and how the signal is spread over them. Nil means unit
	// variances and an equal signal on every column.
	Spectrum []Atom
	// Law makes Sample draw x = √Λ·z with z from it, to test whether the limits
	// are universal; nil means [GaussianLaw]. The theory ignores it.
	Law Law
	// Mixture takes the place of Link: x = ±θ* + N(0, Λ) at even odds, and the label is
	// that sign. Then θ*ⱼ = Rho·wⱼ·√(λⱼ/p), so Rho is √(θ*ᵀΛ⁻¹θ*), and the best weights
	// are Λ⁻¹θ*. Those stand for θ* in cosines, and in [NewClassificationModel].
	Mixture bool
	// Flip is the share of a mixture's labels that are flipped, in test data too.
	Flip float64
	// Intercept makes the threshold, F and the limits those of a classifier with a free
	// intercept, which matters if Link favours one label. Sample ignores it.
	Intercept bool
}

// An Atom describes a group of columns: their Variance λ, their normalised Signal w = √p·√λ·θ*ⱼ/ρ, and the
// share of all p columns that they make up, which is their Mass. Only ratios matter in Signal and Mass,
// since they are scaled so that the masses sum to 1 and the mean of w² is 1.
type Atom struct{ Variance, Signal, Mass float64 }

// LogisticLink is 1/(1 + exp(−t)).
func LogisticLink(t float64) float64 { return 1 / (1 + math.Exp(-t)) }

// ProbitLink is the standard normal distribution function.
func ProbitLink(t float64) float64 { return scalar.CDF(t) }

// NoiselessLink makes the label the sign of t, and a fair coin at zero.
func NoiselessLink(t float64) float64 { return (1 + float64(cmp.Compare(t, 0))) / 2 }

// FlippedLink is [NoiselessLink] with the given share of the labels flipped.
func FlippedLink(share float64) func(float64) float64 {
	return func(t float64) float64 { return share + (1-2*share)*NoiselessLink(t) }
}

// GaussianSignal is the spectrum of Liang and Sur's figures: Λ = I and
// W ~ N(0, 1), on a grid of step 1/32.
func GaussianSignal() []Atom {
	var atoms []Atom
	for w := -7.0; w <= 7; w += 1.0 / 32 {
		atoms = append(atoms, Atom{Variance: 1, Signal: w, Mass: scalar.Density(w)})
	}
	return atoms
}

// SparseSignal is the spectrum with Λ = I, and an equal signal on the given
// share of the coordinates, from 0 to 1.
func SparseSignal(share float64) []Atom {
	return []Atom{{Variance: 1, Signal: 1, Mass: share}, {Variance: 1, Mass: 1 - share}}
}

// NewClassificationModel returns the model with the given diagonal of Λ, and θ*.
// Its samples with that many columns have just those.
func NewClassificationModel(link func(float64) float64, variances, theta mat.Vector) (ClassificationModel, error) {
	lambda, signal, err := readSpectrum(variances, theta)
	if err != nil {
		return ClassificationModel{}, err
	}
	for j := range signal {
		signal[j] *= math.Sqrt(lambda[j])
	}
	m := ClassificationModel{Link: link, Rho: floats.Norm(signal, 2), Spectrum: make([]Atom, len(lambda))}
	for j := range m.Spectrum {
		m.Spectrum[j] = Atom{Variance: lambda[j], Signal: signal[j], Mass: 1}
		if m.Rho == 0 {
			m.Spectrum[j].Signal = 1
		}
	}
	if _, _, err := m.prepare(); err != nil {
		return ClassificationModel{}, err
	}
	return m, nil
}

// readSpectrum reads positive variances, and as many coefficients.
func readSpectrum(variances, theta mat.Vector) (lambda, coef []float64, err error) {
	lambda, err = input.Variances(variances)
	if err != nil {
		return nil, nil, err
	}
	coef, err = input.VectorOf("theta", theta, len(lambda))
	return lambda, coef, err
}

// BayesError returns the best possible test error, E[min(f, 1 − f)] for
// f = P(y = +1 | x).
func (m ClassificationModel) BayesError() (float64, error) {
	m.Intercept = false // the best classifier is free in any case
	if _, _, err := m.prepare(); err != nil {
		return 0, err
	}
	return m.labels().BayesError()
}

func (m ClassificationModel) labels() fixedpoint.Model {
	if m.Link == nil {
		m.Link = LogisticLink
	}
	return fixedpoint.Model{F: m.Link, Rho: m.Rho, Mixture: m.Mixture, Flip: m.Flip, Intercept: m.Intercept}
}

// prepare checks the model, and returns its two laws.
func (m ClassificationModel) prepare() (fixedpoint.Labels, []fixedpoint.Atom, error) {
	atoms, err := readAtoms(m.Spectrum)
	err = cmp.Or(err, input.NonNegative("Rho", m.Rho), input.InRange("Flip", m.Flip, 0, 1))
	switch {
	case err != nil:
	case m.Mixture && m.Link != nil:
		err = fmt.Errorf("%w: a Mixture has no Link; leave it nil, and set Flip for noisy labels", ErrArgument)
	case !m.Mixture && m.Flip != 0:
		err = fmt.Errorf("%w: Flip is for a Mixture; set that, or use FlippedLink", ErrArgument)
	default:
		labels, err := m.labels().Labels()
		return labels, atoms, err
	}
	return fixedpoint.Labels{}, nil, err
}

// readAtoms returns the atoms that have mass, normalised.
func readAtoms(spectrum []Atom) ([]fixedpoint.Atom, error) {
	if len(spectrum) == 0 {
		return []fixedpoint.Atom{{Variance: 1, Signal: 1, Mass: 1}}, nil
	}
	var atoms []fixedpoint.Atom
	for i, a := range spectrum {
		err := cmp.Or(input.Positive("Variance", a.Variance), input.Finite("Signal", a.Signal),
			input.NonNegative("Mass", a.Mass))
		if err != nil {
			return nil, fmt.Errorf("%w (in Spectrum[%d], which is %+v)", err, i, a)
		}
		if a.Mass > 0 {
			atoms = append(atoms, fixedpoint.Atom(a))
		}
	}
	if !fixedpoint.Normalise(atoms) {
		return nil, fmt.Errorf("%w: no atom of Spectrum has both Mass and Signal; "+
			"for no signal, keep a direction and set Rho to 0", ErrArgument)
	}
	return atoms, nil
}

// layout checks the model, and lays it out on p coordinates.
func (m ClassificationModel) layout(p int) (sample.Layout, error) {
	labels := m.labels()
	m.Intercept = false // which would refuse a link that gives one label
	_, atoms, err := m.prepare()
	law, lawErr := resolveLaw(m.Law)
	if err := cmp.Or(err, lawErr); err != nil {
		return sample.Layout{}, err
	}
	return sample.NewLayout(law, labels, atoms, p)
}

// A ClassificationSample is rows and labels drawn from a [ClassificationModel].
type ClassificationSample struct {
	X *mat.Dense
	Y *mat.VecDense

	layout sample.Layout
}

// Sample draws n rows of p features. The atoms take the coordinates in order
// and in proportion to their masses, and θ* is scaled to give exactly Rho.
//
// An atom of a few coordinates has its share rounded. For the model that was
// really drawn, pass Variances and Theta to [NewClassificationModel].
func (m ClassificationModel) Sample(n, p int, src rand.Source) (*ClassificationSample, error) {
	rng, done, err := sample.Start(n, p, "p", src, par.MatrixBytes(n, p)+par.MatrixBytes(4, p))
	if err != nil {
		return nil, err
	}
	defer done()
	layout, err := m.layout(p)
	if err != nil {
		return nil, err
	}
	x, y, err := layout.Draw(rng, n)
	return input.OrNil(&ClassificationSample{X: x, Y: y, layout: layout}, err)
}

// Theta returns θ*.
func (s *ClassificationSample) Theta() *mat.VecDense { return input.CopyVector(s.layout.Theta()) }

// Variances returns the diagonal of Λ.
func (s *ClassificationSample) Variances() *mat.VecDense { return input.CopyVector(s.layout.Variances) }

// TestError returns the error of sign(xᵀθ) on fresh data, exactly and with no
// test set: P(c₁V + c₂Z₂ < 0), where c₁ = θᵀΛθ*/ρ and c₁² + c₂² = θᵀΛθ. Under
// a Law other than the Gaussian, that is the Gaussian approximation.
func (s *ClassificationSample) TestError(weights mat.Vector) (float64, error) {
	return s.TestErrorWithIntercept(weights, 0)
}

// TestErrorWithIntercept is TestError for sign(xᵀθ + intercept).
func (s *ClassificationSample) TestErrorWithIntercept(weights mat.Vector, intercept float64) (float64, error) {
	return s.layout.TestError(weights, intercept)
}

// Cosine returns the cosine between the weights and θ*, in the inner product of
// Λ. At Rho = 0, θ* still has the direction that the spectrum gives.
func (s *ClassificationSample) Cosine(weights mat.Vector) (float64, error) {
	return s.layout.Cosine(weights)
}

// A MinMax is the solution of one of the two problems that the convex Gaussian
// min-max theorem compares. Both minimise over ‖θ‖₁ ≤ √p, and refuse a model with
// an Intercept.
type MinMax struct {
	Value   float64
	Gap     float64 // proves that no θ has a value below Value − Gap
	Weights *mat.VecDense
}

var errMinMaxIntercept = fmt.Errorf("%w: the min-max problems have no intercept; clear the model's Intercept",
	ErrArgument)

func newMinMax(least convex.Minimum, err error) (MinMax, error) {
	if err != nil {
		return MinMax{}, err
	}
	return MinMax{Value: least.Value, Gap: least.Gap, Weights: input.CopyVector(least.Weights)}, nil
}

// Primary solves the primary problem on the sample,
//
//	ξ = min ‖(κ − yᵢ·xᵢᵀθ)₊‖₂/√p.
//
// ξ is zero just when κ is at most √p times the L1 margin. It tends to
// max(T, 0), for the T of [SolveFixedPoint]. It is found by gradient steps, so
// variances that differ by many orders may get [ErrNoConvergence].
func (s *ClassificationSample) Primary(ctx context.Context, kappa float64) (MinMax, error) {
	if err := input.InRange("kappa", kappa, 0, largestRoot); err != nil {
		return MinMax{}, err
	}
	if s.layout.Model.Intercept {
		return MinMax{}, errMinMaxIntercept
	}
	best, err := separate(ctx, 1, s.X, s.Y, MarginOptions{})
	if err != nil && !errors.Is(err, ErrNotSeparable) {
		return MinMax{}, err
	}
	return newMinMax(convex.Primary(ctx, s.X, mat.Col(nil, 0, s.Y), best.Weights, 1/best.Norm, kappa))
}

// An AuxiliarySample is what the min-max theorem puts in place of the data
// matrix: n draws of V = Y·Z₁, and normal vectors z̃ ∈ ℝⁿ and g ∈ ℝᵖ.
type AuxiliarySample struct{ draws sample.Auxiliary }

// SampleAuxiliary draws the auxiliary problem for n rows and p features.
func (m ClassificationModel) SampleAuxiliary(n, p int, src rand.Source) (*AuxiliarySample, error) {
	if m.Intercept {
		return nil, errMinMaxIntercept
	}
	rng, done, err := sample.Start(n, p, "p", src, par.MatrixBytes(12, p))
	if err != nil {
		return nil, err
	}
	defer done()
	layout, err := m.layout(p)
	if err != nil {
		return nil, err
	}
	draws, err := layout.DrawAuxiliary(rng, n)
	return input.OrNil(&AuxiliarySample{draws: draws}, err)
}

// Shortfall returns the empirical F̂, in which a mean over the n draws takes the
// place of the expectation in F.
func (a *AuxiliarySample) Shortfall(kappa, c1, c2 float64) (Shortfall, error) {
	if a.draws.V == nil {
		return Shortfall{}, errs.ErrZeroValue
	}
	if err := checkShortfall(kappa, c1, c2); err != nil {
		return Shortfall{}, err
	}
	f, d1, d2 := convex.Shortfall(a.draws, kappa, c1, c2)
	return Shortfall{F: f, D1: d1, D2: d2}, nil
}

// Solve solves the auxiliary problem. With u = √Λ·θ, the unit vector w along
// √Λ·θ*, and Π the projection off w, that is
//
//	ξ̂ = min F̂(⟨w,u⟩, ‖Πu‖)/√ψ + ⟨Πg, u⟩/√p.
//
// It tends to the T of [SolveFixedPoint], above the threshold. It is convex
// where F̂ rises with c₂; a sample too small for that gets [ErrNoConvergence].
func (a *AuxiliarySample) Solve(ctx context.Context, kappa float64) (MinMax, error) {
	if a.draws.V == nil {
		return MinMax{}, errs.ErrZeroValue
	}
	if err := input.InRange("kappa", kappa, 0, largestRoot); err != nil {
		return MinMax{}, err
	}
	if err := par.Claim(ctx, "the auxiliary problem", par.MatrixBytes(8, len(a.draws.G))); err != nil {
		return MinMax{}, err
	}
	return newMinMax(convex.Auxiliary(ctx, a.draws, kappa))
}
