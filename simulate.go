package minnorm

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math/rand/v2"

	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/study"
)

// A Trial is one run of an experiment, which returns what it measured by name.
// It is called concurrently. It should draw only on rng, and pass on ctx, which
// holds its share of the workers and of the memory.
type Trial func(ctx context.Context, rng *rand.Rand) (map[string]float64, error)

// Simulate runs the trials side by side. Trial i's random stream depends on seed
// and i alone, so the result is the same for any number of workers.
//
// The calls that trials make stay within [Compute].MaxBytes together: a call
// waits until there is room. A trial counts for its largest call, so it should
// make one at a time. Without a MaxBytes the limit is the whole process's, and
// what the trials keep between calls, such as their samples, counts too.
//
// If trials under way each need what the others hold, a call fails, and its trial
// is started again with fewer beside it; only the last start counts. So a trial should
// return the errors that it gets, and never wait for another trial. [ErrTooLarge]
// means that it does not fit alone.
//
// If trials fail, the error is a [*TrialError] for the lowest-numbered of them.
func Simulate(ctx context.Context, trials int, seed uint64, trial Trial) (*Simulation, error) {
	return SimulateShard(ctx, trials, seed, Shard{Count: 1}, trial)
}

// A Shard is the trials Index, Index + Count, Index + 2·Count and so on.
type Shard struct {
	Index, Count int // Index counts from 0
	// Study names the experiment. Put its settings here, and [MergeShards] will
	// refuse a shard, and a [Sweep] a journal, that was run with others.
	Study string
}

// SimulateShard runs one shard of the trials that [Simulate] would, so that a
// study can spread over many machines. [MergeShards] puts them together.
func SimulateShard(ctx context.Context, trials int, seed uint64, shard Shard, trial Trial) (*Simulation, error) {
	plan := study.Plan{Trials: trials, Seed: seed, Shard: study.Shard(shard)}
	if err := plan.Check(); err != nil {
		return nil, err
	}
	if trial == nil {
		return nil, errNilTrial
	}
	results, err := plan.Run(ctx, func(ctx context.Context, i int) (map[string]float64, error) {
		return ReplayTrial(ctx, seed, i, trial)
	})
	return input.OrNil(&Simulation{results: results}, err)
}

var errNilTrial = fmt.Errorf("%w: trial is nil; pass the function that runs the experiment once", ErrArgument)

// ReplayTrial runs trial i of a simulation alone, on the stream that it had there.
func ReplayTrial(ctx context.Context, seed uint64, i int, trial Trial) (map[string]float64, error) {
	if trial == nil {
		return nil, errNilTrial
	}
	if err := input.NonNegative("i", float64(i)); err != nil {
		return nil, err
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	values, err := trial(ctx, study.Stream(seed, i))
	if err != nil {
		return nil, &TrialError{Trial: i, Seed: seed, Err: err}
	}
	own := map[string]float64{}
	maps.Copy(own, values)
	return own, nil
}

// A TrialError is a trial's own error, with what [ReplayTrial] needs to repeat it.
type TrialError struct {
	Trial int // from 0
	Seed  uint64
	Err   error
}

func (e *TrialError) Error() string {
	return fmt.Sprintf("minnorm: trial %d of seed %d failed (ReplayTrial repeats it): %v", e.Trial, e.Seed, e.Err)
}

// Unwrap returns the trial's own error.
func (e *TrialError) Unwrap() error { return e.Err }

// MergeShards returns the very result that one run gives, from all of its shards
// in any order. A shard that is missing, repeated or from another run gets
// [ErrArgument], and is named.
func MergeShards(shards ...*Simulation) (*Simulation, error) {
	if len(shards) == 0 {
		return nil, fmt.Errorf("%w: there are no shards to merge", ErrArgument)
	}
	parts := make([]study.Results, len(shards))
	for i, s := range shards {
		if s == nil || s.Trials() == 0 {
			return nil, fmt.Errorf("%w: shards[%d] is nil or a zero value", ErrArgument, i)
		}
		parts[i] = s.results
	}
	whole, err := study.Merge(parts)
	return input.OrNil(&Simulation{results: whole}, err)
}

// A Simulation is what the trials of [Simulate] returned, or those of one shard.
type Simulation struct{ results study.Results }

// Shard says which of the trials these are. A whole simulation is shard 0 of 1.
func (s *Simulation) Shard() Shard { return Shard(s.results.Shard) }

// Seed returns the seed that the trials were run with.
func (s *Simulation) Seed() uint64 { return s.results.Seed }

// Trials returns the number of trials in all shards together.
func (s *Simulation) Trials() int { return s.results.Trials }

// Names returns the names that any trial returned, in order.
func (s *Simulation) Names() []string { return s.results.Names() }

// Trial returns what trial i returned, or nil if it is not among these.
func (s *Simulation) Trial(i int) map[string]float64 { return s.results.Trial(i) }

// Values returns the named value from each trial that returned it, in order.
func (s *Simulation) Values(name string) []float64 { return s.results.Values(name) }

// Quantile returns the q-quantile of Values, interpolated linearly between the
// least at q = 0 and the greatest at q = 1. It is NaN if there are none, if one
// is NaN, or if q is out of range.
func (s *Simulation) Quantile(name string, q float64) float64 {
	return study.Quantile(s.Values(name), q)
}

// An Estimate is the mean of a value over trials, with its standard error. One
// from a [Simulation] also has the shape of the outcomes in its last three fields,
// so it gives the same verdicts after encoding/json or encoding/gob. One that
// leaves them zero is judged as normal.
type Estimate struct {
	Name         string
	Mean, StdErr float64 // NaN without a trial, and without two
	Trials       int

	// Distinct counts the different outcomes: 1, 2, or 3 for three or more.
	// Zero means that the shape is unknown.
	Distinct int
	// HighShare is the share of the trials that gave the higher outcome, if Distinct is 2.
	HighShare float64
	// Skew is the sample skewness of the outcomes, if Distinct is 3.
	Skew float64
}

// Estimate summarises the trials that returned name.
func (s *Simulation) Estimate(name string) Estimate {
	e := s.results.Summary(name)
	return Estimate{
		Name: name, Mean: e.Mean, StdErr: e.StdErr, Trials: e.Trials,
		Distinct: e.Shape.Distinct, HighShare: e.Shape.HighShare, Skew: e.Shape.Skew,
	}
}

func (e Estimate) summary() study.Summary {
	shape := study.Shape{Distinct: e.Distinct, HighShare: e.HighShare, Skew: e.Skew}
	return study.Summary{Name: e.Name, Mean: e.Mean, StdErr: e.StdErr, Trials: e.Trials, Shape: shape}
}

// String returns the mean ± its standard error, such as "0.1030 ± 0.0071".
func (e Estimate) String() string { return e.summary().String() }

// Interval returns a range that holds the true mean with about the given
// probability, such as 0.95, or more. It is Student's t interval, widened for
// the skew that the trials cannot rule out. For outcomes of two values it is
// Clopper and Pearson's exact one. Where all are equal, it allows for a rare one
// that is as far off as zero is, or 1 away from a zero.
//
// Both ends are NaN without two finite outcomes, a level between 0 and 1, and a
// shape that outcomes can have.
func (e Estimate) Interval(level float64) (low, high float64) {
	i := e.summary().Interval(level)
	return i.Low, i.High
}

// Check asks whether the trials contradict want. It is nil if want lies in the
// mean's 99.9% interval, widened by slack·|want| to allow for finite size; 0.03
// allows 3%. It refutes want only outside [Estimate.Interval] at that level, so a
// true theory is refuted one time in a thousand, or fewer with slack. Outcomes
// that are all equal never refute.
//
// Thin evidence gets [ErrInconclusive]: fewer than five trials, an interval whose
// half-width is over a quarter of a non-zero want, or a want that only more skew
// than was seen could explain. A NaN never passes, nor does a name that no trial
// returned.
//
// Not to refute is not to confirm. For that, use [Estimate.CheckWithin].
func (e Estimate) Check(want, slack float64) error {
	if err := cmp.Or(input.Finite("want", want), input.InRange("slack", slack, 0, 1)); err != nil {
		return err
	}
	return e.summary().Check(want, slack)
}

// CheckWithin is nil only if the evidence puts the true mean within tol·|want| of
// want: the 98% [Estimate.Interval] lies inside that range. A mean that is further
// off passes at most about one time in a hundred.
//
// If the 99.9% interval lies wholly outside the range, the theory is refuted.
// Between the two, the error is [ErrInconclusive], and says about how many trials would decide.
// A want of zero has no range; check a ratio against 1 instead.
func (e Estimate) CheckWithin(want, tol float64) error {
	if err := cmp.Or(input.Finite("want", want), input.NonNegative("tol", tol)); err != nil {
		return err
	}
	return e.summary().CheckWithin(want, tol)
}

// CheckAtMost tests an upper bound on the true mean. It is nil only if the 98% [Estimate.Interval] lies at or
// below the bound, so a mean above it passes at most about one time in a hundred.
//
// If the 99.9% interval lies wholly above, the bound is refuted. Between the two, the error is [ErrInconclusive].
// For a bound that every trial must keep, compare [Simulation.Quantile] at 1 instead.
func (e Estimate) CheckAtMost(bound float64) error {
	if err := input.Finite("bound", bound); err != nil {
		return err
	}
	return e.summary().CheckAtMost(bound)
}

// CheckAtLeast is [Estimate.CheckAtMost] for a lower bound.
func (e Estimate) CheckAtLeast(bound float64) error {
	if err := input.Finite("bound", bound); err != nil {
		return err
	}
	return e.summary().CheckAtLeast(bound)
}
