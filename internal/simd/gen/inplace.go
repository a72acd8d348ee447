package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// mulInPlace takes B's columns in groups of so many vectors, the widest first. Each entry
// sums its terms in mulStrip's order.
func (p precision) mulInPlace(w width, groups ...int) {
	p.begin("mulInPlace"+w.suffix, "func(c []T, ldc int, a []T, lda int, b []T, ldb, depth, panels int, alpha T)")
	c := rowsFrom(base("c"), p.stride("ldc"), tileRows)
	lda, ldb, first, panels := p.stride("lda"), p.stride("ldb"), base("b"), integer("panels")

	for _, group := range groups {
		span := group * w.bytes
		loop(fmt.Sprint("group", group), panels, span/tileBytes, func() {
			sums := make([][tileRows]reg.VecVirtual, group)
			for g := range sums {
				for i := range tileRows {
					sums[g][i] = w.zero()
				}
			}
			a, b := rowsFrom(base("a"), lda, tileRows), Mem{Base: clone(first)}
			loop(fmt.Sprint("depth", group), integer("depth"), 1, func() {
				Comment("Fetch the next group's share of this row, a stride that hardware will not guess.")
				for line := 0; line < span; line += tileBytes {
					PREFETCHT1(b.Offset(span + line))
				}
				row := make([]reg.VecVirtual, group)
				for g := range row {
					row[g] = w.apply(VMOVUPS, b.Offset(g*w.bytes))
				}
				for i := range tileRows {
					entry := w.apply(p.broadcast, a.at(i))
					for g := range row {
						p.mulAdd(row[g], entry, sums[g][i])
					}
				}
				a.advance(p.size)
				ADDQ(ldb, b.Base)
			})

			alpha := p.splatInto("alpha", w.vector())
			for i := range tileRows {
				for g := range sums {
					p.addTo(c.at(i).Offset(g*w.bytes), alpha, sums[g][i], w.vector())
				}
			}
			c.advance(span)
			advance(span, first)
		})
	}
	end()
}

// twoSided uses each vector of a strip twice, for one target after another.
func (w width) twoSided() {
	double.begin("twoSided"+w.suffix, "func(toRows []T, ldr int, toCols []T, ldc int, u, v []T, ldw int, a []T, "+
		"lda, cols, targets, pace int)")
	toRows, toCols, u, v := base("toRows"), base("toCols"), base("u"), base("v")
	lda, pace, ahead := double.stride("lda"), double.stride("pace"), GP64()
	IMUL3Q(Imm(2*tileRows), lda, ahead)
	ADDQ(base("a"), ahead)
	loop("targets", integer("targets"), 1, func() {
		var weights, sums [tileRows]reg.VecVirtual
		for i := range tileRows {
			weights[i], sums[i] = w.apply(VBROADCASTSD, Mem{Base: u, Disp: i * double.size}), w.zero()
		}
		a, at := rowsFrom(base("a"), lda, tileRows), GP64()
		XORQ(at, at)
		loop("columns", integer("cols"), w.lanes(), func() {
			for line := 0; line < 3*w.bytes; line += tileBytes {
				PREFETCHT1(Mem{Base: ahead, Disp: line})
			}
			total := Mem{Base: toCols, Index: at, Scale: 1}
			weight, sum := w.apply(VMOVUPS, Mem{Base: v, Index: at, Scale: 1}), w.apply(VMOVUPS, total)
			for i := range tileRows {
				entries := w.apply(VMOVUPS, a.at(i))
				VFMADD231PD(entries, weight, sums[i])
				VFMADD231PD(entries, weights[i], sum)
			}
			VMOVUPS(sum, total)
			a.advance(w.bytes)
			advance(w.bytes, at)
			ADDQ(pace, ahead)
		})
		for i := 0; i < tileRows; i += 2 {
			pair, entries := w.totals(sums[i], sums[i+1]), Mem{Base: toRows, Disp: i * double.size}
			VADDPD(entries, pair, pair)
			VMOVUPS(pair, entries)
		}
		ADDQ(double.stride("ldr"), toRows)
		ADDQ(double.stride("ldc"), toCols)
		ldw := double.stride("ldw")
		ADDQ(ldw, u)
		ADDQ(ldw, v)
	})
	end()
}

// totals returns the sums of the lanes of a and of b, side by side.
func (w width) totals(a, b reg.VecVirtual) reg.Register {
	sum := w.apply(VADDPD, w.apply(VUNPCKLPD, b, a), w.apply(VUNPCKHPD, b, a))
	if w.bytes > vectorBytes {
		VADDPD(apply(VEXTRACTF64X4, Imm(1), sum), sum.AsY(), sum.AsY())
	}
	upper := XMM()
	VEXTRACTF128(Imm(1), sum.AsY(), upper)
	VADDPD(sum.AsX(), upper, upper)
	return upper
}
