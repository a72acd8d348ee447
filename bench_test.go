package minnorm_test

import (
	"fmt"
	"testing"

	"github.com/minnorm/minnorm"
)

// These benchmarks are for profiling. internal/cmd/bench races the peers.

func BenchmarkFit(b *testing.B) {
	for _, size := range [][2]int{{50, 5}, {50, 784}, {4000, 20}, {4000, 784}} {
		rng := seeded(1)
		x, y := gaussian(rng, size[0], size[1]), gaussian(rng, size[0], 1)
		b.Run(fmt.Sprintf("n=%d/d=%d", size[0], size[1]), func(b *testing.B) {
			for b.Loop() {
				must(minnorm.NewKernelInterpolant(ctx, minnorm.GaussianKernel{}, x, y, nil))
			}
		})
	}
}
