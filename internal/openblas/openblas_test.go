package openblas

import (
	"math"
	"math/rand/v2"
	"sync/atomic"
	"testing"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas32"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/blas/gonum"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/netlib/blas/netlib"

	"github.com/minnorm/minnorm"
)

// counting is OpenBLAS, with a count of its products' operations.
type counting struct {
	netlib.Implementation
	double, single atomic.Int64
}

func (c *counting) Dgemm(
	tA, tB blas.Transpose, m, n, k int,
	alpha float64, a []float64, lda int, b []float64, ldb int, beta float64, dst []float64, ldc int,
) {
	c.double.Add(2 * int64(m*n*k))
	c.Implementation.Dgemm(tA, tB, m, n, k, alpha, a, lda, b, ldb, beta, dst, ldc)
}

func (c *counting) Sgemm(
	tA, tB blas.Transpose, m, n, k int,
	alpha float32, a []float32, lda int, b []float32, ldb int, beta float32, dst []float32, ldc int,
) {
	c.single.Add(2 * int64(m*n*k))
	c.Implementation.Sgemm(tA, tB, m, n, k, alpha, a, lda, b, ldb, beta, dst, ldc)
}

func register(tb testing.TB, double blas.Float64, single blas.Float32) {
	blas64.Use(double)
	blas32.Use(single)
	tb.Cleanup(func() {
		blas64.Use(gonum.Implementation{})
		blas32.Use(gonum.Implementation{})
	})
}

func sample(tb testing.TB, n, d int) *minnorm.RegressionSample {
	s, err := minnorm.RegressionModel{Noise: 1}.Sample(n, d, rand.NewPCG(1, 2))
	if err != nil {
		tb.Fatal(err)
	}
	return s
}

func fit(tb testing.TB, s *minnorm.RegressionSample) *mat.Dense {
	f, err := minnorm.NewKernelInterpolant(tb.Context(), minnorm.GaussianKernel{}, s.X, s.Y, nil)
	if err != nil {
		tb.Fatal(err)
	}
	return f.Coefficients()
}

func TestARegisteredBLASDoesTheWork(t *testing.T) {
	const n, d = 2000, 30
	s, factorisation := sample(t, n, d), math.Pow(n, 3)/3
	want := fit(t, s)
	for _, both := range []bool{false, true} {
		c := new(counting)
		single, counter := blas.Float32(gonum.Implementation{}), &c.double
		if both {
			single, counter = c, &c.single
		}
		register(t, c, single)
		got := fit(t, s)
		// The rest is in triangular solves and the diagonal tiles.
		if share := float64(counter.Load()) / factorisation; share < 0.75 || !mat.EqualApprox(got, want, 1e-9) {
			t.Errorf("with float32 registered: %v, OpenBLAS's products did %.2f of a factorisation; a₀ is %v, want %v",
				both, share, got.At(0, 0), want.At(0, 0))
		}
	}
}

func BenchmarkFit(b *testing.B) {
	s := sample(b, 4000, 784)
	run := func(b *testing.B) {
		for b.Loop() {
			fit(b, s)
		}
	}
	b.Run("our kernels", run)
	register(b, netlib.Implementation{}, netlib.Implementation{})
	b.Run("OpenBLAS", run)
}
