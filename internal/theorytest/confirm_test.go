package theorytest

import (
	"errors"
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
