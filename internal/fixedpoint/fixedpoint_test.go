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
	labels, err := Model{F: func(float64) float64 { return 0.5 }, Rho: 1}.Labels()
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
	link := Model{F: func(t float64) float64 { return max(math.Copysign(1, t), 0) }, Rho: 1}
	for _, angle := range []float64{0.01, 1, 3} {
		got, err := link.Error(math.Cos(angle), math.Sin(angle), 0)
		if err != nil || math.Abs(got-angle/math.Pi) > 1e-12 {
			t.Errorf("at the angle %v, got %v and %v", angle, got, err)
		}
	}
}

func (s shrunken) list() []float64 { return []float64{s.mean, s.variance, s.lost, s.work, s.slope} }

func TestShrinkageMatchesARiemannSum(t *testing.T) {
	const level, step = 0.8, 1e-3
	for _, q := range []float64{1, 1.05, 1.5, 2, 7, math.Inf(1)} {
		prox := func(z float64) float64 {
			low, high := 0.0, math.Abs(z)
			for range 45 {
				if x := (low + high) / 2; x+math.Pow(level*x, q)/x > math.Abs(z) {
					high = x
				} else {
					low = x
				}
			}
			return math.Copysign(low, z)
		}
		for _, centre := range []float64{-4, 0.7} {
			var want shrunken
			for g := -7.0; g < 7; g += step {
				x, mass := prox(centre+g), step*scalar.Density(g)
				want.mean += mass * x
				want.variance += mass * x * x
				want.work += mass * x * (centre + g - x)
				want.slope += mass * g * x // by Stein's lemma
			}
			want.variance, want.lost = want.variance-want.mean*want.mean, centre-want.mean
			if got := Norm(q).shrink(centre, level); !floats.EqualApprox(got.list(), want.list(), step*step) {
				t.Errorf("at q = %v and %v, got %+v, want %+v", q, centre, got, want)
			}
		}
	}
}

// The quadrature serves the norms with closed forms too, far out in the tails.
func TestQuadratureMeetsTheClosedForms(t *testing.T) {
	for _, mean := range []float64{0, 1e-9, 0.3, 6, 1e3, 1e12} {
		for _, level := range []float64{1e-6, 0.5, 5} {
			for exact, near := range map[Norm]Norm{L1: 1 + 0x1p-52, L2: 2} {
				got, want := near.integrate(mean, level).list(), exact.shrink(mean, level).list()
				for i := range got {
					if math.Abs(got[i]-want[i]) > 1e-10*want[i]+1e-15 {
						t.Errorf("at q = %v, mean %v and level %v, got %v, want %v", exact, mean, level, got, want)
						break
					}
				}
			}
		}
	}
}

func TestMomentsOfANormal(t *testing.T) {
	for _, q := range []float64{1, 1.3, 8, 1e6} {
		logGamma, _ := math.Lgamma((q + 1) / 2)
		got, want := Norm(q).logMoment(0), q/2*math.Ln2+logGamma-math.Log(math.SqrtPi)
		if math.Abs(got-want) > 1e-12*q {
			t.Errorf("log E|G|^%v is %v, want %v", q, got, want)
		}
	}
	for _, m := range []float64{-0.5, 9, 11, 1e20} {
		if got, want := Norm(4).logMoment(m), math.Log(m*m*m*m+6*m*m+3); math.Abs(got-want) > 1e-12 {
			t.Errorf("log E(%v + G)⁴ is %v, want %v", m, got, want)
		}
	}
}
