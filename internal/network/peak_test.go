package network

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/spatial/r3"
)

// Rows of small whole numbers repeat, oppose each other, and share planes.
func TestNoUnitIsAboveTheHighestPeak(t *testing.T) {
	for seed := range uint64(120) {
		rng, coordinates := rand.New(rand.NewPCG(seed, 1)), 2+int(seed%2)
		draw := func(round func(float64) float64) r3.Vec {
			entry := func() float64 { return round(rng.NormFloat64()) }
			return r3.Vec{X: entry(), Y: entry(), Z: float64(coordinates-2) * entry()}
		}
		plain := func(v float64) float64 { return v }
		var l landscape
		for len(l.rows) <= int(seed%13) {
			if x := draw([]func(float64) float64{plain, math.Round}[seed/2%2]); r3.Norm(x) > 0 {
				l.rows, l.alpha = append(l.rows, x), append(l.alpha, rng.NormFloat64())
			}
		}
		peaks, err := l.peaks(t.Context(), coordinates)
		if err != nil || math.Abs(peaks[0].value-l.at(peaks[0].w).value) > 1e-12 {
			t.Fatalf("seed %d: the peak is %v, where the sum is %v; %v", seed, peaks[0], l.at(peaks[0].w).value, err)
		}
		for range 5000 {
			if p := l.at(draw(plain)); p.value > peaks[0].value+1e-12 {
				t.Fatalf("seed %d: %v is above %v", seed, p, peaks[0])
			}
		}
	}
}
