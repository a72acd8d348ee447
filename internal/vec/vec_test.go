package vec

import (
	"math"
	"slices"
	"testing"
)

func TestNormsDoNotOverflow(t *testing.T) {
	v := []float64{3e300, -4e300, 5e300}
	for q, want := range map[float64]float64{1: 12e300, 3: 6e300, math.Inf(1): 5e300} {
		if got := Norm(v, q); !(math.Abs(got/want-1) < 1e-14) {
			t.Errorf("at q = %v the norm is %v, want %v", q, got, want)
		}
	}
}

func TestRankedBreaksTiesByPlace(t *testing.T) {
	if got := Ranked([]float64{2, 0, 5, 2, math.NaN()}, 0); !slices.Equal(got, []int{2, 0, 3}) {
		t.Errorf("got %v", got)
	}
}
