package par

import (
	"context"
	"fmt"
	"math"
	"math/bits"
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

// systemLimit is the memory that the system lets the whole process have.
var systemLimit = sync.OnceValue(func() int64 {
	return min(machineBytes(), addressableBytes(runtime.GOARCH, bits.UintSize))
})

// addressableBytes is the heap that fits in the address space. WebAssembly has 4 GiB, though its int
// has 64 bits, and a 32-bit process can count on 2 GiB. The program and the runtime take a part.
func addressableBytes(arch string, intBits int) int64 {
	const program = 256 << 20
	switch {
	case arch == "wasm":
		return 4<<30 - program
	case intBits == 32:
		return 2<<30 - program
	}
	return math.MaxInt64
}

// defaultLimit is the limit of one call, where nobody has set one.
var defaultLimit = func() int64 { return min(16<<30, systemLimit()) }

// limits returns what one call may allocate without a MaxBytes, and what the whole process may hold.
func limits() (call, process int64) {
	if limit := debug.SetMemoryLimit(-1); limit != math.MaxInt64 {
		return limit, limit
	}
	return defaultLimit(), systemLimit()
}

// MaxBytes returns the memory limit, which is at most math.MaxInt. It does not depend on the memory in use,
// so neither does any choice of algorithm that is based on it.
func MaxBytes(ctx context.Context) int64 {
	limit := resources(ctx).MaxBytes
	if limit <= 0 {
		limit, _ = limits()
	}
	return min(limit, math.MaxInt)
}

// Claim checks that a computation may use the given bytes at its peak, and returns ErrTooLarge if not. In a
// Pool, it waits until there is room. Without a MaxBytes the limit applies to the whole process, so the bytes
// must fit together with what is already in the heap.
func Claim(ctx context.Context, what string, bytes float64) error {
	return claim(ctx, what, bytes, false)
}

// Grow raises the claim of a call that is under way, to the given total.
func Grow(ctx context.Context, what string, bytes float64) error {
	return claim(ctx, what, bytes, true)
}

// ClaimDefault is Claim for a call that takes no context, and so has no MaxBytes.
func ClaimDefault(what string, bytes float64) error {
	allocated, err := Reserve(what, bytes)
	allocated()
	return err
}

// Reserve is ClaimDefault for memory that the computations of a Pool may compete for. They count
// it as taken until the caller calls allocated, which is never nil. From then on the heap shows it.
func Reserve(what string, bytes float64) (allocated func(), err error) {
	ctx, allocated := context.Background(), func() {}
	if err := checkLimit(ctx, what, bytes, "GOMEMLIMIT"); err != nil {
		return allocated, err
	}
	if bytes >= smallClaim {
		if r, p := (request{what: what, bytes: bytes}), solePool(); p != nil {
			allocated, err = p.reserve(r)
		} else {
			err = r.check()
		}
	}
	makeRoom(ctx, bytes)
	return allocated, err
}

func claim(ctx context.Context, what string, bytes float64, midCall bool) error {
	if r := resources(ctx); r.Workers < 0 || r.MaxBytes < 0 {
		return fmt.Errorf("%w: Compute has Workers %d and MaxBytes %d; neither may be negative",
			errs.ErrArgument, r.Workers, r.MaxBytes)
	}
	if err := checkLimit(ctx, what, bytes, "Compute.MaxBytes"); err != nil {
		return err
	}
	r := request{what: what, bytes: bytes}
	countsHeap := bytes >= smallClaim && resources(ctx).MaxBytes == 0
	var err error
	if a, pooled := ctx.Value(accountKey{}).(*account); pooled && ctx.Err() == nil {
		err = a.draw(ctx, r, midCall, countsHeap)
	} else if countsHeap && !midCall { // in mid-call, only an account knows how much of the heap is the call's own
		err = r.check()
	}
	if err != nil {
		return err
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

// smallClaim is the size below which a claim is not compared with the heap. Reading the heap's size
// takes under a microsecond, and merely clearing this much memory takes tens.
const smallClaim = 1 << 20

// A request is a claim on the memory of the whole process.
type request struct {
	what  string
	bytes float64
	own   float64 // the part of the bytes that may be in the heap already
}

// fits reports whether the request fits together with the heap and the bytes promised to others. It collects
// garbage before it reports false. Other memory under 1/32 of the limit is ignored, so that a call which has
// planned to use the whole limit is not refused because of a small input.
func (r request) fits(promised float64) bool {
	_, limit := limits()
	hasRoom := func() bool {
		others := max(heapBytes()-r.own, 0) + promised
		return others <= float64(limit/32) || others+r.bytes <= float64(limit)
	}
	if hasRoom() {
		return true
	}
	runtime.GC()
	return hasRoom()
}

func (r request) check() error {
	if r.fits(0) {
		return nil
	}
	return r.refusal()
}

func (r request) refusal() error {
	_, limit := limits()
	return fmt.Errorf("%w: %s needs %.0f bytes (%.3g GiB), the process holds %.0f already, and its limit is %d; "+
		"make it smaller, free other memory, or raise GOMEMLIMIT",
		errs.ErrTooLarge, r.what, r.bytes, r.bytes/(1<<30), max(heapBytes()-r.own, 0), limit)
}

// unchecked counts the bytes that all calls have claimed since makeRoom last read the heap's size.
var unchecked atomic.Uint64

// makeRoom collects garbage if the heap plus a new claim might exceed the limit. Otherwise the runtime would
// wait until the heap had doubled, and the garbage of one large fit could make the next run out of memory.
//
// It reads the heap's size only once for each sixteenth of the limit that is claimed, so small calls pay
// almost nothing. It ignores a MaxBytes below the default, which limits one call and not the whole heap.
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
func heapBytes() float64 { return readMetric("/memory/classes/heap/objects:bytes") }

// allocatedBytes counts all that the process has ever allocated.
func allocatedBytes() float64 { return readMetric("/gc/heap/allocs:bytes") }

func readMetric(name string) float64 {
	sample := []metrics.Sample{{Name: name}}
	metrics.Read(sample)
	return float64(sample[0].Value.Uint64())
}
