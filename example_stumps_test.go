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

// loans makes up n rows of age, income and debt. The label is +1 where the debt is high for the income.
func loans(n int) (x *mat.Dense, y *mat.VecDense) {
	rng := rand.New(rand.NewPCG(1, 2))
	x, y = mat.NewDense(n, 3, nil), mat.NewVecDense(n, nil)
	for i := range n {
		age, income, debt := float64(20+rng.IntN(50)), 20_000+80_000*rng.Float64(), 60_000*rng.Float64()
		x.SetRow(i, []float64{age, income, debt})
		y.SetVec(i, math.Copysign(1, debt-income/2))
	}
	return x, y
}

// Boosting's margin climbs to the exact optimum over every stump of a raw table.
func ExampleStumps() {
	ctx := context.Background()
	x, y := loans(100)
	stumps, err := minnorm.NewStumps(ctx, x)
	if err != nil {
		log.Fatal(err)
	}
	exact, err := minnorm.NewMinL1Classifier(ctx, stumps, y, nil)
	if err != nil {
		log.Fatal(err)
	}
	_, count := stumps.Dims()
	fmt.Printf("the best margin over %d stumps is %.4f\n", count, exact.Margin())

	b, err := minnorm.NewBoost(stumps, y, &minnorm.BoostOptions{Shrinkage: 0.5})
	if err != nil {
		log.Fatal(err)
	}
	for _, rounds := range []int{100, 1000, 5000} {
		if err := b.Run(ctx, minnorm.UntilRound(rounds)); err != nil {
			log.Fatal(err)
		}
		fmt.Printf("after %d rounds it is known to be from %.2f to %.2f\n", rounds, b.Margin(), b.MarginBound())
	}
	// Output:
	// the best margin over 243 stumps is 0.2000
	// after 100 rounds it is known to be from 0.13 to 0.24
	// after 1000 rounds it is known to be from 0.19 to 0.24
	// after 5000 rounds it is known to be from 0.20 to 0.24
}

// The rows are ages and incomes. The middle ages are the class +1.
func ExampleStumps_Ensemble() {
	ctx := context.Background()
	x := mat.NewDense(4, 2, []float64{20, 30_000, 40, 90_000, 50, 30_000, 70, 90_000})
	stumps, err := minnorm.NewStumps(ctx, x)
	if err != nil {
		log.Fatal(err)
	}
	c, err := minnorm.NewMinL1Classifier(ctx, stumps, mat.NewVecDense(4, []float64{-1, 1, 1, -1}), nil)
	if err != nil {
		log.Fatal(err)
	}
	model, err := stumps.Ensemble(c.Weights())
	if err != nil {
		log.Fatal(err)
	}
	labels, err := model.Predict(mat.NewDense(2, 2, []float64{33, 55_000, 65, 10_000}))
	if err != nil {
		log.Fatal(err)
	}
	for _, s := range model.Stumps() {
		fmt.Printf("column %d above %v: %+.1f\n", s.Column, s.Threshold, s.Weight)
	}
	fmt.Printf("intercept %.1f; predicts %v\n", model.Intercept(), labels.RawVector().Data)
	// Output:
	// column 0 above 30: +1.0
	// column 0 above 60: -1.0
	// intercept -1.0; predicts [1 -1]
}

// AdaBoost on raw columns, until 50 rounds have not lowered the validation error.
func ExampleBoost_Predict() {
	ctx := context.Background()
	x, y := loans(600)
	stumps, err := minnorm.NewStumps(ctx, x.Slice(0, 400, 0, 3))
	if err != nil {
		log.Fatal(err)
	}
	b, err := minnorm.NewBoost(stumps, y.SliceVec(0, 400), &minnorm.BoostOptions{Rule: minnorm.AdaBoostStep})
	if err != nil {
		log.Fatal(err)
	}
	heldX, heldY := x.Slice(400, 600, 0, 3), y.SliceVec(400, 600)
	fewest, bestRound := 200.0, 0
	err = b.Run(ctx, func(b *minnorm.Boost) bool {
		labels, err := b.Predict(heldX)
		if err != nil {
			log.Fatal(err)
		}
		if wrong := (200 - mat.Dot(labels, heldY)) / 2; wrong < fewest {
			fewest, bestRound = wrong, b.Rounds()
		}
		return b.Rounds() == bestRound+50
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%v of 200 wrong, at round %d\n", fewest, bestRound)
	// Output:
	// 5 of 200 wrong, at round 48
}

// rings draws n points near three circles, and labels each by its circle's radius.
func rings(n int, seed uint64) (x *mat.Dense, labels []int) {
	rng := rand.New(rand.NewPCG(seed, 2))
	x, labels = mat.NewDense(n, 2, nil), make([]int, n)
	for i := range n {
		labels[i] = 10 * (1 + rng.IntN(3))
		radius, angle := float64(labels[i])+2*rng.NormFloat64(), 2*math.Pi*rng.Float64()
		x.SetRow(i, []float64{radius * math.Cos(angle), radius * math.Sin(angle)})
	}
	return x, labels
}

func printAccuracy(scores mat.Matrix, classes, want []int) {
	got, err := minnorm.Classify(scores, classes)
	if err != nil {
		log.Fatal(err)
	}
	right := 0.0
	for i := range got {
		if got[i] == want[i] {
			right++
		}
	}
	fmt.Printf("%.0f%% right\n", 100*right/float64(len(got)))
}

// Three classes, with one kernel fit.
func ExampleOneVsRest() {
	ctx := context.Background()
	x, labels := rings(500, 1)
	y, classes, err := minnorm.OneVsRest(labels)
	if err != nil {
		log.Fatal(err)
	}
	f, err := minnorm.NewKernelInterpolant(ctx, minnorm.LaplaceKernel{Gamma: 0.1}, x, y, nil)
	if err != nil {
		log.Fatal(err)
	}
	newX, want := rings(200, 2)
	scores, err := f.Predict(ctx, newX)
	if err != nil {
		log.Fatal(err)
	}
	printAccuracy(scores, classes, want)
	// Output:
	// 100% right
}

// Three classes, with a boosted classifier for each. They share one matrix of stumps.
func ExampleClassify() {
	ctx := context.Background()
	x, labels := rings(500, 1)
	y, classes, err := minnorm.OneVsRest(labels)
	if err != nil {
		log.Fatal(err)
	}
	stumps, err := minnorm.NewStumps(ctx, x)
	if err != nil {
		log.Fatal(err)
	}
	newX, want := rings(200, 2)
	scores := mat.NewDense(len(want), len(classes), nil)
	for class := range classes {
		b, err := minnorm.NewBoost(stumps, y.ColView(class), nil)
		if err != nil {
			log.Fatal(err)
		}
		if err := b.Run(ctx, minnorm.UntilRound(300)); err != nil {
			log.Fatal(err)
		}
		decisions, err := b.Decision(newX)
		if err != nil {
			log.Fatal(err)
		}
		scores.SetCol(class, decisions.RawVector().Data)
	}
	printAccuracy(scores, classes, want)
	// Output:
	// 96% right
}
