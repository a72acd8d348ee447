// Package par runs numbered tasks on the resources that a context carries,
// with cancellation, progress reports, and panics returned to the caller.
package par

import (
	"context"
	"runtime"
	"sync"
)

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
