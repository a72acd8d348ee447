//go:build !purego

package simd

// Every arm64 processor has NEON.
func nativeTiers() []tier {
	return []tier{{
		name:   "NEON",
		double: Linear[float64]{true, mulStrip64, packTransposed[float64], forward64, backward64, dot64, axpy64, dotFour64, axpyFour64, scaleRow[float64]},
		single: Linear[float32]{true, mulStrip32, packTransposed[float32], forward32, backward32, dot32, axpy32, dotFour32, axpyFour32, scaleRow[float32]},
		maps:   maps{exp64, sqrt64, multiply64, polynomial64, distances64, angles64},
	}}
}
