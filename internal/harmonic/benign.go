package harmonic

import (
	"cmp"
	"math"
	"slices"

	"github.com/minnorm/minnorm/internal/scalar"
)

// EffectiveRanks returns Σμ/max μ and (Σμ)²/Σμ², over the eigenvalues past the k largest.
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

// BestRidge returns the ridge, from 0 to +Inf, at which a risk is least for n rows. The risk
// may have several valleys, so it is scanned before the deepest is narrowed down.
func (s Spectrum) BestRidge(n float64, risk func(ridge float64) float64) float64 {
	const step, margin, noGain = 0.5, 20, 1 - 1e-13
	total, least := s.Rest, cmp.Or(s.Rest, math.Inf(1))
	for _, m := range s.Modes {
		if m.Eigenvalue > 0 {
			total, least = total+m.Mass, min(least, m.Eigenvalue)
		}
	}
	if total == 0 {
		return 0
	}
	at := func(logRidge float64) float64 { return risk(math.Exp(logRidge)) }
	top := math.Log(n*total) + margin
	bottom := math.Log(max(least, s.effectiveRidge(min(n, s.rank())/2, s.Rest)*scalar.Epsilon))
	best, lowest := top, at(top)
	for logRidge := top - step; logRidge > bottom-margin; logRidge -= step {
		if value := at(logRidge); value < lowest {
			best, lowest = logRidge, value
		}
	}
	for width := step / 2.0; width > 1e-8; width /= 2 {
		for _, logRidge := range []float64{best - width, best + width} {
			if value := at(logRidge); value < lowest {
				best, lowest = logRidge, value
			}
		}
	}
	none, infinite := risk(0), risk(math.Inf(1))
	switch {
	case min(none, infinite)*noGain > lowest:
		return math.Exp(best)
	case infinite < none:
		return math.Inf(1)
	}
	return 0
}
