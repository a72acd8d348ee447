package par

import (
	"context"
	"fmt"
	"math"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"sync/atomic"

	"github.com/minnorm/minnorm/internal/errs"
)

// MatrixBytes is the size of a rows×cols matrix. Sizes are counted in floats, so
// that no product overflows.
func MatrixBytes(rows, cols int) float64 { return 8 * float64(rows) * float64(cols) }

// defaultLimit is the limit where nobody has set one.
var defaultLimit = sync.OnceValue(func() int64 { return min(16<<30, machineBytes()) })

// MaxBytes returns the memory limit, which never exceeds what an int counts.
func MaxBytes(ctx context.Context) int64 {
	limit := resources(ctx).MaxBytes
	if limit <= 0 {
		limit = debug.SetMemoryLimit(-1)
		if limit == math.MaxInt64 {
			limit = defaultLimit()
		}
	}
	return min(limit, math.MaxInt)
}

// Claim admits a computation that will hold the given bytes at its peak, or
// refuses it. In a Pool, it waits until there is room.
func Claim(ctx context.Context, what string, bytes float64) error {
	return claim(ctx, what, bytes, false)
}

// Grow raises the claim of a call that is under way, to the given total.
func Grow(ctx context.Context, what string, bytes float64) error {
	return claim(ctx, what, bytes, true)
}

// ClaimDefault is Claim for a call that takes no context, and so has no MaxBytes.
func ClaimDefault(what string, bytes float64) error {
	ctx := context.Background()
	if err := checkLimit(ctx, what, bytes, "GOMEMLIMIT"); err != nil {
		return err
	}
	makeRoom(ctx, bytes)
	return nil
}

func claim(ctx context.Context, what string, bytes float64, midCall bool) error {
	if r := resources(ctx); r.Workers < 0 || r.MaxBytes < 0 {
		return fmt.Errorf("%w: Compute has Workers %d and MaxBytes %d; neither may be negative",
			errs.ErrArgument, r.Workers, r.MaxBytes)
	}
	if err := checkLimit(ctx, what, bytes, "Compute.MaxBytes"); err != nil {
		return err
	}
	if a, pooled := ctx.Value(accountKey{}).(*account); pooled && ctx.Err() == nil {
		if err := a.draw(ctx, bytes, midCall); err != nil {
			return err
		}
	}
	makeRoom(ctx, bytes)
	return ctx.Err()
}

func checkLimit(ctx context.Context, what string, bytes float64, setting string) error {
	if limit := MaxBytes(ctx); bytes > float64(limit) {
		return fmt.Errorf("%w: %s needs %.0f bytes (%.3g GiB) and the limit is %d; make it smaller, or raise %s",
			errs.ErrTooLarge, what, bytes, bytes/(1<<30), limit, setting)
	}
	return nil
}

// unchecked is the bytes that all calls have claimed since the heap was last looked at.
var unchecked atomic.Uint64

// makeRoom collects garbage if that and a claim might pass the limit together. Left alone, the
// runtime waits until the heap has doubled, so a large fit's remains would kill the next one.
//
// It looks once for each sixteenth of the limit that is claimed, which small calls do not feel.
// A MaxBytes below the default is one call's share, and says nothing of the heap.
func makeRoom(ctx context.Context, bytes float64) {
	limit := max(MaxBytes(ctx), defaultLimit())
	if unchecked.Add(uint64(bytes)) < uint64(limit/16) {
		return
	}
	unchecked.Store(0)
	if heapBytes()+bytes > float64(limit) {
		runtime.GC()
	}
}

// heapBytes counts live objects, and dead ones that have not been freed.
func heapBytes() float64 {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	return float64(sample[0].Value.Uint64())
}
