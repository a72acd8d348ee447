package theorytest

import (
	"context"
	"errors"
	"math/rand/v2"
	"testing"

	"github.com/minnorm/minnorm"
)

// Boosting to within 1 − ε of the best margin should find what the L1 limit predicts.
func TestBoostingTendsToTheL1Limit(t *testing.T) {
	const n, p, eps = 100, 300, 0.15
	model := minnorm.ClassificationModel{Rho: 1}
	limit, err := minnorm.MinL1Limit(model, float64(p)/n)
	if err != nil {
		t.Fatal(err)
	}
	trial := func(ctx context.Context, rng *rand.Rand) (map[string]float64, error) {
		s, err := model.Sample(n, p, rng)
		if err != nil {
			return nil, err
		}
		b, err1 := minnorm.NewBoost(s.X, s.Y, &minnorm.BoostOptions{Shrinkage: eps})
		best, err2 := minnorm.NewMinL1Classifier(ctx, s.X, s.Y, nil)
		if err := errors.Join(err1, err2); err != nil {
			return nil, err
		}
		if err := b.Run(ctx, minnorm.UntilMargin(eps)); err != nil {
			return nil, err
		}
		values, err := measureClassifier(s, b.Margin(), b.Weights())
		values["bound"] = b.MarginBound()
		values["share of the best margin"] = b.Margin() / best.Margin()
		values["guarantee"] = b.RoundsToMargin(best.Margin())
		values["share of the guarantee"] = float64(b.Rounds()) / values["guarantee"]
		return values, err
	}
	sim, err := minnorm.Simulate(t.Context(), 20, 1, trial)
	if err != nil {
		t.Fatal(err)
	}
	// The bound settles long before the margin, so boosting stops at 1 − ε of the limit.
	if err := errors.Join(
		confirm(sim.Estimate("bound"), limit.Margin(p), 0.02, 0.1),
		confirm(sim.Estimate("margin"), (1-eps)*limit.Margin(p), 0.02, 0.1),
		confirm(sim.Estimate("test error"), limit.TestError, 0.01, 0.04),
	); err != nil {
		t.Error(err)
	}
	const share = "share of the best margin"
	if least, most := sim.Quantile(share, 0), sim.Quantile(share, 1); !(1-eps <= least && most <= 1) {
		t.Errorf("the %s runs from %.3f to %.3f", share, least, most)
	}
	if most := sim.Quantile("share of the guarantee", 1); !(most < 1) {
		t.Errorf("a trial took %.2f times the rounds that are guaranteed", most)
	}
	// The limiting bound is the guarantee with M² = 6·log n, which is generous by less than 2.
	if ratio := limit.BoostRounds(n, p, eps) / sim.Estimate("guarantee").Mean; !(1 < ratio && ratio < 2) {
		t.Errorf("the limiting bound is %.2f times the guarantee", ratio)
	}
}

// The rounds to interpolate grow as the bound does, by p·log²n/κ*², and few features come in.
func TestBoostingRoundsGrowAsTheirBound(t *testing.T) {
	model := minnorm.ClassificationModel{Rho: 1}
	limit, err := minnorm.MinL1Limit(model, 3)
	if err != nil {
		t.Fatal(err)
	}
	var shares []float64
	for _, n := range []int{100, 400} {
		p := 3 * n
		trial := func(ctx context.Context, rng *rand.Rand) (map[string]float64, error) {
			s, err := model.Sample(n, p, rng)
			if err != nil {
				return nil, err
			}
			b, err := minnorm.NewBoost(s.X, s.Y, nil)
			if err != nil {
				return nil, err
			}
			err = b.Run(ctx, minnorm.UntilInterpolation())
			return map[string]float64{"rounds": float64(b.Rounds()), "features": float64(len(b.Support()))}, err
		}
		sim, err := minnorm.Simulate(t.Context(), 20, 1, trial)
		if err != nil {
			t.Fatal(err)
		}
		shares = append(shares, sim.Estimate("rounds").Mean/limit.BoostRounds(n, p, 1))
		if most, vertex := sim.Quantile("features", 1), limit.ActiveShare*float64(p); !(most < vertex) {
			t.Errorf("n = %d: %v features are in use, and the min-L1 classifier has %.0f", n, most, vertex)
		}
	}
	// The bound grows sevenfold; without either of its factors, the shares would part by 1.7 or 4.
	if growth := shares[1] / shares[0]; !(shares[1] < 1 && 1/1.4 < growth && growth < 1.4) {
		t.Errorf("the rounds are the shares %.3f of their bound", shares)
	}
}
