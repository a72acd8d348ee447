package main

import (
	"fmt"
	"strings"
)

// A function is the one being written. Registers are handed out in order.
type function struct {
	precision
	offsets          map[string]int
	scalars, vectors int
	labels           int
}

func emit(format string, args ...any) { fmt.Fprintf(&text, "\t"+format+"\n", args...) }

// begin starts a function. Each parameter is a name and a type, in which T
// stands for the element type.
func (p precision) begin(name, result string, parameters ...string) *function {
	f, size := &function{precision: p, offsets: map[string]int{}}, 0
	for _, parameter := range parameters {
		name, kind, _ := strings.Cut(parameter, " ")
		f.offsets[name] = size
		size += map[string]int{"[]T": 24, "int": 8, "T": int(p)}[kind] // a T comes last, so none needs padding
	}
	if result != "" {
		f.offsets["ret"] = (size + 7) / 8 * 8
		size = f.offsets["ret"] + map[string]int{"T": int(p), "bool": 1}[result]
	}
	name += fmt.Sprint(8 * p)
	signature := strings.TrimSpace(fmt.Sprintf("func %s(%s) %s", name, strings.Join(parameters, ", "), result))
	signature = strings.ReplaceAll(signature, "T", fmt.Sprint("float", 8*p))
	fmt.Fprintf(&stubs, "\n//go:noescape\n%s\n", signature)
	fmt.Fprintf(&text, "\n// %s\nTEXT ·%s(SB), NOSPLIT, $0-%d\n", signature, name, size)
	return f
}

// A register is a general-purpose one.
type register string

func (f *function) register() register {
	if f.scalars++; f.scalars > 16 { // the linker and the platform own the next three
		panic("out of registers")
	}
	return register(fmt.Sprint("R", f.scalars-1))
}

func (f *function) vector() vector {
	if f.vectors++; f.vectors > 32 {
		panic("out of vector registers")
	}
	return vector(f.vectors - 1)
}

// scope gives back the registers that body takes.
func (f *function) scope(body func()) {
	scalars, vectors := f.scalars, f.vectors
	body()
	f.scalars, f.vectors = scalars, vectors
}

func (f *function) word(name, part string, offset int) register {
	r := f.register()
	emit("MOVD %s%s+%d(FP), %s", name, part, f.offsets[name]+offset, r)
	return r
}

func (f *function) base(slice string) register   { return f.word(slice, "_base", 0) }
func (f *function) length(slice string) register { return f.word(slice, "_len", 8) }
func (f *function) integer(name string) register { return f.word(name, "", 0) }

// stride loads a count of elements as a count of bytes.
func (f *function) stride(name string) register {
	r := f.integer(name)
	emit("LSL $%d, %s", map[precision]int{4: 2, 8: 3}[f.precision], r)
	return r
}

// splat loads a scalar parameter into every lane.
func (f *function) splat(name string) vector {
	v := f.vector()
	emit("%s %s+%d(FP), F%d", f.moveScalar(), name, f.offsets[name], v)
	f.duplicate(v, v, 0)
	return v
}

// rows returns a pointer to each row of a matrix, the first in first itself.
func (f *function) rows(first, stride register, count int) []register {
	rows := []register{first}
	for i := 1; i < count; i++ {
		rows = append(rows, f.register())
		emit("ADD %s, %s, %s", stride, rows[i-1], rows[i])
	}
	return rows
}

// loop emits body for as long as step can be taken from count.
func (f *function) loop(count register, step int, body func()) {
	f.labels++
	label := f.labels
	emit("CMP $%d, %s", step, count)
	emit("BLT done%d", label)
	fmt.Fprintf(&text, "\nloop%d:\n", label)
	f.scope(body)
	emit("SUB $%d, %s", step, count)
	emit("CMP $%d, %s", step, count)
	emit("BGE loop%d", label)
	fmt.Fprintf(&text, "\ndone%d:\n", label)
}

// An access moves a whole vector, or one element with zeros beside it.
type access struct {
	*function
	move  string
	whole bool
}

func (a access) load(at register) vector {
	v := a.vector()
	emit("%s (%s), F%d", a.move, at, v)
	return v
}

func (a access) store(v vector, at register) { emit("%s F%d, (%s)", a.move, v, at) }

// sweep emits body for each vector of count elements, advancing the pointers.
// The last few elements go one at a time, through the same arithmetic.
func (f *function) sweep(count register, pointers []register, body func(access)) {
	pass := func(elements int, a access) {
		f.loop(count, elements, func() {
			body(a)
			for _, p := range pointers {
				emit("ADD $%d, %s", elements*int(f.precision), p)
			}
		})
	}
	pass(f.lanes(), access{f, "FMOVQ", true})
	pass(1, access{f, f.moveScalar(), false})
}
