package minnorm_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math"
	"math/rand/v2"

	"github.com/minnorm/minnorm"
)

// A pilot of 300 rows forecasts a fit to four times as many, and flags one to a hundred times.
func ExampleNewLearningCurve() {
	ctx, src, kernel := context.Background(), rand.NewPCG(1, 2), minnorm.LaplaceKernel{}
	model := minnorm.RegressionModel{Target: minnorm.Monomials{0, 1, 1}, Noise: 1}
	pilot, err := model.Sample(300, 8, src)
	if err != nil {
		log.Fatal(err)
	}
	curve, err := minnorm.NewLearningCurve(ctx, kernel, pilot.X, pilot.Y, src, nil)
	if err != nil {
		log.Fatal(err)
	}
	for _, n := range []int64{300, 1200, 30_000} {
		f, err := curve.At(n)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("n = %d: %.2f, from %.2f to %.2f; unstable: %t\n", n, f.MSE, f.Low, f.High, f.Unstable)
	}
	rows, err := curve.RowsFor(1.4)
	fmt.Println("rows for an error of 1.4:", rows, err)
	_, err = curve.RowsFor(0.1)
	fmt.Println("0.1 is out of reach:", errors.Is(err, minnorm.ErrInconclusive))
	// Output:
	// n = 300: 1.38, from 1.15 to 1.66; unstable: false
	// n = 1200: 1.06, from 0.79 to 1.41; unstable: false
	// n = 30000: 0.65, from 0.29 to 1.48; unstable: true
	// rows for an error of 1.4: 282 <nil>
	// 0.1 is out of reach: true
}

// Rows of unequal lengths raise the peak.
func ExamplePredictRisk_laws() {
	laws := []minnorm.Law{minnorm.SphereLaw{}, minnorm.UniformLaw{}, minnorm.GaussianLaw{}, minnorm.StudentLaw{Nu: 10}}
	for _, law := range laws {
		risk, err := minnorm.PredictRisk(minnorm.ExpKernel{Scale: 0.1}, minnorm.RegressionModel{Law: law}, 1000, 16, 0)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%T: noise gain %.1f\n", law, risk.NoiseGain)
	}
	// Output:
	// minnorm.SphereLaw: noise gain 3.8
	// minnorm.UniformLaw: noise gain 5.8
	// minnorm.GaussianLaw: noise gain 11.4
	// minnorm.StudentLaw: noise gain 16.6
}

// With eigenvalues 1/i², overfitting is tempered: the gain tends to 1, and a ridge helps.
func ExampleSpectralModel() {
	const n = 200
	m := minnorm.SpectralModel{Noise: 0.5}
	for i := 1.0; i <= 20_000; i++ {
		m.Modes = append(m.Modes, minnorm.Mode{Eigenvalue: math.Pow(i, -2), Signal: math.Pow(i, -2)})
	}
	interpolating, err := m.Risk(n, 0)
	if err != nil {
		log.Fatal(err)
	}
	ridge, best, err := m.BestRidge(n)
	if err != nil {
		log.Fatal(err)
	}
	r, R, err := m.EffectiveRanks(n)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("no ridge: gain %.2f, risk %.3f\n", interpolating.NoiseGain, interpolating.Total)
	fmt.Printf("ridge %.2f: gain %.2f, risk %.3f\n", ridge, best.NoiseGain, best.Total)
	fmt.Printf("effective ranks past n: %.0f and %.0f\n", r, R)
	// Output:
	// no ridge: gain 1.00, risk 0.263
	// ridge 0.25: gain 0.11, risk 0.061
	// effective ranks past n: 199 and 590
}

// The risk peaks where there are as many features as rows, and then falls again.
func ExampleNewRandomFeatures() {
	const n, d = 400, 20
	src := rand.NewPCG(1, 2)
	model := minnorm.RegressionModel{Law: minnorm.SphereLaw{}, Target: minnorm.Monomials{0.5, 1, 1}, Noise: 0.5}
	train, err := model.Sample(n, d, src)
	if err != nil {
		log.Fatal(err)
	}
	test, err := model.Sample(1000, d, src)
	if err != nil {
		log.Fatal(err)
	}
	for _, width := range []int{100, 300, 500, 2000} {
		k, err := minnorm.NewRandomFeatures(minnorm.ReLUKernel{}, width, d, src)
		if err != nil {
			log.Fatal(err)
		}
		predicted, err := minnorm.PredictRisk(k, model, n, d, 0)
		if err != nil {
			log.Fatal(err)
		}
		options := &minnorm.InterpolantOptions{LeastSquares: true}
		measured, err := minnorm.MeasureRisk(context.Background(), k, model, train.X, test.X, options)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%d features: %.2f on average, %.2f in this draw\n", width, predicted.Total, measured.Total)
	}
	// Output:
	// 100 features: 0.98 on average, 0.99 in this draw
	// 300 features: 1.46 on average, 1.30 in this draw
	// 500 features: 1.68 on average, 1.68 in this draw
	// 2000 features: 0.33 on average, 0.34 in this draw
}
