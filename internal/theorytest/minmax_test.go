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

// The margin is at κ = 2.5 for the first model, and near 3.6 for the second.
func TestBothMinMaxProblemsTendToT(t *testing.T) {
	skipUnlessLong(t)
	const psi, slack = 3, 0.02
	uneven := []minnorm.Atom{{Variance: 0.25, Signal: 1, Mass: 1}, {Variance: 4, Signal: 1, Mass: 1}}
	for _, c := range []struct {
		model minnorm.ClassificationModel
		kappa float64
	}{
		{minnorm.ClassificationModel{Rho: 1}, 1.5},
		{minnorm.ClassificationModel{Rho: 1}, 5},
		{minnorm.ClassificationModel{Rho: 2, Spectrum: uneven}, 7},
	} {
		point, err := minnorm.SolveFixedPoint(c.model, psi, c.kappa)
		if err != nil {
			t.Fatal(err)
		}
		sim := simulate(t, 16, func(ctx context.Context, rng *rand.Rand) (map[string]float64, error) {
			// The auxiliary problem has no matrix, so it can afford more rows.
			s, err1 := c.model.Sample(150, psi*150, rng)
			a, err2 := c.model.SampleAuxiliary(2000, psi*2000, rng)
			if err := errors.Join(err1, err2); err != nil {
				return nil, err
			}
			primary, err1 := s.Primary(ctx, c.kappa)
			auxiliary, err2 := a.Solve(ctx, c.kappa)
			return map[string]float64{"primary": primary.Value, "auxiliary": auxiliary.Value}, errors.Join(err1, err2)
		})
		primary, auxiliary := sim.Estimate("primary"), sim.Estimate("auxiliary")
		if err := errors.Join(primary.Check(max(point.T, 0), slack), auxiliary.Check(point.T, slack)); err != nil {
			t.Errorf("κ = %v: %v", c.kappa, err)
		}
	}
}

// F̂ strays from F in proportion to c₂, but the derivatives normalise themselves:
// theirs is of order 1/√n, however large c₂ is.
func TestDerivativesDeviateUniformly(t *testing.T) {
	const kappa, c1 = 1, 0.5
	model, sizes := minnorm.ClassificationModel{Rho: 1}, []float64{0.1, 1, 10, 1e3, 1e6}
	limits := make([]minnorm.Shortfall, len(sizes))
	for i, c2 := range sizes {
		var err error
		if limits[i], err = model.Shortfall(kappa, c1, c2); err != nil {
			t.Fatal(err)
		}
	}
	for _, n := range []int{250, 4000} {
		sim := simulate(t, 40, func(_ context.Context, rng *rand.Rand) (map[string]float64, error) {
			a, err := model.SampleAuxiliary(n, 1, rng)
			values := map[string]float64{}
			for i := 0; i < len(sizes) && err == nil; i++ {
				var seen minnorm.Shortfall
				seen, err = a.Shortfall(kappa, c1, sizes[i])
				values[fmt.Sprint(sizes[i])] = float64(n) *
					(math.Pow(seen.D1-limits[i].D1, 2) + math.Pow(seen.D2-limits[i].D2, 2))
			}
			return values, err
		})
		// As c₂ → ∞, the delta method gives about 1.5.
		for _, c2 := range sim.Names() {
			if e := sim.Estimate(c2); !(0.5 < e.Mean && e.Mean < 2.5) {
				t.Errorf("n = %d, c₂ = %s: n·‖∂F̂ − ∂F‖² is %.2f ± %.2f", n, c2, e.Mean, e.StdErr)
			}
		}
	}
}
