package harmonic

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/minnorm/minnorm/internal/scalar"
)

// FeatureRisk assumes that all random features have the same spectrum. Random Fourier features cos(w·x + b),
// called waves here, do not: a few with high frequencies carry the high degrees, and the phase b makes each
// one more even or more odd. Fewer features are then available to absorb noise, which raises the Laplace
// kernel's noise gain by half or more. This file computes the correction.

// Waves is a discrete distribution of the squared frequency ‖w‖², on nodes evenly spaced in its logarithm.
type Waves struct{ squares, weights []float64 }

// GaussianWaves has ‖w‖² = mean·χ²/d, with d degrees of freedom.
func GaussianWaves(mean, d float64) Waves {
	l := GammaLengths(d, 3)
	floats.Scale(mean, l.R)
	return Waves{squares: l.R, weights: l.Weights}
}

// LaplaceWaves has ‖w‖² = scale·F, with Fisher's law on d and 1 degrees of freedom.
func LaplaceWaves(scale, d float64) (w Waves) {
	for _, v := range floats.Span(make([]float64, 100), -6, 27) {
		f := math.Exp(v)
		w.squares = append(w.squares, scale*f)
		w.weights = append(w.weights, math.Exp(-v/2-(d+1)/2*math.Log1p(1/(d*f))))
	}
	floats.Scale(1/floats.Sum(w.weights), w.weights)
	return w
}

// A mixture is random features of several kinds.
type mixture struct {
	weights     []float64  // of the kinds
	masses      *mat.Dense // a row for each kind and a column for each degree; the last is never learnt
	reciprocals []float64  // of the multiplicities
}

// mixture divides each degree's mass among kinds of waves, one kind for each frequency and phase. On normal
// rows, a wave's mass is distributed over the degrees as a Poisson law with mean ‖w‖², times cos² b on the
// even degrees and sin² b on the odd ones.
func (w Waves) mixture(s Spectrum, most float64) (m mixture) {
	const phases, mostDegrees, neverLearnt = 8, 40, 1e6
	masses := []float64{}
	rest := s.Rest
	for k, mode := range s.Modes {
		if k == len(masses) && k < mostDegrees && mode.Multiplicity < neverLearnt*most {
			masses, m.reciprocals = append(masses, mode.Mass), append(m.reciprocals, 1/mode.Multiplicity)
		} else {
			rest += mode.Mass
		}
	}
	last := len(masses)
	masses, m.reciprocals = append(masses, rest), append(m.reciprocals, 0)
	m.masses = mat.NewDense(phases*len(w.squares), len(masses), nil)
	for a, square := range w.squares {
		chances := poisson(square, last)
		for j := range phases {
			even := math.Pow(math.Cos(math.Pi/2*(float64(j)+0.5)/phases), 2)
			parity := [2]float64{even, 1 - even}
			shares := m.masses.RawRowView(a*phases + j)
			for k, chance := range chances {
				shares[min(k, last)] += parity[k%2] * chance
			}
			m.weights = append(m.weights, w.weights[a]/phases)
		}
	}
	for k, mass := range masses {
		shares := m.masses.ColView(k).(*mat.VecDense)
		shares.ScaleVec(mass/mat.Dot(shares, mat.NewVecDense(len(m.weights), m.weights)), shares)
	}
	return m
}

// poisson returns the Poisson probabilities of 0 to last − 1, followed by two tail sums: over last, last + 2,
// … and over last + 1, last + 3, …. None is zero, so any mass can be divided in proportion to them.
func poisson(mean float64, last int) []float64 {
	const further = 100
	law, chances := distuv.Poisson{Lambda: mean}, make([]float64, last+2)
	for k := range last + further {
		chances[min(k, last+(k+last)%2)] += max(law.Prob(float64(k)), 1e-200)
	}
	if mean > further/2 { // the tail is too long to sum, and its even and odd parts are equal
		tail := (1 - floats.Sum(chances[:last])) / 2
		chances[last], chances[last+1] = tail, tail
	}
	return chances
}

// blended returns the mixture with a single kind of feature, whose masses are the mean over the kinds.
func (m mixture) blended() mixture {
	var mean mat.Dense
	mean.Mul(mat.NewDense(1, len(m.weights), m.weights), m.masses)
	return mixture{weights: []float64{1}, masses: &mean, reciprocals: m.reciprocals}
}

// Excess returns the factors by which the differences between p waves multiply the bias and the gain.
func (w Waves) Excess(s Spectrum, n, p, ridge float64, powers []float64) (onBias, onGain float64, ok bool) {
	m := w.mixture(s, min(n, p))
	bias, gain, ok := m.risk(n, p, ridge, powers)
	plainBias, plainGain, plainOK := m.blended().risk(n, p, ridge, powers)
	ratio := func(a, b float64) float64 {
		if !(a > 0 && b > 0) {
			return 1
		}
		return a / b
	}
	return ratio(bias, plainBias), ratio(gain, plainGain), ok && plainOK
}

// risk solves κ·(n − z) = ridge for the effective ridge κ, with z as in balance. It then finds the bias and
// the gain from derivatives with respect to log κ.
func (m mixture) risk(n, p, ridge float64, powers []float64) (bias, gain float64, ok bool) {
	top := math.Log(2 * (ridge + mat.Sum(m.blended().masses)) / n)
	logKappa, _ := scalar.Root(func(logKappa float64) float64 {
		kappa := math.Exp(logKappa)
		return n - m.settle(p, kappa).learnt - min(ridge/kappa, 2*n)
	}, top, top-200, top)
	b := m.settle(p, math.Exp(logKappa))
	for k, power := range powers {
		k = min(k, len(b.odds)-1)
		bias += power * (1 + b.odds[k] + b.oddsSlopes[k]) / (1 + b.odds[k]) / (1 + b.odds[k])
	}
	firm := (b.learnt + b.learntSlope) / n
	return bias / (1 - firm), firm / (1 - firm), b.settled && firm < 1
}

// A balance solves, for each degree k and kind a with weight wₐ and masses mₐₖ,
//
//	νₖ = Σₐ wₐ·mₐₖ·vₐ/Nₖ,   vₐ = 1/(κ + eₐ),   eₐ = Σₖ mₐₖ/(1 + νₖ)/p.
//
// The fit learns a share νₖ/(1 + νₖ) of a degree, and z = p·Σ wₐeₐvₐ in all.
type balance struct {
	odds, oddsSlopes    []float64 // ν, and its derivative in log κ
	learnt, learntSlope float64   // z, and its derivative in log κ
	settled             bool
}

// settle solves the equations of balance by Newton's method. It starts above the solution, and the iterates
// decrease to it because the map is concave.
func (m mixture) settle(p, kappa float64) (b balance) {
	degrees := len(m.reciprocals)
	b.odds, b.oddsSlopes = make([]float64, degrees), make([]float64, degrees)
	counts, _, _ := m.apply(p, kappa, append(slices.Repeat([]float64{math.Inf(1)}, degrees-1), 0))
	floats.MulTo(b.odds, counts, m.reciprocals)
	for steps := 0; steps < 200 && !b.settled; steps++ {
		counts, slopes, jacobian := m.apply(p, kappa, b.odds)
		system, sides := mat.NewDense(degrees, degrees, nil), mat.NewDense(degrees, 2, nil)
		for k, nu := range b.odds {
			scale := m.reciprocals[k] / (1 + nu)
			floats.ScaleTo(system.RawRowView(k), -scale, jacobian.RawRowView(k))
			system.RawRowView(k)[k]++
			sides.SetRow(k, []float64{scale*counts[k] - nu/(1+nu), scale * slopes[k]})
		}
		var moves mat.Dense // changes in log(1 + ν): the Newton step, and the derivative in log κ
		if moves.Solve(system, sides) != nil {
			return b
		}
		b.learnt, b.learntSlope, b.settled = 0, 0, true
		for k, nu := range b.odds {
			b.learnt += counts[k] / (1 + nu)
			b.learntSlope += (slopes[k] + mat.Dot(jacobian.RowView(k), moves.ColView(1))) / (1 + nu) / (1 + nu)
			b.oddsSlopes[k] = moves.At(k, 1) * (1 + nu)
			b.odds[k] = max(nu+moves.At(k, 0)*(1+nu), 1e-8*nu) // a larger decrease would be rounding error
			b.settled = b.settled && math.Abs(moves.At(k, 0)) < 1e-10
		}
	}
	return b
}

// apply returns the counts Σₐ wₐ·mₐₖ·vₐ, and their derivatives in log κ and in log(1 + ν).
func (m mixture) apply(p, kappa float64, odds []float64) (counts, slopes []float64, jacobian *mat.Dense) {
	degrees := len(odds)
	counts, slopes, jacobian = make([]float64, degrees), make([]float64, degrees), mat.NewDense(degrees, degrees, nil)
	unlearnt := make([]float64, degrees)
	for a, weight := range m.weights {
		masses := m.masses.RawRowView(a)
		for k, mass := range masses {
			unlearnt[k] = mass / (1 + odds[k]) / p
		}
		v := 1 / (kappa + floats.Sum(unlearnt))
		floats.Scale(v, unlearnt)
		floats.AddScaled(counts, weight*v, masses)
		floats.AddScaled(slopes, -weight*v*(kappa*v), masses)
		for k, mass := range masses {
			floats.AddScaled(jacobian.RawRowView(k), weight*v*mass, unlearnt)
		}
	}
	return counts, slopes, jacobian
}
