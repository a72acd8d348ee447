package par

import (
	"context"
	"fmt"
	"math"
	"math/bits"
	"os"
	"runtime"
	"runtime/debug"
	"testing"
	"testing/fstest"
)

func TestCgroupLimit(t *testing.T) {
	const top = "sys/fs/cgroup/"
	for name, c := range map[string]struct {
		groups string
		files  map[string]string
		want   int64
	}{
		"none":      {"", nil, math.MaxInt64},
		"unlimited": {"0::/job\n", map[string]string{top + "job/memory.max": "max\n"}, math.MaxInt64},
		"on a group above": {"0::/job/step\n", map[string]string{
			top + "job/step/memory.max": "9000\n", top + "job/memory.max": "5000\n", top + "other/memory.max": "1\n",
		}, 5000},
		"throttled": {"0::/job/step\n", map[string]string{
			top + "job/step/memory.max": "9000\n", top + "job/step/memory.high": "max\n",
			top + "job/memory.high": "4000\n",
		}, 4000},
		"version 1": {"5:cpu:/other\n4:blkio,memory:/job\n0::/\n", map[string]string{
			top + "memory/job/memory.limit_in_bytes":   "7000\n",
			top + "memory/other/memory.limit_in_bytes": "1\n",
			top + "memory/memory.limit_in_bytes":       "9223372036854771712\n",
		}, 7000},
		"in a container": {
			"4:memory:/docker/1f\n", map[string]string{top + "memory/memory.limit_in_bytes": "3000\n"}, 3000,
		},
	} {
		root := fstest.MapFS{"proc/self/cgroup": {Data: []byte(c.groups)}}
		for path, text := range c.files {
			root[path] = &fstest.MapFile{Data: []byte(text)}
		}
		if got := cgroupBytes(root); got != c.want {
			t.Errorf("%s: the limit is %d, want %d", name, got, c.want)
		}
	}
}

func TestMemoryLimitsInTheirOrder(t *testing.T) {
	var kibibytes int64
	info, _ := os.ReadFile("/proc/meminfo")
	if _, err := fmt.Sscanf(string(info), "MemTotal: %d kB", &kibibytes); err != nil {
		t.Skip(err)
	}
	ctx := context.Background()
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(math.MaxInt64))
	want := min(16<<30, kibibytes<<10, cgroupBytes(os.DirFS("/")), addressableBytes(runtime.GOARCH, bits.UintSize))
	if got := MaxBytes(ctx); got != want {
		t.Errorf("the default is %d, want %d", got, want)
	}
	debug.SetMemoryLimit(1 << 30)
	if got := MaxBytes(ctx); got != 1<<30 {
		t.Errorf("under GOMEMLIMIT, the limit is %d", got)
	}
	if got := MaxBytes(With(ctx, Resources{MaxBytes: 1<<30 + 1})); got != 1<<30+1 {
		t.Errorf("under MaxBytes, the limit is %d", got)
	}
}
