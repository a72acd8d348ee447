package lbfgs

import (
	"errors"
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
)

// rosenbrock is least at (1, 1). It has no value beyond a wall.
func rosenbrock(gradient, x []float64) (float64, error) {
	if x[1] > 1.5 {
		return math.Inf(1), nil
	}
	valley := x[1] - x[0]*x[0]
	gradient[0], gradient[1] = -400*x[0]*valley-2*(1-x[0]), 200*valley
	return 100*valley*valley + (1-x[0])*(1-x[0]), nil
}

func TestRosenbrock(t *testing.T) {
	x := []float64{-1, 1.4}
	value, err := Minimise(rosenbrock, x, Limits{Evaluations: 200, Gain: 1e-16})
	if err != nil || value > 1e-12 || !floats.EqualApprox(x, []float64{1, 1}, 1e-6) {
		t.Errorf("reached %v at %v, with %v", value, x, err)
	}
}

func TestEvaluationsAreLimitedAndErrorsStop(t *testing.T) {
	failure := errors.New("stop")
	for limit := 1; limit < 20; limit++ {
		calls, x := 0, []float64{-1, 1.4}
		counted := func(gradient, x []float64) (float64, error) {
			if calls++; calls == 15 {
				return 0, failure
			}
			return rosenbrock(gradient, x)
		}
		value, err := Minimise(counted, x, Limits{Evaluations: limit})
		want, _ := rosenbrock(make([]float64, 2), x)
		if calls != min(limit, 15) || value != want || errors.Is(err, failure) != (limit >= 15) {
			t.Errorf("limit %d: %d calls gave %v and %v, where the value is %v", limit, calls, value, err, want)
		}
	}
}
