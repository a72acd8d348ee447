package poly

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/tile"
)

func TestCountIsABinomial(t *testing.T) {
	for sizes, want := range map[[2]int]int{{5, 0}: 1, {1, 7}: 8, {60, 2}: 1891, {10, 10}: 184756} {
		if got, ok := Count(sizes[0], sizes[1]); !ok || got != want {
			t.Errorf("Count%v is %d, want %d", sizes, got, want)
		}
	}
	if _, ok := Count(1000, 1000); ok {
		t.Error("C(2000, 1000) was counted")
	}
}

func TestFeaturesMultiplyToTheirSeries(t *testing.T) {
	coef, x := []float64{2, 0, 3, 0.5, 1}, tile.Dense{Rows: 2, Cols: 3, Data: []float64{1, -2, 0.5, 3, 1, 4}, Stride: 3}
	basis, sum := NewBasis(3, coef), 0.0
	features := basis.Eval(new(tile.Dense), x, Powers(4))
	for i, weight := range basis.Weights {
		sum += weight * weight * features.Row(i)[0] * features.Row(i)[1]
	}
	if math.Abs(sum-6.5) > 1e-13 { // ⟨x,z⟩/d is 1
		t.Errorf("the features give %v, want 6.5", sum)
	}
}

var normalMoments = []float64{1, 0, 1, 0, 3, 0, 15, 0, 105}

func TestNormalMomentsGiveHermitesPolynomials(t *testing.T) {
	family, ok := Orthonormal(normalMoments, 4)
	want := floats.ScaleTo(make([]float64, 5), 1/math.Sqrt(24), []float64{3, 0, -6, 0, 1})
	if !ok || !floats.EqualApprox(family.Coef.Row(4), want, 1e-14) {
		t.Errorf("q₄ is %v, want %v", family.Coef.Row(4), want)
	}
	if _, ok := Orthonormal([]float64{1, 0, 1, 0, 0.5}, 2); ok {
		t.Error("a fourth moment below the second's square was taken for a law's")
	}
}

// x₁ + x₂ is normal with variance 2.
func TestMomentsOfASum(t *testing.T) {
	family, _ := Orthonormal(normalMoments, 2)
	second, fourth, err := NewBasis(2, []float64{1, 1}).Moments(t.Context(), family, []float64{0, 1, 1}, 0)
	if err != nil || math.Abs(second-2) > 1e-14 || math.Abs(fourth-12) > 1e-13 {
		t.Errorf("got %v, %v and %v", second, fourth, err)
	}
}
