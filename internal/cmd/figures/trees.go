package main

import (
	"context"
	"encoding/json"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm"
)

// treeColumns is the width of both problems of trees.py. Only the first five columns matter.
const treeColumns = 10

// friedman is Friedman's first function, of coordinates that are uniform on [−√3, √3].
func friedman(x []float64) float64 {
	u := func(j int) float64 { return 0.5 + x[j]/math.Sqrt(12) }
	return 10*math.Sin(math.Pi*u(0)*u(1)) + 20*(u(2)-0.5)*(u(2)-0.5) + 10*u(3) + 5*u(4)
}

// steps is constant on boxes, as a tree is.
func steps(x []float64) float64 {
	above := func(j int, threshold float64) float64 { return minnorm.NoiselessLink(x[j] - threshold) }
	return 10*above(0, 0)*above(1, -0.5) + 5*above(2, 0.5) + 5*above(3, 0)*above(4, 0)
}

// trees sets the learned kernel beside the errors of LightGBM, which trees.py has recorded.
func (s *study) trees(ctx context.Context) (c chart, err error) {
	data, err := os.ReadFile(filepath.Join(s.testdata, "reference", "trees.json"))
	if err != nil {
		return nil, err
	}
	var recorded map[string]minnorm.Series
	if err := json.Unmarshal(data, &recorded); err != nil {
		return nil, err
	}
	for part, problem := range []struct {
		name, title string
		target      minnorm.TargetFunc
	}{
		{"friedman", "A smooth target: Friedman's function of 5 columns in 10, σ = 1", friedman},
		{"steps", "A target that jumps: steps in 5 columns of 10, σ = 1", steps},
	} {
		trees, model := recorded[problem.name], minnorm.RegressionModel{
			Law: minnorm.UniformLaw{}, Target: problem.target, Noise: 1,
		}
		w, err := minnorm.Sweep{
			Axes:  []minnorm.Axis{{Name: "n", Values: trees.X}},
			Trial: adaptiveError(model), Trials: size(s, 3, 20), Seed: s.seed + uint64(part),
		}.Run(s.progress.step(ctx, part, 2))
		if err != nil {
			return nil, err
		}
		p := panel{
			title: problem.title, note: "The theory is the noise, which no model can beat.",
			x: axis{label: "training rows", log: true}, y: axis{label: "root mean squared test error"},
		}
		p.addLine(series{name: "the noise", colour: 5, dash: 1}, trees.X, constant(model.Noise))
		p.addEstimates(series{name: "AdaptiveRegressor"}, w, "error", constant(model.Noise))
		p.addMeans(series{name: "tuned LightGBM", colour: 1}, trees, constant(model.Noise))
		c = append(c, p)
	}
	return c, nil
}

func adaptiveError(model minnorm.RegressionModel) func(context.Context, minnorm.Point, *rand.Rand) (values, error) {
	const tests = 2000
	return func(ctx context.Context, at minnorm.Point, rng *rand.Rand) (values, error) {
		n := int(at["n"])
		sample, err := model.Sample(n+tests, treeColumns, rng)
		if err != nil {
			return nil, err
		}
		f, err := minnorm.NewAdaptiveRegressor(ctx, sample.X.Slice(0, n, 0, treeColumns), sample.Y.SliceVec(0, n), nil)
		if err != nil {
			return nil, err
		}
		predicted, err := f.Predict(ctx, sample.X.Slice(n, n+tests, 0, treeColumns))
		if err != nil {
			return nil, err
		}
		distance := floats.Distance(predicted.RawMatrix().Data, sample.Y.RawVector().Data[n:], 2)
		return values{"error": distance / math.Sqrt(tests)}, nil
	}
}
