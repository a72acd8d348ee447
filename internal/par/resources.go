// Package par runs numbered tasks on the resources that a context carries,
// with cancellation, progress reports, and panics returned to the caller.
package par

import (
	"context"
	"fmt"
	"math"
	"runtime"
	"runtime/debug"
	"sync"

	"github.com/minnorm/minnorm/internal/errs"
)

const defaultMaxBytes = 16 << 30

// Resources is what a computation may use. Zero fields mean the defaults.
type Resources struct {
	Workers  int
	MaxBytes int64
	Progress func(stage string, done, total int)
}

type resourcesKey struct{}

// With returns a context that carries r, and serialises calls to r.Progress.
func With(ctx context.Context, r Resources) context.Context {
	if report := r.Progress; report != nil {
		var mu sync.Mutex
		r.Progress = func(stage string, done, total int) {
			mu.Lock()
			defer mu.Unlock()
			report(stage, done, total)
		}
	}
	return context.WithValue(ctx, resourcesKey{}, r)
}

func resources(ctx context.Context) Resources {
	r, _ := ctx.Value(resourcesKey{}).(Resources)
	return r
}

// Quiet returns a context that reports no progress, for the inner steps of a
// stage that reports its own.
func Quiet(ctx context.Context) context.Context {
	r := resources(ctx)
	if r.Progress == nil {
		return ctx
	}
	r.Progress = nil
	return context.WithValue(ctx, resourcesKey{}, r)
}

// WithWorkers returns a context that differs only in its number of workers.
func WithWorkers(ctx context.Context, workers int) context.Context {
	r := resources(ctx)
	r.Workers = workers
	return context.WithValue(ctx, resourcesKey{}, r)
}

// Report tells the context's listener, if any, how far a stage has come.
func Report(ctx context.Context, stage string, done, total int) {
	if report := resources(ctx).Progress; report != nil && stage != "" {
		report(stage, done, total)
	}
}

// Workers returns how many goroutines a computation may keep busy.
func Workers(ctx context.Context) int {
	if n := resources(ctx).Workers; n > 0 {
		return n
	}
	return runtime.GOMAXPROCS(0)
}

// MaxBytes returns the memory limit, which never exceeds what an int counts.
func MaxBytes(ctx context.Context) int64 {
	limit := resources(ctx).MaxBytes
	if limit <= 0 {
		if limit = debug.SetMemoryLimit(-1); limit == math.MaxInt64 {
			limit = defaultMaxBytes
		}
	}
	return min(limit, math.MaxInt)
}

// Claim admits a computation that will hold the given bytes at its peak, or
// refuses it. The count is a float so that no product of sizes overflows.
// In a Pool, it waits until there is room.
func Claim(ctx context.Context, what string, bytes float64) error {
	return claim(ctx, what, bytes, false)
}

// Grow raises the claim of a call that is under way, to the given total.
func Grow(ctx context.Context, what string, bytes float64) error {
	return claim(ctx, what, bytes, true)
}

func claim(ctx context.Context, what string, bytes float64, midCall bool) error {
	if r := resources(ctx); r.Workers < 0 || r.MaxBytes < 0 {
		return fmt.Errorf("%w: Compute has Workers %d and MaxBytes %d; neither may be negative",
			errs.ErrArgument, r.Workers, r.MaxBytes)
	}
	if limit := MaxBytes(ctx); bytes > float64(limit) {
		return fmt.Errorf("%w: %s needs %.0f bytes (%.3g GiB) and the limit is %d; make it smaller, or raise Compute.MaxBytes",
			errs.ErrTooLarge, what, bytes, bytes/(1<<30), limit)
	}
	if a, pooled := ctx.Value(accountKey{}).(*account); pooled && ctx.Err() == nil {
		return a.draw(ctx, bytes, midCall)
	}
	return ctx.Err()
}
