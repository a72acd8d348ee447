package scalar

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/integrate/quad"
)

// gonum's table for 26 nodes is wrong, so no code may ask for that many. This package and fixedpoint
// use 16, and harmonic from 58 to about 2,000. A rule of n nodes must integrate the Chebyshev polynomial
// Tₖ exactly for k < 2n: to 2/(1 − k²) if k is even, and otherwise to 0.
func TestLegendreRulesAreExact(t *testing.T) {
	for n := 1; n <= 2200; n++ {
		if n == 26 {
			continue
		}
		angles, weights := make([]float64, n), make([]float64, n)
		quad.Legendre{}.FixedLocations(angles, weights, -1, 1)
		for i, x := range angles {
			angles[i] = math.Acos(x)
		}
		step := 1
		if n > 100 { // past the tables, one formula gives all nodes, and a few degrees test it
			step = n - 1
		}
		for k := 0; k < 2*n; k += step {
			got, want := 0.0, 0.0
			for i, angle := range angles {
				got += weights[i] * math.Cos(float64(k)*angle)
			}
			if k%2 == 0 {
				want = 2 / float64(1-k*k)
			}
			if !(math.Abs(got-want) <= 1e-12) {
				t.Errorf("%d nodes integrate T%d to %v, want %v", n, k, got, want)
				break
			}
		}
	}
}
