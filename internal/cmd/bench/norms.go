package main

import (
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm"
)

func (b *bench) lasso() {
	const n, p, used = 500, 5000, 50
	x, y := gaussian(n, p), mat.VecDenseCopyOf(gaussian(n, 1).ColView(0))
	var signal, pull mat.VecDense
	signal.MulVec(x.Slice(0, n, 0, used), gaussian(used, 1).ColView(0))
	y.AddScaledVec(&signal, 0.5, y)
	pull.MulVec(x.T(), y)
	printTimeHeader()
	for _, share := range []float64{0.1, 0.01, 0.001} {
		penalty, both := share*mat.Norm(&pull, math.Inf(1)), []mat.Matrix{x, y}
		us := ours(func() func() float64 {
			return must(minnorm.NewMinL1Interpolant(ctx, x, y, &minnorm.PursuitOptions{Penalty: penalty})).Norm
		})
		b.compare(fmt.Sprintf("Lasso, 500×5000, at %v", share),
			us, b.peer.contender("Lasso", both, penalty), b.peer.contender("LassoLars", both, penalty))
	}
}

// lassoSelection compares the errors on new rows, which differ a little as the folds and the grids do.
func (b *bench) lassoSelection() {
	const n, p, used, tests = 300, 1500, 20, 5000
	rows, y := gaussian(n+tests, p), mat.VecDenseCopyOf(gaussian(n+tests, 1).ColView(0))
	var signal mat.VecDense
	signal.MulVec(rows.Slice(0, n+tests, 0, used), gaussian(used, 1).ColView(0))
	y.AddVec(&signal, y)
	x, z, truth := rows.Slice(0, n, 0, p), rows.Slice(n, n+tests, 0, p), y.SliceVec(n, n+tests)
	us := ours(func() func() float64 {
		s := must(minnorm.SelectLasso(ctx, x, y.SliceVec(0, n), rand.NewPCG(1, 1), &minnorm.PursuitOptions{Intercept: true}))
		return func() float64 {
			misses := must(s.Best.Predict(z))
			misses.SubVec(misses, truth)
			return mat.Dot(misses, misses)
		}
	})
	printTimeHeader()
	data := []mat.Matrix{x, y.SliceVec(0, n), z, truth}
	b.compare("A lasso's penalty, 300×1500", us,
		b.peer.contender("LassoCV", data, 1), b.peer.contender("LassoCV", data, -1))
}

func (b *bench) softMargins() {
	const cost = 10
	printTimeHeader()
	set := b.train.Head(6000)
	threeOrEight := func(digit byte) bool { return digit == 3 || digit == 8 }
	for _, job := range []struct {
		name     string
		positive func(byte) bool
	}{
		{name: "odd or even", positive: func(digit byte) bool { return digit%2 == 1 }},
		{name: "3 and 8 or not", positive: threeOrEight},
	} {
		y := mat.NewVecDense(len(set.Digits), nil)
		for i, digit := range set.Digits {
			y.SetVec(i, -1)
			if job.positive(digit) {
				y.SetVec(i, 1)
			}
		}
		us := ours(func() func() float64 {
			c := must(minnorm.NewKernelClassifier(ctx, digitKernel, set.Images, y,
				&minnorm.MarginOptions{Cost: cost, Intercept: true}))
			return func() float64 { return mat.Sum(c.Dual()) }
		})
		b.compare("Kernel, 6,000 images, "+job.name, us,
			b.peer.contender("SVC", []mat.Matrix{set.Images, y}, digitKernel.Gamma, cost))
	}

	x, y := logisticSample(2000, 500)
	us := ours(func() func() float64 {
		c := must(minnorm.NewMinL1Classifier(ctx, x, y, &minnorm.MarginOptions{Cost: 1}))
		return func() float64 { return floats.Sum(c.Dual().RawVector().Data) }
	})
	both := []mat.Matrix{x, y}
	b.compare("Soft L1, Gaussian 2000×500", us,
		b.peer.contender("HiGHS soft, dual simplex", both), b.peer.contender("HiGHS soft, interior point", both))
}

func (b *bench) otherNorms() {
	x, y := logisticSample(400, 1200)
	fmt.Println("| Classifier, Gaussian 400×1200 | Time | Over min-L1's |\n|---|--:|--:|")
	orders, contenders := []float64{1, 1.5, 2, 4, math.Inf(1)}, []contender(nil)
	for _, q := range orders {
		contenders = append(contenders, ours(func() func() float64 {
			return must(minnorm.NewMinLqClassifier(ctx, q, x, y, nil)).Margin
		}))
	}
	results := b.race(contenders...)
	for i, r := range results {
		fmt.Printf("| q = %v | %s | %.2f |\n", orders[i], duration(r.Seconds), r.Seconds/results[0].Seconds)
	}
}

// normLimits takes the three atoms that norms.py calls wide.
func (b *bench) normLimits() {
	atoms := []minnorm.Atom{
		{Variance: 0.01, Signal: 2, Mass: 0.3},
		{Variance: 1, Signal: -1, Mass: 0.5},
		{Variance: 100, Signal: 0.5, Mass: 0.2},
	}
	printTimeHeader()
	for _, c := range []struct{ q, penalty float64 }{{q: 1}, {q: 1.5}, {q: 4, penalty: 0.3}} {
		us := ours(func() func() float64 {
			model := minnorm.LinearModel{Rho: 1, Noise: 0.3, Spectrum: atoms}
			limit := must(minnorm.MinLqRisk(model, c.q, 5, c.penalty))
			return func() float64 { return limit.Risk }
		})
		b.compare(fmt.Sprintf("Risk, q = %v, penalty %v", c.q, c.penalty), us,
			b.peer.contender("regression", nil, c.q, c.penalty))
	}
	unbalanced := func(t float64) float64 { return minnorm.LogisticLink(t + math.Log(9)) }
	for _, c := range []struct {
		peer  string
		model minnorm.ClassificationModel
	}{
		{peer: "classification", model: minnorm.ClassificationModel{Rho: 2, Spectrum: atoms}},
		{peer: "with an intercept",
			model: minnorm.ClassificationModel{Link: unbalanced, Rho: 2, Spectrum: atoms, Intercept: true}},
		{peer: "mixture", model: minnorm.ClassificationModel{Mixture: true, Flip: 0.1, Rho: 2, Spectrum: atoms}},
	} {
		for _, q := range []float64{1, 1.5, math.Inf(1)} {
			us := ours(func() func() float64 {
				limit := must(minnorm.MinLqLimit(c.model, q, 5))
				return func() float64 { return limit.Kappa }
			})
			b.compare(fmt.Sprintf("Margin, q = %v", q), us, b.peer.contender(c.peer, nil, 1/q))
		}
	}
}
