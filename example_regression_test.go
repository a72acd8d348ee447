package minnorm_test

import (
	"context"
	"fmt"
	"log"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm"
)

func ExamplePredictRisk() {
	const n, d = 500, 60
	kernel := minnorm.NTK{}
	model := minnorm.RegressionModel{Law: minnorm.SphereLaw{}, Target: minnorm.Monomials{0, 1}, Noise: 1}
	predicted, err := minnorm.PredictRisk(kernel, model, n, d, 0)
	if err != nil {
		log.Fatal(err)
	}

	src := rand.NewPCG(1, 2)
	train, err := model.Sample(n, d, src)
	if err != nil {
		log.Fatal(err)
	}
	test, err := model.Sample(1000, d, src)
	if err != nil {
		log.Fatal(err)
	}
	measured, err := minnorm.MeasureRisk(context.Background(), kernel, model, train.X, test.X, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("predicted %.3f, measured %.3f\n", predicted.Total, measured.Total)
	// Output:
	// predicted 0.245, measured 0.245
}

// The peaks come where n is about the number of polynomials of some degree.
func ExampleRiskTurns() {
	model := minnorm.RegressionModel{Law: minnorm.SphereLaw{}, Noise: 1}
	turns, err := minnorm.RiskTurns(context.Background(), minnorm.ExpKernel{Scale: 0.1}, model, 1000, 0)
	if err != nil {
		log.Fatal(err)
	}
	for _, turn := range turns {
		if turn.Peak && turn.D > 10 {
			fmt.Printf("d = %d: risk %.2f\n", turn.D, turn.Risk.Total)
		}
	}
	// Output:
	// d = 16: risk 3.79
	// d = 42: risk 2.50
	// d = 949: risk 1.76
}

func ExampleRateExponent() {
	for degree := 1; degree <= 3; degree++ {
		_, valley := minnorm.RateTurns(degree)
		fmt.Printf("at d = n^%.3f, risk ≲ n^−%.3f\n", valley, minnorm.RateExponent(valley))
	}
	// Output:
	// at d = n^0.667, risk ≲ n^−0.333
	// at d = n^0.400, risk ≲ n^−0.200
	// at d = n^0.286, risk ≲ n^−0.143
}

// The NTK has no odd harmonics past the first.
func ExampleNewKernelSpectrum() {
	s, err := minnorm.NewKernelSpectrum(minnorm.NTK{}, minnorm.SphereLaw{}, 10)
	if err != nil {
		log.Fatal(err)
	}
	for degree, e := range s.Degrees[:5] {
		fmt.Printf("degree %d: %3.0f harmonics, mass %.4f\n", degree, e.Multiplicity, e.Mass)
	}
	// Output:
	// degree 0:   1 harmonics, mass 0.1004
	// degree 1:  10 harmonics, mass 0.3750
	// degree 2:  54 harmonics, mass 0.1941
	// degree 3: 210 harmonics, mass 0.0000
	// degree 4: 660 harmonics, mass 0.0292
}

// One strong column carries the signal, and many weak ones absorb the noise.
func ExamplePredictLinearRisk() {
	const n = 100
	for _, p := range []int{120, 10_000} {
		variances, theta := mat.NewVecDense(p, nil), mat.NewVecDense(p, nil)
		for j := range p {
			variances.SetVec(j, 1/float64(p))
		}
		variances.SetVec(0, 1)
		theta.SetVec(0, 1)
		risk, err := minnorm.PredictLinearRisk(variances, theta, 1, n, 0)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("p = %d: risk %.2f\n", p, risk.Total)
	}
	// Output:
	// p = 120: risk 5.01
	// p = 10000: risk 0.02
}

func ExampleDoubleDescent() {
	for _, p := range []int64{50, 95, 105, 400} {
		risk, err := minnorm.DoubleDescent(100, p, 1, 0.5)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("p = %d: %.2f\n", p, risk.Total)
	}
	// Output:
	// p = 50: 0.26
	// p = 95: 5.94
	// p = 105: 6.30
	// p = 400: 0.83
}

// The eigenvalue falls like d^−2.
func ExampleNewRestrictedLowerIsometry() {
	for _, d := range []int{10, 30} {
		s, err := minnorm.RegressionModel{}.Sample(2*(d+1)*(d+2), d, rand.NewPCG(1, 2))
		if err != nil {
			log.Fatal(err)
		}
		r, err := minnorm.NewRestrictedLowerIsometry(context.Background(), minnorm.ExpKernel{}, s.X, 2)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("rank %d of %d, λ = %.1e, d²·λ = %.2f\n", r.Rank, r.Features, r.Min, r.Scaled)
	}
	// Output:
	// rank 66 of 66, λ = 2.1e-03, d²·λ = 0.21
	// rank 496 of 496, λ = 2.6e-04, d²·λ = 0.24
}

func ExampleNewFiniteNTK() {
	x, z := []float64{1, 0}, []float64{1, 1}
	for _, width := range []int{100, 100_000} {
		network, err := minnorm.NewFiniteNTK(width, 2, rand.NewPCG(1, 2))
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("width %d: %.2f\n", width, network.Eval(x, z))
	}
	fmt.Printf("the limit: %.2f\n", minnorm.NTK{}.Eval(x, z))
	// Output:
	// width 100: 0.30
	// width 100000: 0.46
	// the limit: 0.45
}

// Interpolating with exp(t) is like linear regression with the ridge e − 2.
func ExampleImplicitRidge() {
	l, err := minnorm.ImplicitRidge(minnorm.ExpKernel{}, mat.NewVecDense(4, []float64{1, 1, 1, 1}))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.4f\n", l.Ridge)
	// Output: 0.7183
}

// The direction picks the feature x₁.
func ExampleRestrictedLowerIsometry_SmallBall() {
	ctx := context.Background()
	s, err := minnorm.RegressionModel{}.Sample(10_000, 2, rand.NewPCG(1, 2))
	if err != nil {
		log.Fatal(err)
	}
	r, err := minnorm.NewRestrictedLowerIsometry(ctx, minnorm.ExpKernel{}, s.X, 1)
	if err != nil {
		log.Fatal(err)
	}
	probability, bound, err := r.SmallBall(ctx, minnorm.GaussianLaw{}, mat.NewVecDense(3, []float64{0, 1, 0}), 0.25)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.2f ≥ %.2f\n", probability, bound)
	// Output:
	// 0.63 ≥ 0.19
}
