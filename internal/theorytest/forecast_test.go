package theorytest

import (
	"context"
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

// wantRisk confirms the gain and the total within the given shares.
func wantRisk(t *testing.T, name string, sim *minnorm.Simulation, want minnorm.Risk, gainTol, riskTol float64) {
	t.Helper()
	gain, risk := sim.Estimate("noise gain"), sim.Estimate("risk")
	t.Logf("%s: gain %.4g for %.4g, risk %.4g for %.4g", name, want.NoiseGain, gain.Mean, want.Total, risk.Mean)
	err := errors.Join(gain.CheckWithin(want.NoiseGain, gainTol), risk.CheckWithin(want.Total, riskTol))
	if err != nil {
		t.Errorf("%s: %v", name, err)
	}
}

// Each tolerance is the documented error, plus 2% for the trials' own.
func TestRiskUnderIndependentCoordinates(t *testing.T) {
	skipUnlessLong(t)
	const n, d = 400, 40
	skewed := minnorm.CoordinateLaw{Draw: func(rng *rand.Rand) float64 {
		return (rng.ExpFloat64()+rng.ExpFloat64()+rng.ExpFloat64()+rng.ExpFloat64())/2 - 2
	}}
	for _, c := range []struct {
		kernel     minnorm.Kernel
		law        minnorm.Law
		ridge, tol float64
	}{
		{minnorm.ExpKernel{Scale: 0.1}, minnorm.GaussianLaw{}, 0, 0.05},
		{minnorm.GaussianKernel{}, minnorm.GaussianLaw{}, 0, 0.05},
		{minnorm.LaplaceKernel{}, minnorm.GaussianLaw{}, 0, 0.05},
		{minnorm.MaternKernel{}, minnorm.GaussianLaw{}, 0, 0.05},
		{minnorm.NTK{Bias: true}, minnorm.GaussianLaw{}, 0, 0.05},
		{minnorm.ReLUKernel{}, minnorm.GaussianLaw{}, 0.05, 0.05},
		{minnorm.GaussianKernel{}, minnorm.UniformLaw{}, 0.01, 0.08},
		{minnorm.ExpKernel{Scale: 0.1}, minnorm.StudentLaw{Nu: 10}, 0, 0.08},
		{minnorm.GaussianKernel{}, skewed, 0, 0.08},
	} {
		want, err := minnorm.PredictRisk(c.kernel, threeTerms(c.law), n, d, c.ridge)
		if err != nil {
			t.Fatal(err)
		}
		trials := 100
		if _, longTail := c.law.(minnorm.CoordinateLaw); longTail {
			trials = 400
		}
		sim := simulateRisk(t, c.kernel, threeTerms(c.law), n, d, c.ridge, trials)
		wantRisk(t, fmt.Sprintf("%T under %T", c.kernel, c.law), sim, want, c.tol, 0.08)
	}
}

// simulateWidth draws new features in each trial.
func simulateWidth(
	t *testing.T, limit minnorm.Kernel, model minnorm.RegressionModel, n, d, width int, ridge float64, trials int,
) *minnorm.Simulation {
	return simulate(t, trials, func(ctx context.Context, rng *rand.Rand) (map[string]float64, error) {
		k, err0 := minnorm.NewRandomFeatures(limit, width, d, rng)
		train, err1 := model.Sample(n, d, rng)
		test, err2 := model.Sample(300, d, rng)
		if err := errors.Join(err0, err1, err2); err != nil {
			return nil, err
		}
		risk, err := minnorm.MeasureRisk(ctx, k, model, train.X, test.X,
			&minnorm.InterpolantOptions{Ridge: ridge, LeastSquares: true})
		return map[string]float64{"noise gain": risk.NoiseGain, "risk": risk.Total}, err
	})
}

func TestDoubleDescentInTheWidth(t *testing.T) {
	skipUnlessLong(t)
	const n, d = 200, 30
	for _, c := range []struct {
		limit minnorm.Kernel
		law   minnorm.Law
		width int
		ridge float64
	}{
		{minnorm.ReLUKernel{}, minnorm.SphereLaw{}, 60, 0},
		{minnorm.ReLUKernel{}, minnorm.SphereLaw{}, 200, 0.05},
		{minnorm.ReLUKernel{}, minnorm.SphereLaw{}, 600, 0},
		{minnorm.GaussianKernel{}, minnorm.GaussianLaw{}, 80, 0},
		// If all waves were alike, these two would have gains that are far too low.
		{minnorm.GaussianKernel{Gamma: 0.1 / d}, minnorm.SphereLaw{}, 400, 0},
		{minnorm.LaplaceKernel{}, minnorm.GaussianLaw{}, 500, 0.01},
	} {
		k, err := minnorm.NewRandomFeatures(c.limit, c.width, d, rand.NewPCG(1, 2))
		if err != nil {
			t.Fatal(err)
		}
		want, err := minnorm.PredictRisk(k, threeTerms(c.law), n, d, c.ridge)
		if err != nil {
			t.Fatal(err)
		}
		sim := simulateWidth(t, c.limit, threeTerms(c.law), n, d, c.width, c.ridge, 250)
		wantRisk(t, fmt.Sprintf("%d features of %T", c.width, c.limit), sim, want, 0.07, 0.07)
	}
}

// Normal features with eigenvalues 1/i², mixed at random down to 40, are the model itself.
func TestSpectralModelWithFeatures(t *testing.T) {
	const modes, n, width, ridge = 200, 80, 40, 1e-3
	m := minnorm.SpectralModel{Noise: 0.1, Features: width}
	for i := range modes {
		m.Modes = append(m.Modes, minnorm.Mode{
			Eigenvalue: math.Pow(float64(i+1), -2), Signal: math.Pow(float64(i+1), -2),
		})
	}
	want, err := m.Risk(n, ridge)
	if err != nil {
		t.Fatal(err)
	}
	sim := simulate(t, 400, func(ctx context.Context, rng *rand.Rand) (map[string]float64, error) {
		x, mixing := mat.NewDense(n+200, modes, nil), mat.NewDense(modes, width, nil)
		x.Apply(func(_, j int, _ float64) float64 { return rng.NormFloat64() / float64(j+1) }, x)
		mixing.Apply(func(int, int, float64) float64 { return rng.NormFloat64() }, mixing)
		var features, y mat.Dense
		features.Mul(x, mixing) // the linear kernel divides by their number
		y.Apply(func(i, _ int, _ float64) float64 { return mat.Sum(x.RowView(i)) }, x.ColView(0))
		train, test := features.Slice(0, n, 0, width), features.Slice(n, n+200, 0, width)
		g, err := minnorm.NewGramFactor(ctx, minnorm.LinearKernel{}, train, &minnorm.InterpolantOptions{Ridge: ridge})
		if err != nil {
			return nil, err
		}
		fit, err := g.Interpolate(ctx, y.Slice(0, n, 0, 1))
		if err != nil {
			return nil, err
		}
		misses, err1 := fit.Predict(ctx, test)
		gains, err2 := g.NoiseGain(ctx, test)
		if err := errors.Join(err1, err2); err != nil {
			return nil, err
		}
		misses.Sub(misses, y.Slice(n, n+200, 0, 1))
		gain := mat.Sum(gains) / 200
		return map[string]float64{
			"noise gain": gain, "risk": math.Pow(mat.Norm(misses, 2), 2)/200 + m.Noise*m.Noise*gain,
		}, nil
	})
	// The limit lacks terms in 1/(n − p), which is 2.5%.
	wantRisk(t, "1/i²", sim, want, 0.06, 0.08)
}

// On average, the forecast for four times a pilot is within its typical error of 13%.
func TestForecastsMeetLargerFits(t *testing.T) {
	skipUnlessLong(t)
	const m, d = 150, 8
	k, model := minnorm.LaplaceKernel{}, threeTerms(nil)
	truth := simulateRisk(t, k, model, 4*m, d, 0, 40)
	mse := truth.Estimate("risk").Mean + model.Noise*model.Noise
	sim := simulate(t, 600, func(ctx context.Context, rng *rand.Rand) (map[string]float64, error) {
		pilot, err := model.Sample(m, d, rng)
		if err != nil {
			return nil, err
		}
		c, err := minnorm.NewLearningCurve(ctx, k, pilot.X, pilot.Y, rng, nil)
		if err != nil {
			return nil, err
		}
		f, err := c.At(4 * m)
		values := map[string]float64{"MSE": f.MSE, "noise gain": f.NoiseGain, "held": 0}
		if f.Low <= mse && mse <= f.High {
			values["held"] = 1
		}
		return values, err
	})
	err := errors.Join(
		sim.Estimate("MSE").CheckWithin(mse, 0.13),
		sim.Estimate("noise gain").CheckWithin(truth.Estimate("noise gain").Mean, 0.13),
	)
	if held := sim.Estimate("held").Mean; err != nil || held < 0.8 {
		t.Errorf("the band held %.2f of the time, and: %v", held, err)
	}
}
