package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// total returns a register whose first lane is the sum of v's lanes.
func (p precision) total(v reg.VecVirtual) reg.VecVirtual {
	sum := XMM()
	VEXTRACTF128(Imm(1), v, sum)
	p.add(v.AsX(), sum, sum)
	for n := p.lanes() / 2; n > 1; n /= 2 {
		p.addPairs(sum, sum, sum)
	}
	return sum
}

func (p precision) dot() {
	p.begin("dot", "func(x, y []T) T")
	x, y, n := base("x"), base("y"), length("x")
	sums := []reg.VecVirtual{zero(), zero(), zero(), zero()}
	loop("unrolled", n, len(sums)*p.lanes(), func() {
		for i, sum := range sums {
			p.mulAdd(Mem{Base: y, Disp: i * vectorBytes}, load(Mem{Base: x, Disp: i * vectorBytes}), sum)
		}
		advance(len(sums)*vectorBytes, x, y)
	})
	p.sweep(n, []reg.Register{x, y}, func(v access) {
		p.mulAdd(v.load(Mem{Base: y}), v.load(Mem{Base: x}), sums[0])
	})
	for _, sum := range sums[1:] {
		p.add(sum, sums[0], sums[0])
	}
	sum := p.total(sums[0])
	VZEROUPPER()
	Store(sum, ReturnIndex(0))
	RET()
}

func (p precision) axpy() {
	p.begin("axpy", "func(y, x []T, alpha T)")
	x, y, alpha := base("x"), base("y"), p.splat("alpha")
	p.sweep(length("x"), []reg.Register{x, y}, func(v access) {
		sum := v.load(Mem{Base: y})
		p.mulAdd(v.load(Mem{Base: x}), alpha, sum)
		v.store(sum, Mem{Base: y})
	})
	end()
}

const fourRows = "func(y, a []T, lda int, x []T, alpha T)"

// prefetchNext fetches the four rows after a's: hardware is slow to pick up
// streams as short as the rows of a tile.
func prefetchNext(a rows) (next rows, fetch func()) {
	first := GP64()
	LEAQ(Mem{Base: a.bases[0], Index: a.stride, Scale: 4}, first)
	next = rowsFrom(first, a.stride, 4)
	return next, func() {
		for i := range 4 {
			PREFETCHT0(next.at(i))
		}
	}
}

func (p precision) dotFour() {
	p.begin("dotFour", fourRows)
	a, x := rowsFrom(base("a"), p.stride("lda"), 4), base("x")
	next, fetch := prefetchNext(a)
	sums := []reg.VecVirtual{zero(), zero(), zero(), zero()}
	p.sweep(length("x"), append(append(a.bases, next.bases...), x), func(v access) {
		fetch()
		entries := v.load(Mem{Base: x})
		for i, sum := range sums {
			p.mulAdd(v.load(a.at(i)), entries, sum)
		}
	})
	y, alpha := base("y"), p.splat("alpha")
	for i, sum := range sums {
		entry, out := Mem{Base: y, Disp: i * p.size}, XMM()
		p.moveScalar(entry, out)
		p.mulAdd(p.total(sum), alpha.AsX(), out)
		p.moveScalar(out, entry)
	}
	end()
}

func (p precision) axpyFour() {
	p.begin("axpyFour", fourRows)
	a, x, y, alpha := rowsFrom(base("a"), p.stride("lda"), 4), base("x"), base("y"), p.splat("alpha")
	next, fetch := prefetchNext(a)
	weights := []reg.VecVirtual{YMM(), YMM(), YMM(), YMM()}
	for i, w := range weights {
		p.broadcast(Mem{Base: x, Disp: i * p.size}, w)
		p.mul(alpha, w, w)
	}
	p.sweep(length("y"), append(append(a.bases, next.bases...), y), func(v access) {
		fetch()
		sum := v.load(Mem{Base: y})
		for i, w := range weights {
			p.mulAdd(v.load(a.at(i)), w, sum)
		}
		v.store(sum, Mem{Base: y})
	})
	end()
}

func (p precision) scaleRow() {
	p.begin("scaleRow", "func(dst []T, row, scale, sums []float64, own float64) float64")
	dst, row, scale, sums := base("dst"), base("row"), base("scale"), base("sums")
	own, sign, total := double.splat("own"), load(constant(math.Copysign(0, -1))), zero()
	double.sweep(length("row"), []reg.Register{row, scale, sums}, func(v access) {
		scaled := apply(VMULPD, v.load(Mem{Base: scale}), apply(VMULPD, own, v.load(Mem{Base: row})))
		size := apply(VANDNPD, scaled, sign)
		v.store(apply(VADDPD, size, v.load(Mem{Base: sums})), Mem{Base: sums})
		VADDPD(size, total, total)
		if p.size == double.size {
			v.store(scaled, Mem{Base: dst})
		} else if VCVTPD2PSY(scaled, scaled.AsX()); v.mask == nil {
			VMOVUPS(scaled.AsX(), Mem{Base: dst})
		} else {
			mask := XMM() // from each lane's low half
			VEXTRACTF128(Imm(1), v.mask, mask)
			VSHUFPS(Imm(0x88), mask, v.mask.AsX(), mask)
			VMASKMOVPS(scaled.AsX(), mask, Mem{Base: dst})
		}
		advance(double.lanes()*p.size, dst)
	})
	sum := double.total(total)
	VZEROUPPER()
	Store(sum, ReturnIndex(0))
	RET()
}
