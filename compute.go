package minnorm

import (
	"context"

	"github.com/minnorm/minnorm/internal/par"
)

// Compute is the resources that calls may use. Workers never changes a result.
// MaxBytes may change the last digits of a large kernel fit, which takes a faster
// route if it has the memory.
type Compute struct {
	// Workers is the number of goroutines to keep busy; 0 means GOMAXPROCS.
	Workers int
	// MaxBytes limits what one call allocates: past it, the call returns
	// [ErrTooLarge] before allocating. 0 means GOMEMLIMIT if set, else 16 GiB.
	MaxBytes int64
	// Progress, if set, hears how long work is going. It is never called
	// concurrently, and should return quickly.
	Progress func(Progress)
}

// Progress says how far one stage of a call has come.
type Progress struct {
	Stage       string // for people to read; the wording may change
	Done, Total int    // Total is 0 where unknown
}

// WithCompute sets the resources of every call made under the returned context.
func WithCompute(ctx context.Context, c Compute) context.Context {
	r := par.Resources{Workers: c.Workers, MaxBytes: c.MaxBytes}
	if c.Progress != nil {
		r.Progress = func(stage string, done, total int) { c.Progress(Progress{stage, done, total}) }
	}
	return par.With(ctx, r)
}
