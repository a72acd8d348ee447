package par

import (
	"context"
	"errors"
	"runtime"
	"runtime/debug"
	"testing"

	"github.com/minnorm/minnorm/internal/errs"
)

func TestCallsInARowStayWithinTheLimit(t *testing.T) {
	const limit = 64 << 20
	defer func(usual func() int64) { defaultLimit = usual }(defaultLimit)
	defaultLimit = func() int64 { return limit }
	defer debug.SetGCPercent(debug.SetGCPercent(-1)) // as after a large fit, when the next cycle is far off

	for name, claim := range map[string]func(bytes float64) error{
		"Claim":        func(bytes float64) error { return Claim(t.Context(), "a fit", bytes) },
		"ClaimDefault": func(bytes float64) error { return ClaimDefault("a sample", bytes) },
	} {
		for _, later := range []int{limit * 3 / 4, limit / 64} {
			for call, bytes := 0, limit*3/4; call < 40; call, bytes = call+1, later {
				if err := claim(float64(bytes)); err != nil {
					t.Fatal(err)
				}
				runtime.KeepAlive(make([]byte, bytes))
				if heap := heapBytes(); heap > limit+limit/16 {
					t.Fatalf("%s: after %d calls of %d bytes, the heap has %.0f", name, call, later, heap)
				}
			}
		}
	}
}

func TestClaimsWithRoomCollectNothing(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for range 100 {
		if err := Claim(t.Context(), "a fit", float64(MaxBytes(t.Context())/4)); err != nil {
			t.Fatal(err)
		}
	}
	runtime.ReadMemStats(&after)
	if cycles := after.NumForcedGC - before.NumForcedGC; cycles > 0 {
		t.Errorf("%d collections", cycles)
	}
}

func TestSmallAddressSpacesLimitTheHeap(t *testing.T) {
	if wasm, narrow := addressableBytes("wasm", 64), addressableBytes("386", 32); wasm >= 1<<32 || narrow >= 1<<31 {
		t.Errorf("the limits are %d on WebAssembly and %d on 32 bits", wasm, narrow)
	}
}

// Each computation takes three blocks, by Reserve or by Claim, and the process has room for four.
func TestConcurrentComputationsShareTheProcess(t *testing.T) {
	const block = 16 << 20
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(4*block + block/2))
	for _, blocks := range []int{3, 5} {
		for reserved := range blocks + 1 {
			pool, failures := NewPool(t.Context()), make([]error, 6)
			compute := func(ctx context.Context) (err error) {
				var held [][]byte
				for i := range blocks {
					allocated := func() {}
					if i < reserved {
						allocated, err = Reserve("a sample", block)
					} else {
						err = Claim(ctx, "a fit", block)
					}
					if err != nil {
						return err
					}
					held = append(held, make([]byte, block))
					allocated()
					runtime.Gosched()
					if heap := heapBytes(); heap > 4*block+block/2 {
						t.Errorf("the heap has %.0f bytes", heap)
					}
				}
				runtime.KeepAlive(held)
				return nil
			}
			err := Job{Tasks: len(failures)}.Each(WithWorkers(t.Context(), 4), func(i int) error {
				pool.Run(t.Context(), func(ctx context.Context) { failures[i] = compute(ctx) })
				return nil
			})
			for _, failure := range failures {
				if err != nil || blocks == 3 && failure != nil || blocks == 5 && !errors.Is(failure, errs.ErrTooLarge) {
					t.Errorf("%d blocks, %d of them reserved: got %v and %v", blocks, reserved, failure, err)
				}
			}
		}
	}
}

func TestOnlyTheLimitOfTheProcessCountsTheHeap(t *testing.T) {
	const limit = 64 << 20
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(limit))
	held := make([]byte, limit/2)
	if err := Claim(t.Context(), "a fit", limit*3/4); !errors.Is(err, errs.ErrTooLarge) {
		t.Errorf("beside half of GOMEMLIMIT, got %v", err)
	}
	if err := Claim(With(t.Context(), Resources{MaxBytes: limit}), "a fit", limit*3/4); err != nil {
		t.Errorf("under MaxBytes, got %v", err)
	}
	runtime.KeepAlive(held)
	NewPool(t.Context()).Run(t.Context(), func(ctx context.Context) {
		sample := make([]byte, limit/4)
		err := Claim(ctx, "a fit", limit/2)
		own := make([]byte, limit/2)
		if err := errors.Join(err, Grow(ctx, "a fit", limit*5/8)); err != nil {
			t.Errorf("a call's own memory was counted twice: %v", err)
		}
		if err := Grow(ctx, "a fit", limit*7/8); !errors.Is(err, errs.ErrTooLarge) {
			t.Errorf("growing past the limit, got %v", err)
		}
		runtime.KeepAlive([][]byte{sample, own})
	})
}
