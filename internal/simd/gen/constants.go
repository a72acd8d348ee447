package main

import (
	"fmt"
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

var tables = map[string]Mem{}

// table declares read-only words, once for each name.
func table(name string, words ...uint64) Mem {
	if _, ok := tables[name]; !ok {
		tables[name] = GLOBL(name, RODATA|NOPTR)
		for i, w := range words {
			DATA(8*i, U64(w))
		}
	}
	return tables[name]
}

// maskTable is a vector of ones, then one of zeros. A window into it selects
// the leading lanes.
func maskTable() Mem {
	const ones = math.MaxUint64
	return table("masks", ones, ones, ones, ones, 0, 0, 0, 0)
}

// constant is a vector with x in every lane.
func constant(x float64) Mem {
	w := math.Float64bits(x)
	return table(fmt.Sprintf("c%016x", w), w, w, w, w)
}

// A width is a size of vector register, for the routines that are written once for both.
type width struct {
	suffix string
	bytes  int
	vector func() reg.VecVirtual
}

var (
	narrow = width{bytes: vectorBytes, vector: YMM}
	wide   = width{suffix: "Wide", bytes: 2 * vectorBytes, vector: ZMM}
)

func (w width) apply(instruction func(...Op), operands ...Op) reg.VecVirtual {
	v := w.vector()
	instruction(append(operands, v)...)
	return v
}

func (w width) zero() reg.VecVirtual {
	v := w.vector()
	VXORPS(v, v, v)
	return v
}

func (w width) constant(x float64) reg.VecVirtual { return w.apply(VBROADCASTSD, constant(x)) }
