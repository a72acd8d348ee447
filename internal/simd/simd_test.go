package simd

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
)

const guard = 40

// twins runs a routine and its twin on equal random buffers of the given
// sizes, and compares the buffers whole, with the guard zones on either side.
func twins[T Float](t *testing.T, name string, tol float64, sizes []int, run func(native bool, buf [][]T)) {
	t.Helper()
	var results [2][]T
	for i := range results {
		rng := rand.New(rand.NewPCG(1, 2))
		var whole, inner [][]T
		for _, n := range sizes {
			buf := make([]T, n+2*guard)
			for j := range buf {
				buf[j] = T(2*rng.Float64() - 1)
			}
			whole, inner = append(whole, buf), append(inner, buf[guard:guard+n:guard+n])
		}
		run(i == 0, inner)
		results[i] = slices.Concat(whole...)
	}
	for j, want := range results[1] {
		if got := results[0][j]; !(math.Abs(float64(got-want)) <= tol*(1+math.Abs(float64(want)))) {
			t.Fatalf("%s, sizes %v: entry %d is %v, and %v in the twin", name, sizes, j, got, want)
		}
	}
}

func testLinear[T Float](t *testing.T, native *tier, eps float64) {
	cols, kernels := Cols[T](), map[bool]*Linear[T]{true: linear[T](native), false: linear[T](&portable)}
	check := func(name string, terms int, sizes []int, run func(k *Linear[T], b [][]T)) {
		t.Helper()
		twins(t, name, float64(terms+2)*eps, sizes, func(native bool, b [][]T) { run(kernels[native], b) })
	}
	for n := range 100 {
		ld := n + 3
		check("Dot", n, []int{n, n, 1}, func(k *Linear[T], b [][]T) { b[2][0] = k.Dot(b[0], b[1]) })
		check("Axpy", 1, []int{n, n}, func(k *Linear[T], b [][]T) { k.Axpy(b[0], b[1], 0.7) })
		check("Dot4", n, []int{4, 3*ld + n, n}, func(k *Linear[T], b [][]T) { k.Dot4(b[0], b[1], ld, b[2], -0.7) })
		check("Axpy4", 4, []int{n, 3*ld + n, 4}, func(k *Linear[T], b [][]T) { k.Axpy4(b[0], b[1], ld, b[2], -0.7) })
		check("PackTransposed", 0, []int{n * cols, (cols-1)*ld + n}, func(k *Linear[T], b [][]T) {
			k.PackTransposed(b[0], b[1], ld, n)
		})
		check("ScaleRow", n, []int{n, n + 1}, func(k *Linear[T], b [][]T) {
			row, scale, sums := make([]float64, n), make([]float64, n), make([]float64, n+1)
			for j := range row {
				row[j], scale[j], sums[j] = float64(b[0][j]), float64(b[1][j]), 1
			}
			sums[n] += k.ScaleRow(b[0], row, scale, sums, -0.7)
			for j, sum := range sums {
				b[1][j] = T(sum)
			}
		})
		depth, panels := n+1, n%11+1
		ldc := panels*cols + 5
		strip := []int{Rows*ldc - 5, (Rows-1)*ld + depth, depth * panels * cols}
		check("MulStrip", depth, strip, func(k *Linear[T], b [][]T) {
			k.MulStrip(b[0], ldc, b[1], ld, b[2], depth, panels, -0.7)
		})
		check("MulSparse", depth, strip, func(k *Linear[T], b [][]T) {
			for at, v := range b[1] {
				if v < T(n%10)/8 {
					b[1][at] = 0
				}
			}
			if k.MulSparse == nil {
				k.MulStrip(b[0], ldc, b[1], ld, b[2], depth, panels, -0.7)
			} else {
				gaps := k.Gaps(make([]int32, depth+1), b[1], ld, depth)
				k.MulSparse(b[0], ldc, b[1], ld, b[2], depth, panels, -0.7, gaps)
			}
		})
	}
	for _, upper := range []bool{true, false} {
		triangle := []int{Rows*(cols+1) - 1, (cols + 1) * cols}
		check(fmt.Sprint("substitution, upper ", upper), cols, triangle, func(k *Linear[T], b [][]T) {
			for at := range cols * cols {
				if i, j := at/cols, at%cols; i == j || (i > j) == upper {
					b[1][at] = 0
				}
			}
			if upper {
				k.Forward(b[0], cols+1, b[1])
			} else {
				k.Backward(b[0], cols+1, b[1])
			}
		})
	}
}

func TestEachTierMatchesItsTwin(t *testing.T) {
	for _, native := range tiers[1:] {
		t.Run(native.name+"/float64", func(t *testing.T) { testLinear[float64](t, &native, 0x1p-52) })
		t.Run(native.name+"/float32", func(t *testing.T) { testLinear[float32](t, &native, 0x1p-23) })
		t.Run(native.name+"/exact sums", func(t *testing.T) {
			for n := range 100 {
				twins(t, "AxpyExactly", 0, []int{n, n, n}, func(isNative bool, b [][]float64) {
					clear(b[1])
					map[bool]tier{true: native, false: portable}[isNative].exactly(b[0], b[1], b[2], -0.7)
				})
			}
		})
		t.Run(native.name+"/maps", func(t *testing.T) { testMaps(t, native.maps) })
	}
}

func testMaps(t *testing.T, native maps) {
	implementations := map[bool]maps{true: native, false: portable.maps}
	for n := range 100 {
		check := func(name string, sizes []int, run func(m maps, b [][]float64)) {
			twins(t, name, 4*0x1p-52, sizes, func(native bool, b [][]float64) {
				for i := range b[0] {
					b[0][i]++ // into [0, 2], which every map accepts
				}
				run(implementations[native], b)
			})
		}
		check("exp", []int{n}, func(m maps, b [][]float64) { m.exp(b[0], -3) })
		check("cos", []int{n}, func(m maps, b [][]float64) {
			floats.Scale(math.Pow(-1.35, float64(n)), b[0][:n/2]) // up to 1e13
			m.cos(b[0])
		})
		check("sqrt", []int{n}, func(m maps, b [][]float64) { m.sqrt(b[0]) })
		check("multiply", []int{n, n, n}, func(m maps, b [][]float64) { m.multiply(b[0], b[1], b[2]) })
		check("polynomial", []int{n, n%7 + 1}, func(m maps, b [][]float64) { m.polynomial(b[0], b[1], 0.4) })
		check("angles", []int{n, n, n}, func(m maps, b [][]float64) { m.angles(b[0], b[1], b[2]) })
		check("distances", []int{n, n}, func(m maps, b [][]float64) { m.distances(b[0], b[1], 9, 1e-4) })
	}
}

func TestDistancesFlagsNearRowsInEveryLane(t *testing.T) {
	const near = 0.01
	for n := 1; n < 10; n++ {
		if Distances(make([]float64, n), slices.Repeat([]float64{1}, n), 0, near) {
			t.Errorf("length %d: flagged a lane past the end", n)
		}
		for at := range n {
			for product, want := range map[float64]bool{1 - 0.99*near: true, 1 - 1.01*near: false, math.Inf(1): true} {
				v := make([]float64, n)
				v[at] = product
				if got := Distances(v, slices.Repeat([]float64{1}, n), 1, near); got != want {
					t.Errorf("length %d, product %v at %d: near = %v", n, product, at, got)
				}
			}
		}
	}
}

func TestExpOverItsWholeRange(t *testing.T) {
	x := []float64{0, 1e-300, 710, 1e300, -1e300, math.Inf(1), math.Inf(-1), math.NaN()}
	for v := -750.0; v < 709; v += 0.0137 {
		x = append(x, v)
	}
	got := slices.Clone(x)
	Exp(got, 1)
	for i, v := range x {
		want := math.Exp(v)
		if math.IsNaN(want) != math.IsNaN(got[i]) || math.IsInf(want, 0) != math.IsInf(got[i], 0) ||
			math.Abs(got[i]-want) > 2*0x1p-52*want+math.SmallestNonzeroFloat64 {
			t.Fatalf("exp(%v) = %v, want %v", v, got[i], want)
		}
	}
	if got[0] != 1 {
		t.Errorf("exp(0) = %v", got[0])
	}
}

func TestAnglesKeepRelativeAccuracyNearZero(t *testing.T) {
	for theta := 1e-100; theta < 3; theta *= 1.1 {
		angle, sine := []float64{0}, []float64{0}
		Angles([]float64{2 * math.Pow(math.Sin(theta/2), 2)}, angle, sine)
		if math.Abs(angle[0]/theta-1) > 2e-15 {
			t.Fatalf("angle %v came back as %v", theta, angle[0])
		}
	}
}

func TestFirstNotFinite(t *testing.T) {
	for want, v := range map[int][]float64{
		-1: {1e300, -1e300}, 0: {math.NaN()}, 2: {0, 1e300, math.Inf(-1), math.NaN()},
	} {
		if got := FirstNotFinite(v); got != want {
			t.Errorf("FirstNotFinite(%v) = %d", v, got)
		}
	}
}

func BenchmarkMulStrip(b *testing.B) {
	const n = 192
	c, a, panels := make([]float64, Rows*n), make([]float64, Rows*n), make([]float64, n*n)
	for b.Loop() {
		best.double.MulStrip(c, n, a, n, panels, n, n/Cols[float64](), -1)
	}
	b.ReportMetric(2*Rows*n*n*float64(b.N)/float64(b.Elapsed().Nanoseconds()), "GFLOP/s")
}

func TestLogOverItsWholeRange(t *testing.T) {
	all := []float64{1, math.MaxFloat64, 0x1p-1022, math.Nextafter(1, 0), math.Sqrt2, math.Nextafter(math.Sqrt2, 0)}
	for power := -708.0; power < 709; power += 0.0137 {
		all = append(all, math.Exp(power), 1+power/1000)
	}
	for _, tier := range tiers {
		got := append([]float64{0}, all...)
		tier.log(got)
		if !(-710 < got[0] && got[0] < -708) {
			t.Errorf("%s: log(0) = %v, want about -709", tier.name, got[0])
		}
		for i, v := range all {
			if want := math.Log(v); !(math.Abs(got[i+1]-want) <= 3*0x1p-52*math.Abs(want)) {
				t.Fatalf("%s: log(%v) = %v, want %v", tier.name, v, got[i+1], want)
			}
		}
	}
}
