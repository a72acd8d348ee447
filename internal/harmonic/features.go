package harmonic

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/scalar"
)

// FeatureRisk is Risk for a fit with p random features of the kernel; p = 0 means the kernel itself. The fit
// learns a fraction μ/(μ + τ) of each eigenfunction with eigenvalue μ. The sum z of those fractions is the
// degrees of freedom, and the effective ridge τ solves τ(n − z)(1 − z/p) = ridge.
func (s Spectrum) FeatureRisk(n, p, ridge float64, powers []float64) (bias, gain float64, ok bool) {
	if math.IsInf(ridge, 1) {
		return floats.Sum(powers), 0, true
	}
	if p == 0 {
		return s.Risk(n, ridge, powers)
	}
	most, rank := min(n, p), s.rank()
	if ridge == 0 && s.Rest == 0 && rank <= most { // the features span the modes
		return s.Risk(n, 0, powers)
	}
	tau := s.featureRidge(n, p, ridge)
	if tau == 0 || math.IsInf(tau, 1) {
		return floats.Sum(powers), 0, tau > 0
	}
	learnt, firm, loose := s.shares(tau)
	if learnt > most || ridge == 0 {
		learnt = most
	}
	// spill is the fraction of loose (see shares) that the randomness of the features turns into error.
	spill := loose / (p - learnt + loose)
	spare := n - learnt + spill*(p-learnt)
	for k, power := range powers {
		if k < len(s.Modes) {
			mu := s.Modes[k].Eigenvalue
			power *= tau / (mu + tau) * ((tau + spill*mu) / (mu + tau))
		}
		if power > 0 {
			bias += power * (n / spare)
		}
	}
	return bias, (firm + spill*loose) / spare, s.resolves(most, tau)
}

// featureRidge solves τ(n − z)(1 − z/p) = ridge.
func (s Spectrum) featureRidge(n, p, ridge float64) float64 {
	tau := s.effectiveRidge(min(n, p), s.Rest)
	if ridge == 0 {
		return tau
	}
	logTau, _ := scalar.Root(func(logTau float64) float64 {
		learnt, _, _ := s.shares(math.Exp(logTau))
		return math.Asinh(min(math.Exp(logTau)/ridge*max(n-learnt, 0)*max(1-learnt/p, 0), math.MaxFloat64) - 1)
	}, math.Log(max(tau, ridge/n)), -reach, reach)
	return math.Exp(logTau)
}

// shares returns the degrees of freedom z = Σ N·μ/(μ + τ), the second-order degrees of freedom q = Σ
// N·μ²/(μ + τ)², and z − q. The sums run over the modes, with eigenvalues μ and multiplicities N.
func (s Spectrum) shares(tau float64) (learnt, firm, loose float64) {
	loose = s.Rest / tau
	for _, m := range s.Modes {
		sum := m.Eigenvalue + tau
		firm += m.Mass / sum * (m.Eigenvalue / sum)
		loose += m.Mass / sum * (tau / sum)
	}
	return firm + loose, firm, loose
}
