//go:build !linux

package tile

import "github.com/minnorm/minnorm/internal/simd"

func preferHugePages[T simd.Float]([]T) {}
