package harmonic

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/scalar"
)

// Risk predicts the bias and the noise gain (the variance per unit of noise variance) of a fit to n rows.
// powers holds the target's squared norm in each mode, and any further entries lie outside the modes. Risk
// reports false if the modes that the spectrum leaves out would matter.
func (s Spectrum) Risk(n, ridge float64, powers []float64) (bias, gain float64, ok bool) {
	rank := s.rank()
	ridge += s.Rest

	// The fit learns a fraction μ/(μ + κ) of a mode with eigenvalue μ, where κ is the effective ridge. used
	// is the sum of the squared fractions, and spare is n − used. spare is summed separately to avoid
	// cancellation, because it vanishes at a peak of the risk.
	kappa, used, spare := 0.0, rank, n-rank
	if ridge > 0 || n < rank {
		kappa = s.effectiveRidge(n, ridge)
	}
	switch {
	case math.IsInf(kappa, 1):
		return floats.Sum(powers), 0, true
	case kappa == 0 && n < rank:
		return 0, 0, false
	case kappa > 0:
		used, spare = 0, ridge/kappa
		for _, m := range s.Modes {
			sum := m.Eigenvalue + kappa
			used += m.Mass / sum * (m.Eigenvalue / sum)
			spare += m.Mass / sum * (kappa / sum)
		}
	}
	for k, power := range powers {
		if k < len(s.Modes) && s.Modes[k].Eigenvalue > 0 {
			power *= math.Pow(kappa/(s.Modes[k].Eigenvalue+kappa), 2)
		}
		if power > 0 {
			bias += power * (n / spare)
		}
	}
	return bias, used / spare, s.resolves(n, kappa)
}

func (s Spectrum) rank() (rank float64) {
	for _, m := range s.Modes {
		if m.Mass > 0 {
			rank += m.Multiplicity
		}
	}
	return rank
}

// resolves reports whether the spectrum has enough modes that the omitted ones act only as extra ridge, for a
// fit with n degrees of freedom and the effective ridge kappa.
func (s Spectrum) resolves(n, kappa float64) bool {
	lastTwo := 0.0 // one of them may have the parity that the kernel lacks
	for _, m := range s.Modes[max(len(s.Modes)-2, 0):] {
		lastTwo = max(lastTwo, m.Eigenvalue)
	}
	return s.Complete || n <= s.rank()/100 || lastTwo < kappa/1000
}

// reach bounds the logarithm of an effective ridge.
const reach = 709

// effectiveRidge solves n = Σ mₖ/(μₖ + κ) + ridge/κ for κ, where mode k has mass mₖ and eigenvalue μₖ. It
// returns zero or +Inf if κ is out of range.
func (s Spectrum) effectiveRidge(n, ridge float64) float64 {
	logKappa, found := scalar.Root(func(logKappa float64) float64 {
		// Integer multiplicities cancel against n exactly, so they are summed apart from the small
		// remainders.
		kappa, whole := math.Exp(logKappa), n
		parts := -ridge / kappa
		for _, m := range s.Modes {
			if m.Eigenvalue > kappa {
				whole -= m.Multiplicity
				parts += m.Multiplicity * (kappa / (m.Eigenvalue + kappa))
			} else {
				parts -= m.Mass / (m.Eigenvalue + kappa)
			}
		}
		return math.Asinh(max(whole+parts, -math.MaxFloat64))
	}, 0, -reach, reach)
	if !found {
		logKappa *= math.Inf(1)
	}
	return math.Exp(logKappa)
}
