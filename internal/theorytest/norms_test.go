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

var twoVariances = classificationModels["two variances"].Spectrum

func TestMinLqRisk(t *testing.T) {
	const n, trials, slack = 100, 60, 0.03
	sparse := minnorm.LinearModel{Rho: 2, Noise: 0.5, Spectrum: minnorm.SparseSignal(0.1)}
	for _, c := range []struct {
		model      minnorm.LinearModel
		p          int
		q, penalty float64
	}{
		{model: sparse, p: 200, q: 1},
		{model: sparse, p: 200, q: 1, penalty: 0.3},
		{model: sparse, p: 200, q: 1.5},
		{model: minnorm.LinearModel{Rho: 2, Noise: 0.5, Spectrum: twoVariances}, p: 300, q: 4},
		{model: minnorm.LinearModel{Rho: 1, Noise: 1, Spectrum: twoVariances}, p: 50, q: 3, penalty: 0.2},
	} {
		t.Run(fmt.Sprintf("q = %v, penalty %v", c.q, c.penalty), func(t *testing.T) {
			limit, err := minnorm.MinLqRisk(c.model, c.q, float64(c.p)/n, c.penalty)
			if err != nil {
				t.Fatal(err)
			}
			ofPenalty, ofNorm := minnorm.LqScales(c.q, n, c.p)
			sim := simulate(t, trials, func(ctx context.Context, rng *rand.Rand) (map[string]float64, error) {
				s, err := c.model.Sample(n, c.p, rng)
				if err != nil {
					return nil, err
				}
				f, err := minnorm.NewMinLqInterpolant(ctx, c.q, s.X, s.Y,
					&minnorm.PursuitOptions{Penalty: c.penalty / ofPenalty})
				if err != nil {
					return nil, err
				}
				risk, err := s.Risk(f.Weights())
				return map[string]float64{
					"risk": risk, "norm": ofNorm * f.Norm(), "share": float64(len(f.Support())) / float64(c.p),
				}, err
			})
			if err := errors.Join(
				confirm(sim.Estimate("risk"), limit.Risk, slack, 0.25),
				confirm(sim.Estimate("norm"), limit.Norm, slack, 0.08),
				confirm(sim.Estimate("share"), limit.ActiveShare, slack, 0.08),
			); err != nil {
				t.Error(err)
			}
		})
	}
}

// The transition has a width of about 1/√p in n/p.
func TestRecoveryTransition(t *testing.T) {
	const p, share = 200, 0.1
	model := minnorm.LinearModel{Rho: 1, Spectrum: minnorm.SparseSignal(share)}
	// Each trial finds the fewest rows that recover θ*, by bisection.
	sim := simulate(t, 20, func(ctx context.Context, rng *rand.Rand) (map[string]float64, error) {
		s, err := model.Sample(p/2, p, rng)
		if err != nil {
			return nil, err
		}
		few, enough := p/6, p/2
		for few+1 < enough {
			n := (few + enough) / 2
			f, err := minnorm.NewMinL1Interpolant(ctx, s.X.Slice(0, n, 0, p), s.Y.SliceVec(0, n), nil)
			if err != nil {
				return nil, err
			}
			if risk, _ := s.Risk(f.Weights()); risk < 1e-18 {
				enough = n
			} else {
				few = n
			}
		}
		return map[string]float64{"n/p": float64(enough) / p}, nil
	})
	if err := confirm(sim.Estimate("n/p"), minnorm.RecoveryThreshold(share), 0.01, 0.12); err != nil {
		t.Error(err)
	}
}

func TestMinLqLimit(t *testing.T) {
	const n, p, trials = 100, 200, 40
	unbalanced := minnorm.ClassificationModel{
		Link: func(t float64) float64 { return minnorm.LogisticLink(t + math.Log(9)) },
		Rho:  2, Spectrum: twoVariances, Intercept: true,
	}
	mixture := minnorm.ClassificationModel{Mixture: true, Flip: 0.1, Rho: 2, Spectrum: twoVariances}
	for name, c := range map[string]struct {
		model    minnorm.ClassificationModel
		q, slack float64
	}{
		"ℓ1.5":        {model: classificationModels["isotropic"], q: 1.5, slack: 0.02},
		"sparse, ℓ4":  {model: classificationModels["sparse signal"], q: 4, slack: 0.02},
		"mixture, ℓ1": {model: mixture, q: 1, slack: 0.02},
		"mixture, ℓ∞": {model: mixture, q: math.Inf(1), slack: 0.02},
		// The rare class has some twenty rows, and the error goes as one over that.
		"intercept, ℓ2": {model: unbalanced, q: 2, slack: 0.05},
		"intercept, ℓ∞": {model: unbalanced, q: math.Inf(1), slack: 0.05},
	} {
		t.Run(name, func(t *testing.T) {
			limit, err := minnorm.MinLqLimit(c.model, c.q, p/n)
			if err != nil {
				t.Fatal(err)
			}
			sim := simulate(t, trials, func(ctx context.Context, rng *rand.Rand) (map[string]float64, error) {
				s, err := c.model.Sample(n, p, rng)
				if err != nil {
					return nil, err
				}
				f, err := minnorm.NewMinLqClassifier(ctx, c.q, s.X, s.Y,
					&minnorm.MarginOptions{Intercept: c.model.Intercept})
				if err != nil {
					return nil, err
				}
				testError, err := s.TestErrorWithIntercept(f.Weights(), f.Intercept())
				return map[string]float64{
					"margin": f.Margin(), "test error": testError, "intercept": f.Intercept(),
				}, err
			})
			err = errors.Join(
				confirm(sim.Estimate("margin"), limit.Margin(p), c.slack, c.slack+0.1),
				confirm(sim.Estimate("test error"), limit.TestError, c.slack, c.slack+0.06),
			)
			if c.model.Intercept {
				err = errors.Join(err, confirm(sim.Estimate("intercept"), limit.Intercept, c.slack, c.slack+0.15))
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
}
