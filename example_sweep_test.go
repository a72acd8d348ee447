package minnorm_test

import (
	"context"
	"fmt"
	"log"
	"math/rand/v2"
	"os"

	"github.com/minnorm/minnorm"
)

// The margin of the min-L2 classifier on 60 rows, beside its limit, at three ratios of features to rows.
// If the program is stopped and started again, the journal saves it the trials that had ended.
func ExampleSweep() {
	folder, err := os.MkdirTemp("", "journal") // a real study keeps its folder
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(folder)

	const n = 60
	model := minnorm.ClassificationModel{Rho: 1}
	sweep := minnorm.Sweep{
		Axes: []minnorm.Axis{{Name: "psi", Values: []float64{2, 4, 8}}},
		Trial: func(ctx context.Context, p minnorm.Point, rng *rand.Rand) (map[string]float64, error) {
			sample, err := model.Sample(n, int(p["psi"]*n), rng)
			if err != nil {
				return nil, err
			}
			c, err := minnorm.NewMinL2Classifier(ctx, sample.X, sample.Y, nil)
			if err != nil {
				return nil, err
			}
			return map[string]float64{"margin": c.Margin()}, nil
		},
		Theory: func(p minnorm.Point) (map[string]float64, error) {
			limit, err := minnorm.MinL2Limit(model, p["psi"])
			return map[string]float64{"margin": limit.Kappa}, err
		},
		Trials: 100, Seed: 1, Journal: folder,
	}
	result, err := sweep.Run(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result)
	fmt.Println("within 5%:", result.CheckWithin(0.05) == nil)
	// Output:
	// psi  name    mean    stderr     trials  theory
	// 2    margin  1.0721  0.0093788  100     1.0845
	// 4    margin  1.7743  0.0090801  100     1.7742
	// 8    margin  2.6755  0.008873   100     2.6746
	// within 5%: true
}

// Most theorems give a bound. The mean of the largest of ten standard normals is at most √(2·log 10) = 2.146.
func ExampleEstimate_CheckAtMost() {
	largest := func(_ context.Context, rng *rand.Rand) (map[string]float64, error) {
		most := rng.NormFloat64()
		for range 9 {
			most = max(most, rng.NormFloat64())
		}
		return map[string]float64{"largest": most}, nil
	}
	sim, err := minnorm.Simulate(context.Background(), 100, 1, largest)
	if err != nil {
		log.Fatal(err)
	}
	e := sim.Estimate("largest")
	fmt.Println(e)
	fmt.Println(e.CheckAtMost(2.146))
	fmt.Println(e.CheckAtLeast(1.5))
	// Output:
	// 1.620 ± 0.060
	// <nil>
	// minnorm: inconclusive: largest: expected at least 1.5, saw 1.62001 ± 0.06 over 100 trials; the 98% interval, 1.479 to 1.785, is too wide to tell; run more trials: about 140 in all would decide it, if the mean holds
}
