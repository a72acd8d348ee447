package fixedpoint

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/scalar"
)

// MostPenalised is the highest order q of the norm that may have a penalty. For a higher q, the norm of
// weights that the penalty barely shrinks would depend on tails beyond the range of the integrals.
const MostPenalised = 100

// A Regression specifies a minimum-norm or penalised linear fit in the limit: the signal's strength ρ, the
// noise's standard deviation σ, the ratio ψ = p/n and the penalty.
type Regression struct{ Rho, Noise, Psi, Penalty float64 }

// A Risk holds a Regression's limiting risk, the norm of its weights, and the fraction of them that are not
// zero.
type Risk struct{ Risk, Norm, Active float64 }

// regression solves for two unknowns: the log of τ/√(ρ² + σ²), where τ² = σ² + risk, and the log of the
// shrinkage level. The weights are distributed as τ·√ψ·X/√Λ, where X is as described at Norm, with
// b = ρ/(τ√ψ).
type regression struct {
	Regression
	spectrum
	scale float64
}

// Limit returns the risk of the fit in a finite norm.
func (r Regression) Limit(atoms []Atom, norm Norm) (Risk, error) {
	s := &regression{Regression: r, spectrum: newSpectrum(atoms, norm), scale: math.Hypot(r.Rho, r.Noise)}
	switch {
	case s.scale == 0:
		return Risk{}, nil
	case r.Penalty > 0 || r.Psi > 1:
		return s.solve()
	case r.Noise == 0:
		return s.recovered(), nil
	case r.Psi == 1:
		return Risk{Risk: math.Inf(1), Norm: math.Inf(1), Active: 1}, nil
	}
	spread := r.Noise * math.Sqrt(r.Psi/(1-r.Psi)) // of least squares
	return s.checked(Risk{Risk: spread * spread, Norm: s.unshrunkNorm(spread), Active: 1}, true)
}

// spread is τ·√ψ.
func (s *regression) spread(logTau float64) float64 {
	return s.scale * math.Exp(logTau) * math.Sqrt(s.Psi)
}

// residuals returns the residuals of two equations. That of τ² = σ² + risk increases with τ. That of
// ψ·df + penalty/α = 1 increases with the level, where df is E[dX/dZ] and α is the shrinkage level in the
// units of the penalty.
func (s *regression) residuals(logTau, logLevel float64) (w weights, ofRisk, ofFreedom float64) {
	spread, q := s.spread(logTau), float64(s.norm)
	w = s.weigh(s.Rho/spread, logLevel)
	noise, share := s.Noise/s.scale/math.Exp(logTau), 0.0
	if s.Penalty > 0 {
		logAlpha := q*(logLevel+math.Log(s.unit)) + (2-q)*math.Log(spread)
		share = math.Exp(min(math.Log(s.Penalty)-logAlpha, 700))
	}
	return w, -math.Log(noise*noise + s.Psi*(w.across+w.lost*w.lost)), -math.Log(s.Psi*w.slope + share)
}

func (s *regression) solve() (Risk, error) {
	x, ok := scalar.Newton(func(x r3.Vec) r3.Vec {
		_, ofRisk, ofFreedom := s.residuals(x.X, x.Y)
		return r3.Vec{X: ofRisk, Y: ofFreedom, Z: x.Z}
	}, r3.Vec{})
	if !ok {
		x, ok = s.bracket()
	}
	if !ok && x.X < 0 && s.Noise == 0 && s.Penalty == 0 {
		return s.recovered(), nil
	}
	w, ofRisk, ofFreedom := s.residuals(x.X, x.Y)
	spread := s.spread(x.X)
	found := Risk{
		Risk: math.Pow(spread*math.Hypot(math.Sqrt(w.across), w.lost), 2),
		Norm: spread * w.norm / s.unit, Active: s.active(w),
	}
	if w.work < 1e-250 && w.slope > 0.5 { // the shrinkage is too small to infer the norm from w.work
		found.Norm = s.unshrunkNorm(spread)
	}
	return s.checked(found, ok && math.Abs(ofRisk)+math.Abs(ofFreedom) < 1e-7)
}

// bracket is the slow but reliable fallback: a root search for the level, nested in one for τ.
func (s *regression) bracket() (x r3.Vec, ok bool) {
	const farthest = 300
	least := -float64(farthest)
	if s.Noise == 0 && s.Penalty == 0 {
		least = -30 // which counts as exact recovery
	}
	ofRisk := func(logTau float64) float64 {
		x.Y, _ = scalar.Root(func(logLevel float64) float64 {
			_, _, ofFreedom := s.residuals(logTau, logLevel)
			return ofFreedom
		}, x.Y, -farthest, farthest)
		_, ofRisk, _ := s.residuals(logTau, x.Y)
		return ofRisk
	}
	x.X, ok = scalar.Root(ofRisk, 0, least, farthest)
	ofRisk(x.X)
	return x, ok
}

func (s *regression) checked(r Risk, ok bool) (Risk, error) {
	if !ok || !(r.Risk+r.Norm <= math.MaxFloat64) {
		return Risk{}, fmt.Errorf("%w: no fixed point was found at psi = %g; "+
			"psi, the penalty or the model is too extreme for float64", errs.ErrNoConvergence, s.Psi)
	}
	return r, nil
}

// recovered returns the limit when the fit recovers the true weights θ* exactly.
func (s *regression) recovered() Risk {
	r := Risk{Norm: s.unshrunkNorm(0), Active: 1}
	if s.norm == L1 || s.Psi <= 1 {
		r.Active = 0
		for _, atom := range s.atoms {
			if atom.Signal != 0 {
				r.Active = min(r.Active+atom.Mass, 1)
			}
		}
	}
	return r
}

// unshrunkNorm returns the norm of the weights (ρW + spread·G)/√Λ, for a standard normal G.
func (s *regression) unshrunkNorm(spread float64) float64 {
	q, logs := float64(s.norm), make([]float64, len(s.atoms))
	for i, atom := range s.atoms {
		centre := math.Abs(s.Rho * atom.Signal)
		logs[i] = q * math.Log(centre)
		if spread > 1e-100*centre {
			logs[i] = q*math.Log(spread) + s.norm.logMoment(centre/spread)
		}
		logs[i] += math.Log(atom.Mass) - q*math.Log(atom.Variance)/2
	}
	return math.Exp(floats.LogSumExp(logs)/q) / s.unit
}

// Recovery returns the smallest n/p at which basis pursuit recovers the true weights, if the given fraction
// of them are not zero. This is the Donoho–Tanner phase transition.
func Recovery(share float64) float64 {
	if share == 0 || share == 1 {
		return share
	}
	excess := func(a float64) float64 { return share*a - 2*(1-share)*scalar.PositivePart(-a, 1).Mean }
	a, _ := scalar.Root(excess, 0, 0, 40)
	return share + 2*(1-share)*scalar.CDF(-a)
}
