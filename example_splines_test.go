package minnorm_test

import (
	"context"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm"
)

// A thin plate through heights surveyed at map coordinates, in metres.
func ExampleSplineKernel() {
	ctx := context.Background()
	sites := mat.NewDense(5, 2, []float64{
		450_000, 5_400_000,
		450_800, 5_400_000,
		450_000, 5_400_800,
		450_800, 5_400_800,
		450_400, 5_400_400,
	})
	heights := mat.NewVecDense(5, []float64{300, 316, 308, 324, 340})
	f, err := minnorm.NewKernelInterpolant(ctx, minnorm.SplineKernel{}, sites, heights, nil)
	if err != nil {
		log.Fatal(err)
	}
	height, err := f.Predict(ctx, mat.NewDense(1, 2, []float64{450_200, 5_400_400}))
	if err != nil {
		log.Fatal(err)
	}
	trend := f.Trend() // its rows are for 1, x₁ and x₂
	fmt.Printf("%.1f m, on ground that rises by %.2f eastwards and %.2f northwards\n",
		height.At(0, 0), trend.At(1, 0), trend.At(2, 0))
	// Output:
	// 329.2 m, on ground that rises by 0.02 eastwards and 0.01 northwards
}

// Kriging, with a band of two standard deviations. It closes at the data, and opens in the gap.
func ExampleGramFactor_Variance() {
	ctx := context.Background()
	x, y := mat.NewVecDense(6, []float64{0, 1, 2, 3, 8, 9}), mat.NewVecDense(6, []float64{2, 3, 3.5, 3, 1, 1.5})
	o := &minnorm.InterpolantOptions{Intercept: true}
	g, err := minnorm.NewGramFactor(ctx, minnorm.MaternKernel{Nu: 2.5, Gamma: 0.3}, x, o)
	if err != nil {
		log.Fatal(err)
	}
	f, err := g.Interpolate(ctx, y)
	if err != nil {
		log.Fatal(err)
	}
	grid := mat.NewVecDense(9, []float64{2, 3, 4, 5, 6, 7, 8, 9, 10})
	means, err := f.Predict(ctx, grid)
	if err != nil {
		log.Fatal(err)
	}
	variances, err := g.Variance(ctx, grid)
	if err != nil {
		log.Fatal(err)
	}
	scale := mat.Dot(y, f.Coefficients().ColView(0)) / (6 - 1) // σ², from six rows less the intercept
	for i := range grid.Len() {
		mean, reach := means.At(i, 0), 2*math.Sqrt(scale*variances.AtVec(i))
		arm := strings.Repeat("-", int(8*reach+0.5))
		fmt.Printf("x = %2.0f: %.1f ± %.1f %*s\n", grid.AtVec(i), mean, reach, int(8*mean+5.5)+len(arm), arm+"o"+arm)
	}
	// Output:
	// x =  2: 3.5 ± 0.0                                 o
	// x =  3: 3.0 ± 0.0                             o
	// x =  4: 2.1 ± 0.7                 -----o-----
	// x =  5: 1.4 ± 1.3      ----------o----------
	// x =  6: 0.9 ± 1.3  ----------o----------
	// x =  7: 0.8 ± 0.7     ------o------
	// x =  8: 1.0 ± 0.0             o
	// x =  9: 1.5 ± 0.0                 o
	// x = 10: 1.9 ± 0.9             -------o-------
}

// wave has noise of deviation 0.1 about sin x.
func wave(n int) (x, y *mat.VecDense) {
	rng := rand.New(rand.NewPCG(1, 2))
	x, y = mat.NewVecDense(n, nil), mat.NewVecDense(n, nil)
	for i := range n {
		x.SetVec(i, 10*rng.Float64())
		y.SetVec(i, math.Sin(x.AtVec(i))+0.1*rng.NormFloat64())
	}
	return x, y
}

// The likelihood chooses a length scale.
func ExampleGramFactor_LogLikelihood() {
	ctx := context.Background()
	x, y := wave(60)
	for _, gamma := range []float64{0.05, 0.4, 3} {
		k := minnorm.MaternKernel{Nu: 2.5, Gamma: gamma}
		g, err := minnorm.NewGramFactor(ctx, k, x, &minnorm.InterpolantOptions{Ridge: 0.01})
		if err != nil {
			log.Fatal(err)
		}
		logs, err := g.LogLikelihood(ctx, y)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("γ = %v: %.1f\n", gamma, logs[0])
	}
	// Output:
	// γ = 0.05: -962.1
	// γ = 0.4: 23.4
	// γ = 3: -15.7
}

// The wide Gaussian kernel cannot interpolate noise, and that pair alone drops out.
func ExampleSelectKernel() {
	x, y := wave(60)
	kernels := []minnorm.Kernel{minnorm.LaplaceKernel{}, minnorm.GaussianKernel{Gamma: 0.2}, minnorm.SplineKernel{}}
	s, err := minnorm.SelectKernel(context.Background(), kernels, x, y, []float64{0, 0.01, 1}, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.3f\n", mat.Formatted(s.Errors))
	fmt.Printf("%#v at ridge %v\n", s.Best.Kernel(), s.Best.Ridge())
	// Output:
	// ⎡0.022  0.021  0.035⎤
	// ⎢ +Inf  0.013  0.032⎥
	// ⎣0.057  0.021  0.015⎦
	// minnorm.GaussianKernel{Gamma:0.2} at ridge 0.01
}

// A weighted line, whose last row is known to be wrong.
func ExampleInterpolantOptions() {
	years := mat.NewVecDense(5, []float64{2020, 2021, 2022, 2023, 2024})
	sales := mat.NewVecDense(5, []float64{10, 12, 15, 16, 999})
	f, err := minnorm.NewMinL2Interpolant(context.Background(), years, sales, &minnorm.InterpolantOptions{
		LeastSquares: true,
		Intercept:    true,
		RowWeights:   mat.NewVecDense(5, []float64{1, 1, 2, 4, 0}),
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.1f + %.3f·year\n", f.Intercept(), f.Weights().AtVec(0))
	// Output:
	// -3972.8 + 1.972·year
}

// A surface through 20,000 noisy heights, with its slopes. No option is needed for the size: from a few
// thousand rows of two or three columns, the time and the memory grow in proportion to the rows.
func ExampleSplineKernel_terrain() {
	ctx, rng := context.Background(), rand.New(rand.NewPCG(1, 1))
	const n = 20_000
	sites, heights := mat.NewDense(n, 2, nil), mat.NewVecDense(n, nil)
	for i := range n {
		east, north := 10_000*rng.Float64(), 10_000*rng.Float64()
		sites.SetRow(i, []float64{450_000 + east, 5_400_000 + north})
		heights.SetVec(i, 300+100*math.Sin(east/1000)+0.05*north+rng.NormFloat64())
	}
	o := &minnorm.InterpolantOptions{Ridge: 1e5} // in square metres, as the kernel is
	f, err := minnorm.NewKernelInterpolant(ctx, minnorm.SplineKernel{}, sites, heights, o)
	if err != nil {
		log.Fatal(err)
	}
	ridgeTop := mat.NewDense(1, 2, []float64{450_000 + 500*math.Pi, 5_404_000})
	height, err := f.Predict(ctx, ridgeTop)
	if err != nil {
		log.Fatal(err)
	}
	slopes, err := f.Gradient(ctx, ridgeTop, 0)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.0f m, rising by %.2f northwards\n", height.At(0, 0), slopes.At(0, 1))
	// Output:
	// 600 m, rising by 0.05 northwards
}

// A smoothing spline on timestamps, with its ridge chosen by leave-one-out. Each fit takes linear time.
func ExampleSplineKernel_series() {
	ctx, rng := context.Background(), rand.New(rand.NewPCG(1, 1))
	const n, midnight, day = 10_000, 1_700_006_400, 86_400
	times, readings := mat.NewVecDense(n, nil), mat.NewVecDense(n, nil)
	for i := range n {
		seconds := math.Round(7 * day * rng.Float64()) // in no order, and with ties
		times.SetVec(i, midnight+seconds)
		readings.SetVec(i, 15-5*math.Cos(2*math.Pi*seconds/day)+0.3*rng.NormFloat64())
	}
	cubic, ridges := []minnorm.Kernel{minnorm.SplineKernel{Power: 3}}, []float64{1e9, 1e11, 1e13, 1e15}
	s, err := minnorm.SelectKernel(ctx, cubic, times, readings, ridges, nil)
	if err != nil {
		log.Fatal(err)
	}
	noon, err := s.Best.Predict(ctx, mat.NewVecDense(1, []float64{midnight + 3.5*day}))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.0f °C at noon\n", noon.At(0, 0))
	// Output:
	// 20 °C at noon
}
