package par

import (
	"context"
	"runtime"
	"runtime/metrics"
	"sync/atomic"
)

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
