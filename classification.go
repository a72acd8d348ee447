package minnorm

import (
	"cmp"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/margin"
	"github.com/minnorm/minnorm/internal/scalar"
)

// A ClassificationModel draws x ~ N(0, Λ) with a diagonal Λ, and the label +1
// with probability Link(xᵀθ*).
type ClassificationModel struct {
	// Link is any function into [0, 1], with jumps or without; nil means
	// [LogisticLink]. It may be called concurrently.
	Link func(float64) float64
	// Rho is the signal's strength, √(θ*ᵀΛθ*).
	Rho float64
	// Spectrum is the law of the coordinates; nil means Λ = I and W = 1.
	Spectrum []Atom
	// Law makes Sample draw x = √Λ·z with z from it, to test whether the limits
	// are universal; nil means [GaussianLaw]. The theory ignores it.
	Law Law
}

// An Atom is a share of the coordinates that have the same variance λ and the
// same normalised signal w = √p·√λ·θ*/ρ. Only ratios matter in Signal and Mass:
// they are scaled so that the masses sum to one and E[W²] = 1.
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
		atoms = append(atoms, Atom{1, w, scalar.Density(w)})
	}
	return atoms
}

// SparseSignal is the spectrum with Λ = I, and an equal signal on the given
// share of the coordinates, from 0 to 1.
func SparseSignal(share float64) []Atom { return []Atom{{1, 1, share}, {1, 0, 1 - share}} }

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
		if m.Spectrum[j] = (Atom{lambda[j], signal[j], 1}); m.Rho == 0 {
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
	p, err := vectorLen("variances", variances)
	if err != nil {
		return nil, nil, err
	}
	if coef, err = readVectorOf("theta", theta, p); err != nil {
		return nil, nil, err
	}
	lambda, err = readVector("variances", variances)
	for j := 0; j < len(lambda) && err == nil; j++ {
		if lambda[j] <= 0 {
			err = positive(fmt.Sprintf("variances[%d]", j), lambda[j])
		}
	}
	return lambda, coef, err
}

// BayesError returns the best possible test error, E[min(f, 1 − f)] for
// f = Link(xᵀθ*).
func (m ClassificationModel) BayesError() (float64, error) {
	if _, _, err := m.prepare(); err != nil {
		return 0, err
	}
	return m.link().BayesError()
}

func (m ClassificationModel) link() margin.Link {
	if m.Link == nil {
		return margin.Link{F: LogisticLink, Rho: m.Rho}
	}
	return margin.Link{F: m.Link, Rho: m.Rho}
}

// prepare checks the model, and returns its two laws.
func (m ClassificationModel) prepare() (margin.Labels, []margin.Atom, error) {
	atoms, err := m.atoms()
	if err := cmp.Or(err, nonNegative("Rho", m.Rho)); err != nil {
		return margin.Labels{}, nil, err
	}
	labels, err := m.link().Labels()
	return labels, atoms, err
}

// atoms returns the atoms that have mass, normalised.
func (m ClassificationModel) atoms() ([]margin.Atom, error) {
	if len(m.Spectrum) == 0 {
		return []margin.Atom{{Variance: 1, Signal: 1, Mass: 1}}, nil
	}
	var (
		atoms           []margin.Atom
		masses, signals []float64
	)
	for i, a := range m.Spectrum {
		if err := cmp.Or(positive("Variance", a.Variance), finite("Signal", a.Signal), nonNegative("Mass", a.Mass)); err != nil {
			return nil, fmt.Errorf("%w (in Spectrum[%d], which is %+v)", err, i, a)
		}
		if a.Mass > 0 {
			atoms, masses, signals = append(atoms, margin.Atom(a)), append(masses, a.Mass), append(signals, a.Signal)
		}
	}
	normalise(masses)
	normalise(signals)
	floats.Scale(1/floats.Sum(masses), masses)
	power := 0.0
	for i, w := range signals {
		power += masses[i] * w * w
	}
	if power == 0 {
		return nil, fmt.Errorf("%w: no atom of Spectrum has both Mass and Signal; for no signal, keep a direction and set Rho to 0", ErrArgument)
	}
	for i := range atoms {
		atoms[i].Signal, atoms[i].Mass = signals[i]/math.Sqrt(power), masses[i]
	}
	return atoms, nil
}
