// Gen writes package simd's AVX2 and AVX-512 assembly. The contracts of the
// routines are in that package. Run it with go generate ./internal/simd.
package main

import (
	"github.com/mmcloughlin/avo/build"
)

func main() {
	build.ConstraintExpr("!purego")
	for _, p := range []precision{double, single} {
		p.mulStrip(p.dense())
		p.mulStripWide(p.dense())
		p.mulInPlace(narrow, 2)
		p.mulInPlace(wide, 4, 2, 1)
		p.packTransposed()
		p.substitute("forward", false)
		p.substitute("backward", true)
		p.dot()
		p.axpy()
		p.dotFour()
		p.axpyFour()
		p.scaleRow()
	}
	double.mulStrip(double.sparse())
	double.mulStripWide(double.sparse())
	zeroColumns()
	exp()
	cosine()
	axpyExactly()
	logarithm()
	sqrt()
	multiply()
	polynomial()
	distances()
	angles()
	gate()
	gatherDots()
	gatherAxpy()
	scatterAxpy()
	for _, w := range []width{narrow, wide} {
		w.twoSided()
		w.radial("gaussianStrip", profile{})
		w.radial("laplaceStrip", profile{root: true})
		w.radial("maternStrip", profile{root: true, factor: true})
		w.radial("linearStrip", profile{root: true, power: 1})
		w.radial("plateStrip", profile{power: 2})
		w.radial("cubicStrip", profile{root: true, power: 3})
	}
	build.Generate()
}
