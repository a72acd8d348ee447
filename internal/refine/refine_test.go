package refine

import (
	"math"
	"slices"
	"testing"
)

func TestStepsEndWhenCorrectionsStopShrinking(t *testing.T) {
	for _, c := range []struct {
		sizes          []float64
		limit, applied int
	}{
		{sizes: []float64{8, 1, 0.6, 0.1}, limit: Usual, applied: 2},
		{sizes: []float64{8, 1, 0.1, 0.01}, limit: 3, applied: 3},
		{sizes: []float64{8, 0, 0}, limit: Usual, applied: 2},
		{sizes: []float64{8, math.NaN(), 1}, limit: Usual, applied: 1},
	} {
		calls := 0
		got := slices.Collect(Steps(c.limit, 2, func() float64 { calls++; return c.sizes[calls-1] }))
		if !slices.Equal(got, c.sizes[:c.applied]) {
			t.Errorf("of %v, %v were applied", c.sizes, got)
		}
	}
}
