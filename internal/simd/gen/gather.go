package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// byBands emits body for each band of up to three vectors of a short slice, which then stays in registers
// while the rows pass. The last vector of the last band goes through a mask, unless the slice is padded.
// start is the band's place in the rows.
func byBands(short string, padded bool, body func(label string, at, start reg.Register, vectors []access)) {
	const most = 3
	count, at, start := length(short), base(short), base("rows")
	loop("bands", count, most*double.lanes(), func() {
		body("whole", at, start, []access{whole, whole, whole})
		advance(most*vectorBytes, at, start)
	})
	for full := most - 1; full >= 0; full-- {
		label := fmt.Sprint("rest", full)
		CMPQ(count, U32(full*double.lanes()))
		JLE(LabelRef(label + "Skipped"))
		SUBQ(U32(full*double.lanes()), count)
		vectors := []access{whole, whole, whole}[:full+1]
		if !padded {
			vectors[full] = double.masked(count)
		}
		body(label, at, start, vectors)
		JMP(LabelRef("banded"))
		Label(label + "Skipped")
	}
	Label("banded")
	end()
}

// eachPicked emits body for each picked row, with the matching entry of a slice.
func eachPicked(label, beside string, start reg.Register, body func(row, entry Mem)) {
	picked, entry, stride := base("picked"), base(beside), double.stride("stride")
	loop(label, length("picked"), 1, func() {
		row := GP64()
		MOVLQSX(Mem{Base: picked}, row)
		IMULQ(stride, row)
		ADDQ(start, row)
		body(Mem{Base: row}, Mem{Base: entry})
		advance(4, picked)
		advance(double.size, entry)
	})
}

func gatherDots() {
	double.begin("gatherDots", "func(dst, x, rows []T, stride int, picked []int32)")
	byBands("x", false, func(label string, at, start reg.Register, vectors []access) {
		var x []reg.VecVirtual
		for i, v := range vectors {
			x = append(x, v.load(Mem{Base: at, Disp: i * vectorBytes}))
		}
		eachPicked(label, "dst", start, func(row, entry Mem) {
			sum := apply(VMULPD, x[0], vectors[0].load(row))
			for i := 1; i < len(x); i++ {
				VFMADD231PD(x[i], vectors[i].load(row.Offset(i*vectorBytes)), sum)
			}
			half := XMM()
			VEXTRACTF128(Imm(1), sum, half)
			VADDPD(sum.AsX(), half, half)
			VUNPCKHPD(half, half, sum.AsX())
			VADDSD(sum.AsX(), half, half)
			VADDSD(entry, half, half)
			VMOVSD(half, entry)
		})
	})
}

func gatherAxpy() {
	double.begin("gatherAxpy", "func(y, weights, rows []T, stride int, picked []int32)")
	byBands("y", false, func(label string, at, start reg.Register, vectors []access) {
		var sums []reg.VecVirtual
		for i, v := range vectors {
			sums = append(sums, v.load(Mem{Base: at, Disp: i * vectorBytes}))
		}
		eachPicked(label, "weights", start, func(row, entry Mem) {
			weight := apply(VBROADCASTSD, entry)
			for i, v := range vectors {
				VFMADD231PD(weight, v.load(row.Offset(i*vectorBytes)), sums[i])
			}
		})
		for i, v := range vectors {
			v.store(sums[i], Mem{Base: at, Disp: i * vectorBytes})
		}
	})
}

func scatterAxpy() {
	double.begin("scatterAxpy", "func(x, weights, rows []T, stride int, picked []int32)")
	byBands("x", true, func(label string, at, start reg.Register, vectors []access) {
		var x []reg.VecVirtual
		for i := range vectors {
			x = append(x, load(Mem{Base: at, Disp: i * vectorBytes}))
		}
		eachPicked(label, "weights", start, func(row, entry Mem) {
			weight := apply(VBROADCASTSD, entry)
			for i := range x {
				sum := load(row.Offset(i * vectorBytes))
				VFMADD231PD(weight, x[i], sum)
				VMOVUPS(sum, row.Offset(i*vectorBytes))
			}
		})
	})
}
