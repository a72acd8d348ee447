package minnorm

import (
	"cmp"
	"math"

	"github.com/minnorm/minnorm/internal/fixedpoint"
	"github.com/minnorm/minnorm/internal/input"
)

// A Shortfall is the function F at one point, with its derivatives:
//
//	F(c₁, c₂) = √E[(κ − c₁V − c₂Z₂)₊²],  V = Y·Z₁.
//
// It is how far a classifier falls short of the margin κ, if its part along the
// signal has length c₁ and its part across c₂. The talk omits the positive part.
type Shortfall struct {
	F      float64
	D1, D2 float64 // ∂F/∂c₁ and ∂F/∂c₂; 0 where F is
}

// Shortfall returns F for the model's labels. c2 must not be negative.
func (m ClassificationModel) Shortfall(kappa, c1, c2 float64) (Shortfall, error) {
	labels, _, err := m.prepare()
	if err != nil {
		return Shortfall{}, err
	}
	if err := checkShortfall(kappa, c1, c2); err != nil {
		return Shortfall{}, err
	}
	f, d1, d2 := labels.F(kappa, c1, c2)
	return Shortfall{F: f, D1: d1, D2: d2}, nil
}

// largestRoot is a size whose square is finite.
const largestRoot = 1e150

func checkShortfall(kappa, c1, c2 float64) error {
	return cmp.Or(
		input.InRange("kappa", kappa, -largestRoot, largestRoot),
		input.InRange("c1", c1, -largestRoot, largestRoot),
		input.InRange("c2", c2, 0, largestRoot),
	)
}

// SeparabilityThreshold returns the ψ* of Candès and Sur: as n and p grow, the
// data are separable if p/n > ψ*, and not if it is less.
//
//	ψ* = min over c of F(c, 1)², at κ = 0.
//
// It is ½ with no signal, and 0 with noiseless labels.
func SeparabilityThreshold(m ClassificationModel) (float64, error) {
	labels, _, err := m.prepare()
	if err != nil {
		return 0, err
	}
	return labels.Threshold(), nil
}

// A FixedPoint solves the equations of Liang and Sur at one ψ = p/n and κ. With
// (Λ, W) drawn from the spectrum, a standard normal G, and
//
//	D = ∂₂F/(c₂√ψ),  b = (∂₁F − ∂₂F·c₁/c₂)/√ψ,
//	h = −Prox(s, √Λ·(G + bW))/(ΛD)    for L1,
//	h = −√Λ·(G + bW)/(ΛD + s)         for L2,
//
// they are c₁ = E[W√Λ·h], c₁² + c₂² = E[Λh²] and ‖h‖ = 1. The talk has other
// powers of Λ, which are wrong unless Λ = I.
type FixedPoint struct {
	C1, C2, S float64
	// T = (F − c₁∂₁F − c₂∂₂F)/√ψ − s rises with κ, and its root is the limiting
	// margin.
	T float64
}

func newFixedPoint(s fixedpoint.Solution) FixedPoint {
	return FixedPoint{C1: s.C1, C2: s.C2, S: s.S, T: s.T}
}

// SolveFixedPoint solves the L1 system for kappa ≥ 0. It needs no starting
// point. At or below the threshold, the error is [ErrNotSeparable].
func SolveFixedPoint(m ClassificationModel, psi, kappa float64) (FixedPoint, error) {
	labels, atoms, err := m.prepare()
	if err != nil {
		return FixedPoint{}, err
	}
	if err := cmp.Or(input.NonNegative("psi", psi), input.NonNegative("kappa", kappa)); err != nil {
		return FixedPoint{}, err
	}
	s, err := fixedpoint.Solve(labels, atoms, fixedpoint.L1, psi, kappa)
	return newFixedPoint(s), err
}

// A MarginLimit is what a maximum-margin classifier tends to, as n and p grow
// with p/n fixed.
type MarginLimit struct {
	Norm        int     // 1 or 2
	Kappa       float64 // κ*, the root of T; see Margin
	TestError   float64 // P(c₁V + c₂Z₂ < 0)
	Cosine      float64 // with θ*, in the Λ inner product: c₁/√(c₁² + c₂²)
	ActiveShare float64 // of weights that are not zero: P(√Λ·|G + bW| > s); 1 for L2
	FixedPoint
}

// MinL1Limit returns the limit of the [MinL1Classifier] at psi = p/n. At or below
// the threshold, the error is [ErrNotSeparable].
func MinL1Limit(m ClassificationModel, psi float64) (MarginLimit, error) {
	return m.limit(1, fixedpoint.L1, psi)
}

// MinL2Limit is [MinL1Limit] for the [MinL2Classifier], after Montanari, Ruan,
// Sohn and Yan.
func MinL2Limit(m ClassificationModel, psi float64) (MarginLimit, error) {
	return m.limit(2, fixedpoint.L2, psi)
}

func (m ClassificationModel) limit(order int, norm fixedpoint.Norm, psi float64) (MarginLimit, error) {
	labels, atoms, err := m.prepare()
	if err != nil {
		return MarginLimit{}, err
	}
	if err := input.NonNegative("psi", psi); err != nil {
		return MarginLimit{}, err
	}
	s, err := fixedpoint.Limit(labels, atoms, norm, psi)
	if err != nil {
		return MarginLimit{}, err
	}
	return MarginLimit{
		Norm: order, Kappa: s.Kappa, TestError: s.TestError, Cosine: s.C1 / math.Hypot(s.C1, s.C2),
		ActiveShare: s.Active, FixedPoint: newFixedPoint(s),
	}, nil
}

// Margin returns the limit on the scale of a classifier with p features:
// Kappa/√p for L1, and Kappa for L2. It is NaN unless p is positive.
func (l MarginLimit) Margin(p int) float64 {
	switch {
	case p <= 0:
		return math.NaN()
	case l.Norm == 2:
		return l.Kappa
	}
	return l.Kappa / math.Sqrt(float64(p))
}

// BoostRounds returns the limiting bound on the rounds in which [Boost], with
// Shrinkage eps, comes within a factor 1 − eps of the best margin:
//
//	12·p·log²n/(ε²κ*²).
//
// It takes the variances to be at most one. It is NaN for an L2 limit.
func (l MarginLimit) BoostRounds(n, p int, eps float64) float64 {
	if l.Norm == 2 || n <= 0 || !(0 < eps && eps <= 1) {
		return math.NaN()
	}
	return 12 * math.Pow(math.Log(float64(n))/(eps*l.Margin(p)), 2)
}

// BoostFeatures returns the limiting bound on the features that [Boost] has in
// use when it first makes no training error, on the same terms:
//
//	min(p, 12·p·log²p/κ*²).
func (l MarginLimit) BoostFeatures(p int) float64 { return min(float64(p), l.BoostRounds(p, p, 1)) }
