package minnorm_test

import (
	"context"
	"encoding/csv"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/minnorm/minnorm"
)

// A tutorial on a real table: 569 breast masses, each with its diagnosis and 30 measurements
// of cell nuclei in mixed units. testdata/wdbc/README.md has its source and licence.
func Example_tutorial() {
	ctx := context.Background()
	const trained = 400

	// Read the table, and shuffle it: a forecast takes the rows for independent draws.
	file := orExit(os.Open("testdata/wdbc/wdbc.csv"))
	defer file.Close()
	records := orExit(csv.NewReader(file).ReadAll())
	titles, records, rng := records[0][1:], records[1:], rand.New(rand.NewPCG(1, 2))
	rng.Shuffle(len(records), func(i, j int) { records[i], records[j] = records[j], records[i] })
	n, d := len(records), len(titles)
	table, malignant := mat.NewDense(n, d, nil), mat.NewVecDense(n, nil)
	for i, record := range records {
		malignant.SetVec(i, map[string]float64{"M": 1, "B": -1}[record[0]])
		for j, field := range record[1:] {
			table.Set(i, j, orExit(strconv.ParseFloat(field, 64)))
		}
	}

	// Predict the radius of the largest nuclei from the ten means. A distance needs one
	// unit, so standardise those, by the training rows alone.
	x := mat.NewDense(n, 10, nil)
	for j := range 10 {
		mean, deviation := stat.MeanStdDev(mat.Col(nil, j, table)[:trained], nil)
		for i := range n {
			x.Set(i, j, (table.At(i, j)-mean)/deviation)
		}
	}
	radius := mat.NewVecDense(n, mat.Col(nil, slices.Index(titles, "worst radius"), table))
	trainX, testX, trainY := x.Slice(0, trained, 0, 10), x.Slice(trained, n, 0, 10), radius.SliceVec(0, trained)

	// Choose a kernel and a ridge by leave-one-out.
	kernels := []minnorm.Kernel{
		minnorm.LinearKernel{}, minnorm.GaussianKernel{}, minnorm.MaternKernel{}, minnorm.MaternKernel{Gamma: 0.03},
	}
	o := &minnorm.InterpolantOptions{Intercept: true}
	chosen := orExit(minnorm.SelectKernel(ctx, kernels, trainX, trainY, []float64{0, 1e-4, 1e-3, 0.01, 0.1}, o))
	f := chosen.Best
	fmt.Printf("%#v at ridge %v has a leave-one-out error of %.2f\n", f.Kernel(), f.Ridge(), mat.Min(chosen.Errors))

	// Give error bars. They are for a new measurement, so the ridge adds its noise.
	o.Ridge = f.Ridge()
	g := orExit(minnorm.NewGramFactor(ctx, f.Kernel(), trainX, o))
	means, variances := orExit(f.Predict(ctx, testX)), orExit(g.Variance(ctx, testX))
	scale, inside := mat.Dot(trainY, f.Coefficients().ColView(0))/(trained-1), 0
	for i := range n - trained {
		bar, truth := 2*math.Sqrt(scale*(variances.AtVec(i)+o.Ridge)), radius.AtVec(trained+i)
		if i == 0 {
			fmt.Printf("the first new mass gets %.1f ± %.1f, and has %.1f\n", means.At(i, 0), bar, truth)
		}
		if math.Abs(means.At(i, 0)-truth) <= bar {
			inside++
		}
	}
	fmt.Printf("%d of %d are within their bars\n", inside, n-trained)

	// Ask what ten times the rows would bring. With so wide a band, the answer is flagged.
	curve := orExit(minnorm.NewLearningCurve(ctx, f.Kernel(), trainX, trainY, rng, o))
	more := orExit(curve.At(10 * trained))
	fmt.Printf("%d rows would give %.2f, from %.2f to %.2f; unstable: %t\n",
		10*trained, more.MSE, more.Low, more.High, more.Unstable)

	// Boost stumps for the diagnosis. They take the raw columns.
	stumps := orExit(minnorm.NewStumps(ctx, table.Slice(0, trained, 0, d)))
	rule := &minnorm.BoostOptions{Rule: minnorm.AdaBoostStep}
	b := orExit(minnorm.NewBoost(stumps, malignant.SliceVec(0, trained), rule))
	if err := b.Run(ctx, minnorm.UntilRound(200)); err != nil {
		log.Fatal(err)
	}

	// Save the model, and load it as another program would.
	data := orExit(orExit(stumps.Ensemble(b.Weights())).MarshalBinary())
	var loaded minnorm.Ensemble
	if err := loaded.UnmarshalBinary(data); err != nil {
		log.Fatal(err)
	}
	agreement := mat.Dot(orExit(loaded.Predict(table.Slice(trained, n, 0, d))), malignant.SliceVec(trained, n))
	fmt.Printf("%d stumps misdiagnose %.0f of %d\n", len(loaded.Stumps()), (float64(n-trained)-agreement)/2, n-trained)
	// Output:
	// minnorm.MaternKernel{Nu:0, Gamma:0.03} at ridge 0 has a leave-one-out error of 0.89
	// the first new mass gets 11.6 ± 2.6, and has 11.6
	// 159 of 169 are within their bars
	// 4000 rows would give 0.32, from 0.15 to 0.68; unstable: true
	// 91 stumps misdiagnose 2 of 169
}

func orExit[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
