//go:build !purego

package simd

// Every arm64 processor has NEON.
func nativeTiers() []tier {
	return []tier{{
		name: "NEON",
		double: Linear[float64]{
			Native:         true,
			MulStrip:       mulStrip64,
			PackTransposed: packTransposed[float64],
			Forward:        forward64,
			Backward:       backward64,
			Dot:            dot64,
			Axpy:           axpy64,
			Dot4:           dotFour64,
			Axpy4:          axpyFour64,
			ScaleRow:       scaleRow[float64],
		},
		single: Linear[float32]{
			Native:         true,
			MulStrip:       mulStrip32,
			PackTransposed: packTransposed[float32],
			Forward:        forward32,
			Backward:       backward32,
			Dot:            dot32,
			Axpy:           axpy32,
			Dot4:           dotFour32,
			Axpy4:          axpyFour32,
			ScaleRow:       scaleRow[float32],
		},
		gathers: portableGathers,
		gate:    gate,
		exactly: axpyExactly,
		maps: maps{
			exp:        exp64,
			log:        log64,
			sqrt:       sqrt64,
			cos:        cos,
			multiply:   multiply64,
			polynomial: polynomial64,
			distances:  distances64,
			angles:     angles64,
		},
	}}
}
