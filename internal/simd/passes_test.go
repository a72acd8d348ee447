package simd

import (
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
)

// The routines here have no portable twin, so each is checked against its definition.

func testInPlace[T Float](t *testing.T, k *Linear[T], eps float64) {
	for depth := 1; depth < 40; depth++ {
		panels := depth%11 + 1
		cols := panels * Cols[T]()
		lda, ldb, ldc := depth+3, cols+1, cols+5
		sizes := []int{Rows*ldc - 5, Rows*lda - 3, depth*ldb - 1}
		twins(t, "MulInPlace", float64(depth+2)*eps, sizes, func(native bool, buf [][]T) {
			c, a, b := buf[0], buf[1], buf[2]
			if native {
				k.MulInPlace(c, ldc, a, lda, b, ldb, depth, panels, -0.7)
				return
			}
			for at := range Rows * cols * depth {
				i, j, l := at%Rows, at/Rows%cols, at/Rows/cols
				c[i*ldc+j] -= 0.7 * a[i*lda+l] * b[l*ldb+j]
			}
		})
	}
}

func testTwoSided(t *testing.T, k *tier) {
	for targets := 1; targets <= 25; targets++ {
		cols := 8 * (targets%7 + 1)
		lda, ldr, ldc, ldw := cols+3, Rows+1, cols+2, cols+5
		sizes := []int{targets * ldr, targets * ldc, targets * ldw, targets * ldw, Rows*lda - 3}
		twins(t, "TwoSided", 1e-14, sizes, func(native bool, buf [][]float64) {
			toRows, toCols, u, v, a := buf[0], buf[1], buf[2], buf[3], buf[4]
			if native {
				k.twoSided(toRows, ldr, toCols, ldc, u, v, ldw, a, lda, cols, targets, 3)
				return
			}
			for at := range Rows * cols * targets {
				i, j, target := at%Rows, at/Rows%cols, at/Rows/cols
				toRows[target*ldr+i] += v[target*ldw+j] * a[i*lda+j]
				toCols[target*ldc+j] += u[target*ldw+i] * a[i*lda+j]
			}
		})
	}
}

func multiplyByDefinition(r Radial, left, right []float64, rows, cols int) {
	for at := range rows * cols {
		i, j, s := at%rows, at/rows, 0.0
		for k := range r.Dims {
			s += math.Pow(left[k*r.Stride+i]-right[k*r.Stride+j], 2)
		}
		if r.Root {
			s = math.Sqrt(s)
		}
		value := math.Exp(-r.Gamma * s)
		if factor := []float64{s}; r.Factor != nil && value > 0 {
			polynomial(factor, r.Factor, r.Gamma)
			value *= factor[0]
		}
		if r.Power > 0 {
			value = []float64{-s, s * s * math.Log(max(s, 1e-300)), s * s * s}[r.Power-1]
		}
		for target := range r.Targets {
			weights, sums := (r.Dims+target)*r.Stride, (r.Dims+r.Targets+target)*r.Stride
			left[sums+i] += value * right[weights+j]
			right[sums+j] += value * left[weights+i]
		}
	}
}

func testRadial(t *testing.T, k *tier) {
	for trial := range 240 {
		rows, cols := RadialPad*(trial%3+1), RadialPad*(trial%4+1)
		r := Radial{
			Gamma: []float64{1e-200, 0.01, 1, 40, 1e200}[trial%5], Root: trial >= 60,
			Dims: trial%7 + 1, Targets: trial%11 + 1, Stride: max(rows, cols) + RadialPad,
		}
		if trial >= 180 {
			r.Power = trial/2%3 + 1
		} else if trial >= 120 {
			r.Factor = [][]float64{{1, 1}, {1, 1, 1.0 / 3}}[trial/2%2]
		}
		size := (r.Dims + 2*r.Targets) * r.Stride
		twins(t, fmt.Sprintf("%+v", r), 1e-14, []int{size, size}, func(native bool, buf [][]float64) {
			for dim := range r.Dims {
				buf[1][dim*r.Stride+2] = buf[0][dim*r.Stride+5] // a pair at distance zero
			}
			if r.Power == 0 {
				buf[0][1], buf[1][3] = 1e300, -1e300 // and rows whose distances overflow
			} else { // a spline's values are then below 1 too
				for _, side := range buf {
					floats.Scale(0.125, side[:r.Dims*r.Stride])
				}
			}
			if native {
				r.multiply(k, buf[0], buf[1], rows, cols)
			} else {
				multiplyByDefinition(r, buf[0], buf[1], rows, cols)
			}
		})
	}
}

func testGathers(t *testing.T, k *tier) {
	const rows, stride = 5, 31
	picked := []int32{4, 0, 0, 3, 1, 4, 2}
	for width := range 30 {
		picked := picked[:width%8]
		sizes := []int{len(picked), width, (rows-1)*stride + width, width}
		twins(t, "gathers", 1e-14, sizes, func(native bool, buf [][]float64) {
			k := map[bool]*tier{true: k, false: &portable}[native]
			k.gathers.axpy(buf[3], buf[0], buf[2], stride, picked)
			k.gathers.scatter(buf[1][:width/ScatterPad*ScatterPad], buf[0], buf[2], stride, picked)
			k.gathers.dots(buf[0], buf[1], buf[2], stride, picked)
		})
		twins(t, "gate", 1e-14, []int{width + 1, width + 1}, func(native bool, buf [][]float64) {
			buf[0][width/2] = 0
			buf[1][0] = map[bool]*tier{true: k, false: &portable}[native].gate(buf[0], buf[1])
		})
	}
}

func TestPassesMatchTheirDefinitions(t *testing.T) {
	for _, native := range tiers {
		if native.lanes > 0 {
			t.Run(native.name+"/in place/float64", func(t *testing.T) { testInPlace(t, &native.double, 0x1p-52) })
			t.Run(native.name+"/in place/float32", func(t *testing.T) { testInPlace(t, &native.single, 0x1p-23) })
			t.Run(native.name+"/two-sided", func(t *testing.T) { testTwoSided(t, &native) })
			t.Run(native.name+"/gathers", func(t *testing.T) { testGathers(t, &native) })
			t.Run(native.name+"/radial", func(t *testing.T) { testRadial(t, &native) })
		}
	}
}

func BenchmarkRadial(b *testing.B) {
	const dims, points = 3, 512
	for name, r := range map[string]Radial{
		"Gaussian": {}, "Laplace": {Root: true}, "Matérn": {Root: true, Factor: []float64{1, 1, 1.0 / 3}},
		"linear": {Power: 1}, "thin plate": {Power: 2}, "cubic": {Power: 3},
	} {
		r.Gamma, r.Dims, r.Targets, r.Stride = 1, dims, 1, points+RadialPad
		left, right := make([]float64, (dims+2)*r.Stride), make([]float64, (dims+2)*r.Stride)
		for i := range left {
			left[i], right[i] = math.Sin(float64(i)), math.Cos(float64(i))
		}
		b.Run(name, func(b *testing.B) {
			if !HasRadial(r.Gamma) {
				b.Skip("this build has no such loop")
			}
			for b.Loop() {
				r.Multiply(left, right, points, points)
			}
			b.ReportMetric(points*points*float64(b.N)/b.Elapsed().Seconds(), "values/s")
		})
	}
}
