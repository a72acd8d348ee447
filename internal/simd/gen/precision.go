package main

import (
	"fmt"
	"strings"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const (
	vectorBytes = 32
	tileBytes   = 2 * vectorBytes
	tileRows    = 6
)

// A precision holds the instructions that differ between float32 and float64.
type precision struct {
	size                       int
	broadcast, add, mul        func(...Op)
	mulAdd, mulSub, moveScalar func(...Op)
	addPairs, moveMasked       func(a, b, c Op)
}

var (
	double = precision{8, VBROADCASTSD, VADDPD, VMULPD, VFMADD231PD, VFNMADD231PD, VMOVSD, VHADDPD, VMASKMOVPD}
	single = precision{4, VBROADCASTSS, VADDPS, VMULPS, VFMADD231PS, VFNMADD231PS, VMOVSS, VHADDPS, VMASKMOVPS}
)

func (p precision) lanes() int { return vectorBytes / p.size }

// begin starts a function, whose signature has T for the element type.
func (p precision) begin(name, signature string) {
	bits := fmt.Sprint(8 * p.size)
	TEXT(name+bits, NOSPLIT, strings.ReplaceAll(signature, "T", "float"+bits))
	Pragma("noescape")
}

func end() {
	VZEROUPPER()
	RET()
}

func base(slice string) reg.Register   { return Load(Param(slice).Base(), GP64()) }
func length(slice string) reg.Register { return Load(Param(slice).Len(), GP64()) }
func integer(name string) reg.Register { return Load(Param(name), GP64()) }

// stride loads a count of elements as a count of bytes.
func (p precision) stride(name string) reg.Register {
	r := integer(name)
	IMUL3Q(Imm(uint64(p.size)), r, r)
	return r
}

// splat loads a scalar parameter into every lane.
func (p precision) splat(name string) reg.VecVirtual { return p.splatInto(name, YMM()) }

func (p precision) splatInto(name string, v reg.VecVirtual) reg.VecVirtual {
	param, err := Param(name).Resolve()
	if err != nil {
		panic(err)
	}
	p.broadcast(param.Addr, v)
	return v
}

func zero() reg.VecVirtual {
	v := YMM()
	VXORPS(v, v, v)
	return v
}

func load(m Op) reg.VecVirtual {
	v := YMM()
	VMOVUPS(m, v)
	return v
}

func clone(r reg.Register) reg.Register {
	c := GP64()
	MOVQ(r, c)
	return c
}

// rows addresses consecutive rows of a matrix, with one register to three rows.
type rows struct {
	bases  []reg.Register
	stride reg.Register
}

// rowsFrom takes over the register first.
func rowsFrom(first, stride reg.Register, count int) rows {
	r := rows{[]reg.Register{first}, stride}
	for i := 3; i < count; i += 3 {
		next := GP64()
		LEAQ(r.at(i-1), next)
		ADDQ(stride, next)
		r.bases = append(r.bases, next)
	}
	return r
}

func (r rows) at(i int) Mem {
	if i%3 == 0 {
		return Mem{Base: r.bases[i/3]}
	}
	return Mem{Base: r.bases[i/3], Index: r.stride, Scale: uint8(i % 3)}
}

func (r rows) advance(bytes int) { advance(bytes, r.bases...) }

func advance(bytes int, pointers ...reg.Register) {
	for _, p := range pointers {
		ADDQ(U32(bytes), p)
	}
}

// loop emits body for as long as step can be taken from count.
func loop(label string, count reg.Register, step int, body func()) {
	CMPQ(count, U32(step))
	JL(LabelRef(label + "Done"))
	Label(label)
	body()
	SUBQ(U32(step), count)
	CMPQ(count, U32(step))
	JGE(LabelRef(label))
	Label(label + "Done")
}

// An access moves one vector between a slice and a register.
type access struct {
	load  func(Mem) reg.VecVirtual
	store func(reg.VecVirtual, Mem)
	mask  reg.VecVirtual // the lanes within the slice; nil for all
}

var whole = access{
	load:  func(m Mem) reg.VecVirtual { return load(m) },
	store: func(v reg.VecVirtual, m Mem) { VMOVUPS(v, m) },
}

// sweep emits body for each vector of count elements, advancing the pointers.
// A last, partial vector goes through a mask, so it gets the same arithmetic.
func (p precision) sweep(count reg.Register, pointers []reg.Register, body func(access)) {
	loop("vectors", count, p.lanes(), func() {
		body(whole)
		advance(vectorBytes, pointers...)
	})
	TESTQ(count, count)
	JZ(LabelRef("swept"))
	body(p.masked(count))
	Label("swept")
}

// masked is the access to the first count lanes. It takes over that register.
func (p precision) masked(count reg.Register) access {
	table := GP64()
	LEAQ(maskTable(), table)
	NEGQ(count)
	mask := load(Mem{Base: table, Index: count, Scale: uint8(p.size), Disp: vectorBytes})
	return access{
		load:  func(m Mem) reg.VecVirtual { v := YMM(); p.moveMasked(m, mask, v); return v },
		store: func(v reg.VecVirtual, m Mem) { p.moveMasked(v, mask, m) },
		mask:  mask,
	}
}
