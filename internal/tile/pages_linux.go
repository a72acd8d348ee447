package tile

import (
	"bytes"
	"os"
	"runtime"
	"sync"
	"syscall"
	"unsafe"

	"github.com/minnorm/minnorm/internal/simd"
)

// onRequest reports whether the system gives huge pages just to those who ask.
// Only then is there a point in asking, and a way to take the request back.
var onRequest = sync.OnceValue(func() bool {
	mode, _ := os.ReadFile("/sys/kernel/mm/transparent_hugepage/enabled")
	return bytes.Contains(mode, []byte("[madvise]"))
})

// pages is a range of addresses. It keeps no matrix alive.
type pages struct{ start, end uintptr }

// advise is only advice, so a refusal does no harm.
func (p pages) advise(advice uintptr) {
	_, _, _ = syscall.Syscall(syscall.SYS_MADVISE, p.start, p.end-p.start, advice)
}

// requests is the pages of the matrices that have asked, until they are collected.
var requests = struct {
	sync.Mutex
	open map[*pages]bool
}{open: map[*pages]bool{}}

// preferHugePages asks for 2 MB pages, as NumPy does. Faulting in small ones
// takes an eighth of a large fit. The request ends with the data: left on Go's
// heap, it would swell whatever the program kept there next.
func preferHugePages[T simd.Float](data []T) {
	if !onRequest() {
		return
	}
	start, page := uintptr(unsafe.Pointer(&data[0])), uintptr(os.Getpagesize())
	end := start + uintptr(len(data))*unsafe.Sizeof(data[0])
	p := &pages{start: (start + page - 1) / page * page, end: end / page * page}
	requests.Lock()
	defer requests.Unlock()
	requests.open[p] = true
	p.advise(syscall.MADV_HUGEPAGE)
	runtime.AddCleanup(&data[0], withdraw, p)
}

func withdraw(p *pages) {
	requests.Lock()
	defer requests.Unlock()
	delete(requests.open, p)
	p.advise(syscall.MADV_NOHUGEPAGE)
	for other := range requests.open { // another matrix may have moved in already
		if other.start < p.end && p.start < other.end {
			other.advise(syscall.MADV_HUGEPAGE)
		}
	}
}
