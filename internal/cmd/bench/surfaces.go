package main

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm"
	"github.com/minnorm/minnorm/internal/cmd/terrain"
)

// million times the multipole route. The peer fits each point's 50 neighbours alone, which is another
// function, so the answers differ.
func (b *bench) million() {
	const n, ridge = 1_000_000, 0.01
	o := &minnorm.InterpolantOptions{Ridge: ridge}
	fit := func(r regression) *minnorm.KernelInterpolant {
		return must(minnorm.NewKernelInterpolant(ctx, minnorm.SplineKernel{}, r.x, r.y, o))
	}
	r, tenth, z := cube(n, 2), cube(n/10, 2), cube(n+1, 2).x
	results := b.race(
		ours(func() func() float64 { return fit(tenth).Residual }),
		ours(func() func() float64 { return fit(r).Residual }),
		ours(func() func() float64 {
			values := must(fit(r).Predict(ctx, z))
			return func() float64 { return mat.Norm(values, 2) }
		}),
		b.peer.contender("RBFInterpolator(neighbors=50)", []mat.Matrix{r.x, r.y, z, mat.NewVecDense(n+1, nil)}, ridge),
		ours(func() func() float64 { return must(minnorm.NewAdaptiveRegressor(ctx, r.x, r.y, nil)).Residual }),
	)
	fmt.Println("| Job | Time | Peak MB |\n|---|--:|--:|")
	for i, job := range []string{
		"Thin plate, fit to 100,000", "Fit to a million", "The same, and a million values",
		"The same by RBFInterpolator(neighbors=50)", "NewAdaptiveRegressor",
	} {
		fmt.Printf("| %s | %s | %.0f |\n", job, duration(results[i].Seconds), results[i].Bytes/1e6)
	}
}

func (b *bench) millionInSpace() {
	printSolverHeader()
	b.solverRows(ctx, cube(1_000_000, 3), minnorm.AutoSolver)
}

// terrain predicts half of the cells of a real elevation model from the other half.
func (b *bench) terrain() {
	grid := must(terrain.Load("testdata"))
	train, test := grid.Split()
	x, y := grid.Survey(train)
	z, truth := grid.Survey(test)
	distance := func(values *mat.Dense) func() float64 {
		return func() float64 {
			values.Sub(values, truth)
			return mat.Norm(values, 2)
		}
	}
	var adapted *minnorm.AdaptiveRegressor
	results := b.race(
		ours(func() func() float64 {
			return distance(must(must(minnorm.NewKernelInterpolant(ctx, minnorm.SplineKernel{}, x, y, nil)).Predict(ctx, z)))
		}),
		ours(func() func() float64 {
			adapted = must(minnorm.NewAdaptiveRegressor(ctx, x, y, nil))
			return distance(must(adapted.Predict(ctx, z)))
		}),
		b.peer.contender("RBFInterpolator(neighbors=50)", []mat.Matrix{x, y, z, truth}, 0),
	)
	fmt.Println("| Model | Time | Error |\n|---|--:|--:|")
	for i, model := range []string{"Thin plate", "AdaptiveRegressor", "RBFInterpolator(neighbors=50)"} {
		fmt.Printf("| %s | %s | %.2f m |\n",
			model, duration(results[i].Seconds), results[i].Answer/math.Sqrt(float64(truth.Len())))
	}
	low, high, err := adapted.Interval(ctx, z, 0.9)
	check(err)
	covered := 0
	for i := range truth.Len() {
		if low.At(i, 0) <= truth.AtVec(i) && truth.AtVec(i) <= high.At(i, 0) {
			covered++
		}
	}
	fmt.Printf("\nThe 90%% intervals hold %.1f%% of the heights.\n", 100*float64(covered)/float64(truth.Len()))
}
