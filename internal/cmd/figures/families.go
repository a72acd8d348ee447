package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"sort"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm"
)

func normal(rng *rand.Rand, rows, cols int) *mat.Dense {
	m := mat.NewDense(rows, cols, nil)
	m.Apply(func(int, int, float64) float64 { return rng.NormFloat64() }, m)
	return m
}

// apart returns the distance of a from b, over the length of b.
func apart(a, b mat.Matrix) float64 {
	var difference mat.Dense
	difference.Sub(a, b)
	return mat.Norm(&difference, 2) / mat.Norm(b, 2)
}

// sensing is the phase transition of matrix recovery.
func (s *study) sensing(ctx context.Context) (chart, error) {
	side := size(s, 12, 24)
	cells := side * side
	trial := func(ctx context.Context, at minnorm.Point, rng *rand.Rand) (_ values, failure error) {
		share := at["share"]
		var truth mat.Dense
		var y mat.VecDense
		rank, x := int(math.Round(share*float64(side))), normal(rng, cells, cells)
		truth.Mul(normal(rng, side, rank), normal(rng, rank, side))
		y.MulVec(x, mat.NewVecDense(cells, truth.RawMatrix().Data))
		fewest := 1 + sort.Search(cells-1, func(i int) bool {
			f, err := minnorm.NewMinNuclearInterpolant(ctx, side, side, x.Slice(0, i+1, 0, cells), y.SliceVec(0, i+1), nil)
			failure = cmp.Or(failure, err)
			return err != nil || apart(f, &truth) < 1e-3
		})
		return values{"measurements": float64(fewest) / float64(cells)}, failure
	}
	w, err := minnorm.Sweep{
		Axes:  []minnorm.Axis{{Name: "share", Values: evenly(8, 1.0/12, 8.0/12)}},
		Trial: trial, Trials: 10, Seed: s.seed,
	}.Run(s.progress.step(ctx, 0, 1))
	if err != nil {
		return nil, err
	}
	p := panel{
		title: fmt.Sprintf("Recovery by the least nuclear norm: Gaussian measurements of a %d×%[1]d matrix", side),
		x:     axis{label: "rank, over the side", fromZero: true},
		y:     axis{label: "measurements, over the entries", fromZero: true},
	}
	threshold := func(share float64) (float64, error) { return minnorm.RankThreshold(share, 1), nil }
	p.addBand(series{name: "recovered"}, evenly(200, 0, 1), threshold, constant(1))
	p.addLine(series{name: "the threshold"}, evenly(200, 0, 1), threshold)
	p.addEstimates(series{name: "fewest that did", colour: 1}, w, "measurements", threshold)
	return chart{p}, nil
}

func untilResidual(tol float64) func(*minnorm.Descent) bool {
	return func(d *minnorm.Descent) bool { return d.Residual() <= tol }
}

// lazy is a network that moves from its tangent interpolant toward the least norm, as its scale falls.
func (s *study) lazy(ctx context.Context) (chart, error) {
	const width = 200
	x := mat.NewVecDense(6, []float64{-2, -1.2, -0.4, 0.4, 1.2, 2})
	y, grid := mat.NewVecDense(6, []float64{1.5, 0.2, 0, 1, 1.2, 0.3}), mat.NewVecDense(121, evenly(121, -3, 3))
	least, err := minnorm.NewMinNormNetwork(ctx, x, y, &minnorm.NetworkOptions{Bias: true})
	if err != nil {
		return nil, err
	}
	train := func(ctx context.Context, rng *rand.Rand, scale float64) (f *minnorm.Network, tangent *mat.Dense, _ error) {
		d, err := minnorm.NewNetworkDescent(x, y, width, rng, &minnorm.DescentOptions{Scale: scale, Bias: true})
		if err != nil {
			return nil, nil, err
		}
		fit, err := minnorm.NewKernelInterpolant(ctx, d.Network().TangentKernel(), x, y, nil)
		if err == nil {
			tangent, err = fit.Predict(ctx, grid)
		}
		err = cmp.Or(err, d.Run(ctx, untilResidual(1e-3)))
		return d.Network(), tangent, err
	}
	trial := func(ctx context.Context, at minnorm.Point, rng *rand.Rand) (values, error) {
		scale := at["scale"]
		f, tangent, err := train(ctx, rng, scale)
		if err != nil {
			return nil, err
		}
		curve, err := f.Predict(grid)
		return values{"distance": apart(curve, tangent), "norm": f.Norm() / least.Network().Norm()}, err
	}
	scales := logSteps(9, 0.3, 30)
	w, err := minnorm.Sweep{
		Axes:  []minnorm.Axis{{Name: "scale", Values: scales}},
		Trial: trial, Trials: size(s, 6, 30), Seed: s.seed,
	}.Run(s.progress.step(ctx, 0, 1))
	if err != nil {
		return nil, err
	}
	across := axis{label: "Scale", log: true}
	c := chart{
		{title: fmt.Sprintf("A network of width %d through six points", width), x: axis{label: "x"}, y: axis{label: "f(x)"}},
		{title: "Its distance from its own tangent interpolant", x: across, y: axis{label: "relative distance", fromZero: true}},
		{title: "Its path norm", x: across, y: axis{label: "norm, over the least", log: true}},
	}
	c[1].addEstimates(series{name: "trained"}, w, "distance", constant(0))
	c[2].addLine(series{name: "the least", colour: 1}, scales, constant(1))
	c[2].addEstimates(series{name: "trained"}, w, "norm", constant(1))
	for i, scale := range []float64{30, 0.3} {
		f, _, err := train(ctx, rand.New(rand.NewPCG(s.seed, 0)), scale)
		if err != nil {
			return nil, err
		}
		c[0].addLine(series{name: fmt.Sprint("from Scale ", scale), colour: 2 * i, dash: i}, grid.RawVector().Data, valueOf(f))
	}
	c[0].addLine(series{name: "the data", colour: 1, style: marked}, x.RawVector().Data, valueOf(least.Network()))
	return c, nil
}

func valueOf(f *minnorm.Network) formula {
	return func(x float64) (float64, error) {
		value, err := f.Predict(mat.NewVecDense(1, []float64{x}))
		if err != nil {
			return 0, err
		}
		return value.AtVec(0), nil
	}
}

// diagonal is a diagonal network that moves from the L2 interpolant to the L1 one, as its scale falls.
func (s *study) diagonal(ctx context.Context) (chart, error) {
	const n, d, used = 40, 100, 5
	x, y := normal(rand.New(rand.NewPCG(s.seed, 0)), n, d), mat.NewVecDense(n, nil)
	for i := range n {
		y.SetVec(i, mat.Sum(x.Slice(i, i+1, 0, used)))
	}
	quiet := s.progress.step(ctx, 0, 1)
	l1, err1 := minnorm.NewMinL1Interpolant(quiet, x, y, nil)
	l2, err2 := minnorm.NewMinL2Interpolant(quiet, x, y, nil)
	if err := errors.Join(err1, err2); err != nil {
		return nil, err
	}
	p := panel{
		title: fmt.Sprintf("A diagonal network on %d Gaussian rows of %d columns, %d of which matter", n, d, used),
		x:     axis{label: "Scale", log: true}, y: axis{label: "the L1 norm of the interpolant"},
	}
	scales := logSteps(60, 1e-4, 10)
	p.addLine(series{name: "the L2 interpolant", colour: 2, dash: 1}, scales, constant(mat.Norm(l2.Weights(), 1)))
	p.addLine(series{name: "the L1 interpolant", colour: 3, dash: 2}, scales, constant(l1.Norm()))
	p.addLine(series{name: "the flow's limit"}, scales, func(scale float64) (float64, error) {
		theta, err := minnorm.DiagonalLimit(ctx, scale, x, y)
		if err != nil {
			return 0, err
		}
		return mat.Norm(theta, 1), nil
	})
	descended := func(scale float64) (float64, error) {
		descent, err := minnorm.NewDiagonalDescent(x, y, &minnorm.DescentOptions{Scale: scale})
		if err != nil {
			return 0, err
		}
		err = descent.Run(ctx, untilResidual(1e-6))
		return mat.Norm(descent.Weights(), 1), err
	}
	p.addLine(series{name: "gradient descent", colour: 1, style: marked}, logSteps(8, 3e-3, 10), descended)
	return chart{p}, nil
}
