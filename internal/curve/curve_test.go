package curve

import (
	"math"
	"slices"
	"testing"

	"github.com/minnorm/minnorm/internal/tile"
)

func halvings(count int) (rungs []float64) {
	for j := range count {
		rungs = append(rungs, float64(j+1-count)*math.Ln2/2)
	}
	return rungs
}

func TestLadderRisesToThePilot(t *testing.T) {
	if got, want := ladder(50), []int{2, 3, 4, 6, 9, 13, 18, 25, 35, 50}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// If s − λ = n^−a, then V = −d log s/d log n = a·(1 − λ/s).
func TestGainFollowsPivotsThatFallAsAPower(t *testing.T) {
	const power = 0.7
	for _, ridge := range []float64{0, 0.3} {
		gain := func(t float64) float64 { return power / (1 + ridge*math.Exp(power*t)) }
		rungs, pivots := halvings(7), []float64{}
		for _, rung := range rungs {
			pivots = append(pivots, ridge+math.Exp(-power*rung))
		}
		trend, err := newGainTrend(rungs, pivots, ridge, gain(0))
		if got := trend.at(2); err != nil || math.Abs(got-gain(2)) > 1e-9 {
			t.Errorf("at ridge %v, got %v with %v, want %v", ridge, got, err, gain(2))
		}
	}
}

func TestShapesCarryOnACurveThatIsOneOfThem(t *testing.T) {
	for _, truth := range []shape{{power: 0.4}, {floor: 0.6, power: 1}} {
		rungs, levels := halvings(fittedSizes), []float64{}
		for _, rung := range rungs {
			levels = append(levels, truth.log(rung))
		}
		all, misfit, err := newShapes(rungs, levels, tile.New[float64](fittedSizes, 100))
		mean, variance := all.at(math.Log(4))
		if err != nil || misfit > 1e-12 || math.Abs(mean-truth.log(math.Log(4))) > math.Sqrt(variance) {
			t.Errorf("%+v: %v ± %.2g at χ² = %v with %v, want %v",
				truth, mean, math.Sqrt(variance), misfit, err, truth.log(math.Log(4)))
		}
	}
}
