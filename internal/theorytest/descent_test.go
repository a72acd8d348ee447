package theorytest

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/minnorm/minnorm"
)

// simulateRisk measures designs of n rows, each on 300 test rows.
func simulateRisk(
	t *testing.T, k minnorm.Kernel, model minnorm.RegressionModel, n, d int, ridge float64, trials int,
) *minnorm.Simulation {
	return simulate(t, trials, func(ctx context.Context, rng *rand.Rand) (map[string]float64, error) {
		train, err1 := model.Sample(n, d, rng)
		test, err2 := model.Sample(300, d, rng)
		if err := errors.Join(err1, err2); err != nil {
			return nil, err
		}
		risk, err := minnorm.MeasureRisk(ctx, k, model, train.X, test.X, &minnorm.InterpolantOptions{Ridge: ridge})
		return map[string]float64{"bias": risk.Bias, "noise gain": risk.NoiseGain, "risk": risk.Total}, err
	})
}

// At a small d the prediction has a systematic error, which no number of trials removes.
func finiteSizeSlack(d int64) float64 {
	switch {
	case d >= 26:
		return 0.03
	case d >= 16:
		return 0.07
	}
	return 0.12
}

func TestMultipleDescent(t *testing.T) {
	if testing.Short() {
		t.Skip("fits of 1,000 rows are slow without assembly")
	}
	const n = 1000
	// With no target, the risk is the noise gain.
	model := minnorm.RegressionModel{Law: minnorm.SphereLaw{}, Noise: 1}
	for _, c := range []struct {
		kernel minnorm.Kernel
		peaks  int
	}{{minnorm.ExpKernel{Scale: 0.1}, 3}, {minnorm.NTK{}, 2}} {
		turns, err := minnorm.RiskTurns(t.Context(), c.kernel, model, n, 0)
		if err != nil {
			t.Fatal(err)
		}
		if len(turns) < 2*c.peaks-1 {
			t.Fatalf("%T has only the turns %+v", c.kernel, turns)
		}
		turns = turns[len(turns)-(2*c.peaks-1):]
		last := 0.0
		for i, turn := range turns {
			risk := simulateRisk(t, c.kernel, model, n, int(turn.D), 0, 5).Estimate("risk")
			slack := finiteSizeSlack(turn.D)
			if err := confirm(risk, turn.Risk.Total, slack, 2*slack+0.05); err != nil {
				t.Errorf("%T at d = %d: %v", c.kernel, turn.D, err)
			}
			if turn.Peak != (i%2 == 0) || turn.Peak != (risk.Mean > last) {
				t.Errorf("%T: the risk went from %.3g to %.3g at %+v", c.kernel, last, risk.Mean, turn)
			}
			last = risk.Mean
		}
	}
}

func TestPredictedRiskOfOtherKernels(t *testing.T) {
	const n, d, ridge = 300, 30, 0.01
	for _, k := range []minnorm.Kernel{
		minnorm.GaussianKernel{}, minnorm.LaplaceKernel{}, minnorm.NTK{Bias: true},
		minnorm.DeepNTK{Depth: 3, BiasVariance: 0.1},
	} {
		for _, law := range []minnorm.Law{minnorm.SphereLaw{}, minnorm.RademacherLaw{}} {
			model := minnorm.RegressionModel{Law: law, Target: minnorm.Monomials{1, 1, 0.3}, Noise: 1}
			want, err := minnorm.PredictRisk(k, model, n, d, ridge)
			if err != nil {
				t.Fatal(err)
			}
			sim := simulateRisk(t, k, model, n, d, ridge, 20)
			if err := errors.Join(
				confirm(sim.Estimate("noise gain"), want.NoiseGain, finiteSizeSlack(d), 0.04),
				confirm(sim.Estimate("risk"), want.Total, finiteSizeSlack(d), 0.25),
			); err != nil {
				t.Errorf("%T under %T: %v", k, law, err)
			}
		}
	}
}

// No simulation can reach the n at which the rate shows, but the prediction can.
func TestPredictedExponentTendsToTheRate(t *testing.T) {
	model := minnorm.RegressionModel{Law: minnorm.SphereLaw{}}
	for _, alpha := range []float64{2.0 / 3, 0.45, 0.4} {
		small, err1 := minnorm.PredictRisk(minnorm.ExpKernel{}, model, 1e11, int64(math.Pow(1e11, alpha)), 0)
		large, err2 := minnorm.PredictRisk(minnorm.ExpKernel{}, model, 1e12, int64(math.Pow(1e12, alpha)), 0)
		if err := errors.Join(err1, err2); err != nil {
			t.Fatal(err)
		}
		got, want := math.Log10(small.NoiseGain/large.NoiseGain), minnorm.RateExponent(alpha)
		if !(math.Abs(got-want) <= 0.01) {
			t.Errorf("at α = %.3f the exponent is %.3f, want %.3f", alpha, got, want)
		}
	}
}

// For f* = ∫k(·,z)·ρ(z)dμ with ‖ρ‖ = 1, the proof bounds the bias by a multiple
// of the noise gain.
func TestNoiseGainBoundsTheBias(t *testing.T) {
	const n, d = 200, 20
	for _, c := range []struct {
		law minnorm.Law
		rho minnorm.Target
	}{{minnorm.SphereLaw{}, minnorm.Monomials{0.6, 0.6, 0.5}}, {minnorm.GaussianLaw{}, minnorm.Tilt{0.5, 0.5}}} {
		t.Run(fmt.Sprintf("%T", c.law), func(t *testing.T) {
			target, err := minnorm.IntegralTarget(minnorm.ExpKernel{}, c.law, d, c.rho)
			if err != nil {
				t.Fatal(err)
			}
			sim := simulateRisk(t, minnorm.ExpKernel{}, minnorm.RegressionModel{Law: c.law, Target: target}, n, d, 0, 5)
			if bias, gain := sim.Quantile("bias", 1), sim.Quantile("noise gain", 0); !(0 < bias && bias < gain) {
				t.Errorf("the bias reaches %.3g, and the gain falls to %.3g", bias, gain)
			}
		})
	}
}
