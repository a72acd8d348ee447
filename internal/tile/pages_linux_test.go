package tile

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"unsafe"
)

// asksForHugePages reads the flags that the kernel has on an address.
func asksForHugePages(t *testing.T, address uintptr) bool {
	maps, err := os.ReadFile("/proc/self/smaps")
	if err != nil {
		t.Skip(err)
	}
	within := false
	for line := range strings.Lines(string(maps)) {
		var start, end uintptr
		if _, err := fmt.Sscanf(line, "%x-%x", &start, &end); err == nil {
			within = start <= address && address < end
		} else if within && strings.HasPrefix(line, "VmFlags:") {
			return slices.Contains(strings.Fields(line), "hg")
		}
	}
	return false
}

func TestHugePagesEndWithTheirMatrix(t *testing.T) {
	m := New[float64](2, large)
	address := uintptr(unsafe.Pointer(&m.Data[large]))
	if !asksForHugePages(t, address) {
		t.Skip("this system takes no requests for huge pages")
	}
	runtime.KeepAlive(m)
	for range 1000 {
		runtime.GC()
		if !asksForHugePages(t, address) {
			return
		}
	}
	t.Error("the request outlived the matrix")
}

func TestHugePagesStayWithAMatrixThatMovedIn(t *testing.T) {
	m := New[float64](2, large)
	address := uintptr(unsafe.Pointer(&m.Data[large]))
	if !asksForHugePages(t, address) {
		t.Skip("this system takes no requests for huge pages")
	}
	withdraw(&pages{start: address, end: address + uintptr(os.Getpagesize())})
	if !asksForHugePages(t, address) {
		t.Error("the end of an earlier matrix took back this one's request")
	}
	runtime.KeepAlive(m)
}
