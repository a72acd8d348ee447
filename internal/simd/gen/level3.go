package main

import (
	"strings"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// A registerTile takes twelve of the sixteen vector registers, which leaves
// two for a row of B and two for entries of A.
type registerTile [tileRows][2]reg.VecVirtual

const mulStripSignature = "func(c []T, ldc int, a []T, lda int, b []T, depth, panels int, alpha T)"

// A traversal is a way along the columns of A.
type traversal struct {
	name, signature string
	along           func(label string, lda reg.Register, panels []reg.Register, step func(a rows, k int))
}

func (p precision) dense() traversal { return traversal{"mulStrip", mulStripSignature, p.alongDepth} }

func (p precision) sparse() traversal {
	return traversal{"mulSparse", strings.Replace(mulStripSignature, ")", ", gaps []int32)", 1), p.alongGaps}
}

func (p precision) mulStrip(t traversal) {
	p.begin(t.name, t.signature)
	c := rowsFrom(base("c"), p.stride("ldc"), tileRows)
	lda, b, panels := p.stride("lda"), base("b"), integer("panels")
	next := stripAfter(lda)

	loop("panel", panels, 1, func() {
		Comment("Fetch this tile of C, and a share of the next strip of A.")
		var sums registerTile
		for i := range sums {
			PREFETCHT0(c.at(i).Offset(tileBytes - 1))
			PREFETCHT1(next.at(i))
			sums[i] = [2]reg.VecVirtual{zero(), zero()}
		}
		t.along("", lda, []reg.Register{b}, func(a rows, k int) {
			p.rankOne(sums, Mem{Base: b, Disp: k * tileBytes}, p.mulAdd, func(i int) Mem {
				return a.at(i).Offset(k * p.size)
			})
		})

		alpha := p.splat("alpha")
		for i, row := range sums {
			for h, sum := range row {
				p.addTo(c.at(i).Offset(h*vectorBytes), alpha, sum, YMM())
			}
		}
		c.advance(tileBytes)
		next.advance(tileBytes)
	})
	end()
}

// stripAfter addresses the strip that follows A's.
func stripAfter(lda reg.Register) rows {
	first := GP64()
	IMUL3Q(Imm(tileRows), lda, first)
	ADDQ(base("a"), first)
	return rowsFrom(first, lda, tileRows)
}

// alongDepth emits step for each column of A, while the panels advance with it.
func (p precision) alongDepth(label string, lda reg.Register, panels []reg.Register, step func(a rows, k int)) {
	const unroll = 4
	a, depth := rowsFrom(base("a"), lda, tileRows), integer("depth")
	steps := func(n int) {
		for k := range n {
			step(a, k)
		}
		a.advance(n * p.size)
		advance(n*tileBytes, panels...)
	}
	loop("unrolled"+label, depth, unroll, func() { steps(unroll) })
	loop("single"+label, depth, 1, func() { steps(1) })
}

// alongGaps is alongDepth for only some columns. The last gap leads past the end of the panels.
func (p precision) alongGaps(label string, lda reg.Register, panels []reg.Register, step func(a rows, k int)) {
	a, gaps, count := rowsFrom(base("a"), lda, tileRows), base("gaps"), length("gaps")
	leap := func() {
		gap := GP64()
		MOVLQZX(Mem{Base: gaps}, gap)
		for _, row := range a.bases {
			LEAQ(Mem{Base: row, Index: gap, Scale: uint8(p.size)}, row)
		}
		IMUL3Q(Imm(tileBytes), gap, gap)
		for _, panel := range panels {
			ADDQ(gap, panel)
		}
		advance(4, gaps)
	}
	leap()
	DECQ(count)
	loop("used"+label, count, 1, func() {
		step(a, 0)
		leap()
	})
}

// addTo adds alpha·sum to a vector in memory.
func (p precision) addTo(entry Mem, alpha, sum, scratch reg.VecVirtual) {
	VMOVUPS(entry, scratch)
	p.mulAdd(alpha, sum, scratch)
	VMOVUPS(scratch, entry)
}

// rankOne combines the outer product of a column and a row into the tile.
func (p precision) rankOne(t registerTile, row Mem, combine func(...Op), column func(i int) Mem) {
	left, right := load(row), load(row.Offset(vectorBytes))
	for i := range t {
		entry := YMM()
		p.broadcast(column(i), entry)
		combine(left, entry, t[i][0])
		combine(right, entry, t[i][1])
	}
}

func (p precision) substitute(name string, backward bool) {
	p.begin(name, "func(c []T, ldc int, steps []T)")
	c, steps := rowsFrom(base("c"), p.stride("ldc"), tileRows), Mem{Base: base("steps")}
	var t registerTile
	for i := range t {
		t[i] = [2]reg.VecVirtual{load(c.at(i)), load(c.at(i).Offset(vectorBytes))}
	}
	cols := 2 * p.lanes()
	for j := range cols - 1 {
		if backward {
			j = cols - 1 - j
		}
		// Column j is final. It passes through memory, where any lane can be broadcast.
		h := j / p.lanes()
		for i := range t {
			VMOVUPS(t[i][h], c.at(i).Offset(h*vectorBytes))
		}
		p.rankOne(t, steps.Offset(j*tileBytes), p.mulSub, func(i int) Mem { return c.at(i).Offset(j * p.size) })
	}
	for i, row := range t {
		for h, v := range row {
			p.mul(steps.Offset(cols*tileBytes+h*vectorBytes), v, v)
			VMOVUPS(v, c.at(i).Offset(h*vectorBytes))
		}
	}
	end()
}

func (p precision) packTransposed() {
	p.begin("packTransposed", "func(panel, src []T, stride, depth int)")
	panel, depth := base("panel"), integer("depth")
	src := rowsFrom(base("src"), p.stride("stride"), 2*p.lanes())
	side := p.lanes() / 2 // of the squares that fit half a vector

	Comment("Fetch the next panel, which in a tile is one run of memory.")
	next := GP64()
	IMUL3Q(Imm(uint64(2*p.lanes())), src.stride, next)
	ADDQ(base("src"), next)
	loop("squares", depth, side, func() {
		for k := range side {
			PREFETCHT1(Mem{Base: next, Disp: k * tileBytes})
		}
		advance(side*tileBytes, next)
		for h := range 2 {
			square := make([]reg.VecVirtual, side)
			for i := range square {
				square[i] = YMM()
				VMOVUPS(src.at(h*p.lanes()+i), square[i].AsX())
				VINSERTF128(Imm(1), src.at(h*p.lanes()+side+i), square[i], square[i])
			}
			for k, column := range transposeHalves(square) {
				VMOVUPS(column, Mem{Base: panel, Disp: k*tileBytes + h*vectorBytes})
			}
		}
		src.advance(side * p.size)
		advance(side*tileBytes, panel)
	})
	loop("columns", depth, 1, func() {
		for j := range 2 * p.lanes() {
			v := XMM()
			p.moveScalar(src.at(j), v)
			p.moveScalar(v, Mem{Base: panel, Disp: j * p.size})
		}
		src.advance(p.size)
		advance(tileBytes, panel)
	})
	end()
}

// transposeHalves transposes the 2×2 or 4×4 square in each half of the vectors.
func transposeHalves(v []reg.VecVirtual) []reg.VecVirtual {
	interleave := func(low, high func(...Op), a, b reg.VecVirtual) []reg.VecVirtual {
		l, h := YMM(), YMM()
		low(b, a, l)
		high(b, a, h)
		return []reg.VecVirtual{l, h}
	}
	if len(v) == 2 {
		return interleave(VUNPCKLPD, VUNPCKHPD, v[0], v[1])
	}
	top, bottom := interleave(VUNPCKLPS, VUNPCKHPS, v[0], v[1]), interleave(VUNPCKLPS, VUNPCKHPS, v[2], v[3])
	return append(interleave(VUNPCKLPD, VUNPCKHPD, top[0], bottom[0]),
		interleave(VUNPCKLPD, VUNPCKHPD, top[1], bottom[1])...)
}
