package main

import (
	"math"
	"slices"

	"github.com/minnorm/minnorm/internal/simd/gen/formula"
)

const double precision = 8

// constants holds each one twice, as a vector.
var constants []uint64

// A mapping is a function that can load constants.
type mapping struct {
	*function
	table register
}

func beginMap(name, result string, parameters ...string) mapping {
	f := double.begin(name, result, parameters...)
	m := mapping{f, f.register()}
	emit("MOVD $constants<>(SB), %s", m.table)
	return m
}

func (m mapping) constant(x float64) vector { return m.set(m.vector(), x) }

func (m mapping) set(v vector, x float64) vector {
	bits := math.Float64bits(x)
	if !slices.Contains(constants, bits) {
		constants = append(constants, bits, bits)
	}
	emit("FMOVQ %d(%s), F%d", 8*slices.Index(constants, bits), m.table, v)
	return v
}

// series evaluates Σ coef[i]·x^i as two interleaved Horner chains in x².
func (m mapping) series(x vector, coef []float64) vector {
	last := len(coef) - 1
	square, spare := m.apply("FMUL", x, x), m.vector()
	var chains [2]vector
	chains[last%2], chains[1-last%2] = m.constant(coef[last]), m.constant(coef[last-1])
	for i := last - 2; i >= 0; i-- {
		m.mulAdd(m.set(spare, coef[i]), chains[i%2], square)
		chains[i%2], spare = spare, chains[i%2]
	}
	m.mulAdd(chains[0], chains[1], x)
	return chains[0]
}

// inPlace emits the loop that replaces each vector of the slice v by f of it.
func (m mapping) inPlace(f func(vector) vector) {
	p := m.base("v")
	m.sweep(m.length("v"), []register{p}, func(v access) { v.store(f(v.load(p)), p) })
	emit("RET")
}

func exp() {
	m := beginMap("exp", "", "v []T", "scale T")
	scale := m.splat("scale")
	lowest, highest, shifter := m.constant(formula.Lowest), m.constant(formula.Highest), m.constant(formula.Shifter)
	log2e, high, low := m.constant(math.Log2E), m.constant(formula.Ln2High), m.constant(formula.Ln2Low)
	m.inPlace(func(x vector) vector {
		m.op("FMIN", x, m.op("FMAX", x, m.op("FMUL", x, x, scale), lowest), highest)
		shifted := m.constant(formula.Shifter)
		m.mulAdd(shifted, x, log2e)
		k := m.apply("FSUB", shifted, shifter)
		m.mulSub(x, k, high)
		m.mulSub(x, k, low)
		y := m.constant(1)
		m.mulAdd(y, m.series(x, formula.Exp()), x)

		half := m.vector()
		emit("VUSHR $1, %s, %s", m.all(shifted), m.all(half))
		emit("VSUB %s, %s, %[2]s", m.all(half), m.all(shifted))
		for _, power := range []vector{half, shifted} {
			emit("VSHL $52, %s, %[1]s", m.all(power))
			m.op("FMUL", y, y, power)
		}
		return y
	})
}

func logarithm() {
	m := beginMap("log", "", "v []T")
	centring, mantissa := m.constant(formula.Centring), m.constant(formula.Mantissa)
	integers, least, one := m.constant(formula.Integers), m.constant(formula.RootHalf), m.constant(1)
	m.inPlace(func(x vector) vector {
		k := m.vector()
		emit("VADD %s, %s, %[2]s", m.all(centring), m.all(x))
		emit("VUSHR $52, %s, %s", m.all(x), m.all(k))
		bitwise("VORR", k, k, integers)
		m.op("FSUB", k, k, m.constant(formula.Integers+1023))
		bitwise("VAND", x, x, mantissa)
		emit("VADD %s, %s, %[2]s", m.all(least), m.all(x))
		s := m.apply("FDIV", m.apply("FSUB", x, one), m.apply("FADD", x, one))
		y := m.apply("FMUL", m.series(m.apply("FMUL", s, s), formula.Log()), s)
		m.mulAdd(y, k, m.constant(math.Ln2))
		return y
	})
}

func sqrt() {
	m := beginMap("sqrt", "", "v []T")
	m.inPlace(func(x vector) vector { return m.apply("FSQRT", x) })
}

func multiply() {
	f := double.begin("multiply", "", "dst []T", "x []T", "y []T")
	dst, x, y := f.base("dst"), f.base("x"), f.base("y")
	f.sweep(f.length("dst"), []register{dst, x, y}, func(v access) {
		v.store(f.apply("FMUL", v.load(x), v.load(y)), dst)
	})
	emit("RET")
}

func polynomial() {
	m := beginMap("polynomial", "", "v []T", "coef []T", "scale T")
	coef, scale := m.base("coef"), m.splat("scale")
	m.inPlace(func(x vector) vector {
		m.op("FMUL", x, x, scale)
		left, at, sum := m.length("coef"), m.register(), m.vector()
		emit("SUB $1, %s", left)
		emit("ADD %s<<3, %s, %s", left, coef, at)
		emit("VLD1R (%s), [%s]", at, m.all(sum))
		m.loop(left, 1, func() {
			next := m.vector()
			emit("SUB $8, %s", at)
			emit("VLD1R (%s), [%s]", at, m.all(next))
			m.mulAdd(next, sum, x)
			bitwise("VORR", sum, next, next)
		})
		return sum
	})
}

func distances() {
	m := beginMap("distances", "bool", "v []T", "norms []T", "norm T", "nearness T")
	p, norms, norm := m.base("v"), m.base("norms"), m.splat("norm")
	nearness, two := m.splat("nearness"), m.constant(2)
	allFar := m.apply("FCMGT", two, nearness)
	m.sweep(m.length("v"), []register{p, norms}, func(v access) {
		sum := m.apply("FADD", v.load(norms), norm)
		limit := m.apply("FMUL", sum, nearness)
		m.mulSub(sum, v.load(p), two)
		v.store(sum, p)
		far := m.apply("FCMGT", sum, limit)
		if !v.whole {
			m.duplicate(far, far, 0)
		}
		bitwise("VAND", allFar, allFar, far)
	})
	emit("VMOV V%d.D[0], %s", allFar, p)
	emit("VMOV V%d.D[1], %s", allFar, norms)
	emit("TST %s, %s", p, norms)
	emit("CSET EQ, %s", p)
	emit("MOVB %s, ret+%d(FP)", p, m.offsets["ret"])
	emit("RET")
}

func angles() {
	m := beginMap("angles", "", "gap []T", "angle []T", "sine []T")
	gaps, angle, sine := m.base("gap"), m.base("angle"), m.base("sine")
	half, two := m.constant(0.5), m.constant(2)
	choose := func(mask, yes, no vector) vector {
		bitwise("VBIT", no, yes, mask)
		return no
	}
	m.sweep(m.length("gap"), []register{gaps, angle, sine}, func(v access) {
		gap := v.load(gaps)
		opposite := m.apply("FSUB", two, gap)
		v.store(m.apply("FSQRT", m.apply("FMUL", gap, opposite)), sine)

		nearer := m.apply("FMIN", gap, opposite)
		acute, obtuse := m.apply("FCMGT", half, gap), m.apply("FCMGT", half, opposite)
		either := m.apply("FCMGT", half, nearer)
		s := choose(either, m.apply("FSQRT", m.apply("FMUL", nearer, half)), m.apply("FSUB", gap, m.constant(1)))
		arcsine := m.apply("FMUL", m.series(m.apply("FMUL", s, s), formula.Arcsine()), s)

		factor := choose(acute, two, choose(obtuse, m.constant(-2), m.constant(1)))
		theta := choose(acute, m.constant(0), choose(obtuse, m.constant(math.Pi), m.constant(math.Pi/2)))
		m.mulAdd(theta, factor, arcsine)
		v.store(theta, angle)
	})
	emit("RET")
}
