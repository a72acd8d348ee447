package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/minnorm/minnorm/internal/simd/gen/formula"
)

// apply emits an instruction into a new register. Go's assembler lists
// operands last to first: apply(VSUBPD, b, a) is a − b.
func apply(instruction func(...Op), operands ...Op) reg.VecVirtual {
	v := YMM()
	instruction(append(operands, v)...)
	return v
}

// series evaluates Σ coef[i]·x^i as two interleaved Horner chains in x², which
// halves the latency.
func series(x reg.VecVirtual, coef []float64) reg.VecVirtual {
	square := apply(VMULPD, x, x)
	var chains [2]reg.VecVirtual
	for i := len(coef) - 1; i >= 0; i-- {
		if chains[i%2] == nil {
			chains[i%2] = load(constant(coef[i]))
		} else {
			VFMADD213PD(constant(coef[i]), square, chains[i%2])
		}
	}
	VFMADD231PD(chains[1], x, chains[0])
	return chains[0]
}

// inPlace emits the loop that replaces each vector of the slice v by f of it.
func inPlace(f func(reg.VecVirtual) reg.VecVirtual) {
	p := base("v")
	double.sweep(length("v"), []reg.Register{p}, func(v access) {
		v.store(f(v.load(Mem{Base: p})), Mem{Base: p})
	})
	end()
}

func exp() {
	double.begin("exp", "func(v []T, scale T)")
	scale, lowest, highest := double.splat("scale"), load(constant(formula.Lowest)), load(constant(formula.Highest))
	one, log2e := load(constant(1)), load(constant(math.Log2E))
	inPlace(func(x reg.VecVirtual) reg.VecVirtual {
		VMULPD(scale, x, x)
		VMAXPD(x, lowest, x) // in this order, a NaN passes
		VMINPD(x, highest, x)
		shifted := load(constant(formula.Shifter))
		VFMADD231PD(log2e, x, shifted)
		k := apply(VSUBPD, constant(formula.Shifter), shifted)
		VFNMADD231PD(constant(formula.Ln2High), k, x)
		VFNMADD231PD(constant(formula.Ln2Low), k, x)
		y := series(x, formula.Exp())
		VFMADD213PD(one, x, y)

		half := apply(VPSRLQ, Imm(1), shifted)
		rest := apply(VPSUBQ, half, shifted)
		VMULPD(apply(VPSLLQ, Imm(52), half), y, y)
		return apply(VMULPD, apply(VPSLLQ, Imm(52), rest), y)
	})
}

func logarithm() {
	double.begin("log", "func(v []T)")
	inPlace(func(x reg.VecVirtual) reg.VecVirtual {
		VPADDQ(constant(formula.Centring), x, x)
		k := apply(VORPD, constant(formula.Integers), apply(VPSRLQ, Imm(52), x))
		VSUBPD(constant(formula.Integers+1023), k, k)
		m := apply(VPADDQ, constant(formula.RootHalf), apply(VANDPD, constant(formula.Mantissa), x))
		s := apply(VDIVPD, apply(VADDPD, constant(1), m), apply(VSUBPD, constant(1), m))
		y := apply(VMULPD, series(apply(VMULPD, s, s), formula.Log()), s)
		VFMADD231PD(constant(math.Ln2), k, y)
		return y
	})
}

func cosine() {
	double.begin("cos", "func(v []T)")
	highest := load(constant(formula.MostSquare))
	inPlace(func(x reg.VecVirtual) reg.VecVirtual {
		shifted := load(constant(formula.Shifter))
		VFMADD231PD(constant(1/math.Pi), x, shifted)
		k := apply(VSUBPD, constant(formula.Shifter), shifted)
		VFNMADD231PD(constant(formula.PiHigh), k, x)
		VFNMADD231PD(constant(formula.PiLow), k, x)
		square := apply(VMINPD, apply(VMULPD, x, x), highest) // in this order, a NaN passes
		y := series(square, formula.Cos())
		VFMADD213PD(constant(1), square, y)
		return apply(VXORPD, apply(VPSLLQ, Imm(63), shifted), y)
	})
}

func axpyExactly() {
	double.begin("axpyExactly", "func(sums, lost, x []T, alpha T)")
	sums, lost, x, alpha := base("sums"), base("lost"), base("x"), double.splat("alpha")
	double.sweep(length("x"), []reg.Register{sums, lost, x}, func(v access) {
		sum, entry := v.load(Mem{Base: sums}), v.load(Mem{Base: x})
		product := apply(VMULPD, alpha, entry)
		next := apply(VADDPD, product, sum)
		added := apply(VSUBPD, sum, next)
		ofSum := apply(VADDPD, apply(VSUBPD, added, product), apply(VSUBPD, apply(VSUBPD, added, next), sum))
		VFMSUB213PD(product, alpha, entry)
		v.store(next, Mem{Base: sums})
		v.store(apply(VADDPD, apply(VADDPD, entry, ofSum), v.load(Mem{Base: lost})), Mem{Base: lost})
	})
	end()
}

func sqrt() {
	double.begin("sqrt", "func(v []T)")
	inPlace(func(x reg.VecVirtual) reg.VecVirtual { return apply(VSQRTPD, x) })
}

func multiply() {
	double.begin("multiply", "func(dst, x, y []T)")
	dst, x, y := base("dst"), base("x"), base("y")
	double.sweep(length("dst"), []reg.Register{dst, x, y}, func(v access) {
		v.store(apply(VMULPD, v.load(Mem{Base: x}), v.load(Mem{Base: y})), Mem{Base: dst})
	})
	end()
}

func polynomial() {
	double.begin("polynomial", "func(v, coef []T, scale T)")
	coef, terms, scale := base("coef"), length("coef"), double.splat("scale")
	label := "horner"
	inPlace(func(x reg.VecVirtual) reg.VecVirtual {
		VMULPD(scale, x, x)
		i := clone(terms)
		next := Mem{Base: coef, Index: i, Scale: 8, Disp: -8}
		sum := apply(VBROADCASTSD, next)
		DECQ(i)
		loop(label, i, 1, func() { VFMADD213PD(apply(VBROADCASTSD, next), x, sum) })
		label += "Masked"
		return sum
	})
}

func distances() {
	const notGreater = 0x1a // a comparison that NaN meets
	double.begin("distances", "func(v, norms []T, norm, nearness T) bool")
	p, norms, norm, near := base("v"), base("norms"), double.splat("norm"), zero()
	nearness := double.splat("nearness")
	double.sweep(length("v"), []reg.Register{p, norms}, func(v access) {
		sum := apply(VADDPD, v.load(Mem{Base: norms}), norm)
		limit := apply(VMULPD, nearness, sum)
		VFNMADD231PD(constant(2), v.load(Mem{Base: p}), sum)
		v.store(sum, Mem{Base: p})
		found := apply(VCMPPD, Imm(notGreater), limit, sum)
		if v.mask != nil {
			VANDPD(v.mask, found, found)
		}
		VORPD(found, near, near)
	})
	result := GP8()
	VPTEST(near, near)
	SETNE(result)
	Store(result, ReturnIndex(0))
	end()
}

func angles() {
	const less = 0x11
	choose := func(mask, yes Op, no reg.VecVirtual) reg.VecVirtual {
		v := YMM()
		VBLENDVPD(mask, yes, no, v)
		return v
	}
	double.begin("angles", "func(gap, angle, sine []T)")
	gaps, angle, sine := base("gap"), base("angle"), base("sine")
	double.sweep(length("gap"), []reg.Register{gaps, angle, sine}, func(v access) {
		gap := v.load(Mem{Base: gaps})
		opposite := apply(VSUBPD, gap, load(constant(2)))
		v.store(apply(VSQRTPD, apply(VMULPD, gap, opposite)), Mem{Base: sine})

		acute := apply(VCMPPD, Imm(less), constant(0.5), gap)
		obtuse := apply(VCMPPD, Imm(less), constant(0.5), opposite)
		root := apply(VSQRTPD, apply(VMULPD, constant(0.5), apply(VMINPD, gap, opposite)))
		s := choose(apply(VORPD, acute, obtuse), root, apply(VSUBPD, constant(1), gap))
		arcsine := apply(VMULPD, series(apply(VMULPD, s, s), formula.Arcsine()), s)

		factor := choose(acute, constant(2), choose(obtuse, constant(-2), load(constant(1))))
		theta := choose(acute, constant(0), choose(obtuse, constant(math.Pi), load(constant(math.Pi/2))))
		VFMADD231PD(factor, arcsine, theta)
		v.store(theta, Mem{Base: angle})
	})
	end()
}

func gate() {
	const greater = 0x1e
	double.begin("gate", "func(v, weights []T) T")
	p, weights, sum, nothing, one := base("v"), base("weights"), zero(), zero(), load(constant(1))
	double.sweep(length("v"), []reg.Register{p, weights}, func(v access) {
		x := v.load(Mem{Base: p})
		VADDPD(apply(VMULPD, v.load(Mem{Base: weights}), apply(VMAXPD, x, nothing)), sum, sum) // a NaN passes
		v.store(apply(VANDPD, one, apply(VCMPPD, Imm(greater), nothing, x)), Mem{Base: p})
	})
	half := XMM()
	VEXTRACTF128(Imm(1), sum, half)
	VADDPD(sum.AsX(), half, half)
	VHADDPD(half, half, half)
	Store(half, ReturnIndex(0))
	end()
}
