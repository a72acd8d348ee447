package theorytest

import (
	"context"
	"errors"
	"math/rand/v2"
	"testing"

	"github.com/minnorm/minnorm"
)

func TestBoostingStaysWithinItsBounds(t *testing.T) {
	const n, p, eps = 100, 300, 0.2
	model := minnorm.ClassificationModel{Rho: 1}
	limit, err := minnorm.MinL1Limit(model, float64(p)/n)
	if err != nil {
		t.Fatal(err)
	}
	sim, err := minnorm.Simulate(t.Context(), 8, 1, func(ctx context.Context, rng *rand.Rand) (map[string]float64, error) {
		s, err := model.Sample(n, p, rng)
		if err != nil {
			return nil, err
		}
		fast, err1 := minnorm.NewBoost(s.X, s.Y, nil)
		slow, err2 := minnorm.NewBoost(s.X, s.Y, &minnorm.BoostOptions{Shrinkage: eps})
		if err := errors.Join(err1, err2); err != nil {
			return nil, err
		}
		err = errors.Join(fast.Run(ctx, minnorm.UntilInterpolation()), slow.Run(ctx, minnorm.UntilMargin(eps)))
		return map[string]float64{
			"rounds to interpolate": float64(fast.Rounds()),
			"features":              float64(len(fast.Support())),
			"rounds to the margin":  float64(slow.Rounds()),
		}, err
	})
	if err != nil {
		t.Fatal(err)
	}
	for name, bound := range map[string]float64{
		"rounds to interpolate": limit.BoostRounds(n, p, 1),
		"features":              limit.BoostFeatures(p),
		"rounds to the margin":  limit.BoostRounds(n, p, eps),
	} {
		if most := sim.Quantile(name, 1); !(most < bound) {
			t.Errorf("%s: %v in the worst trial, and the bound is %.0f", name, most, bound)
		}
	}
}
