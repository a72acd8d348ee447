package minnorm

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"sync"

	"github.com/minnorm/minnorm/internal/par"
)

// A Trial is one run of an experiment, which returns what it measured by name.
// It is called concurrently. It should draw only on rng, and pass on ctx, which
// holds its share of the workers and of the memory.
type Trial func(ctx context.Context, rng *rand.Rand) (map[string]float64, error)

// Simulate runs the trials side by side. Trial i's random stream depends on seed
// and i alone, so the result is the same for any number of workers.
//
// The calls that trials make stay within [Compute].MaxBytes together: a call
// waits until there is room. In the rare case that calls under way each need
// what the others hold, one trial is started again. A trial counts for its
// largest call, so it should make one at a time. What it keeps between calls,
// and the values that it returns, are its own affair.
//
// If trials fail, the error is a [*TrialError] for the lowest-numbered of them.
func Simulate(ctx context.Context, trials int, seed uint64, trial Trial) (*Simulation, error) {
	return SimulateShard(ctx, trials, seed, Shard{Count: 1}, trial)
}

// SimulateShard runs one shard of the trials that [Simulate] would, so that a
// study can spread over many machines. [MergeShards] puts them together.
func SimulateShard(ctx context.Context, trials int, seed uint64, shard Shard, trial Trial) (*Simulation, error) {
	const trialBytes = 400 // a small map
	s := &Simulation{trials: trials, seed: seed, shard: shard}
	if err := cmp.Or(s.check(), checkTrial(trial)); err != nil {
		return nil, err
	}
	count := s.share()
	if err := par.Claim(ctx, fmt.Sprintf("a simulation of %d trials", count), trialBytes*float64(count)); err != nil {
		return nil, err
	}
	s.results = make([]map[string]float64, count)

	// Within another simulation's trial, these take turns in that trial's memory.
	pool, sideBySide := par.NewPool(ctx), 1
	if pool != nil {
		sideBySide = max(min(par.Workers(ctx), count), 1)
	}
	running := newRunningTrials(par.Quiet(par.WithWorkers(ctx, par.Workers(ctx)/sideBySide)))
	err := par.Job{Stage: "trials", Tasks: count}.Each(par.WithWorkers(ctx, sideBySide), func(task int) (err error) {
		trialCtx, failed := running.start(task), true
		defer func() { running.end(task, failed) }()
		pool.Run(trialCtx, func(ctx context.Context) {
			s.results[task], err = ReplayTrial(ctx, seed, s.number(task), trial)
		})
		failed = err != nil
		return err
	})
	if err := cmp.Or(ctx.Err(), err); err != nil {
		return nil, err
	}
	return s, nil
}

// ReplayTrial runs trial i of a simulation alone, on the stream that it had there.
func ReplayTrial(ctx context.Context, seed uint64, i int, trial Trial) (map[string]float64, error) {
	if err := cmp.Or(checkTrial(trial), nonNegative("i", float64(i)), ctx.Err()); err != nil {
		return nil, err
	}
	var key [32]byte
	binary.LittleEndian.PutUint64(key[:], seed)
	binary.LittleEndian.PutUint64(key[8:], uint64(i))
	values, err := trial(ctx, rand.New(rand.NewChaCha8(key)))
	if err != nil {
		return nil, &TrialError{Trial: i, Seed: seed, Err: err}
	}
	own := map[string]float64{}
	maps.Copy(own, values)
	return own, nil
}

func checkTrial(trial Trial) error {
	if trial == nil {
		return fmt.Errorf("%w: trial is nil", ErrArgument)
	}
	return nil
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

// runningTrials cancels the trials after one that fails. Earlier ones go on,
// since one of them may fail too, and be the one to report.
type runningTrials struct {
	parent   context.Context
	mu       sync.Mutex
	cancels  map[int]context.CancelFunc
	failedAt int
}

func newRunningTrials(parent context.Context) *runningTrials {
	return &runningTrials{parent: parent, cancels: map[int]context.CancelFunc{}, failedAt: math.MaxInt}
}

func (r *runningTrials) start(task int) context.Context {
	r.mu.Lock()
	defer r.mu.Unlock()
	ctx, cancel := context.WithCancel(r.parent)
	if r.cancels[task] = cancel; task > r.failedAt {
		cancel()
	}
	return ctx
}

func (r *runningTrials) end(task int, failed bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if failed {
		r.failedAt = min(r.failedAt, task)
	}
	for other, cancel := range r.cancels {
		if other == task || other > r.failedAt {
			cancel()
			delete(r.cancels, other)
		}
	}
}
