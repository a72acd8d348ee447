package theorytest

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm"
)

// simulateLinear fits y = xᵀθ + noise·ε. The risk of weights w is exactly
// Σ λⱼ·(wⱼ − θⱼ)², so it needs no test rows.
func simulateLinear(t *testing.T, variances, theta []float64, noise float64, n int, ridge float64) minnorm.Estimate {
	sim := simulate(t, 400, func(ctx context.Context, rng *rand.Rand) (map[string]float64, error) {
		s, err := minnorm.RegressionModel{Noise: noise}.Sample(n, len(theta), rng)
		if err != nil {
			return nil, err
		}
		s.X.Apply(func(_, j int, v float64) float64 { return v * math.Sqrt(variances[j]) }, s.X)
		s.Truth.MulVec(s.X, mat.NewVecDense(len(theta), theta))
		s.Y.AddVec(s.Y, s.Truth)
		f, err := minnorm.NewMinL2Interpolant(ctx, s.X, s.Y,
			&minnorm.InterpolantOptions{Ridge: ridge, LeastSquares: true})
		if err != nil {
			return nil, err
		}
		risk := 0.0
		for j, w := range mat.Col(nil, 0, f.Weights()) {
			risk += variances[j] * (w - theta[j]) * (w - theta[j])
		}
		return map[string]float64{"risk": risk}, nil
	})
	return sim.Estimate("risk")
}

// The formula is exact, so it gets no slack.
func TestDoubleDescent(t *testing.T) {
	const n, signal, noise = 60, 2, 0.5
	// Near the peak the risk has heavy tails, and its interval is wide.
	for p, tol := range map[int]float64{15: 0.15, 45: 0.15, 52: 0.25, 68: 0.25, 80: 0.1, 300: 0.02} {
		want, err := minnorm.DoubleDescent(n, int64(p), signal, noise)
		theta := slices.Repeat([]float64{signal / math.Sqrt(float64(p))}, p)
		risk := simulateLinear(t, slices.Repeat([]float64{1}, p), theta, noise, n, 0)
		if err := errors.Join(err, confirm(risk, want.Total, 0, tol)); err != nil {
			t.Errorf("p = %d: %v", p, err)
		}
	}
}

func TestPowerLawCovariance(t *testing.T) {
	const n, p, noise = 100, 500, 0.5
	variances, theta := make([]float64, p), make([]float64, p)
	for j := range variances {
		variances[j], theta[j] = math.Pow(float64(j+1), -1.2), 3/math.Sqrt(float64(j+1))
	}
	for _, ridge := range []float64{0, 0.01} {
		want, err := minnorm.PredictLinearRisk(
			mat.NewVecDense(p, variances), mat.NewVecDense(p, theta), noise, n, ridge)
		risk := simulateLinear(t, variances, theta, noise, n, ridge)
		if err := errors.Join(err, confirm(risk, want.Total, 0.02, 0.07)); err != nil {
			t.Errorf("ridge %v: %v", ridge, err)
		}
	}
}
