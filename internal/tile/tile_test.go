package tile

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/blas/gonum"

	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/simd"
)

// random returns a view into a border of NaNs, which any stray read spreads.
func random[T simd.Float](rng *rand.Rand, rows, cols int) Matrix[T] {
	parent := New[T](rows+2, cols+3)
	for i := range parent.Data {
		parent.Data[i] = T(math.NaN())
	}
	m := parent.View(1, 1, rows, cols)
	for i := range rows {
		for j := range cols {
			m.Row(i)[j] = T(2*rng.Float64() - 1)
		}
	}
	return m
}

// addProduct returns C + alpha·A·B by the definition.
func addProduct[T simd.Float](c Matrix[T], alpha T, a, b Matrix[T]) Matrix[T] {
	sum := c.Clone()
	for i := range c.Rows {
		for k, v := range a.Row(i) {
			for j, w := range b.Row(k) {
				sum.Data[i*c.Cols+j] += alpha * v * w
			}
		}
	}
	return sum
}

func requireClose[T simd.Float](t *testing.T, what string, got, want Matrix[T], tol float64) {
	t.Helper()
	for i := range want.Rows {
		for j, v := range want.Row(i) {
			if !(math.Abs(float64(got.Row(i)[j]-v)) <= tol) {
				t.Fatalf("%s, %d×%d: entry (%d,%d) is %v, want %v", what, want.Rows, want.Cols, i, j, got.Row(i)[j], v)
			}
		}
	}
}

func testOps[T simd.Float](t *testing.T, eps float64) {
	portable := simd.Portable[T]()
	for name, ops := range map[string]Ops[T]{
		"best": pooled[T]{simd.For[T]()}, "portable": &packed[T]{Linear: &portable}, "blas": registered[T](),
	} {
		rng := rand.New(rand.NewPCG(1, 2))
		shapes := [][3]int{{blockCols + 5, blockCols + 5, 3}, {7, blockCols + 1, blockDepth + 1}, {5, 5, 0}, {0, 3, 3}}
		for _, thin := range []int{1, 3, 5, 12, 32, 33, 96} {
			shapes = append(shapes, [3]int{thin, blockCols + 16, 37}, [3]int{thin, 67, blockDepth + 3})
		}
		for range 100 {
			shapes = append(shapes, [3]int{1 + rng.IntN(20), 1 + rng.IntN(40), 1 + rng.IntN(30)})
		}
		for _, shape := range shapes {
			m, n, k := shape[0], shape[1], shape[2]
			tol := 8 * float64(k+n) * eps
			a, b, c := random[T](rng, m, k), random[T](rng, k, n), random[T](rng, m, n)
			before, want := c.Clone(), addProduct(c, -1, a, b)
			ops.Mul(c, -1, a, b)
			requireClose(t, name+" Mul", c, want, tol)
			ops.MulT(c, 1, a, b.Transposed())
			requireClose(t, name+" MulT", c, before, tol)

			square := random[T](rng, m, m)
			square.Mirror()
			want = addProduct(square, -1, a, a.Transposed())
			ops.MulLower(square, -1, a)
			square.Mirror()
			requireClose(t, name+" MulLower", square, want, tol)

			l := random[T](rng, n, n)
			clean := New[T](n, n)
			for i := range n {
				l.Row(i)[i] += T(n + 1)
				copy(clean.Row(i), l.Row(i)[:i+1])
			}
			ops.Solve(c.Copy(before), l)
			requireClose(t, name+" Solve", addProduct(New[T](m, n), 1, c, clean), before, tol)
			ops.SolveT(c.Copy(before), l)
			requireClose(t, name+" SolveT", addProduct(New[T](m, n), 1, c, clean.Transposed()), before, tol)
		}
	}
}

func TestOps(t *testing.T) {
	t.Run("float64", func(t *testing.T) { testOps[float64](t, 0x1p-52) })
	t.Run("float32", func(t *testing.T) { testOps[float32](t, 0x1p-23) })
}

type countingBLAS struct {
	gonum.Implementation
	calls *int
}

func (b countingBLAS) Dgemm(
	tA, tB blas.Transpose, m, n, k int,
	alpha float64, a []float64, lda int, x []float64, ldx int, beta float64, c []float64, ldc int,
) {
	*b.calls++
	b.Implementation.Dgemm(tA, tB, m, n, k, alpha, a, lda, x, ldx, beta, c, ldc)
}

func TestRegisteredBLASIsUsed(t *testing.T) {
	calls := 0
	defer blas64.Use(blas64.Implementation())
	blas64.Use(countingBLAS{calls: &calls})
	NewOps[float64]().Mul(New[float64](8, 8), 1, New[float64](8, 8), New[float64](8, 8))
	if calls != 1 {
		t.Errorf("%d calls reached the registered BLAS", calls)
	}
}

func TestPositionRunsDownColumns(t *testing.T) {
	for _, side := range []int{1, 2, 7, 400} {
		index := 0
		for j := range side {
			for i := j; i < side; i++ {
				if gotI, gotJ := Position(index, side); gotI != i || gotJ != j {
					t.Fatalf("Position(%d, %d) = %d, %d, want %d, %d", index, side, gotI, gotJ, i, j)
				}
				index++
			}
		}
	}
}

func TestConcurrentProducts(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	const n = blockCols + 9
	a, v := random[float64](rng, n, 150), random[float64](rng, 5, n)
	outer := addProduct(New[float64](n, n), 1, a, a.Transposed())
	var first []float64
	for _, workers := range []int{1, 2, 5} {
		ctx := WithEdge(par.With(context.Background(), par.Resources{Workers: workers}), 20)
		filled, direct, viaT := New[float64](n, n), New[float64](n, n), New[float64](n, n)
		applied, stored := New[float64](5, n), NewLower[float64](ctx, n)
		for _, err := range []error{
			Outer(a).FillLower(ctx, "", stored), Stored(stored).Fill(ctx, "", filled),
			Outer(a).Apply(ctx, "", applied, v),
			Mul(ctx, direct, 1, a, a.Transposed()), MulT(ctx, viaT, 1, a, a),
		} {
			if err != nil {
				t.Fatal(err)
			}
		}
		for i, got := range []Dense{filled, direct, viaT} {
			requireClose(t, fmt.Sprint("product ", i), got, outer, 1e-12)
		}
		requireClose(t, "Apply", applied, addProduct(New[float64](5, n), 1, v, outer), 1e-11)
		if first == nil {
			first = applied.Data
		} else if !slices.Equal(first, applied.Data) {
			t.Errorf("Apply differs between 1 and %d workers", workers)
		}
	}
}

// With many tiles a task takes several, and few targets take the two-sided loop.
func TestApplyAtEveryWidth(t *testing.T) {
	rng, ctx := rand.New(rand.NewPCG(5, 6)), WithEdge(t.Context(), 16)
	for _, n := range []int{1, 100, 300, 531} {
		a := random[float64](rng, n, 3)
		outer, stored := addProduct(New[float64](n, n), 1, a, a.Transposed()), NewLower[float64](ctx, n)
		if err := Outer(a).FillLower(ctx, "", stored); err != nil {
			t.Fatal(err)
		}
		for _, targets := range []int{1, 3, 13, 25} {
			v := random[float64](rng, targets, n)
			for _, source := range []Source{Stored(stored), Outer(a), Held(outer, false)} {
				got := New[float64](targets, n)
				if err := source.Apply(ctx, "", got, v); err != nil {
					t.Fatal(err)
				}
				requireClose(t, "Apply", got, addProduct(New[float64](targets, n), 1, v, outer), 1e-11)
			}
		}
	}
}

func TestStoredEntriesArePickedInAnyOrder(t *testing.T) {
	const n = 70
	rng, ctx := rand.New(rand.NewPCG(7, 8)), WithEdge(t.Context(), 16)
	whole, stored := random[float64](rng, n, n), NewLower[float64](ctx, n)
	if err := Held(whole, true).FillLower(ctx, "", stored); err != nil {
		t.Fatal(err)
	}
	whole.Mirror()
	pick := Stored(stored).NewPicker(ctx)
	for trial := range 50 {
		rows, cols := rng.Perm(n)[:1+rng.IntN(n)], rng.Perm(n)[:1+rng.IntN(n)]
		if trial%2 == 0 {
			slices.Sort(rows)
			slices.Sort(cols)
		}
		got, want := New[float64](len(rows), len(cols)), New[float64](len(rows), len(cols))
		for at := range want.Data {
			want.Data[at] = whole.Row(rows[at/len(cols)])[cols[at%len(cols)]]
		}
		if err := pick(got, rows, cols); err != nil {
			t.Fatal(err)
		}
		requireClose(t, "a pick", got, want, 0)
	}
	if diagonal, err := Stored(stored).Diagonal(ctx); err != nil || !slices.Equal(diagonal, stored.Diagonal()) {
		t.Errorf("the diagonal is %v, with the error %v", diagonal, err)
	}
}

// Gonum cannot start a goroutine without allocating.
func TestGonumStaysOnTheCallersGoroutine(t *testing.T) {
	ops, a, c := registered[float64](), New[float64](200, 200), New[float64](200, 200)
	if allocations := testing.AllocsPerRun(1, func() { ops.Mul(c, 1, a, a); ops.MulT(c, 1, a, a) }); allocations > 0 {
		t.Errorf("two products made %v allocations", allocations)
	}
}

func TestAViewPastTheBorderIsEmpty(t *testing.T) {
	m := New[float64](3, 4)
	m.Data[11] = 1
	m.RowRange(5, 2).Zero()
	m.ColRange(6, 2).Zero()
	if m.Data[11] != 1 {
		t.Error("a view past the border reached the matrix")
	}
}
