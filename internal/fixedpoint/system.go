package fixedpoint

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/scalar"
)

// A Solution is a fixed point, with the quantities derived from it.
type Solution struct {
	Kappa, C1, C2, S, T float64
	TestError, Active   float64
	Beta                float64 // the intercept, on the same scale as κ
}

// system holds the fixed-point equations of a classifier. Because F is homogeneous, they reduce to three
// unknowns: k = κ/c₂, r = c₁/c₂ and the shrinkage level. The constraint on the norm then gives c₂. Both
// solvers work on (asinh k, asinh r, log level), in which every regime has about unit scale.
type system struct {
	spectrum
	labels Labels
	psi    float64
	last   slopes // the latest result, whose β starts the next search
}

func newSystem(labels Labels, atoms []Atom, norm Norm, psi float64) (*system, error) {
	if threshold := labels.Threshold(); !(psi > threshold*(1+1e-14)) {
		return nil, fmt.Errorf("%w: psi is %v, and the data are separable only above the threshold %.10g; "+
			"raise psi = p/n", errs.ErrNotSeparable, psi, threshold)
	}
	return &system{spectrum: newSpectrum(atoms, norm), labels: labels, psi: psi}, nil
}

// slopes holds the intercept β at (k, r), and the derivatives of F there, each divided by √ψ.
type slopes struct{ k, r, beta, byKappa, byC1, byC2 float64 }

func (s *system) slopes(x, y float64) slopes {
	k, r := math.Sinh(x), math.Sinh(y)
	if k == s.last.k && r == s.last.r && s.last.byC2 > 0 {
		return s.last
	}
	m, beta := s.labels.moments(k, r, 1, s.last.beta)
	scale := math.Sqrt(m.Square) * math.Sqrt(s.psi)
	s.last = slopes{k: k, r: r, beta: beta, byKappa: m.Mean / scale, byC1: -m.cross / scale, byC2: m.Share / scale}
	return s.last
}

// A state holds all the derived quantities at one value of the three unknowns.
type state struct {
	slopes
	weights
	c2, s float64
}

func (s *system) state(f slopes, logLevel float64) state {
	w := s.weigh(f.byC1-f.r*f.byC2, logLevel)
	t := state{slopes: f, weights: w, c2: f.byC2 / w.norm}
	if w.work > 0 {
		t.s = w.work / w.norm
	}
	return t
}

func (s *system) at(x r3.Vec) state { return s.state(s.slopes(x.X, x.Y), x.Z) }

// misalignment returns the first equation's residual, c₁ − E[W√Λ·h], divided by c₂. Where c₂ ≪ c₁ both terms
// are huge, so it uses a form in which they have been cancelled algebraically.
func (t state) misalignment() float64 {
	if t.mostlyKept() {
		return (t.byC1 - t.lost) / t.byC2
	}
	return t.r + t.along/t.byC2
}

// pull is T + s. By Euler's identity, F − c₁∂₁F − c₂∂₂F is κ·∂F/∂κ.
func (t state) pull() float64 { return t.k * t.c2 * t.byKappa }

// polish runs Newton's method on the first two equations and a third.
func (s *system) polish(x r3.Vec, third func(state) float64) (r3.Vec, bool) {
	return scalar.Newton(func(x r3.Vec) r3.Vec {
		t := s.at(x)
		return r3.Vec{X: t.misalignment(), Y: math.Log(t.across)/2 - math.Log(t.byC2), Z: third(t)}
	}, x)
}

func balance(t state) float64 { return t.pull()/t.s - 1 }

// limit finds the fixed point with T = 0.
func (s *system) limit() (r3.Vec, bool) {
	if x, ok := s.polish(r3.Vec{X: 0.6, Y: 0.2}, balance); ok {
		return x, true
	}
	x, bracketed := s.bracket()
	if polished, ok := s.polish(x, balance); ok {
		return polished, true
	}
	// Very near the threshold, finite differences are only rounding noise, so accept the bracketed root.
	return x, bracketed && x.X < 1e-6
}

// bracket is the slow but reliable fallback: three nested root searches, for k, r and the level. It serves
// only for κ*, because at any other κ it could jump between branches of the solution.
func (s *system) bracket() (x r3.Vec, ok bool) {
	const farthest = 150
	var t state
	misalignment := func(y float64) float64 {
		f := s.slopes(x.X, y)
		x.Z, _ = scalar.Root(func(logLevel float64) float64 {
			t = s.state(f, logLevel)
			// c₁² + c₂² − E[Λh²], over c₂²
			return 1 - t.across/t.byC2/t.byC2 + t.misalignment()*(t.r-t.along/t.byC2)
		}, min(max(x.Z, -40), 40), -farthest, farthest)
		t = s.state(f, x.Z)
		return t.misalignment()
	}
	imbalance := func(logK float64) float64 {
		x.X = math.Asinh(math.Exp(logK))
		x.Y, _ = scalar.Root(misalignment, x.Y, -farthest, farthest)
		misalignment(x.Y)
		return (t.pull() - t.s) / (t.pull() + t.s)
	}
	logK, ok := scalar.Root(imbalance, -1, -farthest, farthest)
	imbalance(logK)
	return x, ok
}

// follow moves a fixed point to another κ by numerical continuation, in steps short enough for Newton's
// method.
func (s *system) follow(x r3.Vec, kappa float64) (r3.Vec, bool) {
	start := s.at(x)
	scale := start.k * start.c2
	at, goal := math.Asinh(1), math.Asinh(kappa/scale) // linear near zero, and geometric far out
	for step, tries := goal-at, 0; at != goal; tries++ {
		next, target := goal, kappa
		if math.Abs(step) < math.Abs(goal-at) {
			next, target = at+step, scale*math.Sinh(at+step)
		}
		moved, ok := s.polish(x, func(t state) float64 { return math.Asinh(t.k) - math.Asinh(target/t.c2) })
		switch {
		case ok:
			x, at, step = moved, next, 2*step
		case tries > 200:
			return x, false
		default:
			step = (next - at) / 4
		}
	}
	return x, true
}

func (s *system) solution(x r3.Vec, ok bool) (Solution, error) {
	t := s.at(x)
	c2 := s.unit * t.c2
	found := Solution{
		Kappa: t.k * c2, C1: t.r * c2, C2: c2, S: s.unit * t.s, T: s.unit * (t.pull() - t.s),
		TestError: s.labels.shifted(0, t.r, 1, t.beta).Share, Active: s.active(t.weights), Beta: t.beta * c2,
	}
	if !ok || !(math.Abs(found.Kappa+found.C1+found.T) <= math.MaxFloat64) {
		return Solution{}, fmt.Errorf("%w: no fixed point was found at psi = %g; "+
			"psi, kappa or the model is too extreme for float64", errs.ErrNoConvergence, s.psi)
	}
	return found, nil
}

// Limit returns the fixed point at κ*, the root of T.
func Limit(labels Labels, atoms []Atom, norm Norm, psi float64) (Solution, error) {
	s, err := newSystem(labels, atoms, norm, psi)
	if err != nil {
		return Solution{}, err
	}
	return s.solution(s.limit())
}

// Solve returns the fixed point at any κ ≥ 0.
func Solve(labels Labels, atoms []Atom, norm Norm, psi, kappa float64) (Solution, error) {
	s, err := newSystem(labels, atoms, norm, psi)
	if err != nil {
		return Solution{}, err
	}
	x, ok := s.limit()
	if ok {
		x, ok = s.follow(x, kappa/s.unit)
	}
	return s.solution(x, ok)
}
