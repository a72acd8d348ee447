package main

import (
	"math"
	"slices"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/minnorm/minnorm/internal/simd/gen/formula"
)

// A strip holds a vector of values for each of as many points as a vector has lanes. Their
// chains of arithmetic are independent, and keep the multipliers busy.
type strip struct {
	width
	stride, right reg.Register
	waiting       Mem // the distances for the next turn
}

func (w width) lanes() int { return w.bytes / double.size }

// A profile says how a strip turns distances into kernel values.
type profile struct {
	root, factor bool
	power        int // of a spline, or 0 for an exponential
}

// radial finds the distances a turn ahead, so that the divider takes their roots while
// the multipliers work on the exponentials.
func (w width) radial(name string, p profile) {
	root, factor := p.root, p.factor
	double.begin(name+w.suffix,
		"func(partial, left, right, factor []T, stride, dims, targets, cols int, rate, farthest T)")
	s := strip{width: w, stride: double.stride("stride"), right: base("right")}
	aligned, vectors := GP64(), w.lanes()
	if factor {
		vectors *= 2
		Attributes(0) // such a frame is too large for NOSPLIT
	}
	LEAQ(AllocLocal((vectors+1)*w.bytes).Offset(w.bytes), aligned)
	ANDQ(I8(-w.bytes), aligned)
	s.waiting = Mem{Base: aligned}
	weights := integer("dims")
	IMULQ(s.stride, weights)
	sums := integer("targets")
	IMULQ(s.stride, sums)

	s.measure("first", 0, root)
	loop("columns", integer("cols"), w.lanes(), func() {
		values := make([]reg.VecVirtual, w.lanes())
		farthest := double.splatInto("farthest", w.vector())
		for i := range values {
			if values[i] = w.apply(VMOVUPS, s.waiting.Offset(i*w.bytes)); p.power == 0 {
				values[i] = w.apply(VMINPD, farthest, values[i]) // a NaN is far
			}
		}
		factors := s.waiting.Offset(w.lanes() * w.bytes)
		if factor {
			s.polynomial(factors, values)
		}
		s.measure("next", w.bytes, root)
		if p.power == 0 {
			s.exponentiate(values)
		} else {
			s.spline(values, p.power)
		}
		for i := 0; i < len(values) && factor; i++ {
			VMULPD(factors.Offset(i*w.bytes), values[i], values[i])
		}
		s.accumulate(values, weights, sums)
		advance(w.bytes, s.right)
	})
	end()
}

// measure leaves the distances to one vector of the right side's points waiting. They
// come from differences, so nothing cancels.
func (s strip) measure(label string, offset int, root bool) {
	squares := make([]reg.VecVirtual, s.lanes())
	for i := range squares {
		squares[i] = s.zero()
	}
	x, z := base("left"), clone(s.right)
	loop(label, integer("dims"), 1, func() {
		coordinates := s.apply(VMOVUPS, Mem{Base: z, Disp: offset})
		for i, square := range squares {
			gap := s.apply(VBROADCASTSD, Mem{Base: x, Disp: i * double.size})
			VSUBPD(coordinates, gap, gap)
			VFMADD231PD(gap, gap, square)
		}
		ADDQ(s.stride, x)
		ADDQ(s.stride, z)
	})
	for i, square := range squares {
		switch {
		case root && s.bytes == wide.bytes && i%2 == 1:
			square = s.newtonRoot(square)
		case root:
			VSQRTPD(square, square)
		}
		VMOVUPS(square, s.waiting.Offset(i*s.bytes))
	}
}

// newtonRoot doubles the 14 bits of an estimate twice. It takes half the work off Intel's
// divider, which is too slow for wide vectors. The root of +Inf is NaN.
func (s strip) newtonRoot(square reg.VecVirtual) reg.VecVirtual {
	inverse := s.apply(VMINPD, s.constant(0x1p600), s.apply(VRSQRT14PD, square)) // finite at zero
	miss := s.constant(0.5)
	root, half := s.apply(VMULPD, inverse, square), s.apply(VMULPD, inverse, miss)
	VFNMADD231PD(root, half, miss)
	VFMADD231PD(miss, root, root)
	VFMADD231PD(miss, half, half)
	VFNMADD231PD(root, root, square)
	VFMADD231PD(square, half, root)
	return root
}

// polynomial stores the factor at rate·v for each v, by Horner's rule.
func (s strip) polynomial(dst Mem, values []reg.VecVirtual) {
	rate, terms := double.splatInto("rate", s.vector()), length("factor")
	next := Mem{Base: base("factor"), Index: terms, Scale: 8, Disp: -8}
	exponents, sums := make([]reg.VecVirtual, len(values)), make([]reg.VecVirtual, len(values))
	for i, v := range values {
		exponents[i], sums[i] = s.apply(VMULPD, rate, v), s.apply(VBROADCASTSD, next)
	}
	DECQ(terms)
	loop("horner", terms, 1, func() {
		term := s.apply(VBROADCASTSD, next)
		for i, sum := range sums {
			VFMADD213PD(term, exponents[i], sum)
		}
	})
	for i, sum := range sums {
		VMOVUPS(sum, dst.Offset(i*s.bytes))
	}
}

// exponentiate replaces each v by 2^(rate·v), as 2^k·2^r for a whole k and |r| ≤ ½.
func (s strip) exponentiate(values []reg.VecVirtual) {
	rate, shifter := double.splatInto("rate", s.vector()), s.constant(0x1.8p52)
	powers, fractions := make([]reg.VecVirtual, len(values)), slices.Clone(values)
	for i, v := range values {
		powers[i] = s.apply(VMOVAPD, shifter)
		VFMADD231PD(rate, v, powers[i]) // k is now in the low bits
		VFMSUB213PD(s.apply(VSUBPD, shifter, powers[i]), rate, v)
		VPSLLQ(Imm(52), powers[i], powers[i])
	}
	coef := formula.Exp2()
	for i := range values {
		values[i] = s.constant(coef[len(coef)-1])
	}
	for _, c := range slices.Backward(coef[:len(coef)-1]) {
		term := s.constant(c)
		for i, v := range values {
			VFMADD213PD(term, fractions[i], v)
		}
	}
	for i, v := range values {
		VPADDQ(powers[i], v, v)
	}
}

// spline replaces each distance r by rate·r^power at an odd power. At power 2 it is given r²,
// and makes rate·r²·log r².
func (s strip) spline(values []reg.VecVirtual, power int) {
	rate := double.splatInto("rate", s.vector())
	for _, v := range values {
		factor := rate
		switch power {
		case 2:
			factor = s.apply(VMULPD, rate, s.logarithm(v))
		case 3:
			factor = s.apply(VMULPD, rate, s.apply(VMULPD, v, v))
		}
		VMULPD(factor, v, v)
	}
}

// logarithm is the map of that name, at any width.
func (s strip) logarithm(x reg.VecVirtual) reg.VecVirtual {
	centred, one := s.apply(VPADDQ, s.constant(formula.Centring), x), s.constant(1)
	k := s.apply(VORPD, s.constant(formula.Integers), s.apply(VPSRLQ, Imm(52), centred))
	VSUBPD(s.constant(formula.Integers+1023), k, k)
	m := s.apply(VPADDQ, s.constant(formula.RootHalf), s.apply(VANDPD, s.constant(formula.Mantissa), centred))
	ratio := s.apply(VDIVPD, s.apply(VADDPD, one, m), s.apply(VSUBPD, one, m))
	coef, square := formula.Log(), s.apply(VMULPD, ratio, ratio)
	sum := s.constant(coef[len(coef)-1])
	for _, c := range slices.Backward(coef[:len(coef)-1]) {
		VFMADD213PD(s.constant(c), square, sum)
	}
	VMULPD(ratio, sum, sum)
	VFMADD231PD(s.constant(math.Ln2), k, sum)
	return sum
}

// accumulate adds the values times each target's weights to both sides' sums. The
// weights lie so many bytes after the coordinates, and the sums after them.
func (s strip) accumulate(values []reg.VecVirtual, weights, sums reg.Register) {
	u, v, partial := base("left"), clone(s.right), base("partial")
	ADDQ(weights, u)
	ADDQ(weights, v)
	loop("targets", integer("targets"), 1, func() {
		across, total := s.apply(VMOVUPS, Mem{Base: v}), Mem{Base: v, Index: sums, Scale: 1}
		down := []reg.VecVirtual{s.apply(VMOVUPS, total), s.zero()}
		for i, value := range values {
			VFMADD231PD(s.apply(VBROADCASTSD, Mem{Base: u, Disp: i * double.size}), value, down[i%2])
			terms := Mem{Base: partial, Disp: i * s.bytes}
			sum := s.apply(VMOVUPS, terms)
			VFMADD231PD(across, value, sum)
			VMOVUPS(sum, terms)
		}
		VMOVUPS(s.apply(VADDPD, down[0], down[1]), total)
		ADDQ(s.stride, u)
		ADDQ(s.stride, v)
		advance(len(values)*s.bytes, partial)
	})
}
