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

// onRequest reports whether transparent huge pages are in madvise mode, in which only memory that asks for
// them gets them. Only in that mode is a request useful, and can it be withdrawn.
var onRequest = sync.OnceValue(func() bool {
	mode, _ := os.ReadFile("/sys/kernel/mm/transparent_hugepage/enabled")
	return bytes.Contains(mode, []byte("[madvise]"))
})

// pages is a range of addresses. It keeps no matrix alive.
type pages struct{ start, end uintptr }

// advise calls madvise. It ignores errors, because the advice affects only speed.
func (p pages) advise(advice uintptr) {
	_, _, _ = syscall.Syscall(syscall.SYS_MADVISE, p.start, p.end-p.start, advice)
}

// requests holds the address ranges of the matrices that have asked for huge pages, until those are
// collected.
var requests = struct {
	sync.Mutex
	open map[*pages]bool
}{open: map[*pages]bool{}}

// preferHugePages asks for 2 MB pages, as NumPy does, because page faults on small pages take an eighth of a
// large fit's time. The request is withdrawn when the data are collected. Otherwise it would stay on that
// part of Go's heap, and inflate the memory use of whatever was allocated there next.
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
	for other := range requests.open { // another matrix may already be using these addresses
		if other.start < p.end && p.start < other.end {
			other.advise(syscall.MADV_HUGEPAGE)
		}
	}
}
