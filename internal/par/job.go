package par

import (
	"context"
	"errors"
	"math"
	"runtime"
	"sync"
	"sync/atomic"
)

const (
	// flopsPerWorker is about 50 µs of arithmetic, the price of waking a thread.
	flopsPerWorker = 2e6
	// spins outlasts most waits between neighbouring tasks, which are shorter
	// than a sleep and a wake-up.
	spins = 2000
)

// A Job is a list of tasks that workers take in order. A task may wait for
// earlier ones through gates, counters that start at zero. As it never waits
// for a later one, any number of workers finishes the job.
type Job struct {
	Stage string // the name in progress reports; "" reports nothing
	Tasks int
	Gates int
	Flops float64 // rough cost, which keeps a small job on few workers; 0: large
}

// A Task does the numbered piece of a job.
type Task func(task int) error

// Run calls newWorker once on each goroutine, which is the place to declare
// scratch space, and hands the tasks to the functions that it returns.
//
// The lowest-numbered task that fails decides the outcome, whatever the number
// of workers: its error is returned, or its panic repeated on the caller's
// goroutine. No goroutine outlives the call.
func (j Job) Run(ctx context.Context, newWorker func(*Worker) Task) error {
	r := &run{Job: j, ctx: ctx, gates: make([]atomic.Int64, j.Gates)}
	r.changed.L = &r.mu
	r.firstFailure.Store(math.MaxInt64)

	workers := min(Workers(ctx), j.Tasks)
	if j.Flops > 0 {
		workers = int(min(float64(workers), j.Flops/flopsPerWorker))
	}
	if workers <= 1 {
		return (&Worker{run: r}).work(newWorker)
	}
	var wg sync.WaitGroup
	wg.Add(workers)
	for range workers {
		go func() {
			defer wg.Done()
			(&Worker{run: r}).workAndRecover(newWorker)
		}()
	}
	wg.Wait()
	if r.outcome == nil {
		return nil
	}
	return r.outcome()
}

// Each is Run for tasks that need neither scratch space nor gates.
func (j Job) Each(ctx context.Context, task Task) error {
	return j.Run(ctx, func(*Worker) Task { return task })
}

type run struct {
	Job
	ctx          context.Context
	next         atomic.Int64
	gates        []atomic.Int64
	firstFailure atomic.Int64

	mu      sync.Mutex
	changed sync.Cond    // a gate advanced or a task failed
	outcome func() error // repeats the first failure

	reporting sync.Mutex
	finished  int
}

// A Worker is one goroutine's handle on the gates of its job.
type Worker struct {
	run  *run
	task int64
}

var errAbandoned = errors.New("par: an earlier task failed")

func (w *Worker) abandoned() bool { return w.run.firstFailure.Load() < w.task }

func (w *Worker) work(newWorker func(*Worker) Task) error {
	r, do := w.run, newWorker(w)
	for {
		w.task = r.next.Add(1) - 1
		if w.task >= int64(r.Tasks) || w.abandoned() {
			return nil
		}
		if err := r.ctx.Err(); err != nil {
			return err
		}
		if err := do(int(w.task)); err != nil {
			return err
		}
		r.report()
	}
}

func (w *Worker) workAndRecover(newWorker func(*Worker) Task) {
	returned := false
	defer func() {
		if value := recover(); value != nil {
			w.fail(func() error { panic(value) })
		} else if !returned { // as after t.Fatal in a caller's function
			w.fail(func() error { runtime.Goexit(); return nil })
		}
	}()
	if err := w.work(newWorker); err != nil {
		w.fail(func() error { return err })
	}
	returned = true
}

func (w *Worker) fail(outcome func() error) {
	r := w.run
	r.mu.Lock()
	defer r.mu.Unlock()
	if w.task < r.firstFailure.Load() {
		r.firstFailure.Store(w.task)
		r.outcome = outcome
		r.changed.Broadcast()
	}
}

func (r *run) report() {
	r.reporting.Lock()
	defer r.reporting.Unlock()
	r.finished++
	Report(r.ctx, r.Stage, r.finished, r.Tasks)
}

// Wait returns once the gate has advanced count times. If it returns an error,
// the job is ending, and the task must return that error.
func (w *Worker) Wait(gate, count int) error {
	r := w.run
	open := func() bool { return r.gates[gate].Load() >= int64(count) }
	for range spins {
		if open() {
			return r.ctx.Err()
		}
		runtime.Gosched()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for !open() {
		if w.abandoned() {
			return errAbandoned
		}
		r.changed.Wait()
	}
	return r.ctx.Err()
}

// InTurn calls do once the gate has advanced count times, and then advances it. An
// error is as from Wait.
func (w *Worker) InTurn(gate, count int, do func()) error {
	if err := w.Wait(gate, count); err != nil {
		return err
	}
	do()
	w.Advance(gate)
	return nil
}

// Advance adds one to a gate.
func (w *Worker) Advance(gate int) {
	r := w.run
	r.mu.Lock()
	defer r.mu.Unlock()
	r.gates[gate].Add(1)
	r.changed.Broadcast()
}
