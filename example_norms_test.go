package minnorm_test

import (
	"context"
	"fmt"
	"log"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/minnorm/minnorm"
)

// One equation, θ₁ + 2θ₂ = 6, and its solutions from the sparsest to the most even.
func ExampleNewMinLqInterpolant() {
	x, y := mat.NewDense(1, 2, []float64{1, 2}), mat.NewVecDense(1, []float64{6})
	for _, q := range []float64{1, 1.5, 2, math.Inf(1)} {
		f, err := minnorm.NewMinLqInterpolant(context.Background(), q, x, y, nil)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("q = %v: θ = %.3f\n", q, f.Weights().RawVector().Data)
	}
	// Output:
	// q = 1: θ = [0.000 3.000]
	// q = 1.5: θ = [0.667 2.667]
	// q = 2: θ = [1.200 2.400]
	// q = +Inf: θ = [2.000 2.000]
}

// With noise, some penalty beats interpolation. The limit says so without any data.
func ExampleLassoPath() {
	const n, p = 200, 400
	model := minnorm.LinearModel{Rho: 2, Noise: 1, Spectrum: minnorm.SparseSignal(0.05)}
	s, err := model.Sample(n, p, rand.NewPCG(1, 2))
	if err != nil {
		log.Fatal(err)
	}
	penalties := []float64{100, 20, 0}
	path, err := minnorm.LassoPath(context.Background(), s.X, s.Y, penalties, nil)
	if err != nil {
		log.Fatal(err)
	}
	scale, _ := minnorm.LqScales(1, n, p)
	for i, f := range path {
		risk, err := s.Risk(f.Weights())
		if err != nil {
			log.Fatal(err)
		}
		limit, err := minnorm.MinLqRisk(model, 1, float64(p)/n, scale*penalties[i])
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("Penalty %3v: %3d weights and risk %.2f; in the limit %3.0f and %.2f\n",
			penalties[i], len(f.Support()), risk, p*limit.ActiveShare, limit.Risk)
	}
	// Output:
	// Penalty 100:   7 weights and risk 3.33; in the limit   7 and 3.54
	// Penalty  20:  65 weights and risk 0.39; in the limit  63 and 0.72
	// Penalty   0: 200 weights and risk 1.75; in the limit 200 and 2.06
}

// After its peak at p = n, the risk of basis pursuit falls, rises and falls again.
func ExampleMinLqRisk() {
	model := minnorm.LinearModel{Rho: 1, Noise: 1, Spectrum: minnorm.SparseSignal(0.01)}
	for _, psi := range []float64{1.5, 4.6, 39, 10_000} {
		limit, err := minnorm.MinLqRisk(model, 1, psi, 0)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("p/n = %v: %.3f\n", psi, limit.Risk)
	}
	// Output:
	// p/n = 1.5: 2.576
	// p/n = 4.6: 0.993
	// p/n = 39: 1.460
	// p/n = 10000: 1.227
}

func ExampleRecoveryThreshold() {
	fmt.Printf("50 weights among 500 need about %.0f rows\n", 500*minnorm.RecoveryThreshold(50.0/500))
	// Output:
	// 50 weights among 500 need about 164 rows
}

// No line separates these classes, so the margin must be soft.
func ExampleMarginOptions_cost() {
	x := mat.NewDense(6, 1, []float64{1, 2, 4, 3, 5, 6})
	y := mat.NewVecDense(6, []float64{-1, -1, -1, 1, 1, 1})
	c, err := minnorm.NewMinL2Classifier(context.Background(), x, y, &minnorm.MarginOptions{Cost: 1, Intercept: true})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("boundary at %.2f; rows on or within the margin: %v\n",
		-c.Intercept()/c.Weights().AtVec(0), c.MarginRows())
	// Output:
	// boundary at 3.50; rows on or within the margin: [1 2 3 4]
}

// A mixture with a tenth of its labels flipped, fitted in three norms.
func ExampleMinLqLimit() {
	const n, p = 200, 400
	model := minnorm.ClassificationModel{Mixture: true, Rho: 2, Flip: 0.1}
	s, err := model.Sample(n, p, rand.NewPCG(1, 2))
	if err != nil {
		log.Fatal(err)
	}
	for _, q := range []float64{1, 2, math.Inf(1)} {
		c, err := minnorm.NewMinLqClassifier(context.Background(), q, s.X, s.Y, nil)
		if err != nil {
			log.Fatal(err)
		}
		limit, err := minnorm.MinLqLimit(model, q, float64(p)/n)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("q = %v: margin %.3g; in the limit %.3g, with test error %.3f\n",
			q, c.Margin(), limit.Margin(p), limit.TestError)
	}
	// Output:
	// q = 1: margin 0.128; in the limit 0.115, with test error 0.303
	// q = 2: margin 1.5; in the limit 1.42, with test error 0.255
	// q = +Inf: margin 20.5; in the limit 20.2, with test error 0.276
}

// With Q = 2, boosting is gradient descent, and tends to the support vector machine.
func ExampleBoostOptions_q() {
	x, y := mat.NewDense(2, 2, []float64{2, 0, 0, -1}), mat.NewVecDense(2, []float64{1, -1})
	b, err := minnorm.NewBoost(x, y, &minnorm.BoostOptions{Q: 2, Shrinkage: 0.01})
	if err != nil {
		log.Fatal(err)
	}
	if err := b.Run(context.Background(), minnorm.UntilMargin(0.01)); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("the best margin, %.3f, is from %.3f to %.3f\n", 2/math.Sqrt(5), b.Margin(), b.MarginBound())
	// Output:
	// the best margin, 0.894, is from 0.885 to 0.894
}

// One row in twenty-five is positive. Without weights, it is cheapest to miss them all.
func ExampleBalancedWeights() {
	ctx, rng := context.Background(), rand.New(rand.NewPCG(1, 1))
	const n = 500
	x, y := mat.NewDense(n, 2, nil), mat.NewVecDense(n, nil)
	for i := range n {
		label, shift := -1.0, 0.0
		if i%25 == 0 {
			label, shift = 1, 1
		}
		x.SetRow(i, []float64{shift + rng.NormFloat64(), shift + rng.NormFloat64()})
		y.SetVec(i, label)
	}
	balanced, err := minnorm.BalancedWeights(y)
	if err != nil {
		log.Fatal(err)
	}
	for _, weights := range []mat.Vector{nil, balanced} {
		o := &minnorm.MarginOptions{Cost: 1, Intercept: true, RowWeights: weights}
		c, err := minnorm.NewMinL2Classifier(ctx, x, y, o)
		if err != nil {
			log.Fatal(err)
		}
		labels, err := c.Predict(x)
		if err != nil {
			log.Fatal(err)
		}
		found := 0
		for i := 0; i < n; i += 25 {
			if labels.AtVec(i) > 0 {
				found++
			}
		}
		fmt.Println(found, "of 20 positives")
	}
	// Output:
	// 0 of 20 positives
	// 15 of 20 positives
}

// The second column is in units a million times as small as the others'. Weighting each column by its
// standard deviation makes the lasso ignore that.
func ExampleSelectLasso() {
	ctx, rng := context.Background(), rand.New(rand.NewPCG(1, 1))
	const n, d = 100, 300
	x, y, deviations := mat.NewDense(n, d, nil), mat.NewVecDense(n, nil), mat.NewVecDense(d, nil)
	x.Apply(func(int, int, float64) float64 { return rng.NormFloat64() }, x)
	for i := range n {
		y.SetVec(i, 10+3*x.At(i, 0)-2*x.At(i, 1)+0.1*rng.NormFloat64())
		x.Set(i, 1, 1e6*x.At(i, 1))
	}
	for j := range d {
		deviations.SetVec(j, stat.StdDev(mat.Col(nil, j, x), nil))
	}
	s, err := minnorm.SelectLasso(ctx, x, y, rng, &minnorm.PursuitOptions{Intercept: true, ColumnWeights: deviations})
	if err != nil {
		log.Fatal(err)
	}
	theta := s.Best.Weights()
	fmt.Printf("y = %.0f %+.1f·x₁ %+.0e·x₂\n", s.Best.Intercept(), theta.AtVec(0), theta.AtVec(1))
	// Output:
	// y = 10 +3.0·x₁ -2e-06·x₂
}
