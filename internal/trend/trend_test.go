package trend

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/tile"
)

// The fourth difference of equally spaced rows is orthogonal to every cubic.
func TestRemovingACubicInCalendarYears(t *testing.T) {
	years := tile.Vector([]float64{2020, 2021, 2022, 2023, 2024}).Transposed()
	s, err := NewSpan(t.Context(), years, nil, 3)
	if err != nil {
		t.Fatal(err)
	}
	difference, v := []float64{1, -4, 6, -4, 1}, []float64{1 - 8, -4 - 1, 6, -4 + 1, 1 + 8}
	f := Fit{Polynomials: s.Polynomials, Coef: tile.New[float64](1, 4)}
	if err := s.Extract(t.Context(), f.Coef, tile.Vector(v)); err != nil || !floats.EqualApprox(v, difference, 1e-14) {
		t.Errorf("got %v with %v, want %v", v, err, difference)
	}
	const c = -2022
	if got, want := f.Raw().Data, []float64{c * c * c, 3 * c * c, 3 * c, 1}; !floats.EqualApprox(got, want, 1e-13) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestCentreLeavesNothingOfAConstant(t *testing.T) {
	v, roots := make([]float64, 100), make([]float64, 100)
	for i := range v {
		v[i], roots[i] = math.Pi, rand.New(rand.NewPCG(uint64(i), 0)).Float64()
	}
	if mean := Centre(v, roots); mean != math.Pi || floats.Norm(v, 1) != 0 {
		t.Errorf("the mean is %v, and leaves %v", mean, v)
	}
}
