package par

import (
	"context"
	"sync"
)

// A crowd keeps a pool's computations within the memory limit of the whole process. The pool's lock guards
// it.
//
// A request proceeds if it fits together with the heap and all memory promised to other computations. That
// sum counts twice whatever they have already allocated, so exceeding it is only a reason to wait. Once all
// the others have ended or are waiting too, only the actual heap counts. A request that still does not fit is
// refused if its computation is the only one. Otherwise the computation is evicted: it restarts with fewer
// running concurrently. So the outcome does not depend on the number of workers.
type crowd struct {
	active   int     // computations under way
	seats    int     // the most computations that may run at once
	ended    int     // computations that have ended
	blocked  int     // requests that are waiting
	named    int     // waiting requests that are in admit, and so belong to a known computation
	reserved float64 // the bytes of calls to Reserve that are not yet allocated
	refusals int     // calls to Reserve that failed while other computations were running
}

// busy holds the pools that have a computation under way.
var busy = struct {
	sync.Mutex
	pools map[*Pool]bool
}{pools: map[*Pool]bool{}}

// solePool returns the only busy pool, to which a call without a context is assumed to belong. It returns nil
// if several are busy, because one pool may run within a computation of another, and waiting for that
// computation would deadlock.
func solePool() *Pool {
	busy.Lock()
	defer busy.Unlock()
	if len(busy.pools) == 1 {
		for p := range busy.pools {
			return p
		}
	}
	return nil
}

// open waits until another computation may run, and returns a new account for it.
func (p *Pool) open(ctx context.Context) *account {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.active >= p.seats {
		defer p.wakeOn(ctx)()
	}
	for p.active >= p.seats && ctx.Err() == nil {
		p.freed.Wait()
	}
	if p.active++; p.active == 1 {
		busy.Lock()
		defer busy.Unlock()
		busy.pools[p] = true
	}
	return &account{pool: p, refusals: p.refusals}
}

func (a *account) close() {
	p := a.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	a.hold(0)
	// Reserve does not know its caller, so after a refusal every computation that was running must restart.
	a.evicted = a.evicted || a.refusals != p.refusals
	p.ended++
	if p.active--; p.active == 0 {
		busy.Lock()
		defer busy.Unlock()
		delete(busy.pools, p)
	}
}

// block counts a request as waiting, and wakes the other waiters so that they can check whether all are
// blocked.
func (p *Pool) block() (unblock func()) {
	p.blocked++
	p.freed.Broadcast()
	return func() { p.blocked-- }
}

// await waits until the request fits or waiting cannot help, and reports whether it fits. The account a is
// nil for a call to Reserve. If such a call does not fit, it first lets a known computation be evicted.
func (p *Pool) await(ctx context.Context, r request, a *account) bool {
	promised := func() float64 {
		if a == nil {
			return p.used + p.reserved
		}
		return p.used + p.reserved - a.held
	}
	if p.active > 1 && r.fits(promised()) {
		return true
	}
	defer p.wakeOn(ctx)()
	defer p.block()()
	for ended := p.ended; ctx.Err() == nil; p.freed.Wait() {
		switch {
		case p.blocked >= p.active:
			if fits := r.fits(0); fits || a != nil || p.named == 0 {
				return fits
			}
		case ended != p.ended:
			if ended = p.ended; r.fits(promised()) {
				return true
			}
		}
	}
	return false
}

// admit lets an account's request go ahead, refuses it, or makes its computation start again.
func (a *account) admit(ctx context.Context, r request) error {
	p := a.pool
	p.named++
	defer func() { p.named-- }()
	switch {
	case p.await(ctx, r, a) || ctx.Err() != nil:
		return ctx.Err()
	case p.active <= 1:
		return r.refusal()
	}
	a.evicted, p.seats = true, min(p.seats, p.active-1)
	return errEvicted
}

// reserve is admit for a call that has no context, and so no account.
func (p *Pool) reserve(r request) (allocated func(), err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.await(context.Background(), r, nil) {
		if p.active > 1 {
			p.refusals, p.seats = p.refusals+1, min(p.seats, p.active-1)
		}
		return func() {}, r.refusal()
	}
	p.reserved += r.bytes
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.reserved -= r.bytes
	}, nil
}
