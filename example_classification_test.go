package minnorm_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"

	"github.com/minnorm/minnorm"
)

func ExampleSeparabilityThreshold() {
	for _, rho := range []float64{0, 1, 5} {
		threshold, err := minnorm.SeparabilityThreshold(minnorm.ClassificationModel{Rho: rho})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("ρ = %v: separable above p/n = %.4f\n", rho, threshold)
	}
	// Output:
	// ρ = 0: separable above p/n = 0.5000
	// ρ = 1: separable above p/n = 0.4389
	// ρ = 5: separable above p/n = 0.1851
}

// When the signal is sparse, the L1 classifier generalises better.
func ExampleMinL1Limit() {
	model := minnorm.ClassificationModel{Rho: 5, Spectrum: minnorm.SparseSignal(0.01)}
	l1, err := minnorm.MinL1Limit(model, 2)
	if err != nil {
		log.Fatal(err)
	}
	l2, err := minnorm.MinL2Limit(model, 2)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("L1: test error %.3f, on a share %.3f of the features\n", l1.TestError, l1.ActiveShare)
	fmt.Printf("L2: test error %.3f\n", l2.TestError)
	// Output:
	// L1: test error 0.202, on a share 0.280 of the features
	// L2: test error 0.353
}

// T changes sign at the limiting margin, which is 2.4989 here.
func ExampleSolveFixedPoint() {
	for _, kappa := range []float64{2, 3} {
		point, err := minnorm.SolveFixedPoint(minnorm.ClassificationModel{Rho: 1}, 3, kappa)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("T(3, %v) = %.3f\n", kappa, point.T)
	}
	// Output:
	// T(3, 2) = -0.217
	// T(3, 3) = 0.227
}

// Both problems tend to T(3, 5) = 1.19.
func ExampleClassificationSample_Primary() {
	const n, p, kappa = 200, 600, 5
	ctx, model, src := context.Background(), minnorm.ClassificationModel{Rho: 1}, rand.NewPCG(1, 2)
	s, err := model.Sample(n, p, src)
	if err != nil {
		log.Fatal(err)
	}
	primary, err := s.Primary(ctx, kappa)
	if err != nil {
		log.Fatal(err)
	}
	a, err := model.SampleAuxiliary(n, p, src)
	if err != nil {
		log.Fatal(err)
	}
	auxiliary, err := a.Solve(ctx, kappa)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("ξ = %.2f, ξ̂ = %.2f\n", primary.Value, auxiliary.Value)
	// Output:
	// ξ = 1.05, ξ̂ = 1.30
}

func ExampleProx() {
	fmt.Println(minnorm.Prox(1, 3), minnorm.Prox(1, 0.5), minnorm.Prox(1, -3))
	// Output: 2 0 -2
}

// A test of theory against simulation.
func ExampleSimulate() {
	const n, p, trials, seed = 100, 300, 20, 1
	model := minnorm.ClassificationModel{Rho: 1}
	limit, err := minnorm.MinL1Limit(model, float64(p)/n)
	if err != nil {
		log.Fatal(err)
	}
	trial := func(ctx context.Context, rng *rand.Rand) (map[string]float64, error) {
		s, err := model.Sample(n, p, rng)
		if err != nil {
			return nil, err
		}
		c, err := minnorm.NewMinL1Classifier(ctx, s.X, s.Y, nil)
		if err != nil {
			return nil, err
		}
		return map[string]float64{"margin": c.Margin()}, nil
	}
	sim, err := minnorm.Simulate(context.Background(), trials, seed, trial)
	if err != nil {
		log.Fatal(err)
	}
	margin := sim.Estimate("margin")
	fmt.Printf("theory %.3f, simulation %.3f ± %.3f\n", limit.Margin(p), margin.Mean, margin.StdErr)
	fmt.Println(margin.Check(limit.Margin(p), 0.01))
	// Output:
	// theory 0.144, simulation 0.142 ± 0.002
	// <nil>
}

func ExampleEstimate_Check() {
	margin := minnorm.Estimate{Name: "margin", Mean: 3.65, StdErr: 0.04, Trials: 20}
	fmt.Println(margin.Check(3.61, 0))
	fmt.Println(margin.Check(6.5, 0))
	// Output:
	// <nil>
	// margin: expected 6.5, saw 3.65 ± 0.04 over 20 trials: they are 71.2 standard errors apart, and 3.9 are allowed, with a slack of 0
}

// Five noisy trials cannot refute a theory, and cannot confirm it either.
func ExampleEstimate_CheckWithin() {
	few := minnorm.Estimate{Name: "risk", Mean: 1.1, StdErr: 0.025, Trials: 5}
	fmt.Println(few.Check(1, 0), errors.Is(few.CheckWithin(1, 0.05), minnorm.ErrInconclusive))

	many := minnorm.Estimate{Name: "risk", Mean: 1.01, StdErr: 0.004, Trials: 200}
	fmt.Println(many.CheckWithin(1, 0.05))
	// Output:
	// <nil> true
	// <nil>
}

func ExampleEstimate_Interval() {
	margin := minnorm.Estimate{Mean: 3.65, StdErr: 0.04, Trials: 20}
	low, high := margin.Interval(0.95)
	fmt.Printf("%.3f to %.3f\n", low, high)
	// Output: 3.566 to 3.734
}

// Each shard could run on a machine of its own, and travel as JSON.
func ExampleMergeShards() {
	trial := func(_ context.Context, rng *rand.Rand) (map[string]float64, error) {
		return map[string]float64{"u": rng.Float64()}, nil
	}
	shards := make([]*minnorm.Simulation, 3)
	for i := range shards {
		var err error
		shards[i], err = minnorm.SimulateShard(context.Background(), 100, 1, minnorm.Shard{Index: i, Count: 3}, trial)
		if err != nil {
			log.Fatal(err)
		}
	}
	whole, err := minnorm.MergeShards(shards...)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(whole.Estimate("u").Trials)
	_, err = minnorm.MergeShards(shards[0], shards[2])
	fmt.Println(err)
	// Output:
	// 100
	// minnorm: bad argument: 1 of 3 shards are missing: shard 1; run them again
}
