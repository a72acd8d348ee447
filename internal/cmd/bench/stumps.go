package main

import (
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/minnorm/minnorm"
	"github.com/minnorm/minnorm/internal/wdbc"
)

func adaBoost(x mat.Matrix, y mat.Vector, rounds int) *minnorm.Boost {
	b := must(minnorm.NewBoost(must(minnorm.NewStumps(ctx, x)), y, &minnorm.BoostOptions{Rule: minnorm.AdaBoostStep}))
	check(b.Run(ctx, minnorm.UntilRound(rounds)))
	return b
}

func ourAdaBoost(x mat.Matrix, y mat.Vector, rounds int) contender {
	return ours(func() func() float64 {
		b := adaBoost(x, y, rounds)
		return func() float64 { return float64(b.TrainingErrors()) }
	})
}

// perRound shares a contender's time among its rounds.
func perRound(c contender, rounds float64) contender {
	return contender{c.name, func() result {
		r := c.turn()
		r.Seconds /= rounds
		return r
	}}
}

func loadTumours() (*mat.Dense, *mat.VecDense) {
	x, y, err := wdbc.Load("testdata/wdbc/wdbc.csv")
	return must(x, err), y
}

func (b *bench) stumps() {
	const many, few = 1000, 20
	x, y := logisticSample(20_000, 50)
	both := []mat.Matrix{x, y}
	printTimeHeader()
	b.compare("A round at 20,000×50", perRound(ourAdaBoost(x, y, many), many),
		perRound(b.peer.contender("AdaBoostClassifier", both, few), few),
		perRound(b.peer.contender("LightGBM", both, many), many))

	x, y = loadTumours()
	us := ours(func() func() float64 {
		return must(minnorm.NewMinL1Classifier(ctx, must(minnorm.NewStumps(ctx, x)), y, nil)).Margin
	})
	both = []mat.Matrix{must(minnorm.NewStumps(ctx, x)), y}
	b.compare("Min-L1 over all stumps of the tumours", us,
		b.peer.contender("HiGHS dual simplex", both), b.peer.contender("HiGHS interior point", both))
}

func (b *bench) stumpGrowth() {
	fmt.Println("| Rows of 20 columns | Sorting | 100 rounds | Peak MB |\n|--:|--:|--:|--:|")
	for _, n := range []int{10_000, 100_000, 1_000_000} {
		x, y := logisticSample(n, 20)
		r := b.race(ourAdaBoost(x, y, 0), ourAdaBoost(x, y, 100))
		fmt.Printf("| %d | %s | %s | %.0f |\n",
			n, duration(r[0].Seconds), duration(r[1].Seconds-r[0].Seconds), r[1].Bytes/1e6)
	}
}

func (b *bench) stumpErrors() {
	const splits, rounds, trained = 20, 300, 400
	x, y := loadTumours()
	n, d := x.Dims()
	var ours, theirs, differences []float64
	for split := range uint64(splits) {
		rand.New(rand.NewPCG(split, 1)).Shuffle(n, func(i, j int) {
			row, label := mat.Row(nil, i, x), y.AtVec(i)
			x.SetRow(i, x.RawRowView(j))
			x.SetRow(j, row)
			y.SetVec(i, y.AtVec(j))
			y.SetVec(j, label)
		})
		train, test := []mat.Matrix{x.Slice(0, trained, 0, d), y.SliceVec(0, trained)}, x.Slice(trained, n, 0, d)
		predicted := must(adaBoost(train[0], y.SliceVec(0, trained), rounds).Predict(test))
		us := (float64(n-trained) - mat.Dot(predicted, y.SliceVec(trained, n))) / 2
		split := append(train, test, y.SliceVec(trained, n))
		them := b.peer.contender("AdaBoostClassifier's errors", split, rounds).turn().Answer
		ours, theirs, differences = append(ours, us), append(theirs, them), append(differences, us-them)
	}
	fmt.Printf("Errors in %d test rows: ours %.2f, AdaBoostClassifier's %.2f; "+
		"their difference has a standard error of %.2f.\n",
		n-trained, stat.Mean(ours, nil), stat.Mean(theirs, nil), stat.StdDev(differences, nil)/math.Sqrt(splits))
}
