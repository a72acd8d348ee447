package scalar

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/spatial/r3"
)

func TestRoot(t *testing.T) {
	if x, ok := Root(func(x float64) float64 { return x*x*x - 2 }, -50, -100, 100); !ok ||
		math.Abs(x-math.Cbrt(2)) > 1e-15 {
		t.Errorf("the cube root of 2 is %v, %t", x, ok)
	}
	if x, ok := Root(func(x float64) float64 { return math.Copysign(1, x-7) }, 0, -100, 100); !ok ||
		math.Abs(x-7) > 1e-14 {
		t.Errorf("a jump at 7 is found at %v, %t", x, ok)
	}
	if x, ok := Root(math.Exp, 0, -5, 5); ok || x != -5 {
		t.Errorf("exp has a root at %v, %t", x, ok)
	}
}

// Undamped steps on an arctangent diverge from this far out.
func TestNewtonFromAfar(t *testing.T) {
	x, ok := Newton(func(v r3.Vec) r3.Vec {
		return r3.Vec{X: math.Atan(v.X - 1), Y: 1e6 * (v.Y - 2*v.X), Z: math.Exp(v.Z) - 3}
	}, r3.Vec{X: 9})
	if !ok || r3.Norm(r3.Sub(x, r3.Vec{X: 1, Y: 2, Z: math.Log(3)})) > 1e-13 {
		t.Errorf("got %v, %t", x, ok)
	}
}

// Past a jump at c, the normal's mass is Φ(−c), and its first moment φ(c).
func TestRuleFindsAJumpAnywhere(t *testing.T) {
	for _, jump := range []float64{-2.3, 1e-7, 0.77, 1.5} {
		rule, ok := NewRule(func(v float64) float64 { return max(math.Copysign(1, v-jump), 0) }, 1)
		if !ok {
			t.Fatalf("a jump at %v is too rough", jump)
		}
		var share, mean float64
		rule.Each(0.3, 0.01, func(v, mass float64) { share, mean = share+mass, mean+mass*v })
		if math.Abs(share-CDF(-jump)) > 1e-11 || math.Abs(mean-Density(jump)) > 1e-11 {
			t.Errorf("past %v, the mass is %v and the moment %v", jump, share, mean)
		}
	}
}

// The parts of X and −X make up X between them.
func TestPositiveParts(t *testing.T) {
	for _, mean := range []float64{0, 0.3, -5, 19, 100} {
		up, down := PositivePart(mean, 2), PositivePart(-mean, 2)
		if math.Abs(up.Share+down.Share-1)+math.Abs(up.Mean-down.Mean-mean)+
			math.Abs(up.Square+down.Square-mean*mean-4) > 1e-13 {
			t.Errorf("at %v, the parts are %+v and %+v", mean, up, down)
		}
	}
	if got := PositivePart(0, 2).Mean; math.Abs(got-math.Sqrt(2/math.Pi)) > 1e-15 {
		t.Errorf("E[(2G)₊] is %v", got)
	}
}
