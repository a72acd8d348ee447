package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sort"

	"github.com/minnorm/minnorm"
)

// pursuit is the multiple descent of min-L1 regression, beside the lasso.
func (s *study) pursuit(ctx context.Context) (chart, error) {
	const share, penalty = 0.01, 0.5
	n, names := size(s, 100, 300), []string{"min-L1", "lasso"}
	model := minnorm.LinearModel{Rho: 1, Noise: 1, Spectrum: minnorm.SparseSignal(share)}
	trial := func(ctx context.Context, at minnorm.Point, rng *rand.Rand) (values, error) {
		psi := at["psi"]
		p := int(psi * float64(n))
		sample, err := model.Sample(n, p, rng)
		if err != nil {
			return nil, err
		}
		scale, _ := minnorm.LqScales(1, n, p)
		path, err := minnorm.LassoPath(ctx, sample.X, sample.Y, []float64{0, penalty / scale}, nil)
		if err != nil {
			return nil, err
		}
		first, err1 := sample.Risk(path[0].Weights())
		second, err2 := sample.Risk(path[1].Weights())
		return values{names[0]: first, names[1]: second}, errors.Join(err1, err2)
	}
	w, err := minnorm.Sweep{
		Axes:  []minnorm.Axis{{Name: "psi", Values: []float64{2, 3, 5, 8, 12, 20, 35, 60, 100}}},
		Trial: trial, Trials: 30, Seed: s.seed,
	}.Run(s.progress.step(ctx, 0, 1))
	if err != nil {
		return nil, err
	}
	p := panel{
		title: fmt.Sprintf("Min-L1 regression: signal on 1%% of features, ρ = σ = 1, n = %d", n),
		x:     axis{label: "ψ = p/n", log: true}, y: axis{label: "risk", fromZero: true},
	}
	for colour, name := range names {
		theory := func(psi float64) (float64, error) {
			limit, err := minnorm.MinLqRisk(model, 1, psi, float64(colour)*penalty)
			return limit.Risk, err
		}
		pieces := [][]float64{logSteps(200, 0.1, 1e4)}
		if colour == 0 { // the interpolant's risk is infinite at ψ = 1
			pieces = [][]float64{logSteps(50, 0.1, 0.74), logSteps(150, 1.43, 1e4)}
		}
		for _, ratios := range pieces {
			p.addLine(series{name: name + ", limit", colour: colour, dash: colour}, ratios, theory)
		}
		p.addEstimates(series{name: name + ", simulated", colour: colour}, w, name, theory)
	}
	return chart{p}, nil
}

// recovery is the transition of Donoho and Tanner.
func (s *study) recovery(ctx context.Context) (chart, error) {
	p := size(s, 100, 400)
	trial := func(ctx context.Context, at minnorm.Point, rng *rand.Rand) (values, error) {
		share := at["share"]
		sample, err := minnorm.LinearModel{Rho: 1, Spectrum: minnorm.SparseSignal(share)}.Sample(p, p, rng)
		if err != nil {
			return nil, err
		}
		rows, err := fewestRows(ctx, sample)
		return values{"rows": float64(rows) / float64(p)}, err
	}
	w, err := minnorm.Sweep{
		Axes:  []minnorm.Axis{{Name: "share", Values: []float64{0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8}}},
		Trial: trial, Trials: 10, Seed: s.seed,
	}.Run(s.progress.step(ctx, 0, 1))
	if err != nil {
		return nil, err
	}
	plot := panel{
		title: fmt.Sprintf("Exact recovery by basis pursuit: Gaussian rows, no noise, p = %d", p),
		x:     axis{label: "share of weights that are not zero", fromZero: true}, y: axis{label: "n/p", fromZero: true},
	}
	threshold := func(share float64) (float64, error) { return minnorm.RecoveryThreshold(share), nil }
	plot.addBand(series{name: "recovered"}, evenly(200, 0, 1), threshold, constant(1))
	plot.addLine(series{name: "the threshold"}, evenly(200, 0, 1), threshold)
	plot.addEstimates(series{name: "fewest rows that did", colour: 1}, w, "rows", threshold)
	return chart{plot}, nil
}

// fewestRows bisects for the number of leading rows that recover θ*.
func fewestRows(ctx context.Context, sample *minnorm.LinearSample) (rows int, failure error) {
	n, p := sample.X.Dims()
	rows = 1 + sort.Search(n-1, func(i int) bool {
		f, err := minnorm.NewMinL1Interpolant(ctx, sample.X.Slice(0, i+1, 0, p), sample.Y.SliceVec(0, i+1), nil)
		risk := 0.0
		if err == nil {
			risk, err = sample.Risk(f.Weights())
		}
		failure = cmp.Or(failure, err)
		return risk < 1e-16
	})
	return rows, failure
}

// orders is the margin and the test error against the norm, for a dense signal and a sparse one.
func (s *study) orders(ctx context.Context) (chart, error) {
	const psi = 2
	n := size(s, 150, 400)
	about, x := fmt.Sprintf("ρ = 5, n = %d, p = %d", n, psi*n), axis{label: "the norm's order q", log: true}
	c := chart{
		{title: "The margin in each norm: " + about, x: x, y: axis{label: "margin, on the scale of κ*"}},
		{title: "The test error in each norm: " + about, x: x, y: axis{label: "test error"}},
	}
	for part, name := range []string{"dense", "2% sparse"} {
		model := minnorm.ClassificationModel{Rho: 5, Spectrum: minnorm.SparseSignal([]float64{1, 0.02}[part])}
		w, err := minnorm.Sweep{
			Axes:  []minnorm.Axis{{Name: "q", Values: []float64{1, 1.2, 1.5, 2, 3, 5, 10}}},
			Trial: classifyInNorm(model, n, psi*n), Trials: 10, Seed: s.seed + uint64(part),
		}.Run(s.progress.step(ctx, part, 2))
		if err != nil {
			return nil, err
		}
		for i, quantity := range []string{"margin", "error"} {
			theory := func(q float64) (float64, error) {
				limit, err := minnorm.MinLqLimit(model, q, psi)
				return []float64{limit.Kappa, limit.TestError}[i], err
			}
			c[i].addLine(series{name: name + ", limit", colour: part, dash: part}, logSteps(50, 1, 10), theory)
			c[i].addEstimates(series{name: name + ", simulated", colour: part}, w, quantity, theory)
		}
	}
	return c, nil
}

func classifyInNorm(
	model minnorm.ClassificationModel, n, p int,
) func(context.Context, minnorm.Point, *rand.Rand) (values, error) {
	return func(ctx context.Context, at minnorm.Point, rng *rand.Rand) (values, error) {
		q := at["q"]
		sample, err := model.Sample(n, p, rng)
		if err != nil {
			return nil, err
		}
		c, err := minnorm.NewMinLqClassifier(ctx, q, sample.X, sample.Y, nil)
		if err != nil {
			return nil, err
		}
		_, scale := minnorm.LqScales(q, n, p)
		testError, err := sample.TestError(c.Weights())
		return values{"margin": c.Margin() / scale, "error": testError}, err
	}
}
