package curve

import (
	"errors"
	"math"
	"math/cmplx"
	"math/rand/v2"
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

// The pilot is near the worst condition that takes float32.
func TestSinglePrecisionMeasuresTheSame(t *testing.T) {
	const n = 400
	rng, gram, y := rand.New(rand.NewPCG(1, 2)), tile.New[float64](n, n), tile.New[float64](n, 1)
	x := make([]complex128, n)
	for i := range x {
		x[i] = complex(rng.Float64(), rng.Float64())
		y.Data[i] = math.Sin(5*real(x[i])) + 0.05*rng.NormFloat64()
		for j := range i + 1 {
			gram.Row(i)[j] = math.Exp(-cmplx.Abs(x[i] - x[j]))
			gram.Row(j)[i] = gram.Row(i)[j]
		}
	}
	ctx := tile.WithEdge(t.Context(), 64)
	p, err := newPilot(ctx, gram, y, 0, "")
	if err != nil {
		t.Fatal(err)
	}
	single, double := p.newMeasurement(), p.newMeasurement()
	part := single.sizes[len(single.sizes)-2]
	if err := errors.Join(
		measureParts(ctx, p, &single, rand.NewPCG(3, 4), tile.NewLower[float32](ctx, part)),
		measureParts(ctx, p, &double, rand.NewPCG(3, 4), tile.NewLower[float64](ctx, part)),
	); err != nil {
		t.Fatal(err)
	}
	got := append(means(single.squares), means(single.pivots)...)
	want := append(means(double.squares), means(double.pivots)...)
	for i := range got {
		if math.Abs(got[i]-want[i]) > 1e-4*want[i] {
			t.Errorf("got %v, want %v", got[i], want[i])
		}
	}
}
