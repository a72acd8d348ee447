// Package study runs the trials of a simulation, divides them into shards and merges those, and tests a
// theoretical prediction against their mean.
package study

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/par"
)

// Stream returns the random numbers of trial i. They must not change, as docs/formats.md specifies them.
func Stream(seed uint64, i int) *rand.Rand {
	var key [32]byte
	binary.LittleEndian.PutUint64(key[:], seed)
	binary.LittleEndian.PutUint64(key[8:], uint64(i))
	return rand.New(rand.NewChaCha8(key))
}

// A Trial runs trial i, and returns a map that it does not keep.
type Trial func(ctx context.Context, i int) (map[string]float64, error)

// trialBytes is the size of a small map of values.
const trialBytes = 400

// Run runs the trials of a checked plan concurrently. If several fail, it returns the error of the one with
// the lowest number.
func (p Plan) Run(ctx context.Context, trial Trial) (Results, error) {
	count := p.Share()
	if err := par.Claim(ctx, fmt.Sprintf("a simulation of %d trials", count), trialBytes*float64(count)); err != nil {
		return Results{}, err
	}
	r := Results{Plan: p, Rows: make([]map[string]float64, count)}
	run := func(ctx context.Context, task int) (map[string]float64, error) { return trial(ctx, p.number(task)) }
	return r, sideBySide(ctx, count, run, func(task int, values map[string]float64) error {
		r.Rows[task] = values
		return nil
	})
}

// sideBySide runs count tasks concurrently, dividing the workers and the memory among them. It passes each
// result to keep, unless the task was cancelled, because a task that ignores its context's error may return
// only part of its work.
func sideBySide(ctx context.Context, count int, run Trial, keep func(task int, values map[string]float64) error) error {
	// A simulation nested in another's trial gets no pool, and runs its tasks one at a time in that trial's
	// memory.
	pool, width := par.NewPool(ctx), 1
	if pool != nil {
		width = max(min(par.Workers(ctx), count), 1)
	}
	underWay := newRunning(par.Quiet(par.WithWorkers(ctx, par.Workers(ctx)/width)))
	job := par.Job{Stage: "trials", Tasks: count}
	err := job.Each(par.WithWorkers(ctx, width), func(task int) (err error) {
		trialCtx, failed := underWay.start(task), true
		defer func() { underWay.end(task, failed) }()
		var values map[string]float64
		pool.Run(trialCtx, func(ctx context.Context) { values, err = run(ctx, task) })
		if err == nil && trialCtx.Err() == nil {
			err = keep(task, values)
		}
		failed = err != nil
		return err
	})
	return cmp.Or(ctx.Err(), err)
}

// running tracks the trials in progress. When one fails, it cancels those with higher numbers. The others
// continue, because one of them may fail too, and its error would then be the one to report.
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

// Results is what the trials of a plan returned.
type Results struct {
	Plan
	Rows []map[string]float64 // one for each trial of the shard
}

// Names returns the names that any trial returned, in order.
func (r Results) Names() []string {
	all := map[string]float64{}
	for _, values := range r.Rows {
		maps.Copy(all, values)
	}
	return slices.Sorted(maps.Keys(all))
}

// Trial returns a copy of what trial i returned, or nil if it is not among these.
func (r Results) Trial(i int) map[string]float64 {
	if !r.holds(i) {
		return nil
	}
	return maps.Clone(r.Rows[i/r.Shard.Count])
}

// Values returns the named value from each trial that returned it, in order.
func (r Results) Values(name string) []float64 {
	var values []float64
	for _, row := range r.Rows {
		if v, ok := row[name]; ok {
			values = append(values, v)
		}
	}
	return values
}

// Quantile returns the q-quantile, by linear interpolation between order statistics. It sorts values in
// place.
func Quantile(values []float64, q float64) float64 {
	if len(values) == 0 || floats.HasNaN(values) || !(0 <= q && q <= 1) {
		return math.NaN()
	}
	slices.Sort(values)
	whole, share := math.Modf(q * float64(len(values)-1))
	below := values[int(whole)]
	if share == 0 || below == values[int(whole)+1] {
		return below
	}
	return (1-share)*below + share*values[int(whole)+1]
}
