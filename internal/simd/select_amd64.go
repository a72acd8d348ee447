//go:build !purego

package simd

import "golang.org/x/sys/cpu"

func nativeTiers() []tier {
	if !cpu.X86.HasAVX2 || !cpu.X86.HasFMA {
		return nil
	}
	avx2 := tier{
		name: "AVX2",
		double: Linear[float64]{
			Native:         true,
			MulStrip:       mulStrip64,
			MulSparse:      mulSparse64,
			Gaps:           gaps,
			MulInPlace:     mulInPlace64,
			PackTransposed: packTransposed64,
			Forward:        forward64,
			Backward:       backward64,
			Dot:            dot64,
			Axpy:           axpy64,
			Dot4:           dotFour64,
			Axpy4:          axpyFour64,
			ScaleRow:       scaleRow64,
		},
		single: Linear[float32]{
			Native:         true,
			MulStrip:       mulStrip32,
			MulInPlace:     mulInPlace32,
			PackTransposed: packTransposed32,
			Forward:        forward32,
			Backward:       backward32,
			Dot:            dot32,
			Axpy:           axpy32,
			Dot4:           dotFour32,
			Axpy4:          axpyFour32,
			ScaleRow:       scaleRow32,
		},
		maps: maps{
			exp:        exp64,
			log:        log64,
			sqrt:       sqrt64,
			cos:        cos64,
			multiply:   multiply64,
			polynomial: polynomial64,
			distances:  distances64,
			angles:     angles64,
		},
		gathers: gathers{dots: gatherDots64, axpy: gatherAxpy64, scatter: scatterAxpy64},
		gate:    gate64,
		exactly: axpyExactly64,
		lanes:   4,
		radial: radial{
			gaussian: gaussianStrip64, laplace: laplaceStrip64, matern: maternStrip64,
			splines: [...]strip{linearStrip64, plateStrip64, cubicStrip64},
		},
		twoSided: twoSided64,
	}
	if !cpu.X86.HasAVX512F || !cpu.X86.HasAVX512DQ {
		return []tier{avx2}
	}
	// Only the products are bound by arithmetic, and gain from wider vectors.
	avx512 := avx2
	avx512.name, avx512.double.MulStrip, avx512.single.MulStrip = "AVX-512", mulStripWide64, mulStripWide32
	avx512.double.MulInPlace, avx512.single.MulInPlace = mulInPlaceWide64, mulInPlaceWide32
	avx512.double.MulSparse = mulSparseWide64
	avx512.radial = radial{
		gaussian: gaussianStripWide64, laplace: laplaceStripWide64, matern: maternStripWide64,
		splines: [...]strip{linearStripWide64, plateStripWide64, cubicStripWide64},
	}
	avx512.lanes, avx512.twoSided = 8, twoSidedWide64
	return []tier{avx2, avx512}
}
