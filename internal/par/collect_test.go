package par

import (
	"runtime"
	"runtime/debug"
	"testing"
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
