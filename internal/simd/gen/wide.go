package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// mulStripWide is mulStrip in AVX-512. A row of a panel is one vector, so it
// takes four panels at once, in 24 of the 32 registers. Each entry sums its
// terms in the same order as in AVX2, and comes out the same to the bit.
func (p precision) mulStripWide(t traversal) {
	p.begin(t.name+"Wide", t.signature)
	c := rowsFrom(base("c"), p.stride("ldc"), tileRows)
	lda, panels := p.stride("lda"), integer("panels")
	next := stripAfter(lda)
	panelBytes := integer("depth")
	IMUL3Q(Imm(tileBytes), panelBytes, panelBytes)
	first := base("b")

	for group := 4; group > 0; group-- {
		loop(fmt.Sprint("group", group), panels, group, func() {
			sums := make([][tileRows]reg.VecVirtual, group)
			for g := range sums {
				for i := range tileRows {
					PREFETCHT0(c.at(i).Offset((g+1)*tileBytes - 1))
					PREFETCHT1(next.at(i).Offset(g * tileBytes))
					sums[g][i] = ZMM()
					VXORPS(sums[g][i], sums[g][i], sums[g][i])
				}
			}
			b := rowsFrom(first, panelBytes, group)
			t.along(fmt.Sprint(group), lda, b.bases, func(a rows, k int) {
				row := make([]reg.VecVirtual, group)
				for g := range row {
					row[g] = ZMM()
					VMOVUPS(b.at(g).Offset(k*tileBytes), row[g])
				}
				for i := range tileRows {
					entry := ZMM()
					p.broadcast(a.at(i).Offset(k*p.size), entry)
					for g := range row {
						p.mulAdd(row[g], entry, sums[g][i])
					}
				}
			})
			LEAQ(b.at(group-1), first)

			alpha := p.splatInto("alpha", ZMM())
			for i := range tileRows {
				for g := range sums {
					p.addTo(c.at(i).Offset(g*tileBytes), alpha, sums[g][i], ZMM())
				}
			}
			c.advance(group * tileBytes)
			next.advance(group * tileBytes)
		})
	}
	end()
}
