// Package study runs the trials of a simulation, shards and merges them, and
// judges a theory by their mean.
package study

import (
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"sync"

	"github.com/minnorm/minnorm/internal/par"
)

// Stream returns the random numbers of trial i. docs/formats.md promises them.
func Stream(seed uint64, i int) *rand.Rand {
	var key [32]byte
	binary.LittleEndian.PutUint64(key[:], seed)
	binary.LittleEndian.PutUint64(key[8:], uint64(i))
	return rand.New(rand.NewChaCha8(key))
}

// A Trial runs trial i, and returns a map that it does not keep.
type Trial func(ctx context.Context, i int) (map[string]float64, error)

// Run runs the trials of a plan that has been checked, side by side. The error
// is that of the lowest-numbered one that fails.
func (p Plan) Run(ctx context.Context, trial Trial) (Results, error) {
	const trialBytes = 400 // a small map
	count := p.Share()
	if err := par.Claim(ctx, fmt.Sprintf("a simulation of %d trials", count), trialBytes*float64(count)); err != nil {
		return Results{}, err
	}
	r := Results{Plan: p, Rows: make([]map[string]float64, count)}

	// Within another simulation's trial, these take turns in that trial's memory.
	pool, sideBySide := par.NewPool(ctx), 1
	if pool != nil {
		sideBySide = max(min(par.Workers(ctx), count), 1)
	}
	underWay := newRunning(par.Quiet(par.WithWorkers(ctx, par.Workers(ctx)/sideBySide)))
	job := par.Job{Stage: "trials", Tasks: count}
	err := job.Each(par.WithWorkers(ctx, sideBySide), func(task int) (err error) {
		trialCtx, failed := underWay.start(task), true
		defer func() { underWay.end(task, failed) }()
		pool.Run(trialCtx, func(ctx context.Context) {
			r.Rows[task], err = trial(ctx, p.number(task))
		})
		failed = err != nil
		return err
	})
	if ctx.Err() != nil {
		return Results{}, ctx.Err()
	}
	return r, err
}

// running cancels the trials after one that fails. Earlier ones go on, since one
// of them may fail too, and be the one to report.
type running struct {
	parent   context.Context
	mu       sync.Mutex
	cancels  map[int]context.CancelFunc
	failedAt int
}

func newRunning(parent context.Context) *running {
	return &running{parent: parent, cancels: map[int]context.CancelFunc{}, failedAt: math.MaxInt}
}

func (r *running) start(task int) context.Context {
	r.mu.Lock()
	defer r.mu.Unlock()
	ctx, cancel := context.WithCancel(r.parent)
	r.cancels[task] = cancel
	if task > r.failedAt {
		cancel()
	}
	return ctx
}

func (r *running) end(task int, failed bool) {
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
