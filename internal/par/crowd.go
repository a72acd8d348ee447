package par

import (
	"context"
	"sync"
)

// A crowd keeps a pool's computations within the limit of the whole process. The pool's lock guards it.
//
// A request goes ahead if it fits beside the heap and all that is promised to the others. That counts
// twice what they have allocated already, so it is only a reason to wait. Once all the others
// have ended or are waiting too, the heap alone decides. A request that still does not fit is refused
// for good only if its computation is alone. Otherwise the computation starts again with fewer beside
// it, so the outcome does not depend on the number of workers.
type crowd struct {
	active   int     // computations under way
	seats    int     // how many may be
	ended    int     // computations that have ended
	blocked  int     // requests that are waiting
	named    int     // those of them in admit, whose computation is known
	reserved float64 // the bytes of calls to Reserve that are not yet allocated
	refusals int     // calls to Reserve that failed for the sake of other computations
}

// busy holds the pools that have a computation under way.
var busy = struct {
	sync.Mutex
	pools map[*Pool]bool
}{pools: map[*Pool]bool{}}

// solePool returns the pool that a call without a context is taken to belong to. Of several, one may
// run within a computation of another, and waiting for that computation would never end.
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

// open waits for a seat, and starts a computation's account.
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
	// A refusal by Reserve may have gone to any computation that was under way.
	a.evicted = a.evicted || a.refusals != p.refusals
	p.ended++
	if p.active--; p.active == 0 {
		busy.Lock()
		defer busy.Unlock()
		delete(busy.pools, p)
	}
}

// block counts a request as waiting, and lets the others see whether all now are.
func (p *Pool) block() (unblock func()) {
	p.blocked++
	p.freed.Broadcast()
	return func() { p.blocked-- }
}

// await reports whether the request fits, once it does or waiting cannot help. a is nil for a
// call to Reserve. If such a call does not fit, it lets a known computation give way first.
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
