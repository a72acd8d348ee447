package minnorm

import (
	"cmp"
	"fmt"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/convex"
	"github.com/minnorm/minnorm/internal/fixedpoint"
	"github.com/minnorm/minnorm/internal/input"
)

// A Shortfall is the function F of the fixed-point equations at one point, with its derivatives. Let Z₁ be
// a row's standardised coordinate along the signal, Y its label, and Z₂ an independent standard normal.
// With (t)₊ = max(t, 0),
//
//	F(c₁, c₂) = √E[(κ − c₁V − c₂Z₂)₊²],  V = Y·Z₁.
//
// It says how far a classifier falls short of the margin κ, if its component along the signal has length c₁
// and the rest has length c₂. The talk omits the positive part.
type Shortfall struct {
	F      float64
	D1, D2 float64 // ∂F/∂c₁ and ∂F/∂c₂; 0 where F is
}

// Shortfall returns F for the model's labels. c2 must not be negative. With an
// Intercept, c₁V becomes c₁V + βY, at the β that makes F least.
func (m ClassificationModel) Shortfall(kappa, c1, c2 float64) (Shortfall, error) {
	labels, _, err := m.prepare()
	if err := cmp.Or(err, checkShortfall(kappa, c1, c2)); err != nil {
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
// It is for a classifier with no intercept, unless the model's Intercept asks for one. It is
// the same in every norm: ½ with no signal and even classes, and 0 with noiseless labels.
func SeparabilityThreshold(m ClassificationModel) (float64, error) {
	labels, _, err := m.prepare()
	if err != nil {
		return 0, err
	}
	return labels.Threshold(), nil
}

// A FixedPoint solves the equations of Liang and Sur at one ratio ψ = p/n and one margin κ. Let F be the
// [Shortfall] at (c₁, c₂), let Λ and W be the variance and the signal of a random [Atom], and let G be a
// standard normal. With
//
//	D = ∂₂F/(c₂√ψ),  b = (∂₁F − ∂₂F·c₁/c₂)/√ψ,
//	h = −Prox(s, √Λ·(G + bW))/(ΛD)    for L1,
//	h = −√Λ·(G + bW)/(ΛD + s)         for L2,
//
// the equations for c₁, c₂ and s are c₁ = E[W√Λ·h], c₁² + c₂² = E[Λh²] and ‖h‖ = 1. The talk has other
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
	// Norm is Q if that is 1 or 2, and otherwise 0.
	//
	// Deprecated: Use Q.
	Norm int

	Kappa       float64 // κ*, the root of T; see Margin
	TestError   float64 // P(c₁V + βY + c₂Z₂ < 0)
	Cosine      float64 // with θ*, in the Λ inner product: c₁/√(c₁² + c₂²)
	ActiveShare float64 // of weights that are not zero: P(√Λ·|G + bW| > s); 1 above q = 1
	FixedPoint
	Q         float64 // the order of the norm; 0 means Norm
	Intercept float64 // the classifier's, β/κ*; 0 unless the model asks for one
}

// MinL1Limit returns the limit of the [MinL1Classifier] at psi = p/n. At or below
// the threshold, the error is [ErrNotSeparable].
func MinL1Limit(m ClassificationModel, psi float64) (MarginLimit, error) {
	return MinLqLimit(m, 1, psi)
}

// MinL2Limit is [MinL1Limit] for the [MinL2Classifier], after Montanari, Ruan,
// Sohn and Yan.
func MinL2Limit(m ClassificationModel, psi float64) (MarginLimit, error) {
	return MinLqLimit(m, 2, psi)
}

// MinLqLimit returns the limit of the [MinLqClassifier] at psi = p/n, for q from 1 to +Inf. The equations
// are those of a [FixedPoint], with ‖h‖_q = 1 and
//
//	h = −prox((G + bW)/(√Λ·D); s/(ΛD)),  prox(z; a) = argmin ½(t − z)² + a·|t|^q/q.
//
// At q = ∞, h is clipped at ±1. The limit is proved for 1 ≤ q ≤ 2. Above that it is a conjecture that
// agrees with our simulations. At or below the [SeparabilityThreshold], the error is [ErrNotSeparable].
func MinLqLimit(m ClassificationModel, q, psi float64) (MarginLimit, error) {
	labels, atoms, err := m.prepare()
	if err != nil {
		return MarginLimit{}, err
	}
	if err := cmp.Or(checkOrder(q, "", 0), input.NonNegative("psi", psi)); err != nil {
		return MarginLimit{}, err
	}
	s, err := fixedpoint.Limit(labels, atoms, fixedpoint.Norm(q), psi)
	if err != nil {
		return MarginLimit{}, err
	}
	l := MarginLimit{
		Q: q, Kappa: s.Kappa, TestError: s.TestError, Cosine: s.C1 / math.Hypot(s.C1, s.C2),
		ActiveShare: s.Active, Intercept: s.Beta / s.Kappa, FixedPoint: newFixedPoint(s),
	}
	if q == 1 || q == 2 {
		l.Norm = int(q)
	}
	return l, nil
}

func (l MarginLimit) order() float64 {
	if l.Norm == 2 {
		return cmp.Or(l.Q, 2)
	}
	return cmp.Or(l.Q, 1)
}

// Margin returns the limit on the scale of a classifier with p features, Kappa·p^(1/2 − 1/q):
// Kappa/√p for L1, and Kappa for L2. It is NaN unless p is positive.
func (l MarginLimit) Margin(p int) float64 {
	if p <= 0 {
		return math.NaN()
	}
	return l.Kappa / math.Pow(float64(p), 1/l.order()-0.5)
}

// BoostRounds returns the limiting bound on the rounds in which [Boost], with
// Shrinkage eps, comes within a factor 1 − eps of the best margin:
//
//	12·p·log²n/(ε²κ*²).
//
// It takes the variances to be at most one. It is NaN unless q is 1.
func (l MarginLimit) BoostRounds(n, p int, eps float64) float64 {
	if l.order() != 1 || n <= 0 || !(0 < eps && eps <= 1) {
		return math.NaN()
	}
	return 12 * math.Pow(math.Log(float64(n))/(eps*l.Margin(p)), 2)
}

// BoostFeatures returns the limiting bound on the features that [Boost] has in
// use when it first makes no training error, on the same terms:
//
//	min(p, 12·p·log²p/κ*²).
func (l MarginLimit) BoostFeatures(p int) float64 { return min(float64(p), l.BoostRounds(p, p, 1)) }

// A RiskLimit is what a linear fit tends to, as n and p grow with p/n fixed.
type RiskLimit struct {
	Risk        float64 // (θ − θ*)ᵀΛ(θ − θ*), which leaves out the noise of a new row
	Norm        float64 // p^(1/2 − 1/q)·‖θ‖_q; see [LqScales]
	ActiveShare float64 // of weights that are not zero
}

// MinLqRisk returns the limit of the [MinLqInterpolant] at psi = p/n, for a finite q ≥ 1.
// penalty is the fit's Penalty times p^(1 − q/2)/n (see [LqScales]), and needs q ≤ 100.
// With t* = ρW/√Λ, and the prox of [MinLqLimit], it solves for τ and α in
//
//	t = prox(t* + τ·√(ψ/Λ)·G; α/Λ),
//	τ² = σ² + E[Λ(t − t*)²],  1 − ψ·E[prox′] = penalty/α.
//
// Without a penalty, psi < 1 is least squares in every norm, and at psi = 1 noise makes
// Risk and Norm +Inf. At q = 1 and a sparse signal, the risk descends more than twice.
func MinLqRisk(m LinearModel, q, psi, penalty float64) (RiskLimit, error) {
	atoms, err := m.prepare()
	err = cmp.Or(err, checkOrder(q, "penalty", 0), input.Positive("psi", psi), input.NonNegative("penalty", penalty))
	if err == nil && (math.IsInf(q, 1) || penalty > 0 && q > fixedpoint.MostPenalised) {
		err = fmt.Errorf("%w: q is %v; the limit of a regression needs it finite, and with a penalty at most %d",
			ErrArgument, q, fixedpoint.MostPenalised)
	}
	if err != nil {
		return RiskLimit{}, err
	}
	fit := fixedpoint.Regression{Rho: m.Rho, Noise: m.Noise, Psi: psi, Penalty: penalty}
	r, err := fit.Limit(atoms, fixedpoint.Norm(q))
	return RiskLimit{Risk: r.Risk, Norm: r.Norm, ActiveShare: r.Active}, err
}

// LqScales returns the factors that take a fit's Penalty and its Norm, on n rows and p
// columns, to the scale of [MinLqRisk]. They are NaN unless q ≥ 1 and the sizes are positive.
func LqScales(q float64, n, p int) (penalty, norm float64) {
	if !(q >= 1) || n <= 0 || p <= 0 {
		return math.NaN(), math.NaN()
	}
	return math.Pow(float64(p), 1-q/2) / float64(n), math.Pow(float64(p), 0.5-1/q)
}

// RecoveryThreshold is the curve of Donoho and Tanner: the least n/p at which basis
// pursuit recovers θ* exactly, from Gaussian rows without noise, if the given share ε
// of its weights is not zero. It is NaN unless the share is from 0 to 1.
//
//	ε + 2(1 − ε)·Φ(−a),  where ε·a = 2(1 − ε)·(φ(a) − a·Φ(−a)).
func RecoveryThreshold(share float64) float64 {
	if !(0 <= share && share <= 1) {
		return math.NaN()
	}
	return fixedpoint.Recovery(share)
}

// Prox is the proximal map of λ|·|, the soft threshold:
//
//	argmin over s of λ|s| + (s − t)²/2 = sign(t)·(|t| − λ)₊.
//
// It is NaN for a negative λ.
func Prox(lambda, t float64) float64 {
	if !(lambda >= 0) || math.IsInf(lambda, 0) && math.IsInf(t, 0) {
		return math.NaN()
	}
	return convex.Shrink(lambda, t)
}

// ProjectL1 returns the point nearest to v with ‖θ‖₁ ≤ radius. It is [Prox] of
// each entry, at the least λ that gets there.
func ProjectL1(v mat.Vector, radius float64) (*mat.VecDense, error) {
	_, err := input.Len("v", v)
	if err := cmp.Or(err, input.NonNegative("radius", radius)); err != nil {
		return nil, err
	}
	entries, err := input.Vector("v", v)
	if err != nil {
		return nil, err
	}
	convex.Project(entries, radius)
	return mat.NewVecDense(len(entries), entries), nil
}
