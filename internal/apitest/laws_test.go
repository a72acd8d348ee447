package apitest

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm"
)

func threeTerms(law minnorm.Law) minnorm.RegressionModel {
	return minnorm.RegressionModel{Law: law, Target: minnorm.Monomials{0.5, 1, 1}, Noise: 0.5}
}

func wantRisk(t *testing.T, what string, got, want minnorm.Risk, tol float64) {
	t.Helper()
	wantNear(t, what+": Bias", got.Bias, want.Bias, tol*want.Bias)
	wantNear(t, what+": NoiseGain", got.NoiseGain, want.NoiseGain, tol*want.NoiseGain)
	wantNear(t, what+": Total", got.Total, want.Total, tol*want.Total)
}

func (r record) risk() minnorm.Risk {
	return minnorm.Risk{Bias: r.number("bias"), NoiseGain: r.number("gain"), Total: r.number("total")}
}

func TestRisksUnderLawsMatchTheReference(t *testing.T) {
	kernels := map[string]minnorm.Kernel{"exp": gentleExp, "gaussian": minnorm.GaussianKernel{}}
	laws := map[string]minnorm.Law{"gaussian": nil, "uniform": minnorm.UniformLaw{}}
	for _, r := range curveRecords("law") {
		got := must(minnorm.PredictRisk(
			kernels[r["kernel"]], threeTerms(laws[r["data"]]), 1000, int64(r.number("d")), r.number("ridge")))
		wantRisk(t, fmt.Sprint(r), got, r.risk(), 1e-6)
	}
}

func TestACallersLawPredictsAsTheBuiltInOne(t *testing.T) {
	normal := minnorm.CoordinateLaw{Draw: (*rand.Rand).NormFloat64}
	signs := minnorm.CoordinateLaw{Draw: func(rng *rand.Rand) float64 { return float64(2*rng.IntN(2) - 1) }}
	for _, d := range []int64{16, 150, 5000} {
		predict := func(law minnorm.Law) minnorm.Risk {
			return must(minnorm.PredictRisk(gentleExp, threeTerms(law), 1000, d, 0))
		}
		wantRisk(t, fmt.Sprint("normal at d = ", d), predict(normal), predict(nil), 0.02)
		wantRisk(t, fmt.Sprint("signs at d = ", d), predict(signs), predict(cube), 0)
	}
}

// A kernel that is blind to lengths has the sphere's noise gain, which is found another way.
func TestLengthsDoNotMatterToAnAngularKernel(t *testing.T) {
	for _, k := range []minnorm.Kernel{
		minnorm.NTK{}, minnorm.NTK{Bias: true}.Series(), minnorm.CosineKernel{Coef: []float64{1, 1, 1, 1e-6}},
	} {
		for _, d := range []int64{10, 43, 1000, 1e7} {
			got := must(minnorm.PredictRisk(k, threeTerms(nil), 1000, d, 0)).NoiseGain
			want := must(minnorm.PredictRisk(k, threeTerms(sphere), 1000, d, 0)).NoiseGain
			wantNear(t, fmt.Sprintf("%T at d = %d", k, d), got, want, 1e-4*want)
		}
	}
}

func TestLinearKernelOnGaussianRowsHasTheClosedForm(t *testing.T) {
	for n, want := range map[int64]minnorm.Risk{300: {Bias: 0.7, NoiseGain: 3.0 / 7}, 4000: {NoiseGain: 1.0 / 3}} {
		got := must(minnorm.PredictRisk(
			minnorm.LinearKernel{}, minnorm.RegressionModel{Target: minnorm.Monomials{0, 1}}, n, 1000, 0))
		// The equations are a limit, and differ by terms in 1/d.
		wantMatrix(t, fmt.Sprint("n = ", n), vector(got.Bias, got.NoiseGain), vector(want.Bias, want.NoiseGain), 5e-3)
	}
}

func TestPredictionsUnderLawsOverTheWholeRange(t *testing.T) {
	skipUnlessLong(t)
	for _, k := range spectralKernels {
		if _, diverges := k.(geometric); diverges { // on rows that are long enough
			continue
		}
		for i, d := range []int64{10, 40, 1000, 1e9} {
			for j, n := range []int64{1, 5000, 1e12} {
				ridge := []float64{0, 0, 1e-3}[(i+j)%3]
				r, err := minnorm.PredictRisk(k, threeTerms(nil), n, d, ridge)
				if errors.Is(err, minnorm.ErrTooLarge) && d <= 40 && n == 1e12 {
					continue
				}
				if err != nil || !(r.Bias >= 0 && r.NoiseGain >= 0 && r.Total < 1e13) {
					t.Errorf("%#v, n = %d, d = %d, ridge %v: %+v, %v", k, n, d, ridge, r, err)
				}
			}
		}
	}
}

func TestTurnsUnderLawsLieNearTheSpheres(t *testing.T) {
	skipUnlessLong(t)
	lastTurns := func(law minnorm.Law) []minnorm.RiskTurn {
		turns := must(minnorm.RiskTurns(ctx, gentleExp, minnorm.RegressionModel{Law: law, Noise: 1}, 300, 0))
		return turns[len(turns)-3:]
	}
	want := lastTurns(sphere)
	for _, law := range []minnorm.Law{nil, minnorm.StudentLaw{Nu: 10}} {
		for i, turn := range lastTurns(law) {
			if turn.Peak != want[i].Peak || math.Abs(float64(turn.D)/float64(want[i].D)-1) > 0.05 {
				t.Errorf("%T has the turn %+v, and the sphere %+v", law, turn, want[i])
			}
		}
	}
}

func TestLawsWithNoPredictionAreRefused(t *testing.T) {
	predict := func(k minnorm.Kernel, law minnorm.Law, d int64) error {
		return errorOf(minnorm.PredictRisk(k, threeTerms(law), 100, d, 0))
	}
	own := func(draw func(*rand.Rand) float64) minnorm.Law { return minnorm.CoordinateLaw{Draw: draw} }
	// A Pareto tail of order 3, with unit variance.
	heavy := own(func(rng *rand.Rand) float64 {
		return math.Copysign(math.Exp(rng.ExpFloat64()/3), rng.NormFloat64()) / math.Sqrt(3)
	})
	wantError(t, predict(gentleExp, nil, 9), minnorm.ErrArgument, "10 columns")
	wantError(t, predict(gentleExp, minnorm.StudentLaw{Nu: 4}, 20), minnorm.ErrArgument, "fourth moment")
	wantError(t, predict(gentleExp, heavy, 20), minnorm.ErrArgument, "fourth moment")
	wantError(t, predict(gentleExp, own((*rand.Rand).Float64), 20), minnorm.ErrArgument, "mean 0.5")
	wantError(t, predict(minnorm.KernelFunc(meanProduct), nil, 20), minnorm.ErrArgument, "SeriesKernel")
	wantError(t, predict(minnorm.PolynomialKernel{Coef: []float64{1, -1}}, nil, 20), minnorm.ErrNotPositiveSemidefinite)
	wantError(t, predict(minnorm.ExpKernel{Scale: 500}, nil, 20), minnorm.ErrNotFinite)
	wantError(t, predict(geometric{0.99}, nil, 20), minnorm.ErrNotFinite)
	wantError(t, predict(nil, nil, 20), minnorm.ErrArgument, "nil")
}

func powerLaw(count int, alpha, noise float64) minnorm.SpectralModel {
	m := minnorm.SpectralModel{Noise: noise}
	for i := range count {
		mu := math.Pow(float64(i+1), -alpha)
		m.Modes = append(m.Modes, minnorm.Mode{Eigenvalue: mu, Signal: 2 * mu})
	}
	return m
}

func TestSpectralModelsMatchClosedForms(t *testing.T) {
	wantNear(t, "a tempered gain", must(powerLaw(50_000, 3, 1).Risk(500, 0)).NoiseGain, 2, 0.01)

	// With fewer features than rows and no ridge, V = p/(n − p) on any spectrum.
	m := powerLaw(1000, 1.5, 0.5)
	m.Features = 30
	wantNear(t, "the gain of least squares", must(m.Risk(100, 0)).NoiseGain, 3.0/7, 1e-12)
	wantRisk(t, "a vanishing ridge", must(m.Risk(100, 1e-14)), must(m.Risk(100, 0)), 1e-9)
	if r := must(m.Risk(30, 0)); !math.IsInf(r.Total, 1) {
		t.Errorf("at p = n the risk is %+v", r)
	}
	wide := m
	wide.Features, m.Features = 1e15, 0
	wantRisk(t, "very many features", must(wide.Risk(100, 0.1)), must(m.Risk(100, 0.1)), 1e-9)

	// Where each signal is ρ times its mass, the best ridge is σ²/ρ.
	for _, n := range []int64{5, 300, 1e6} {
		ridge, risk, err := m.BestRidge(n)
		wantNear(t, fmt.Sprint("the best ridge, with ", err), ridge, 0.125, 1e-5)
		wantRisk(t, "its risk", risk, must(m.Risk(n, ridge)), 1e-12)
	}
	for want, m := range map[float64]minnorm.SpectralModel{
		0:           powerLaw(1000, 1.5, 0),
		math.Inf(1): {Modes: []minnorm.Mode{{Eigenvalue: 1, Multiplicity: 20}, {Signal: 3}}, Noise: 1},
	} {
		if ridge, _, err := m.BestRidge(50); ridge != want || err != nil {
			t.Errorf("the best ridge is %v with %v, want %v", ridge, err, want)
		}
	}
}

func TestEffectiveRanksCountMultiplicities(t *testing.T) {
	m := minnorm.SpectralModel{
		Modes: []minnorm.Mode{{Eigenvalue: 1, Multiplicity: 4}, {Eigenvalue: 3, Multiplicity: 2}, {Signal: 1}}, Rest: 2,
	}
	for k, want := range map[int64][2]float64{
		0: {4, 144.0 / 22}, 1: {3, 81.0 / 13}, 3: {5, 25.0 / 3}, 6: {math.Inf(1), math.Inf(1)},
	} {
		r, capital, err := m.EffectiveRanks(k)
		if err != nil || !mat.EqualApprox(vector(r, capital), vector(want[:]...), 1e-14) {
			t.Errorf("past %d, the ranks are %v and %v with %v, want %v", k, r, capital, err, want)
		}
	}
	wantError(t, errorOf(minnorm.SpectralModel{}.Risk(5, 0)), minnorm.ErrShape, "Modes")
	wantError(t, errorOf(minnorm.SpectralModel{Modes: []minnorm.Mode{{}, {Eigenvalue: -1}}}.Risk(5, 0)),
		minnorm.ErrArgument, "Modes[1]")
}
