package main

import (
	"context"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"runtime"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm"
	"github.com/minnorm/minnorm/internal/chol"
	"github.com/minnorm/minnorm/internal/mnist"
	"github.com/minnorm/minnorm/internal/tile"
)

var (
	ctx         = context.Background()
	digitKernel = minnorm.GaussianKernel{Gamma: mnist.Gamma}
)

func gaussian(rows, cols int) *mat.Dense {
	rng, m := rand.New(rand.NewPCG(uint64(rows), uint64(cols))), mat.NewDense(rows, cols, nil)
	m.Apply(func(int, int, float64) float64 { return rng.NormFloat64() }, m)
	return m
}

// cholesky factorises X·Xᵀ + I in place.
func (b *bench) cholesky() {
	printTimeHeader()
	for _, n := range []int{1000, 2000, 4000, 10000} {
		x, a := gaussian(n, 20), tile.NewLower[float64](ctx, n)
		us := contender{"minnorm", func() result {
			check(tile.Outer(tile.Dense(x.RawMatrix())).FillLower(ctx, "", a))
			for i := range n {
				*a.At(i, i)++
			}
			return timed(func() func() float64 {
				check(chol.Plain(ctx, a, 0))
				return func() float64 { return *a.At(n-1, n-1) }
			})
		}}
		b.compare(fmt.Sprintf("Cholesky, n = %d", n), us, b.peer.contender("dpotrf", []mat.Matrix{x}))
	}
	const n = 4000
	fmt.Printf("\nOpenBLAS's dgemm at n = %d: %.0f GFLOP/s.\n", n,
		2e-9*n*n*n/b.race(b.peer.contender("dgemm", []mat.Matrix{gaussian(n, n)}))[0].Seconds)
}

// oddDigits returns the first n training images, labelled 1 if odd, else 0.
func (b *bench) oddDigits(n int) (x, y mat.Matrix) {
	set, labels := b.train.Head(n), mat.NewVecDense(n, nil)
	for i, digit := range set.Digits {
		labels.SetVec(i, float64(digit%2))
	}
	return set.Images, labels
}

func ourFit(ctx context.Context, k minnorm.Kernel, x, y mat.Matrix) contender {
	return ours(func() func() float64 {
		f := must(minnorm.NewKernelInterpolant(ctx, k, x, y, nil))
		return func() float64 { return mat.Norm(f.Coefficients(), 2) }
	})
}

func (b *bench) fitters(n int) []contender {
	x, y := b.oddDigits(n)
	return []contender{
		ourFit(ctx, digitKernel, x, y),
		b.peer.contender("KernelRidge.fit", []mat.Matrix{x, y}, mnist.Gamma),
		b.peer.contender("tuned SciPy", []mat.Matrix{x, y}, mnist.Gamma),
	}
}

func (b *bench) fit() {
	const n = 4000
	printTimeHeader()
	for _, n := range []int{n, 2 * n} {
		b.compare(fmt.Sprintf("Fit, n = %d", n), b.fitters(n)...)
	}

	x, y := b.oddDigits(n)
	f := must(minnorm.NewKernelInterpolant(ctx, digitKernel, x, y, nil))
	us := ours(func() func() float64 {
		values := must(f.Predict(ctx, b.test.Images))
		return func() float64 { return mat.Norm(values, 2) }
	})
	b.compare(fmt.Sprintf("Predict 10,000 rows, n = %d", n), us,
		b.peer.contender("KernelRidge.predict", []mat.Matrix{x, y, b.test.Images}, mnist.Gamma))
}

func (b *bench) memory() {
	fmt.Println("| Peak memory of a fit | MB | Over n² bytes | Less a copy of the data |\n|---|--:|--:|--:|")
	for _, n := range []int{4000, 8000} {
		squared, data := float64(n*n), 8*784*float64(n)
		for _, c := range b.fitters(n) {
			bytes := c.turn().Bytes
			fmt.Printf("| %s, n = %d | %.0f | %.1f | %.1f |\n",
				c.name, n, bytes/1e6, bytes/squared, (bytes-data)/squared)
		}
	}
}

// smallFit races the few lines of gonum that one would write by hand, which
// compute no residual.
func (b *bench) smallFit() {
	const n, repeats = 50, 500
	repeated := func(name string, fit func() mat.Matrix) contender {
		return contender{name, func() result {
			var start time.Time
			for range 2 { // the first pass warms the heap, as a loop of fits would
				runtime.GC()
				start = time.Now()
				for range repeats {
					fit()
				}
			}
			return result{Seconds: time.Since(start).Seconds() / repeats, Answer: mat.Norm(fit(), 2)}
		}}
	}
	printTimeHeader()
	for _, d := range []int{5, 784} {
		k, x, y := minnorm.GaussianKernel{}, gaussian(n, d), gaussian(n, 1)
		b.compare(fmt.Sprintf("Fit, n = %d, d = %d", n, d), repeated("minnorm", func() mat.Matrix {
			return must(minnorm.NewKernelInterpolant(ctx, k, x, y, nil)).Coefficients()
		}), repeated("plain gonum", func() mat.Matrix { return gonumFit(x, y) }))
	}
}

func gonumFit(x, y *mat.Dense) mat.Matrix {
	var (
		products mat.SymDense
		factor   mat.Cholesky
		coef     mat.Dense
	)
	n, d := x.Dims()
	products.SymOuterK(1, x)
	gram := mat.NewSymDense(n, nil)
	for i := range n {
		for j := i; j < n; j++ {
			gram.SetSym(i, j, math.Exp((2*products.At(i, j)-products.At(i, i)-products.At(j, j))/float64(d)))
		}
	}
	if !factor.Factorize(gram) {
		log.Fatal("gonum found the Gram matrix singular")
	}
	check(factor.SolveTo(&coef, y))
	return &coef
}
