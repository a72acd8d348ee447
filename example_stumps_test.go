package minnorm_test

import (
	"context"
	"fmt"
	"log"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm"
	"github.com/minnorm/minnorm/internal/mnist"
	"github.com/minnorm/minnorm/internal/wdbc"
)

// Boosting's margin climbs to the exact optimum over every stump of a raw table.
func ExampleStumps() {
	ctx := context.Background()
	x, y, err := wdbc.Load("testdata/wdbc/wdbc.csv")
	if err != nil {
		log.Fatal(err)
	}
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
	// the best margin over 15311 stumps is 0.1429
	// after 100 rounds it is known to be from 0.02 to 0.20
	// after 1000 rounds it is known to be from 0.13 to 0.16
	// after 5000 rounds it is known to be from 0.14 to 0.16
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
	x, y, err := wdbc.Load("testdata/wdbc/wdbc.csv")
	if err != nil {
		log.Fatal(err)
	}
	stumps, err := minnorm.NewStumps(ctx, x.Slice(0, 400, 0, 30))
	if err != nil {
		log.Fatal(err)
	}
	b, err := minnorm.NewBoost(stumps, y.SliceVec(0, 400), &minnorm.BoostOptions{Rule: minnorm.AdaBoostStep})
	if err != nil {
		log.Fatal(err)
	}
	heldX, heldY := x.Slice(400, 569, 0, 30), y.SliceVec(400, 569)
	fewest, bestRound := 169.0, 0
	err = b.Run(ctx, func(b *minnorm.Boost) bool {
		labels, err := b.Predict(heldX)
		if err != nil {
			log.Fatal(err)
		}
		if wrong := (169 - mat.Dot(labels, heldY)) / 2; wrong < fewest {
			fewest, bestRound = wrong, b.Rounds()
		}
		return b.Rounds() == bestRound+50
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%v of 169 wrong, at round %d\n", fewest, bestRound)
	// Output:
	// 2 of 169 wrong, at round 55
}

// digits returns some images of handwritten digits, and their labels.
func digits(set mnist.Set) (*mat.Dense, []int) {
	labels := make([]int, len(set.Digits))
	for i, digit := range set.Digits {
		labels[i] = int(digit)
	}
	return set.Images, labels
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

// Ten digits, with one kernel fit.
func ExampleOneVsRest() {
	ctx := context.Background()
	train, test, err := mnist.Load("testdata/mnist")
	if err != nil {
		log.Fatal(err)
	}
	x, labels := digits(train.Head(1000))
	y, classes, err := minnorm.OneVsRest(labels)
	if err != nil {
		log.Fatal(err)
	}
	f, err := minnorm.NewKernelInterpolant(ctx, minnorm.GaussianKernel{Gamma: 0.02}, x, y, nil)
	if err != nil {
		log.Fatal(err)
	}
	newX, want := digits(test)
	scores, err := f.Predict(ctx, newX)
	if err != nil {
		log.Fatal(err)
	}
	printAccuracy(scores, classes, want)
	// Output:
	// 90% right
}

// Ten digits, with a boosted classifier for each. They share one matrix of stumps.
func ExampleClassify() {
	ctx := context.Background()
	train, test, err := mnist.Load("testdata/mnist")
	if err != nil {
		log.Fatal(err)
	}
	x, labels := digits(train.Head(1000))
	y, classes, err := minnorm.OneVsRest(labels)
	if err != nil {
		log.Fatal(err)
	}
	stumps, err := minnorm.NewStumps(ctx, x)
	if err != nil {
		log.Fatal(err)
	}
	newX, want := digits(test)
	scores := mat.NewDense(len(want), len(classes), nil)
	for class := range classes {
		b, err := minnorm.NewBoost(stumps, y.ColView(class), nil)
		if err != nil {
			log.Fatal(err)
		}
		if err := b.Run(ctx, minnorm.UntilRound(50)); err != nil {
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
	// 80% right
}
