package study

import (
	"errors"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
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
			var alarms, tooLow, tooHigh, boundAlarms, below, above float64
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
				if refutes(s.CheckAtMost(law.mean)) || refutes(s.CheckAtLeast(law.mean)) {
					boundAlarms++
				}
				if s.CheckAtMost(law.mean-outside) == nil {
					below++
				}
				if s.CheckAtLeast(law.mean+outside) == nil {
					above++
				}
			}
			alarms = max(alarms, boundAlarms)
			n, passes := float64(*studies), max(tooLow, tooHigh, below, above)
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

// Point by point, a sweep of 100 predictions would refute a true theory up to one time in ten.
func TestErrorRatesOfASweep(t *testing.T) {
	const points, trials = 100, 200
	sweeps := *studies / 20
	for _, law := range outcomes {
		rng, alarms := rand.New(rand.NewPCG(2, 1)), 0.0
		for range sweeps {
			refuted := false
			for range points {
				values := make([]float64, trials)
				for i := range values {
					values[i] = law.draw(rng)
				}
				c := within(law.mean, 0)
				c.falseAlarm /= points
				_, excluded := Summarise("", values).excludes(c)
				refuted = refuted || excluded
			}
			if refuted {
				alarms++
			}
		}
		t.Logf("%s: %v false refutations in %d sweeps", law.name, alarms, sweeps)
		if (distuv.Binomial{N: float64(sweeps), P: 3 * falseAlarm}).Survival(alarms-1) < 1e-3 {
			t.Errorf("%s: %v false refutations in %d sweeps", law.name, alarms, sweeps)
		}
	}
}

// Three successes in forty have the chance 1e-5 at a rate of 0.001, which refutes alone and not among 100.
func TestASweepSharesOutItsFalseAlarms(t *testing.T) {
	rare := Results{Rows: make([]map[string]float64, 40)}
	for i := range rare.Rows {
		rare.Rows[i] = map[string]float64{"hit": float64(i / 37)}
	}
	for points, want := range map[int]bool{1: true, 100: false} {
		table := Table{Points: slices.Repeat([]Results{rare}, points)}
		table.Theory = slices.Repeat([]map[string]float64{{"hit": 0.001}}, points)
		if err := table.CheckWithin(0); refutes(err) != want {
			t.Errorf("among %d: %.200v", points, err)
		}
	}
}

// For a normal law, n trials confirm a bound at a distance d once 2.326·σ/√n is below d.
func TestAdviceMatchesTheNormalFormula(t *testing.T) {
	s := Summary{Mean: 1, StdErr: 0.1, Trials: 101}
	for verdict, want := range map[error]float64{
		s.CheckAtMost(1.01): 2.326 * 2.326 * 1e4, s.CheckAtLeast(1.01): 3.291 * 3.291 * 1e4,
		s.CheckWithin(1, 0.1): 2.326 * 2.326 * 1e2,
	} {
		var got float64
		_, advice, _ := strings.Cut(verdict.Error(), "about ")
		if fmt.Sscan(advice, &got); !errors.Is(verdict, errs.ErrInconclusive) || got < want || got > 1.25*want {
			t.Errorf("%v; want %.0f", verdict, want)
		}
	}
	if s.CheckAtMost(1.3) != nil || s.CheckAtLeast(0.7) != nil || !refutes(s.CheckAtMost(0.6)) {
		t.Error("a bound that is three standard errors off is misjudged")
	}
}
