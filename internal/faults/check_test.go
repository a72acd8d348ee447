package faults

import (
	"context"
	"math"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/minnorm/minnorm"
)

// mostAlarms is three times the rate of false alarms that Check promises.
const mostAlarms = 0.003

// verdict checks want against the mean of draw over some trials.
func verdict(t *testing.T, trials int, seed uint64, want float64, draw func(*rand.Rand) float64) error {
	t.Helper()
	ctx := minnorm.WithCompute(t.Context(), minnorm.Compute{Workers: 1})
	s, err := minnorm.Simulate(ctx, trials, seed, func(_ context.Context, rng *rand.Rand) (map[string]float64, error) {
		return map[string]float64{"value": draw(rng)}, nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return s.Estimate("value").Check(want, 0)
}

// refutes reports whether a verdict says that the theory is wrong.
func refutes(verdict error) bool {
	return verdict != nil && !strings.Contains(verdict.Error(), "inconclusive")
}

// checkPower demands that ample trials still pass the true mean, and refute twice it.
func checkPower(t *testing.T, mean float64, draw func(*rand.Rand) float64) {
	t.Helper()
	if err := verdict(t, 20000, 1, mean, draw); err != nil {
		t.Errorf("the true mean does not pass: %v", err)
	}
	if err := verdict(t, 20000, 1, 2*mean, draw); !refutes(err) {
		t.Errorf("twice the true mean is not refuted: %v", err)
	}
}

// checkTwoOutcomes sums the binomial probabilities of the counts that refute the
// true mean, for a value that is hit with probability p, and otherwise miss.
func checkTwoOutcomes(t *testing.T, trials int, p, miss, hit float64) {
	t.Helper()
	rate, mean := 0.0, miss+p*(hit-miss)
	pick := func(isHit bool) float64 {
		if isHit {
			return hit
		}
		return miss
	}
	for hits := range int64(trials + 1) {
		var drawn atomic.Int64
		if refutes(verdict(t, trials, 1, mean, func(*rand.Rand) float64 { return pick(drawn.Add(1) <= hits) })) {
			rate += distuv.Binomial{N: float64(trials), P: p}.Prob(float64(hits))
		}
	}
	if rate > mostAlarms {
		t.Errorf("p = %v, %d trials: a true theory is refuted %.1f%% of the time; want 0.1%%", p, trials, 100*rate)
	}
	checkPower(t, mean, func(rng *rand.Rand) float64 { return pick(rng.Float64() < p) })
}

// checkFalseAlarms counts the seeds, of 6,000, that refute the true mean of draw.
func checkFalseAlarms(t *testing.T, trials int, mean float64, draw func(*rand.Rand) float64) {
	t.Helper()
	const studies = 6000
	alarms := 0.0
	for seed := range uint64(studies) {
		if refutes(verdict(t, trials, seed, mean, draw)) {
			alarms++
		}
	}
	if rate := alarms / studies; rate > mostAlarms {
		t.Errorf("%d trials: a true theory is refuted %.2f%% of the time; want 0.1%%", trials, 100*rate)
	}
	checkPower(t, mean, draw)
}

// A true theory is refuted once in a thousand, also where all the outcomes are
// likely to be equal. "Inconclusive" refutes nothing. The rates are binomial sums.
func TestCheckOnZeroOneOutcomes(t *testing.T) {
	checkTwoOutcomes(t, 10, 0.1, 0, 1)
	checkTwoOutcomes(t, 20, 0.9, 0, 1)
}

// The same promise holds for skewed values: here the square of a normal draw, of mean 1.
func TestCheckOnSkewedOutcomes(t *testing.T) {
	checkFalseAlarms(t, 20, 1, func(rng *rand.Rand) float64 { return math.Pow(rng.NormFloat64(), 2) })
}
