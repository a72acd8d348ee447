// Gen writes package simd's AVX2 and AVX-512 assembly. The contracts of the
// routines are in that package. Run it with go generate ./internal/simd.
package main

import (
	"github.com/mmcloughlin/avo/build"
)

func main() {
	build.ConstraintExpr("!purego")
	for _, p := range []precision{double, single} {
		p.mulStrip()
		p.mulStripWide()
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
	exp()
	logarithm()
	sqrt()
	multiply()
	polynomial()
	distances()
	angles()
	for _, w := range []width{narrow, wide} {
		w.twoSided()
		w.radial("gaussianStrip", false, false)
		w.radial("laplaceStrip", true, false)
		w.radial("maternStrip", true, true)
	}
	build.Generate()
}
