package main

import "fmt"

const vectorBytes = 16

// A precision is the size of an element, in bytes.
type precision int

// A vector is a register's number.
type vector int

func (p precision) lanes() int { return vectorBytes / int(p) }

func (p precision) letter() string { return map[precision]string{4: "S", 8: "D"}[p] }

func (p precision) moveScalar() string { return "FMOV" + p.letter() }

// all names a register with its arrangement, such as V3.D2.
func (p precision) all(v vector) string { return fmt.Sprintf("V%d.%s%d", v, p.letter(), p.lanes()) }

func (p precision) duplicate(dst, src vector, lane int) {
	emit("VDUP V%d.%s[%d], %s", src, p.letter(), lane, p.all(dst))
}

func (p precision) mulAdd(sum, a, b vector) { emit("VFMLA %s, %s, %s", p.all(b), p.all(a), p.all(sum)) }
func (p precision) mulSub(sum, a, b vector) { emit("VFMLS %s, %s, %s", p.all(b), p.all(a), p.all(sum)) }

// bitwise emits an instruction on whole registers.
func bitwise(name string, dst, a, b vector) { emit("%s V%d.B16, V%d.B16, V%d.B16", name, b, a, dst) }

func (f *function) zero() vector {
	v := f.vector()
	bitwise("VEOR", v, v, v)
	return v
}

// encodings has the vector instructions that Go's assembler lacks.
var encodings = map[string]uint32{
	"FADD": 0x4e20d400, "FSUB": 0x4ea0d400, "FMUL": 0x6e20dc00, "FADDP": 0x6e20d400,
	"FMAX": 0x4e20f400, "FMIN": 0x4ea0f400, "FCMGT": 0x6ea0e400, "FSQRT": 0x6ea1f800, "FDIV": 0x6e20fc00,
}

// op emits one of the encodings on one or two operands, and returns dst.
func (p precision) op(name string, dst vector, operands ...vector) vector {
	word, comment := encodings[name]|uint32(p/8)<<22|uint32(dst), fmt.Sprintf("%s V%d", name, dst)
	for i, v := range operands {
		word |= uint32(v) << []int{5, 16}[i]
		comment += fmt.Sprint(", V", v)
	}
	emit("WORD $%#08x // %s", word, comment)
	return dst
}

// apply is op into a new register.
func (f *function) apply(name string, operands ...vector) vector {
	return f.op(name, f.vector(), operands...)
}
