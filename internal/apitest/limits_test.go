package apitest

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/minnorm/minnorm"
)

func TestLimitsInEveryNormMatchTheReference(t *testing.T) {
	eachReference(t, "norms_classification.csv", func(m minnorm.ClassificationModel, row numbers, check checker) {
		l := must(minnorm.MinLqLimit(m, row["q"], row["psi"]))
		check("threshold", must(minnorm.SeparabilityThreshold(m)))
		check("kappa", l.Kappa)
		check("error", l.TestError)
		check("active", l.ActiveShare)
		check("intercept", l.Intercept*l.Kappa)
		// T = 0 ties s to F.
		f := must(m.Shortfall(l.Kappa, l.C1, l.C2))
		wantNear(t, "s", (f.F-l.C1*f.D1-l.C2*f.D2)/math.Sqrt(row["psi"]), l.S, 1e-8*l.S)
	})
	eachReference(t, "norms_regression.csv", func(m minnorm.ClassificationModel, row numbers, check checker) {
		model := minnorm.LinearModel{Rho: m.Rho, Noise: row["sigma"], Spectrum: m.Spectrum}
		l := must(minnorm.MinLqRisk(model, row["q"], row["psi"], row["penalty"]))
		check("risk", l.Risk)
		check("norm", l.Norm)
		check("active", l.ActiveShare)
	})
}

func logUniform(rng *rand.Rand, low, high float64) float64 {
	return low * math.Pow(high/low, rng.Float64())
}

func randomAtoms(rng *rand.Rand) []minnorm.Atom {
	atoms := make([]minnorm.Atom, 1+rng.IntN(3))
	for i := range atoms {
		atoms[i] = minnorm.Atom{Variance: logUniform(rng, 0.01, 100), Mass: logUniform(rng, 0.01, 1)}
		if i == 0 || rng.IntN(2) == 0 {
			atoms[i].Signal = rng.NormFloat64()
		}
	}
	return atoms
}

// On weights of one law, ‖·‖_q rises with q. So the best margin falls with it.
func TestMarginsFallWithTheOrder(t *testing.T) {
	for seed := range *extremeModels / 4 {
		rng := seeded(uint64(seed))
		m := minnorm.ClassificationModel{
			Rho: logUniform(rng, 0.1, 10), Spectrum: randomAtoms(rng), Intercept: rng.IntN(2) == 0,
		}
		link := []func(float64) float64{
			minnorm.LogisticLink, minnorm.NoiselessLink, minnorm.FlippedLink(0.1),
		}[rng.IntN(3)]
		if shift := m.Rho * rng.NormFloat64(); rng.IntN(3) > 0 {
			m.Link = func(t float64) float64 { return link(t + shift) }
		} else {
			m.Mixture, m.Flip = true, float64(rng.IntN(2))*rng.Float64()/2
		}
		psi, last := must(minnorm.SeparabilityThreshold(m))+logUniform(rng, 1e-3, 1e4), math.Inf(1)
		for _, q := range []float64{1, 1 + logUniform(rng, 1e-4, 1), 2, 2 + logUniform(rng, 0.1, 1e4), math.Inf(1)} {
			l, err := minnorm.MinLqLimit(m, q, psi)
			if err != nil || !(0 < l.Kappa && l.Kappa < last*(1+1e-9)) || l.TestError < must(m.BayesError())-1e-12 {
				t.Errorf("seed %d, %+v at q = %v and ψ = %v: got %+v and %v, after κ = %v",
					seed, m, q, psi, l, err, last)
			}
			last = l.Kappa
		}
	}
}

// The least norm rises with q likewise, and falls with a penalty. Units carry through.
func TestRiskLimitsAreOrderedAndScale(t *testing.T) {
	for seed := range *extremeModels / 4 {
		rng := seeded(uint64(seed))
		m := minnorm.LinearModel{Rho: logUniform(rng, 0.1, 10), Spectrum: randomAtoms(rng)}
		m.Noise = float64(min(rng.IntN(4), 1)) * logUniform(rng, 1e-4, 10)
		psi, last := []float64{rng.Float64(), 1 + logUniform(rng, 1e-3, 1e4)}[min(rng.IntN(4), 1)], 0.0
		for _, q := range []float64{1, 1 + logUniform(rng, 1e-4, 1), 2, 2 + logUniform(rng, 0.1, 90)} {
			limit := func(m minnorm.LinearModel, penalty float64) minnorm.RiskLimit {
				l, err := minnorm.MinLqRisk(m, q, psi, penalty)
				if err != nil {
					t.Errorf("seed %d, %+v at q = %v, ψ = %v and penalty %v: %v", seed, m, q, psi, penalty, err)
				}
				return l
			}
			penalty, larger := logUniform(rng, 1e-5, 10), m
			larger.Rho, larger.Noise = 8*m.Rho, 8*m.Noise
			free, penalised, large := limit(m, 0), limit(m, penalty), limit(larger, penalty*math.Pow(8, 2-q))
			what := fmt.Sprintf("seed %d at q = %v", seed, q)
			if free.Norm < last*(1-1e-9) || penalised.Norm > free.Norm*(1+1e-9) {
				t.Errorf("%s: the norm is %v, after %v, and %v with a penalty", what, free.Norm, last, penalised.Norm)
			}
			wantNear(t, what, large.Risk, 64*penalised.Risk, 1e-7*large.Risk)
			last = free.Norm
		}
	}
}

func TestRiskLimitsInClosedForm(t *testing.T) {
	m := minnorm.LinearModel{Rho: 2, Noise: 0.5}
	for _, psi := range []float64{1 + 1e-6, 3, 1e8} {
		want := 4*(1-1/psi) + 0.25/(psi-1)
		for _, q := range []float64{2, 2 + 1e-12} {
			wantNear(t, "the min-L2 risk", must(minnorm.MinLqRisk(m, q, psi, 0)).Risk, want, 1e-8*want)
		}
	}
	// A vanishing penalty leaves least squares, whose weights are N(2, 0.25).
	for _, penalty := range []float64{0, 1e-13, 1e-290} {
		l := must(minnorm.MinLqRisk(m, 4, 0.5, penalty))
		wantNear(t, "the risk of least squares", l.Risk, 0.25, 1e-9)
		wantNear(t, "its norm", l.Norm, math.Pow(16+6*4*0.25+3*0.25*0.25, 0.25), 1e-9)
	}
	if l := must(minnorm.MinLqRisk(m, 1, 1, 0)); !math.IsInf(l.Risk, 1) {
		t.Errorf("at the peak, got %+v", l)
	}
	if l := must(minnorm.MinLqRisk(m, 1, 3, 1e3)); math.Abs(l.Risk-4) > 1e-9 || l.Norm != 0 || l.ActiveShare != 0 {
		t.Errorf("under a crushing penalty, got %+v", l)
	}
}

// The limit of the risk and the threshold come from different equations.
func TestRiskVanishesAtTheRecoveryThreshold(t *testing.T) {
	wantNear(t, "the threshold", minnorm.RecoveryThreshold(0.1), 0.328794, 1e-6)
	for _, share := range []float64{1e-4, 0.1, 0.9} {
		m, psi := minnorm.LinearModel{Rho: 1, Spectrum: minnorm.SparseSignal(share)}, 1/minnorm.RecoveryThreshold(share)
		exact, missed := must(minnorm.MinLqRisk(m, 1, psi*0.9999, 0)), must(minnorm.MinLqRisk(m, 1, psi*1.0001, 0))
		if exact.Risk != 0 || !(missed.Risk > 1e-6) {
			t.Errorf("at the share %v, got %+v and %+v", share, exact, missed)
		}
		wantNear(t, "the recovered share", exact.ActiveShare, share, 1e-15)
		wantNear(t, "the recovered norm", exact.Norm, math.Sqrt(share), 1e-14)
	}
	if minnorm.RecoveryThreshold(0) != 0 || minnorm.RecoveryThreshold(1) != 1 ||
		!math.IsNaN(minnorm.RecoveryThreshold(1.1)) {
		t.Error("the ends are wrong")
	}
}

func TestExactErrorsMatchTestSets(t *testing.T) {
	const n = 40_000
	weights := vector(1, -0.5, 2)
	m := minnorm.ClassificationModel{Mixture: true, Rho: 1.5, Flip: 0.1, Spectrum: twoAtoms}
	s := must(m.Sample(n, 3, seeded(1)))
	scores, wrong := flat(product(s.X, weights)), 0.0
	for i, score := range scores {
		wrong += minnorm.NoiselessLink(-s.Y.AtVec(i)*(score+2)) / n
	}
	wantNear(t, "the test error", must(s.TestErrorWithIntercept(weights, 2)), wrong, 4*0.5/math.Sqrt(n))
	wantMatrix(t, "the mean", scaled(1/(0.8*n), product(s.X.T(), s.Y)), s.Theta(), 4*2/0.8/math.Sqrt(n))
	best := s.Theta()
	best.DivElemVec(best, s.Variances())
	wantNear(t, "the Bayes error", must(m.BayesError()), must(s.TestError(best)), 1e-14)

	linear := minnorm.LinearModel{Rho: 2, Noise: 0.5, Spectrum: twoAtoms, Law: minnorm.UniformLaw{}}
	l := must(linear.Sample(n, 3, seeded(1)))
	squares := floats.SubTo(make([]float64, n), flat(product(l.X, weights)), flat(l.Y))
	mean, deviation := stat.MeanStdDev(floats.MulTo(squares, squares, squares), nil)
	wantNear(t, "the risk", must(l.Risk(weights))+0.25, mean, 4*deviation/math.Sqrt(n))
	wantNear(t, "the risk of zero", must(l.Risk(mat.NewVecDense(3, nil))), 4, 1e-14)
}

func TestLimitsRefuseWhatTheyCannotHonour(t *testing.T) {
	type classes = minnorm.ClassificationModel
	oneLabel, linear := classes{Link: func(float64) float64 { return 1 }, Intercept: true}, minnorm.LinearModel{Rho: 1}
	for phrase, err := range map[string]error{
		"FlippedLink":    errorOf(minnorm.MinL1Limit(classes{Flip: 0.1}, 2)),
		"no Link":        errorOf(classes{Mixture: true, Link: minnorm.ProbitLink}.Sample(2, 2, seeded(1))),
		"Flip is 2":      errorOf(classes{Mixture: true, Flip: 2}.BayesError()),
		"only one label": errorOf(minnorm.SeparabilityThreshold(oneLabel)),
		"no intercept":   errorOf(classes{Intercept: true}.SampleAuxiliary(2, 2, seeded(1))),
		"clear the":      errorOf(must(oneLabel.Sample(2, 2, seeded(1))).Primary(ctx, 1)),
		"q is 0.5":       errorOf(minnorm.MinLqLimit(classes{}, 0.5, 2)),
		"q is NaN":       errorOf(minnorm.MinLqRisk(linear, math.NaN(), 2, 0)),
		"q is +Inf":      errorOf(minnorm.MinLqRisk(linear, math.Inf(1), 2, 0)),
		"at most 100":    errorOf(minnorm.MinLqRisk(linear, 101, 2, 1)),
		"psi is 0":       errorOf(minnorm.MinLqRisk(linear, 1, 0, 0)),
		"penalty is -1":  errorOf(minnorm.MinLqRisk(linear, 1, 2, -1)),
		"Noise is -1":    errorOf(minnorm.LinearModel{Noise: -1}.Sample(2, 2, seeded(1))),
	} {
		wantError(t, err, minnorm.ErrArgument, phrase)
	}
	l := must(minnorm.MinLqLimit(classes{}, 4, 2))
	//lint:ignore SA1019 Programs that read it must keep working.
	if l.Norm != 0 || l.Q != 4 || !math.IsNaN(l.BoostRounds(10, 20, 0.5)) || !math.IsNaN(l.BoostFeatures(20)) {
		t.Errorf("at q = 4, got %+v, and bounds on boosting", l)
	}
	wantNear(t, "the margin at p = 16", l.Margin(16), 2*l.Kappa, 1e-14)
}
