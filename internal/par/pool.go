package par

import (
	"context"
	"errors"
	"math"
	"runtime"
	"sync"
)

// A Pool keeps computations that run side by side within one memory limit. A
// computation holds the largest of its claims until it ends.
//
// Computations also hold memory that they have not claimed from the pool, such as
// their samples. crowd.go keeps that within the limit of the whole process.
type Pool struct {
	mu       sync.Mutex
	freed    sync.Cond
	limit    float64
	used     float64
	running  int     // accounts that hold memory and are not waiting for more
	evicting float64 // the largest claim that caused an eviction; later calls reserve at least this
	crowd
}

// NewPool returns a pool of the context's memory, or nil if the context already
// draws on a pool.
func NewPool(ctx context.Context) *Pool {
	if ctx.Value(accountKey{}) != nil {
		return nil
	}
	p := &Pool{limit: float64(MaxBytes(ctx)), crowd: crowd{seats: math.MaxInt}}
	p.freed.L = &p.mu
	return p
}

type accountKey struct{}

// An account records the memory that one computation has claimed from a pool.
type account struct {
	pool    *Pool
	turn    sync.Mutex // lets a computation's goroutines ask one at a time
	held    float64
	evicted bool
	// since is the value of allocatedBytes when the computation's largest call began.
	since float64
	// refusals is the value of the pool's refusals when the computation began.
	refusals int
}

var errEvicted = errors.New("par: the computation gave way to another, and starts again")

// Run calls compute with a context whose claims draw on the pool, and wait until there is room. If
// computations deadlock waiting for each other's memory, one is evicted: its claim fails, and Run calls
// compute again. Only the last call counts.
func (p *Pool) Run(ctx context.Context, compute func(context.Context)) {
	if p == nil {
		compute(ctx)
		return
	}
	for evicted := true; evicted; {
		a := p.open(ctx)
		func() {
			defer a.close()
			compute(context.WithValue(ctx, accountKey{}, a))
		}()
		evicted = a.evicted && ctx.Err() == nil
	}
}

func (a *account) hold(bytes float64) {
	p := a.pool
	if a.held > 0 {
		p.running--
	}
	if bytes > 0 {
		p.running++
	}
	p.used, a.held = p.used-a.held+bytes, bytes
	p.freed.Broadcast()
}

// draw grants a request from the pool. If countsHeap, it then also checks the limit of the whole process.
func (a *account) draw(ctx context.Context, r request, midCall, countsHeap bool) error {
	a.turn.Lock()
	defer a.turn.Unlock()
	a.pool.mu.Lock()
	defer a.pool.mu.Unlock()
	if a.evicted {
		return errEvicted
	}
	before := a.held
	if err := a.raise(ctx, r.bytes, midCall); err != nil || !countsHeap {
		return err
	}
	if midCall {
		r.own = min(before, r.bytes, allocatedBytes()-a.since)
	} else if r.bytes >= before || a.held > before {
		a.since = allocatedBytes()
	}
	return a.admit(ctx, r)
}

// raise raises the account to the given bytes. In the middle of a call it must
// keep what it holds while it waits; between calls it need not.
func (a *account) raise(ctx context.Context, bytes float64, midCall bool) error {
	p := a.pool
	bytes = math.Ceil(bytes)    // whole numbers add up exactly
	bytes = min(bytes, p.limit) // a computation may have set itself a higher limit
	if bytes <= a.held {
		return nil
	}
	if !midCall {
		bytes = max(bytes, p.evicting)
	}
	if p.used-a.held+bytes > p.limit {
		if !midCall {
			a.hold(0)
		}
		if err := a.wait(ctx, bytes); err != nil {
			return err
		}
		runtime.GC() // so that the memory that others released is really free
	}
	a.hold(bytes)
	return nil
}

func (a *account) wait(ctx context.Context, bytes float64) error {
	p := a.pool
	defer p.wakeOn(ctx)()
	defer p.block()()
	if a.held > 0 {
		p.running--
		defer func() { p.running++ }()
	}
	for p.used-a.held+bytes > p.limit && ctx.Err() == nil {
		if a.held > 0 && p.running == 0 { // nobody is left to free anything
			a.evicted, p.evicting = true, max(p.evicting, bytes)
			return errEvicted
		}
		p.freed.Wait()
	}
	return ctx.Err()
}

// wakeOn wakes the pool's waiters when the context ends.
func (p *Pool) wakeOn(ctx context.Context) (stop func() bool) {
	return context.AfterFunc(ctx, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.freed.Broadcast()
	})
}
