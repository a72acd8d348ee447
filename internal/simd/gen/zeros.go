package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// zeroColumns writes a routine that tests 4·quads ≤ 64 columns of six rows. Bit k of its result is set if
// column k is +0 in every row.
func zeroColumns() {
	TEXT("zeroColumns", NOSPLIT, "func(a []float64, lda int, quads int) uint64")
	Pragma("noescape")
	upper, lower := Load(Param("a").Base(), GP64()), GP64()
	stride, left := Load(Param("lda"), GP64()), Load(Param("quads"), GP64())
	SHLQ(Imm(3), stride)
	SHLQ(Imm(5), left)
	ADDQ(left, upper)
	LEAQ(Mem{Base: upper, Index: stride, Scale: 2}, lower)
	ADDQ(stride, lower)
	zero, either, mask, bits := YMM(), YMM(), GP64(), GP64()
	VPXOR(zero, zero, zero)
	XORQ(mask, mask)

	Label("quad") // from the last to the first, which then ends in the lowest bits
	VMOVDQU(zero, either)
	for _, rows := range []reg.Register{upper, lower} {
		SUBQ(Imm(32), rows)
		VPOR(Mem{Base: rows}, either, either)
		VPOR(Mem{Base: rows, Index: stride, Scale: 1}, either, either)
		VPOR(Mem{Base: rows, Index: stride, Scale: 2}, either, either)
	}
	VPCMPEQQ(zero, either, either)
	VMOVMSKPD(either, bits.As32())
	SHLQ(Imm(4), mask)
	ORQ(bits, mask)
	SUBQ(Imm(32), left)
	JG(LabelRef("quad"))

	Store(mask, ReturnIndex(0))
	VZEROUPPER()
	RET()
}
