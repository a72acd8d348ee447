//go:build !purego

package simd

import "golang.org/x/sys/cpu"

//go:generate go run -C gen . -out ../avx2_amd64.s -stubs ../avx2_amd64.go -pkg simd

func init() {
	if !cpu.X86.HasAVX2 || !cpu.X86.HasFMA {
		return
	}
	linear64 = Linear[float64]{
		Native:         true,
		MulStrip:       mulStrip64,
		PackTransposed: packTransposed64,
		Forward:        forward64,
		Backward:       backward64,
		Dot:            dot64,
		Axpy:           axpy64,
		Dot4:           dotFour64,
		Axpy4:          axpyFour64,
	}
	linear32 = Linear[float32]{
		Native:         true,
		MulStrip:       mulStrip32,
		PackTransposed: packTransposed32,
		Forward:        forward32,
		Backward:       backward32,
		Dot:            dot32,
		Axpy:           axpy32,
		Dot4:           dotFour32,
		Axpy4:          axpyFour32,
	}
	bestMaps = maps{exp64, sqrt64, polynomial64, distances64, angles64}
}
