package main

import "slices"

const tileRows, tileVectors = 6, 4

// A row is 64 bytes in consecutive registers. A register tile takes 24 of the
// 32, which leaves four for a row of B and four for entries of A.
type row [tileVectors]vector

func (f *function) row(next func() vector) (r row) {
	for i := range r {
		r[i] = next()
	}
	return r
}

func (f *function) list(r row) string {
	return "[" + f.all(r[0]) + ", " + f.all(r[1]) + ", " + f.all(r[2]) + ", " + f.all(r[3]) + "]"
}

func (f *function) loadRow(at register) row {
	r := f.row(f.vector)
	emit("VLD1 (%s), %s", at, f.list(r))
	return r
}

// nextRow is loadRow that advances the pointer.
func (f *function) nextRow(at register) row {
	r := f.row(f.vector)
	emit("VLD1.P 64(%s), %s", at, f.list(r))
	return r
}

func (p precision) mulStrip() {
	f := p.begin("mulStrip", "", "c []T", "ldc int", "a []T", "lda int", "b []T", "depth int", "panels int", "alpha T")
	c, ldc, lda, b := f.base("c"), f.stride("ldc"), f.stride("lda"), f.base("b")
	f.loop(f.integer("panels"), 1, func() {
		var sums [tileRows]row
		for i := range sums {
			sums[i] = f.row(f.zero)
		}
		a := f.rows(f.base("a"), lda, tileRows)
		f.loop(f.integer("depth"), 1, func() {
			right, entries := f.nextRow(b), f.row(f.vector)
			for i, sum := range sums {
				entry := entries[i%len(entries)]
				emit("VLD1R.P %d(%s), [%s]", p, a[i], f.all(entry))
				for h := range sum {
					f.mulAdd(sum[h], right[h], entry)
				}
			}
		})
		alpha, at := f.splat("alpha"), f.register()
		emit("MOVD %s, %s", c, at)
		for _, sum := range sums {
			f.scope(func() {
				old := f.loadRow(at)
				for h := range old {
					f.mulAdd(old[h], sum[h], alpha)
				}
				emit("VST1 %s, (%s)", f.list(old), at)
				emit("ADD %s, %s", ldc, at)
			})
		}
		emit("ADD $64, %s", c)
	})
	emit("RET")
}

func (p precision) substitute(name string, backward bool) {
	f := p.begin(name, "", "c []T", "ldc int", "steps []T")
	c, steps := f.rows(f.base("c"), f.stride("ldc"), tileRows), f.base("steps")
	var t [tileRows]row
	for i := range t {
		t[i] = f.loadRow(c[i])
	}
	step := func(j int) row {
		at := f.register()
		emit("ADD $%d, %s, %s", 64*j, steps, at)
		return f.loadRow(at)
	}
	cols := tileVectors * p.lanes()
	for j := range cols - 1 {
		first, last := j/p.lanes(), tileVectors-1 // the vectors that step j is not zero in
		if backward {
			j = cols - 1 - j
			first, last = 0, j/p.lanes()
		}
		f.scope(func() {
			factors, entry := step(j), f.vector()
			for _, r := range t {
				f.duplicate(entry, r[j/p.lanes()], j%p.lanes())
				for h := first; h <= last; h++ {
					f.mulSub(r[h], factors[h], entry)
				}
			}
		})
	}
	reciprocals := step(cols)
	for i, r := range t {
		for h, v := range r {
			f.op("FMUL", v, v, reciprocals[h])
		}
		emit("VST1 %s, (%s)", f.list(r), c[i])
	}
	emit("RET")
}

// total leaves the sum of v's lanes in each of them.
func (f *function) total(v vector) vector {
	for n := f.lanes(); n > 1; n /= 2 {
		f.op("FADDP", v, v, v)
	}
	return v
}

func (p precision) dot() {
	f := p.begin("dot", "T", "x []T", "y []T")
	x, y, n, sums := f.base("x"), f.base("y"), f.length("x"), f.row(f.zero)
	f.loop(n, tileVectors*p.lanes(), func() {
		left, right := f.nextRow(x), f.nextRow(y)
		for h, sum := range sums {
			f.mulAdd(sum, left[h], right[h])
		}
	})
	f.sweep(n, []register{x, y}, func(v access) { f.mulAdd(sums[0], v.load(x), v.load(y)) })
	for _, sum := range sums[1:] {
		f.op("FADD", sums[0], sums[0], sum)
	}
	emit("%s F%d, ret+%d(FP)", f.moveScalar(), f.total(sums[0]), f.offsets["ret"])
	emit("RET")
}

func (p precision) axpy() {
	f := p.begin("axpy", "", "y []T", "x []T", "alpha T")
	x, y, alpha := f.base("x"), f.base("y"), f.splat("alpha")
	f.sweep(f.length("x"), []register{x, y}, func(v access) {
		sum := v.load(y)
		f.mulAdd(sum, v.load(x), alpha)
		v.store(sum, y)
	})
	emit("RET")
}

func (p precision) beginFourRows(name string) (f *function, a []register, x, y register, alpha vector) {
	f = p.begin(name, "", "y []T", "a []T", "lda int", "x []T", "alpha T")
	return f, f.rows(f.base("a"), f.stride("lda"), 4), f.base("x"), f.base("y"), f.splat("alpha")
}

func (p precision) dotFour() {
	f, a, x, y, alpha := p.beginFourRows("dotFour")
	sums := f.row(f.zero)
	f.sweep(f.length("x"), slices.Concat(a, []register{x}), func(v access) {
		entries := v.load(x)
		for i, sum := range sums {
			f.mulAdd(sum, v.load(a[i]), entries)
		}
	})
	for _, sum := range sums {
		one := access{f, f.moveScalar(), false}
		old := one.load(y)
		f.mulAdd(old, f.total(sum), alpha)
		one.store(old, y)
		emit("ADD $%d, %s", p, y)
	}
	emit("RET")
}

func (p precision) axpyFour() {
	f, a, x, y, alpha := p.beginFourRows("axpyFour")
	weights := f.row(f.vector)
	for _, w := range weights {
		emit("VLD1R.P %d(%s), [%s]", p, x, f.all(w))
		f.op("FMUL", w, w, alpha)
	}
	f.sweep(f.length("y"), slices.Concat(a, []register{y}), func(v access) {
		sum := v.load(y)
		for i, w := range weights {
			f.mulAdd(sum, v.load(a[i]), w)
		}
		v.store(sum, y)
	})
	emit("RET")
}
