package main

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"

	"github.com/minnorm/minnorm"
	"github.com/minnorm/minnorm/internal/wdbc"
)

func (s *study) boosting(ctx context.Context) (chart, error) {
	const psi, eps = 3, 0.2
	n := size(s, 200, 400)
	p, rounds := psi*n, wholeLogSteps(14, 5*float64(n), 1500*float64(n))
	limit, err := minnorm.MinL1Limit(papersModel, psi)
	if err != nil {
		return nil, err
	}
	trial := func(ctx context.Context, rng *rand.Rand) (values, error) {
		sample, err := papersModel.Sample(n, p, rng)
		if err != nil {
			return nil, err
		}
		b, err := minnorm.NewBoost(sample.X, sample.Y, &minnorm.BoostOptions{Shrinkage: eps})
		if err != nil {
			return nil, err
		}
		seen := values{}
		for _, t := range rounds {
			if err := b.Run(ctx, minnorm.UntilRound(int(t))); err != nil {
				return nil, err
			}
			seen[fmt.Sprint("margin ", t)] = math.Sqrt(float64(p)) * b.Margin()
			seen[fmt.Sprint("upper bound ", t)] = math.Sqrt(float64(p)) * b.MarginBound()
			seen[fmt.Sprint("features in use ", t)] = float64(len(b.Support()))
		}
		return seen, nil
	}
	sim, err := minnorm.Simulate(s.progress.step(ctx, 0, 1), size(s, 6, 10), s.seed, trial)
	if err != nil {
		return nil, err
	}
	path := func(name string, colour int, goal float64) series {
		s := series{name: name, style: simulated, colour: colour}
		for _, t := range rounds {
			e := sim.Estimate(fmt.Sprint(name, " ", t))
			s.points = append(s.points, point{x: t, y: e.Mean, stdErr: e.StdErr, theory: goal})
		}
		return s
	}
	about, x := fmt.Sprintf("n = %d, p = %d, ε = %v", n, p, eps), axis{label: "rounds", log: true}
	const note = "The theory column is the min-L1 classifier's limit, for comparison."
	margins := panel{title: "Boosting's margin: " + about, x: x, y: axis{label: "√p × L1 margin"}, note: note}
	margins.addLine(series{name: "limit κ*", colour: 5}, rounds, constant(limit.Kappa))
	margins.addLine(series{name: "(1 − ε) κ*", colour: 5, dash: 1}, rounds, constant((1-eps)*limit.Kappa))
	margins.series = append(margins.series, path("upper bound", 1, limit.Kappa), path("margin", 0, limit.Kappa))

	active := limit.ActiveShare * float64(p)
	features := panel{
		title: "Boosting's features: " + about, x: x, y: axis{label: "non-zero weights", fromZero: true}, note: note,
	}
	features.addLine(series{name: "min-L1 classifier, limit", colour: 5}, rounds, constant(active))
	features.series = append(features.series, path("features in use", 2, active))
	return chart{margins, features}, nil
}

// stumps is the talk's main theorem on real data. Nothing in it is random.
func (s *study) stumps(ctx context.Context) (chart, error) {
	x, y, err := wdbc.Load(filepath.Join(s.testdata, "wdbc", "wdbc.csv"))
	if err != nil {
		return nil, fmt.Errorf("%w (run from the repository's root)", err)
	}
	s.progress.show(0)
	stumps, err := minnorm.NewStumps(ctx, x)
	if err != nil {
		return nil, err
	}
	exact, err := minnorm.NewMinL1Classifier(ctx, stumps, y, nil)
	if err != nil {
		return nil, err
	}
	b, err := minnorm.NewBoost(stumps, y, &minnorm.BoostOptions{Shrinkage: 0.1})
	if err != nil {
		return nil, err
	}
	rounds := wholeLogSteps(60, 300, size(s, 50_000.0, 500_000))
	margin, bound := series{name: "boosting's margin"}, series{name: "its upper bound", colour: 1}
	for _, t := range rounds {
		if err := b.Run(ctx, minnorm.UntilRound(int(t))); err != nil {
			return nil, err
		}
		margin.points = append(margin.points, point{x: t, y: b.Margin()})
		bound.points = append(bound.points, point{x: t, y: b.MarginBound()})
		s.progress.show(t / rounds[len(rounds)-1])
	}
	n, count := stumps.Dims()
	p := panel{
		title: fmt.Sprintf("Boosting on all %d stumps of %d breast masses, ε = 0.1", count, n),
		x:     axis{label: "rounds", log: true}, y: axis{label: "L1 margin"}, series: []series{bound, margin},
	}
	best := series{name: fmt.Sprintf("the exact optimum, %.4f", exact.Margin()), colour: 5, dash: 1}
	p.addLine(best, rounds, constant(exact.Margin()))
	return chart{p}, nil
}
