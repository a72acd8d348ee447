package main

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm"
)

// A regression is a job for the solvers.
type regression struct {
	name   string
	kernel minnorm.Kernel
	x, y   mat.Matrix
}

// cube has rows in the unit cube, and y = sin(3Σx/√d) + 0.1·noise.
func cube(n, d int) regression {
	rng, x, y := rand.New(rand.NewPCG(uint64(n), uint64(d))), mat.NewDense(n, d, nil), mat.NewVecDense(n, nil)
	x.Apply(func(int, int, float64) float64 { return rng.Float64() }, x)
	for i := range n {
		y.SetVec(i, math.Sin(3*floats.Sum(x.RawRowView(i))/math.Sqrt(float64(d)))+0.1*rng.NormFloat64())
	}
	return regression{name: fmt.Sprintf("Cube, %d×%d", n, d), kernel: minnorm.LaplaceKernel{Gamma: 1}, x: x, y: y}
}

func (b *bench) digits(n int) regression {
	set := b.train.Head(n)
	return regression{name: fmt.Sprintf("MNIST, %d", n), kernel: digitKernel, x: set.Images, y: set.OneHot()}
}

var solverNames = []string{"AutoSolver", "DirectSolver", "IterativeSolver", "MatrixFreeSolver"}

// solved races the solvers, and returns their fits too.
func (b *bench) solved(
	ctx context.Context, r regression, tol float64, solvers ...minnorm.Solver,
) ([]result, []*minnorm.KernelInterpolant) {
	fits, contenders := make([]*minnorm.KernelInterpolant, len(solvers)), make([]contender, len(solvers))
	for i, solver := range solvers {
		o := &minnorm.InterpolantOptions{Solver: solver, Tol: tol}
		contenders[i] = ours(func() func() float64 {
			fits[i] = must(minnorm.NewKernelInterpolant(ctx, r.kernel, r.x, r.y, o))
			return fits[i].Residual
		})
	}
	return b.race(contenders...), fits
}

func printSolverHeader() {
	fmt.Println("| Job | Solver | Time | Speed-up | Peak MB | Passes | Residual | Condition |\n" +
		"|---|---|--:|--:|--:|--:|--:|--:|")
}

// solverRows prints each solver's fit at the default Tol, with its speed-up over the first.
func (b *bench) solverRows(ctx context.Context, r regression, solvers ...minnorm.Solver) []*minnorm.KernelInterpolant {
	results, fits := b.solved(ctx, r, 0, solvers...)
	for i, f := range fits {
		speedUp := ""
		if i > 0 {
			speedUp = fmt.Sprintf("%.2f×", results[0].Seconds/results[i].Seconds)
		}
		fmt.Printf("| %s | `%s` | %s | %s | %.0f | %d | %.0e | %.1e |\n", r.name, solverNames[solvers[i]],
			duration(results[i].Seconds), speedUp, results[i].Bytes/1e6, f.Passes(), f.Residual(), f.Condition())
	}
	return fits
}

func (b *bench) largeFits() {
	printSolverHeader()
	b.solverRows(ctx, b.digits(20_000), minnorm.DirectSolver, minnorm.IterativeSolver)
	b.solverRows(ctx, cube(20_000, 3), minnorm.DirectSolver, minnorm.IterativeSolver, minnorm.MatrixFreeSolver)
	b.solverRows(ctx, cube(100_000, 3), minnorm.MatrixFreeSolver)
}

func (b *bench) allDigits() {
	printSolverHeader()
	f := b.solverRows(ctx, b.digits(60_000), minnorm.IterativeSolver)[0]
	fmt.Printf("\nThe fit has %d test errors.\n", b.test.Errors(must(f.Predict(ctx, b.test.Images))))
}

// auto compares AutoSolver's choice with both stored routes, at its own accuracy.
func (b *bench) auto() {
	fmt.Println("| Job | Auto | Its passes | Direct | Iterative | Auto over the better |\n|---|--:|--:|--:|--:|--:|")
	for _, job := range []func(n int) regression{
		func(n int) regression { return cube(n, 3) },
		func(n int) regression { return cube(n, 20) },
		b.digits,
	} {
		for _, n := range []int{1000, 3000, 5000, 10_000, 15_000} {
			r := job(n)
			results, fits := b.solved(ctx, r, 1e-10, minnorm.AutoSolver, minnorm.DirectSolver, minnorm.IterativeSolver)
			auto, direct, iterative := results[0].Seconds, results[1].Seconds, results[2].Seconds
			fmt.Printf("| %s | %s | %d | %s | %s | %.2f |\n",
				r.name, duration(auto), fits[0].Passes(), duration(direct), duration(iterative),
				auto/min(direct, iterative))
		}
	}
}
