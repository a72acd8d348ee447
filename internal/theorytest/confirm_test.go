package theorytest

import (
	"errors"
	"flag"
	"testing"

	"github.com/minnorm/minnorm"
)

// confirm asks that the trials do not contradict want beyond its finite-size slack,
// and that they put the mean within tol of it. A tol is the slack plus the
// width of the 98% interval, rounded up.
func confirm(e minnorm.Estimate, want, slack, tol float64) error {
	return errors.Join(e.Check(want, slack), e.CheckWithin(want, tol))
}

func simulate(t *testing.T, trials int, trial minnorm.Trial) *minnorm.Simulation {
	t.Helper()
	sim, err := minnorm.Simulate(t.Context(), trials, 1, trial)
	if err != nil {
		t.Fatal(err)
	}
	return sim
}

var long = flag.Bool("long", false, "also run the tests that take seconds each")

func skipUnlessLong(t *testing.T) {
	t.Helper()
	if !*long {
		t.Skip("it takes seconds; pass -long")
	}
}
