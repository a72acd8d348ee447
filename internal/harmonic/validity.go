package harmonic

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// FeatureRisk treats the harmonics, evaluated at the rows, as independent normal variables. With few columns
// that fails: the fit at a point then depends on a few nearby rows, and random gaps and repeats among those
// rows determine the risk. This file estimates when that matters. docs/mathematics.md has the survey of
// simulations that chose the thresholds.
const (
	// From manyColumns on, the sphere's prediction is good to a few percent.
	manyColumns = 25
	// Above repeatColumns, the hypercube has more vertices than any int64 number of rows.
	repeatColumns = 64

	// Doubt rejects a prediction beyond any of these limits. The first two bound correlation.fourth times the
	// square root of the gain.
	mostClustering, mostClusteringOnCube = 0.25, 1
	mostThinning                         = 0.17 // bounds correlation.fourth times the gain's growth in a gap
	mostBiasExcess                       = 0.4  // bounds the extra bias from gaps, as a fraction of the risk
	leastRepeatRatio                     = 0.7  // bounds the true gain divided by the predicted one
	mostAntipodalGain                    = 0.3  // bounds the extra gain from opposite rows, as a fraction of the gain
)

// A Fit holds the arguments of FeatureRisk, and the standard deviation of the noise.
type Fit struct {
	N, Width, Ridge, Noise float64
	Powers                 []float64
}

// Doubt says why FeatureRisk would be far from the true risk on this space, or is empty if it would not.
func (s Space) Doubt(spectrum Spectrum, f Fit) string {
	// A single row has no gaps or repeats.
	if f.N < 2 || s.d > repeatColumns || !s.cube && s.d >= manyColumns {
		return ""
	}
	bias, gain, _ := spectrum.FeatureRisk(f.N, f.Width, f.Ridge, f.Powers)
	if gain == 0 || math.IsInf(gain, 1) {
		return ""
	}
	c := s.correlation(spectrum, f)
	total := bias + f.Noise*f.Noise*gain
	if s.cube && s.repeatsMatter(spectrum, f, c, gain, total) {
		return "repeated or opposite rows are too common"
	}
	// A linear kernel does not fit locally, so gaps do not affect it.
	if s.d >= manyColumns || len(spectrum.Modes) <= 2 {
		return ""
	}
	// The density of rows near a point varies by this relative amount, so a gap is like a smaller n.
	spread := min(math.Sqrt(c.fourth)/c.second, 1)
	gapBias, gapGain, _ := spectrum.FeatureRisk(f.N*math.Exp(-spread), f.Width, f.Ridge, f.Powers)
	clustering := c.fourth * math.Sqrt(c.second/max(1-c.second, 0))
	thinning := c.fourth * min(gapGain/gain, 5) // a larger ratio means that the smaller n is at a peak
	biasExcess := bias * c.fourth / c.second * math.Log(min(gapBias/bias, 1e3))
	if clustering > mostClusteringOnCube || !s.cube && clustering > mostClustering || thinning > mostThinning ||
		biasExcess > mostBiasExcess*total {
		return "random gaps between the rows dominate the risk"
	}
	return ""
}

// A correlation summarises ρ(t) = Σ mₖ/(μₖ + τ)·Pₖ(t)/n, for masses mₖ, eigenvalues μₖ and effective ridge τ.
// That is the posterior correlation, after the fit, between two rows whose cosine is t.
type correlation struct {
	// second and fourth are n·E ρ² and n·E ρ⁴: the mean and the variance of Σ ρ² over the rows.
	second, fourth float64
	// same and opposite are ρ(1) and ρ(−1), on the hypercube.
	same, opposite float64
}

func (s Space) correlation(spectrum Spectrum, f Fit) (c correlation) {
	tau := 0.0 // with no ridge and more rows than the rank, the fit is least squares
	if f.Width > 0 {
		tau = spectrum.featureRidge(f.N, f.Width, f.Ridge)
	} else if ridge := f.Ridge + spectrum.Rest; ridge > 0 || f.N < spectrum.rank() {
		tau = spectrum.effectiveRidge(f.N, ridge)
	}
	coef, last := make([]float64, len(spectrum.Modes)), 0
	for k, m := range spectrum.Modes {
		if m.Mass > 0 {
			coef[k] = m.Mass / (m.Eigenvalue + tau) / f.N
		}
		if coef[k] > 1e-6*coef[last] {
			last = k
		}
	}
	cosines, weights := s.cosines(4 * last)
	rho, before, now := make([]float64, len(cosines)), make([]float64, len(cosines)), make([]float64, len(cosines))
	floats.AddConst(1, now)
	for k := range last + 1 {
		floats.AddScaled(rho, coef[k], now)
		q := s.down(k)
		for i, t := range cosines {
			before[i], now[i] = now[i], (t*now[i]-q*before[i])/(1-q)
		}
	}
	for i, r := range rho {
		c.second += f.N * weights[i] * r * r
		c.fourth += f.N * weights[i] * r * r * r * r
	}
	c.same, c.opposite = rho[0], rho[len(rho)-1]
	return c
}

// cosines returns the law of the cosine between two rows, from 1 down to −1. On the sphere it is
// the midpoint rule in the angle, with enough nodes for a polynomial of the given degree.
func (s Space) cosines(degree int) (cosines, weights []float64) {
	if s.cube {
		for flips, ways := 0.0, 1.0; flips <= s.d; flips++ {
			cosines, weights = append(cosines, 1-2*flips/s.d), append(weights, ways)
			ways *= (s.d - flips) / (flips + 1)
		}
	} else {
		nodes := degree/2 + 32
		for i := range nodes {
			sine, cosine := math.Sincos(math.Pi * (float64(i) + 0.5) / float64(nodes))
			cosines, weights = append(cosines, cosine), append(weights, math.Pow(sine, s.d-2))
		}
	}
	floats.Scale(1/floats.Sum(weights), weights)
	return cosines, weights
}

// repeatsMatter reports whether the hypercube has too few vertices for the prediction.
func (s Space) repeatsMatter(spectrum Spectrum, f Fit, c correlation, gain, total float64) bool {
	vertices := math.Exp2(s.d)
	perVertex := f.N / vertices
	seen := -math.Expm1(-perVertex)

	// If the posterior correlation is nearly an even or an odd function, rows x and −x act as repeats.
	rate, rho := perVertex, c.same
	if math.Abs(c.opposite) > c.same/2 {
		rate, rho = 2*perVertex, (c.same+math.Abs(c.opposite))/2
	}
	if repeatRatio(rate, rho) < leastRepeatRatio {
		return true
	}

	// Each pair x and −x then also determines one value of the target's part of the other parity. Those
	// values form a separate regression, with half the noise variance, whose risk has its own peak.
	if math.Abs(c.opposite) > 0.9 {
		other := Spectrum{Complete: true}
		for k, m := range spectrum.Modes {
			if (k%2 == 1) == (c.opposite > 0) {
				other.Modes = append(other.Modes, m)
			}
		}
		if _, extra, _ := other.Risk(vertices/2*seen*seen, f.Ridge/2, nil); extra/2 > mostAntipodalGain*gain {
			return true
		}
	}

	// The equations count every row as new, and so miss the bias at the vertices that no row has.
	unseenBias, _, _ := spectrum.FeatureRisk(vertices*seen, f.Width, f.Ridge, f.Powers)
	return vertices*(1-seen) > 0.1 && (1-seen)*unseenBias > 1.5*total
}

// repeatRatio is the true noise gain over the predicted one, for the kernel that is 1 between equal
// rows and 0 between others. The rows at a vertex are a Poisson count k with the given mean, and the gain
// there is k/(k + ridge)². The ridge is the one that gives the correlation rho between repeats.
func repeatRatio(mean, rho float64) float64 {
	if mean > 30 || rho < 1e-6 {
		return 1
	}
	rho = min(rho, 1, 1/mean)
	ridge, g := (1-rho*mean)*(1-rho)/rho, mean*rho*rho
	exact, chance := 0.0, math.Exp(-mean)
	for k := 1.0; k < 100; k++ {
		chance *= mean / k
		exact += chance * k / ((k + ridge) * (k + ridge))
	}
	return exact * (1 - g) / g
}
