package sample

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/minnorm/minnorm/internal/fixedpoint"
)

// A true law passes Kolmogorov's bound of 1.95/√n in all but one case in a thousand.
func TestDrawsFollowTheirDistributions(t *testing.T) {
	const n = 20_000
	for _, c := range []struct {
		law Law
		cdf func(float64) float64
	}{
		{Gaussian(), distuv.UnitNormal.CDF},
		{Uniform(), distuv.Uniform{Min: -math.Sqrt(3), Max: math.Sqrt(3)}.CDF},
		{Student(2.5), distuv.StudentsT{Sigma: math.Sqrt(0.2), Nu: 2.5}.CDF},
		{Student(10), distuv.StudentsT{Sigma: math.Sqrt(0.8), Nu: 10}.CDF},
		{Sphere(), distuv.UnitNormal.CDF},
	} {
		draws, distance := make([]float64, n), 0.0
		c.law.fill(rand.New(rand.NewPCG(1, 2)), draws)
		slices.Sort(draws)
		for i, v := range draws {
			distance = max(distance, math.Abs(c.cdf(v)-(float64(i)+0.5)/n))
		}
		if distance > 1.95/math.Sqrt(n) {
			t.Errorf("%s is %v from its distribution", c.law.Name, distance)
		}
	}
}

func TestFourthMoments(t *testing.T) {
	for want, law := range map[float64]Law{3: Gaussian(), 1.8: Uniform(), 1: Rademacher(), 4: Student(10)} {
		if got := law.Moment(4); math.Abs(got-want) > 1e-15 || law.Moment(3) != 0 {
			t.Errorf("%s has the fourth moment %v, want %v", law.Name, got, want)
		}
	}
}

func TestAtomsShareTheCoordinates(t *testing.T) {
	atoms := []fixedpoint.Atom{{Variance: 4, Signal: 2, Mass: 0.25}, {Variance: 9, Mass: 0.75}}
	l, err := NewLayout(Gaussian(), fixedpoint.Model{Rho: 6}, atoms, 4)
	if err != nil || !slices.Equal(l.Variances, []float64{4, 9, 9, 9}) ||
		!slices.Equal(l.Theta(), []float64{3, 0, 0, 0}) {
		t.Errorf("got %+v and %v", l, err)
	}
}
