package minnorm_test

import (
	"context"
	"fmt"
	"log"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm"
)

// The columns are a flat's area, the year it was built, and a timestamp that says nothing. One year
// in ten is missing. A flat of 80 m² from 1995 is worth 337,000 on average, give or take 10,000.
func ExampleAdaptiveRegressor() {
	const n = 300
	ctx, rng := context.Background(), rand.New(rand.NewPCG(1, 2))
	x, prices := mat.NewDense(n, 3, nil), mat.NewVecDense(n, nil)
	for i := range n {
		area, year := 30+120*rng.Float64(), float64(1950+rng.IntN(70))
		prices.SetVec(i, 4000*area*(1+math.Pow((year-1980)/65, 2))+10_000*rng.NormFloat64())
		if i%10 == 0 {
			year = math.NaN()
		}
		x.SetRow(i, []float64{area, year, 1.7e9 + 3e7*rng.Float64()})
	}

	model, err := minnorm.NewAdaptiveRegressor(ctx, x, prices, nil)
	if err != nil {
		log.Fatal(err)
	}
	low, high, err := model.Interval(ctx, mat.NewDense(1, 3, []float64{80, 1995, 1.71e9}), 0.9)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("the interval holds 337,000:", low.At(0, 0) < 337_000 && 337_000 < high.At(0, 0))
	fmt.Printf("the timestamp's relevance: %.1f\n", model.Relevance()[2])
	// Output:
	// the interval holds 337,000: true
	// the timestamp's relevance: 0.0
}

// A part fails if it runs too hot for its speed.
func ExampleAdaptiveClassifier() {
	const n, works, fails = 200, 0, 1
	ctx, rng := context.Background(), rand.New(rand.NewPCG(1, 2))
	x, labels := mat.NewDense(n, 2, nil), make([]int, n)
	for i := range n {
		kelvin, rpm := 300+100*rng.Float64(), 1000+9000*rng.Float64()
		if x.SetRow(i, []float64{kelvin, rpm}); kelvin+rpm/100 > 410 {
			labels[i] = fails
		}
	}

	model, err := minnorm.NewAdaptiveClassifier(ctx, x, labels, nil)
	if err != nil {
		log.Fatal(err)
	}
	p, err := model.Probabilities(ctx, mat.NewDense(2, 2, []float64{320, 2000, 380, 8000}))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("the cool part works with probability %.1f, and the hot one with %.1f\n", p.At(0, works), p.At(1, works))
	// Output: the cool part works with probability 1.0, and the hot one with 0.0
}

// A diagonal metric gives each column its own length scale: here ten years, and 50,000 in price.
func ExampleMetricKernel() {
	metric := mat.NewDiagDense(2, []float64{1.0 / 10, 1.0 / 50_000})
	k, err := minnorm.NewMetricKernel(minnorm.LaplaceKernel{Gamma: 1}, metric)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.4f is exp(−5)\n", k.Eval([]float64{1990, 300_000}, []float64{2020, 500_000}))
	// Output: 0.0067 is exp(−5)
}

// The slopes of a thin plate through samples of the surface x₁² + 3x₂.
func ExampleKernelInterpolant_Gradient() {
	const side = 15
	ctx, x, y := context.Background(), mat.NewDense(side*side, 2, nil), mat.NewVecDense(side*side, nil)
	for i := range side * side {
		east, north := float64(i%side)/7, float64(i/side)/7
		x.SetRow(i, []float64{east, north})
		y.SetVec(i, east*east+3*north)
	}
	f, err := minnorm.NewKernelInterpolant(ctx, minnorm.SplineKernel{}, x, y, nil)
	if err != nil {
		log.Fatal(err)
	}
	slopes, err := f.Gradient(ctx, mat.NewDense(1, 2, []float64{0.75, 1.1}), 0)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.2f\n", slopes.RawRowView(0))
	// Output: [1.50 3.00]
}
