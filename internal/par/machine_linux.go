package par

import (
	"fmt"
	"io/fs"
	"math"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// machineBytes returns the memory use at which the process would be killed, throttled or denied more.
func machineBytes() int64 {
	limit := cgroupBytes(os.DirFS("/"))
	var info syscall.Sysinfo_t
	if syscall.Sysinfo(&info) == nil {
		limit = min(limit, int64(info.Totalram)*int64(info.Unit))
	}
	status, _ := os.ReadFile("/proc/self/status")
	// The heap reserves addresses in arenas of 64 MiB, and may need a second one to align the first.
	// It makes them writable, which is what counts as data, only 4 MiB at a time.
	return min(limit,
		rlimitBytes(syscall.RLIMIT_AS, statusBytes(string(status), "VmSize"), 128<<20),
		rlimitBytes(syscall.RLIMIT_DATA, statusBytes(string(status), "VmData"), 32<<20))
}

// rlimitBytes returns the heap that a resource limit allows, given how much of the resource is
// in use. On 64 bits, the runtime has reserved over 1 GiB of addresses before there is any heap.
func rlimitBytes(resource int, used, margin int64) int64 {
	const least = 4 << 20 // the runtime has this much already
	var limit syscall.Rlimit
	if syscall.Getrlimit(resource, &limit) != nil || limit.Cur >= math.MaxInt64 {
		return math.MaxInt64
	}
	room := int64(limit.Cur) - used - margin
	for _, class := range []string{"objects", "unused", "free", "released"} {
		room += int64(readMetric("/memory/classes/heap/" + class + ":bytes"))
	}
	return max(room-room/32, least) // the runtime's records of the heap grow with it
}

// statusBytes returns a size from the text of /proc/self/status, or 0 if it is not there.
func statusBytes(status, name string) int64 {
	var kibibytes int64
	_, rest, _ := strings.Cut(status, "\n"+name+":")
	if _, err := fmt.Sscan(rest, &kibibytes); err != nil {
		return 0
	}
	return kibibytes << 10
}

// cgroupBytes returns the least limit on the process's control group and those
// above it. A file that is missing, or that says "max", sets none.
func cgroupBytes(root fs.FS) int64 {
	least := int64(math.MaxInt64)
	memberships, _ := fs.ReadFile(root, "proc/self/cgroup")
	for line := range strings.Lines(string(memberships)) {
		_, rest, _ := strings.Cut(strings.TrimSpace(line), ":")
		controllers, group, _ := strings.Cut(rest, ":")
		// Version 2 names no controller. Past its memory.high, a process is slowed almost to a halt.
		mount, files := "sys/fs/cgroup", []string{"memory.max", "memory.high"}
		if slices.Contains(strings.Split(controllers, ","), "memory") {
			mount, files = "sys/fs/cgroup/memory", []string{"memory.limit_in_bytes"}
		} else if controllers != "" {
			continue
		}
		// A container may have its own group mounted as the top one.
		for group = path.Join("/", group); ; group = path.Dir(group) {
			for _, file := range files {
				text, _ := fs.ReadFile(root, path.Join(mount, group, file))
				if limit, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64); err == nil {
					least = min(least, limit)
				}
			}
			if group == "/" {
				break
			}
		}
	}
	return least
}
