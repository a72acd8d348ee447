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
