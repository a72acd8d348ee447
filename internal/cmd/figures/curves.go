package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm"
	"github.com/minnorm/minnorm/internal/mnist"
)

// someImages draws n different images, with their classes.
func someImages(rng *rand.Rand, set mnist.Set, n int) (x, y *mat.Dense) {
	_, pixels := set.Images.Dims()
	x, y = mat.NewDense(n, pixels, nil), mat.NewDense(n, 10, nil)
	for to, from := range rng.Perm(len(set.Digits))[:n] {
		x.SetRow(to, set.Images.RawRowView(from))
		y.Set(to, int(set.Digits[from]), 1)
	}
	return x, y
}

// forecast sets one pilot's learning curve beside fits to up to eight times its images.
func (s *study) forecast(ctx context.Context) (chart, error) {
	train, test, err := s.loadMNIST()
	if err != nil {
		return nil, err
	}
	most := min(len(train.Digits), size(s, 2000, 16_000))
	k, pilot, rng := minnorm.NTK{}, most/8, rand.New(rand.NewPCG(s.seed, 1))
	x, y := someImages(rng, train, pilot)
	curve, err := minnorm.NewLearningCurve(ctx, k, x, y, rng, nil)
	if err != nil {
		return nil, err
	}
	trial := func(ctx context.Context, at minnorm.Point, rng *rand.Rand) (values, error) {
		n := at["n"]
		x, y := someImages(rng, train, int(n))
		f, err := minnorm.NewKernelInterpolant(ctx, k, x, y, nil)
		if err != nil {
			return nil, err
		}
		scores, err := f.Predict(ctx, test.Images)
		if err != nil {
			return nil, err
		}
		distance := floats.Distance(scores.RawMatrix().Data, test.OneHot().RawMatrix().Data, 2)
		return values{"error": distance * distance / float64(len(test.Digits))}, nil
	}
	w, err := minnorm.Sweep{
		Axes:  []minnorm.Axis{{Name: "n", Values: wholeLogSteps(6, float64(pilot)/4, float64(most))}},
		Trial: trial, Trials: 4, Seed: s.seed,
	}.Run(s.progress.step(ctx, 0, 1))
	if err != nil {
		return nil, err
	}
	read := func(field func(minnorm.Forecast) float64) formula {
		return func(n float64) (float64, error) {
			f, err := curve.At(int64(n))
			return field(f), err
		}
	}
	mean := read(func(f minnorm.Forecast) float64 { return f.MSE })
	low := read(func(f minnorm.Forecast) float64 { return f.Low })
	high := read(func(f minnorm.Forecast) float64 { return f.High })
	p := panel{
		title: fmt.Sprintf("A forecast from %d MNIST images: the NTK, ten classes, no ridge", pilot),
		x:     axis{label: "training images", log: true}, y: axis{label: "test mean squared error", log: true},
	}
	beyond := wholeLogSteps(30, float64(pilot), float64(most))
	p.addBand(series{name: "the forecast's band"}, beyond, low, high)
	p.addLine(series{name: "measured within the pilot"}, wholeLogSteps(20, float64(pilot)/4, float64(pilot)), mean)
	p.addLine(series{name: "forecast", dash: 1}, beyond, mean)
	p.addEstimates(series{name: "on the test images", colour: 1}, w, "error", mean)
	return chart{p}, nil
}

// width is double descent in the number of random features.
func (s *study) width(ctx context.Context) (chart, error) {
	const d = 30
	n, ridges := size(s, 200, 800), []float64{1e-4, 0.3}
	model := minnorm.RegressionModel{Law: minnorm.SphereLaw{}, Target: minnorm.Monomials{0, 1}, Noise: 0.5}
	trial := func(ctx context.Context, at minnorm.Point, rng *rand.Rand) (values, error) {
		width := at["width"]
		k, err1 := minnorm.NewRandomFeatures(minnorm.ReLUKernel{}, int(width), d, rng)
		train, err2 := model.Sample(n, d, rng)
		test, err3 := model.Sample(300, d, rng)
		if err := errors.Join(err1, err2, err3); err != nil {
			return nil, err
		}
		risks := values{}
		for _, ridge := range ridges {
			risk, err := minnorm.MeasureRisk(ctx, k, model, train.X, test.X, &minnorm.InterpolantOptions{Ridge: ridge})
			if err != nil {
				return nil, err
			}
			risks[fmt.Sprint(ridge)] = risk.Total
		}
		return risks, nil
	}
	least, most := float64(n)/10, float64(10*n)
	w, err := minnorm.Sweep{
		Axes:  []minnorm.Axis{{Name: "width", Values: wholeLogSteps(15, least, most)}},
		Trial: trial, Trials: 10, Seed: s.seed,
	}.Run(s.progress.step(ctx, 0, 1))
	if err != nil {
		return nil, err
	}
	p := panel{
		title: fmt.Sprintf("Double descent in the width: ReLU features, n = %d, d = %d, σ = 0.5", n, d),
		x:     axis{label: "random features", log: true}, y: axis{label: "risk", log: true},
	}
	for colour, ridge := range ridges {
		theory := func(width float64) (float64, error) {
			k, err := minnorm.NewRandomFeatures(minnorm.ReLUKernel{}, int(width), d, rand.NewPCG(0, 0))
			if err != nil {
				return math.NaN(), err
			}
			risk, err := minnorm.PredictRisk(k, model, int64(n), d, ridge)
			return risk.Total, err
		}
		name := fmt.Sprint("ridge ", ridge)
		line := series{name: name + ", predicted", colour: colour, dash: colour}
		p.addLine(line, wholeLogSteps(141, least, most), theory)
		p.addEstimates(series{name: name + ", simulated", colour: colour}, w, fmt.Sprint(ridge), theory)
	}
	return chart{p}, nil
}
