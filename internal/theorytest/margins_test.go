package theorytest

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm"
)

var classificationModels = map[string]minnorm.ClassificationModel{
	"isotropic": {Rho: 1},
	"two variances": {Rho: 2, Spectrum: []minnorm.Atom{
		{Variance: 0.25, Signal: 1, Mass: 0.5},
		{Variance: 4, Signal: 1, Mass: 0.5},
	}},
	"sparse signal": {Rho: 3, Spectrum: minnorm.SparseSignal(0.1)},
	// The limits are proved for Gaussian features, and seem to hold for others.
	"uniform features": {Rho: 1, Law: minnorm.UniformLaw{}},
}

// measureClassifier returns what the limits predict.
func measureClassifier(
	s *minnorm.ClassificationSample, margin float64, weights *mat.VecDense,
) (map[string]float64, error) {
	testError, err1 := s.TestError(weights)
	cosine, err2 := s.Cosine(weights)
	return map[string]float64{"margin": margin, "test error": testError, "cosine": cosine}, errors.Join(err1, err2)
}

func simulateMinL1(t *testing.T, model minnorm.ClassificationModel, n, p, trials int) *minnorm.Simulation {
	return simulate(t, trials, func(ctx context.Context, rng *rand.Rand) (map[string]float64, error) {
		s, err := model.Sample(n, p, rng)
		if err != nil {
			return nil, err
		}
		c, err := minnorm.NewMinL1Classifier(ctx, s.X, s.Y, nil)
		if err != nil {
			return nil, err
		}
		values, err := measureClassifier(s, c.Margin(), c.Weights())
		values["active share"] = float64(len(c.Support())) / float64(p)
		return values, err
	})
}

func TestMinL1Limit(t *testing.T) {
	const n, p, slack = 200, 600, 0.01
	for name, model := range classificationModels {
		t.Run(name, func(t *testing.T) {
			limit, err := minnorm.MinL1Limit(model, float64(p)/n)
			if err != nil {
				t.Fatal(err)
			}
			sim := simulateMinL1(t, model, n, p, 40)
			if err := errors.Join(
				confirm(sim.Estimate("margin"), limit.Margin(p), slack, 0.08),
				confirm(sim.Estimate("test error"), limit.TestError, slack, 0.05),
				confirm(sim.Estimate("cosine"), limit.Cosine, slack, 0.25),
				confirm(sim.Estimate("active share"), limit.ActiveShare, slack, 0.05),
			); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestMinL2Limit(t *testing.T) {
	const n, p, slack = 200, 600, 0.01
	for name, model := range classificationModels {
		t.Run(name, func(t *testing.T) {
			limit, err := minnorm.MinL2Limit(model, float64(p)/n)
			if err != nil {
				t.Fatal(err)
			}
			sim := simulate(t, 30, func(ctx context.Context, rng *rand.Rand) (map[string]float64, error) {
				s, err := model.Sample(n, p, rng)
				if err != nil {
					return nil, err
				}
				c, err := minnorm.NewMinL2Classifier(ctx, s.X, s.Y, nil)
				if err != nil {
					return nil, err
				}
				return measureClassifier(s, c.Margin(), c.Weights())
			})
			if err := errors.Join(
				confirm(sim.Estimate("margin"), limit.Margin(p), slack, 0.08),
				confirm(sim.Estimate("test error"), limit.TestError, slack, 0.05),
				confirm(sim.Estimate("cosine"), limit.Cosine, slack, 0.25),
			); err != nil {
				t.Error(err)
			}
		})
	}
}

// At ψ = 3 and Λ ∈ {¼, 4}, the talk's powers of Λ give κ* = 6.50, not 3.61.
func TestCheckRejectsTheUncorrectedEquations(t *testing.T) {
	const n, p = 100, 300
	margin := simulateMinL1(t, classificationModels["two variances"], n, p, 20).Estimate("margin")
	if err := margin.Check(3.61/math.Sqrt(p), 0.01); err != nil {
		t.Error(err)
	}
	if margin.Check(6.50/math.Sqrt(p), 0.01) == nil {
		t.Errorf("the talk's value passed against %+v", margin)
	}
}

// The transition has a width of about 1/√n in ψ.
func TestSeparabilityTransition(t *testing.T) {
	const n, trials = 200, 40
	model := minnorm.ClassificationModel{Rho: 2}
	threshold, err := minnorm.SeparabilityThreshold(model)
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ offset, least, most float64 }{{-0.12, 0, 0.05}, {0, 0.25, 0.75}, {0.12, 0.95, 1}} {
		p := int(math.Round(n * (threshold + c.offset)))
		sim := simulate(t, trials, func(ctx context.Context, rng *rand.Rand) (map[string]float64, error) {
			s, err := model.Sample(n, p, rng)
			if err != nil {
				return nil, err
			}
			if _, err = minnorm.NewMinL1Classifier(ctx, s.X, s.Y, nil); errors.Is(err, minnorm.ErrNotSeparable) {
				return map[string]float64{"separable": 0}, nil
			}
			return map[string]float64{"separable": 1}, err
		})
		if share := sim.Estimate("separable").Mean; !(c.least <= share && share <= c.most) {
			t.Errorf("at ψ* %+.2f, a share %.2f is separable; want %v to %v", c.offset, share, c.least, c.most)
		}
	}
}
