package main

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm"
)

// spline is a cubic smoothing spline across a gap in its data, with its error band.
func (s *study) spline(ctx context.Context) (chart, error) {
	const n, noise = 40, 0.15
	s.progress.show(0)
	truth := func(x float64) (float64, error) { return math.Sin(x) + x/5, nil }
	rng, x, y := rand.New(rand.NewPCG(s.seed, 0)), mat.NewVecDense(n, nil), mat.NewVecDense(n, nil)
	data := series{name: "data", style: marked, colour: 1}
	for i := range n {
		at := 5*rng.Float64() + 8*float64(i%2)
		value, _ := truth(at)
		x.SetVec(i, at)
		y.SetVec(i, value+noise*rng.NormFloat64())
		data.points = append(data.points, point{x: at, y: y.AtVec(i)})
	}
	k := minnorm.SplineKernel{Power: 3}
	chosen, err := minnorm.SelectKernel(ctx, []minnorm.Kernel{k}, x, y, logSteps(13, 0.01, 100), nil)
	if err != nil {
		return nil, err
	}
	f := chosen.Best
	g, err := minnorm.NewGramFactor(ctx, k, x, &minnorm.InterpolantOptions{Ridge: f.Ridge()})
	if err != nil {
		return nil, err
	}
	scale := mat.Dot(y, f.Coefficients().ColView(0)) / (n - 2) // σ², less the trend's two terms
	shifted := func(deviations float64) formula {
		return func(at float64) (float64, error) {
			row := mat.NewVecDense(1, []float64{at})
			mean, err1 := f.Predict(ctx, row)
			variance, err2 := g.Variance(ctx, row)
			if err := errors.Join(err1, err2); err != nil {
				return 0, err
			}
			return mean.At(0, 0) + deviations*math.Sqrt(scale*variance.AtVec(0)), nil
		}
	}
	p := panel{
		title: "A cubic spline, with its ridge chosen by leave-one-out", x: axis{label: "x"}, y: axis{label: "y"},
	}
	grid := evenly(200, -1, 14)
	p.addBand(series{name: "two standard deviations"}, grid, shifted(-2), shifted(2))
	p.addLine(series{name: "the spline"}, grid, shifted(0))
	p.addLine(series{name: "the truth", colour: 5, dash: 1}, grid, truth)
	p.series = append(p.series, data)
	return chart{p}, nil
}
