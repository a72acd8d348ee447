package study

import (
	"errors"
	"flag"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/minnorm/minnorm/internal/errs"
)

var studies = flag.Int("studies", 2000, "the studies behind each rate of TestErrorRates")

var outcomes = []struct {
	name string
	mean float64
	draw func(*rand.Rand) float64
}{
	{name: "normal", mean: 10, draw: func(r *rand.Rand) float64 { return 10 + r.NormFloat64() }},
	{name: "0/1", mean: 0.1, draw: func(r *rand.Rand) float64 { return math.Floor(r.Float64() + 0.1) }},
	{name: "exponential", mean: 1, draw: (*rand.Rand).ExpFloat64},
	{name: "log-normal", mean: math.Sqrt(math.E), draw: func(r *rand.Rand) float64 {
		return math.Exp(r.NormFloat64())
	}},
}

func refutes(verdict error) bool { return verdict != nil && !errors.Is(verdict, errs.ErrInconclusive) }

// With -v -studies 100000, it prints the rates of the manual.
func TestErrorRates(t *testing.T) {
	// The worst case for CheckWithin: the mean is just outside a range so wide
	// that only its near end matters.
	const tol, outside = 0.99, 1e-9
	for _, law := range outcomes {
		for _, trials := range []int{5, 10, 20, 50, 200} {
			rng, values := rand.New(rand.NewPCG(1, uint64(trials))), make([]float64, trials)
			var alarms, tooLow, tooHigh float64
			for range *studies {
				for i := range values {
					values[i] = law.draw(rng)
				}
				s := Summarise("", values)
				if refutes(s.Check(law.mean, 0)) {
					alarms++
				}
				if s.CheckWithin(law.mean/(1+tol+outside), tol) == nil {
					tooLow++
				}
				if s.CheckWithin(law.mean/(1-tol-outside), tol) == nil {
					tooHigh++
				}
			}
			n, passes := float64(*studies), max(tooLow, tooHigh)
			t.Logf("%s, %d trials: %.2f%% false alarms, %.2f%% false passes",
				law.name, trials, 100*alarms/n, 100*passes/n)
			// The promises are "about": half as many again, beyond the noise of counting.
			for promise, seen := range map[float64]float64{2 * falseAlarm: alarms, falsePass: passes} {
				if (distuv.Binomial{N: n, P: 1.5 * promise}).Survival(seen-1) < 1e-3 {
					t.Errorf("%s, %d trials: %v errors in %v, at a promised rate of %v",
						law.name, trials, seen, n, promise)
				}
			}
		}
	}
}

// The ends are the tabulated ones of Clopper and Pearson, and of Student.
func TestIntervalsOfReferenceTables(t *testing.T) {
	threeInTen := Summarise("", []float64{1, 0, 0, 1, 0, 0, 0, 1, 0, 0})
	for _, c := range []struct{ got, want Interval }{
		{got: threeInTen.Interval(0.95), want: Interval{Low: 0.06673951, High: 0.65245285}},
		{got: Summarise("", make([]float64, 10)).Interval(0.95), want: Interval{Low: -0.3084971, High: 0.3084971}},
		{got: Summary{Mean: 5, StdErr: 1, Trials: 11}.Interval(0.95), want: Interval{Low: 2.771861, High: 7.228139}},
	} {
		if !(math.Abs(c.got.Low-c.want.Low) < 1e-6 && math.Abs(c.got.High-c.want.High) < 1e-6) {
			t.Errorf("got %+v, want %+v", c.got, c.want)
		}
	}
}

func TestEqualOutcomesNeverRefute(t *testing.T) {
	for _, value := range []float64{0, 1, 0.1, -7e9} {
		values := make([]float64, 50)
		for i := range values {
			values[i] = value
		}
		s := Summarise("", values)
		for _, want := range []float64{0, 0.5, 1, 1e6} {
			if refutes(s.Check(want, 0)) || refutes(s.CheckWithin(want, 0.01)) {
				t.Errorf("fifty of %v refute %v", value, want)
			}
		}
		if err := s.Check(value, 0); err != nil {
			t.Errorf("fifty of %v: %v", value, err)
		}
	}
}

// Programs rely on a pass for whatever lies in a narrow t interval.
func TestWhatStudentPassesStillPasses(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 3))
	for range 2000 {
		law, values := outcomes[rng.IntN(len(outcomes))], make([]float64, 5+rng.IntN(300))
		for i := range values {
			values[i] = 3 + law.draw(rng)
		}
		s := Summarise("", values)
		reach := s.StdErr * distuv.StudentsT{Sigma: 1, Nu: float64(s.Trials - 1)}.Quantile(0.9995)
		want := s.Mean + reach*(2*rng.Float64()-1)
		if err := s.Check(want, 0); err != nil && reach <= want/4 {
			t.Fatalf("%s: %v", law.name, err)
		}
	}
}
