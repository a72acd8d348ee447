package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm"
)

const largestRatio = 6

// A marginSweep is both classifiers on one model, against ψ.
type marginSweep struct {
	sweep     *minnorm.SweepResult
	model     minnorm.ClassificationModel
	about     string
	threshold float64
}

var papersModel = minnorm.ClassificationModel{Rho: 1, Spectrum: minnorm.GaussianSignal()}

func (s *study) sweepClassifiers(ctx context.Context) (err error) {
	if s.classifiers != nil {
		return nil
	}
	n := size(s, 200, 400)
	sweeps := []marginSweep{
		{model: papersModel, about: fmt.Sprintf("Gaussian signal, ρ = 1, n = %d", n)},
		{model: minnorm.ClassificationModel{Rho: 5, Spectrum: minnorm.SparseSignal(0.02)},
			about: fmt.Sprintf("signal on 2%% of features, ρ = 5, n = %d", n)},
	}
	for part := range sweeps {
		m := &sweeps[part]
		m.threshold, err = minnorm.SeparabilityThreshold(m.model)
		if err != nil {
			return err
		}
		ratios := []float64{0.75, 1, 1.5, 2, 2.5, 3, 4, 5, largestRatio}
		trial := func(ctx context.Context, at minnorm.Point, rng *rand.Rand) (values, error) {
			psi := at["psi"]
			return classify(ctx, rng, m.model, n, int(psi*float64(n)))
		}
		m.sweep, err = minnorm.Sweep{
			Axes:  []minnorm.Axis{{Name: "psi", Values: ratios}},
			Trial: trial, Trials: 10, Seed: s.seed + uint64(part),
		}.Run(s.progress.step(ctx, part, len(sweeps)))
		if err != nil {
			return err
		}
	}
	s.classifiers = sweeps
	return nil
}

func classify(ctx context.Context, rng *rand.Rand, model minnorm.ClassificationModel, n, p int) (values, error) {
	sample, err := model.Sample(n, p, rng)
	if err != nil {
		return nil, err
	}
	l1, err1 := minnorm.NewMinL1Classifier(ctx, sample.X, sample.Y, nil)
	l2, err2 := minnorm.NewMinL2Classifier(ctx, sample.X, sample.Y, nil)
	if err := errors.Join(err1, err2); err != nil {
		return nil, err
	}
	error1, err1 := sample.TestError(l1.Weights())
	error2, err2 := sample.TestError(l2.Weights())
	return values{
		"L1 margin": math.Sqrt(float64(p)) * l1.Margin(), "L2 margin": l2.Margin(),
		"L1 error": error1, "L2 error": error2,
	}, errors.Join(err1, err2)
}

// panel draws one quantity for both norms, and the threshold.
func (m marginSweep) panel(title, label, quantity string, read func(minnorm.MarginLimit) float64) panel {
	p := panel{title: title + ": " + m.about, x: axis{label: "ψ = p/n", fromZero: true}, y: axis{label: label}}
	ratios, heights := logSteps(80, 1.001*m.threshold, largestRatio), []float64{}
	type limitOf = func(minnorm.ClassificationModel, float64) (minnorm.MarginLimit, error)
	for colour, limit := range []limitOf{minnorm.MinL1Limit, minnorm.MinL2Limit} {
		norm := fmt.Sprint("L", colour+1)
		theory := func(psi float64) (float64, error) {
			l, err := limit(m.model, psi)
			return read(l), err
		}
		p.addLine(series{name: norm + ", limit", colour: colour, dash: colour}, ratios, theory)
		p.addEstimates(series{name: norm + ", simulated", colour: colour}, m.sweep, norm+" "+quantity, theory)
		heights = append(heights, p.evaluate(theory, ratios[0]), p.evaluate(theory, largestRatio))
	}
	p.series = append(p.series, series{
		name: fmt.Sprintf("threshold ψ* = %.3f", m.threshold), colour: 5, dash: 2,
		points: []point{{x: m.threshold, y: floats.Min(heights)}, {x: m.threshold, y: floats.Max(heights)}},
	})
	return p
}

func (s *study) margins(ctx context.Context) (c chart, err error) {
	err = s.sweepClassifiers(ctx)
	for _, m := range s.classifiers {
		c = append(c, m.panel("Margins", "√p × L1 margin, and L2 margin", "margin",
			func(l minnorm.MarginLimit) float64 { return l.Kappa }))
	}
	return c, err
}

func (s *study) testErrors(ctx context.Context) (c chart, err error) {
	err = s.sweepClassifiers(ctx)
	for _, m := range s.classifiers {
		p := m.panel("Test errors", "test error", "error", func(l minnorm.MarginLimit) float64 { return l.TestError })
		p.addLine(series{name: "the best possible", colour: 2}, []float64{0, largestRatio},
			func(float64) (float64, error) { return m.model.BayesError() })
		c = append(c, p)
	}
	return c, err
}
