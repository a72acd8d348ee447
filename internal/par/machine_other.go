//go:build !linux && !darwin && !windows

package par

import "math"

func machineBytes() int64 { return math.MaxInt64 }
