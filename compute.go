package minnorm

import (
	"context"

	"github.com/minnorm/minnorm/internal/par"
)

// Compute is the resources that calls may use. Workers never changes a result.
// MaxBytes may change the last digits of a large kernel fit, which takes a faster
// method if it has the memory; of an iterative one, the digits beyond its Residual.
type Compute struct {
	// Workers is the number of goroutines to keep busy; 0 means GOMAXPROCS. A
	// BLAS that the program has registered may run threads of its own besides.
	Workers int
	// MaxBytes limits what one call allocates: past it, the call returns
	// [ErrTooLarge] before allocating. 0 means GOMEMLIMIT if that is set, and else
	// the least of 16 GiB and what the system allows: the machine's memory, the
	// address space, and on Linux the cgroup's limits and ulimit -v and -d.
	//
	// GOMEMLIMIT and the system's limits are for the whole process, so with 0 a call
	// must also fit beside what the heap already holds. Calls that start side by side
	// outside [Simulate] do not see each other's plans; give each a MaxBytes.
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
		r.Progress = func(stage string, done, total int) {
			c.Progress(Progress{Stage: stage, Done: done, Total: total})
		}
	}
	return par.With(ctx, r)
}
