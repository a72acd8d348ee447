package fixedpoint

import (
	"errors"
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/scalar"
)

func coinFlips(t *testing.T) Labels {
	labels, err := Link{F: func(float64) float64 { return 0.5 }, Rho: 1}.Labels()
	if err != nil {
		t.Fatal(err)
	}
	return labels
}

// With random labels, the L2 margin κ solves Gardner's ψ = (1 + κ²)·Φ(κ) + κ·φ(κ).
func TestRandomLabelsHaveGardnersMargin(t *testing.T) {
	labels, isotropic := coinFlips(t), []Atom{{Variance: 1, Signal: 1, Mass: 1}}
	for _, kappa := range []float64{0.01, 1, 30} {
		s, err := Limit(labels, isotropic, L2, (1+kappa*kappa)*scalar.CDF(kappa)+kappa*scalar.Density(kappa))
		if err != nil || math.Abs(s.Kappa/kappa-1) > 1e-9 || math.Abs(s.TestError-0.5) > 1e-12 {
			t.Errorf("at κ = %v, got %+v and %v", kappa, s, err)
		}
	}
	if _, err := Limit(labels, isotropic, L1, 0.499); !errors.Is(err, errs.ErrNotSeparable) {
		t.Errorf("below Cover's threshold, got %v", err)
	}
}

// With noiseless labels, the error is the angle over π.
func TestErrorIsAnAngle(t *testing.T) {
	link := Link{F: func(t float64) float64 { return max(math.Copysign(1, t), 0) }, Rho: 1}
	for _, angle := range []float64{0.01, 1, 3} {
		if got, err := link.Error(math.Cos(angle), math.Sin(angle), 0); err != nil || math.Abs(got-angle/math.Pi) > 1e-12 {
			t.Errorf("at the angle %v, got %v and %v", angle, got, err)
		}
	}
}

func TestSoftThresholdMatchesARiemannSum(t *testing.T) {
	const variance, level, step = 4, 3, 1e-4
	for _, centre := range []float64{-4, 0, 0.7} {
		var mean, square, size float64
		for g := -9.0; g < 9; g += step {
			x := math.Copysign(max(math.Abs(centre+g)-level/2.0, 0), centre+g)
			mass := step * scalar.Density(g)
			mean, square, size = mean+mass*x, square+mass*x*x, size+mass*math.Abs(x)/2
		}
		s := softThreshold(centre, variance, level)
		got, want := []float64{s.mean, s.variance, s.lost, s.size}, []float64{mean, square - mean*mean, centre - mean, size}
		if !floats.EqualApprox(got, want, 1e-8) {
			t.Errorf("at %v, got %v, want %v", centre, got, want)
		}
	}
}
