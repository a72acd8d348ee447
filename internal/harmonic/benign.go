package harmonic

import (
	"cmp"
	"math"
	"slices"

	"github.com/minnorm/minnorm/internal/scalar"
)

// EffectiveRanks returns the two effective ranks Σμ/max μ and (Σμ)²/Σμ², where μ runs over all the
// eigenvalues except the k largest.
func (s Spectrum) EffectiveRanks(k float64) (r, capitalR float64) {
	falling := slices.SortedFunc(slices.Values(s.Modes), func(a, b Mode) int {
		return cmp.Compare(b.Eigenvalue, a.Eigenvalue)
	})
	var next, squares float64
	for _, m := range falling {
		count := m.Multiplicity - min(k, m.Multiplicity)
		k -= m.Multiplicity - count
		if count > 0 && m.Eigenvalue > 0 {
			next = max(next, m.Eigenvalue)
			r += count * (m.Eigenvalue / next)
			squares += count * (m.Eigenvalue / next) * (m.Eigenvalue / next)
		}
	}
	if s.Rest > 0 {
		r += s.Rest / next
	}
	if next == 0 {
		return r, r
	}
	return r, r * (r / squares)
}

// BestRidge returns the ridge, from 0 to +Inf, that minimises bias + noise²·gain of FeatureRisk. The risk may
// have several local minima, and BestRidge takes the lowest. It finds them as zeros of the derivative,
// because near a very small or very large optimum the risk itself is constant to within rounding.
func (s Spectrum) BestRidge(n, p, noise float64, powers []float64) float64 {
	const noGain = 1 - 1e-13
	risk := func(ridge float64) float64 {
		bias, gain, ok := s.FeatureRisk(n, p, ridge, powers)
		if noise*noise != 0 {
			bias += noise * noise * gain
		}
		if !ok || math.IsNaN(bias) {
			return math.Inf(1)
		}
		return bias
	}
	valleys := s.valleys(n, func(logRidge float64) float64 { return s.slope(n, p, math.Exp(logRidge), noise, powers) })
	best, lowest := 0.0, math.Inf(1)
	for _, ridge := range append(valleys, 0, math.Inf(1)) {
		if value := risk(ridge); value < lowest*noGain {
			best, lowest = ridge, value
		}
	}
	return best
}

// valleys returns the ridges at which the risk has a local minimum, in rising order. The scan
// is fine where the ridge is comparable to an eigenvalue, and coarse over the rest of float64.
func (s Spectrum) valleys(n float64, slope func(logRidge float64) float64) (ridges []float64) {
	const fine, margin = 0.5, 20
	total, least := s.Rest, cmp.Or(s.Rest, math.Inf(1))
	for _, m := range s.Modes {
		if m.Eigenvalue > 0 {
			total, least = total+m.Mass, min(least, m.Eigenvalue)
		}
	}
	if total == 0 {
		return nil
	}
	top := math.Log(n*total) + margin
	bottom := math.Log(max(least, s.effectiveRidge(min(n, s.rank())/2, s.Rest)*scalar.Epsilon)) - margin
	rounding := scalar.Epsilon * float64(32+len(s.Modes))
	falling, rose, fellAt := false, false, 0.0
	for at := -float64(reach); at < reach; {
		switch value := slope(at); {
		case value < -rounding:
			falling, fellAt = true, at
		case value > rounding && falling:
			root, _ := scalar.Root(slope, fellAt, fellAt, at)
			ridges, falling, rose = append(ridges, math.Exp(root)), false, true
		case value > rounding && !rose:
			ridges, rose = append(ridges, 0), true
		}
		if bottom <= at && at < top {
			at += fine
		} else if at < bottom {
			at = min(at+margin, bottom)
		} else {
			at += margin
		}
	}
	if falling {
		ridges = append(ridges, math.Inf(1))
	}
	return ridges
}

// slope returns a number between −1 and 1 with the sign of the risk's derivative with respect to the ridge,
// or 0 if float64 cannot determine that sign. Let σ be the noise, τ the effective ridge of FeatureRisk, B the
// sum in its bias, and g = gain/(1 + gain). Then risk + σ² = (B + σ²)/(1 − g), so the sign is that of
// B′·(1 − g) + (B + σ²)·g′, where the derivatives are with respect to log τ.
func (s Spectrum) slope(n, p, ridge, noise float64, powers []float64) float64 {
	var tau float64
	if p == 0 {
		tau = s.effectiveRidge(n, ridge+s.Rest)
	} else {
		tau = s.featureRidge(n, p, ridge)
	}
	learnt, _, loose := s.shares(tau)
	// Every derivative carries this factor, which keeps it from underflow at an extreme τ.
	scale := max(tau, 1/math.Sqrt(tau))
	firmSlope := 0.0
	for _, m := range s.Modes {
		sum := m.Eigenvalue + tau
		firmSlope -= 2 * (m.Mass / sum * scale) * (m.Eigenvalue / sum) * (tau / sum)
	}
	looseSlope := -loose*scale - firmSlope
	spare, spill, spillSlope := ridge/tau+loose, 0.0, 0.0 // spare is n·(1 − g)
	if p > 0 {
		learnt = min(learnt, n, p)
		spill = loose / (p - learnt + loose)
		spillSlope = (looseSlope + spill*firmSlope) / (p - learnt + loose)
		spare = n - learnt + spill*(p-learnt)
	}
	unexplained, biasSlope := noise*noise, 0.0
	for k, power := range powers {
		mu := s.Modes[k].Eigenvalue
		kept, lost := mu/(mu+tau), tau/(mu+tau)
		unexplained += power * lost * (lost + spill*kept)
		biasSlope += power * (kept*scale*lost*(2*lost+spill*(kept-lost)) + spillSlope*kept*lost)
	}
	up, down := biasSlope*spare, unexplained*(firmSlope+spillSlope*loose+spill*looseSlope)
	if size := math.Abs(up) + math.Abs(down); size > negligible && !math.IsInf(size, 1) {
		return (up + down) / size
	}
	return 0
}
