package par

import (
	"context"
	"fmt"
	"math"
	"runtime/debug"
	"sync"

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
