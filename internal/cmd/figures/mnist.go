package main

import (
	"context"
	"fmt"
	"io"
	"slices"
	"text/tabwriter"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm"
	"github.com/minnorm/minnorm/internal/mnist"
)

var (
	drawnRidges   = []float64{0, 0.001, 0.003, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1}
	printedRidges = []float64{0, 0.01, 0.1, 1}
)

func (s *study) loadMNIST() (train, test mnist.Set, err error) {
	train, test, err = mnist.Load(s.mnist)
	if err != nil {
		err = fmt.Errorf("%w (run from the repository's root, or set -mnist)", err)
	}
	return train, test, err
}

// chooseWidth picks γ by the interpolant's leave-one-out error on the first training images.
func chooseWidth(ctx context.Context, train mnist.Set) (minnorm.GaussianKernel, error) {
	train = train.Head(2000)
	var kernels []minnorm.Kernel
	for _, gamma := range []float64{0.005, 0.01, 0.02, 0.04} {
		kernels = append(kernels, minnorm.GaussianKernel{Gamma: gamma})
	}
	s, err := minnorm.SelectKernel(ctx, kernels, train.Images, train.OneHot(), []float64{0}, nil)
	if err != nil {
		return minnorm.GaussianKernel{}, err
	}
	return s.Best.Kernel().(minnorm.GaussianKernel), nil
}

// ridgeOnMNIST is the talk's opening figure: on pairs of digits, the test error
// is least at or near the interpolant.
func (s *study) ridgeOnMNIST(ctx context.Context) (chart, error) {
	train, test, err := s.loadMNIST()
	if err != nil {
		return nil, err
	}
	k, err := chooseWidth(s.progress.step(ctx, 0, 2), train)
	if err != nil {
		return nil, err
	}
	table := tabwriter.NewWriter(s.report, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintf(table, "MNIST, %d training and %d test images: test MSE (errors) at each ridge\n",
		len(train.Digits), len(test.Digits))
	fmt.Fprintf(table, "Gaussian kernel with γ = %v, by leave-one-out\ndigits\ttrain\ttest\t", k.Gamma)
	for _, ridge := range printedRidges {
		fmt.Fprintf(table, "λ = %v\t", ridge)
	}
	fmt.Fprintln(table)

	p := panel{
		title: fmt.Sprintf("What a ridge does on pairs of MNIST digits: Gaussian kernel, γ = %v", k.Gamma),
		x:     axis{label: "ridge λ", log: true}, y: axis{label: "test mean squared error, over the interpolant's"},
		many: "each of 15 pairs",
	}
	for plus := byte(2); plus <= 4; plus++ {
		for minus := byte(5); minus <= 9; minus++ {
			curve := series{name: fmt.Sprintf("%d vs %d", plus, minus), style: faint}
			s.progress.show(0.5 + float64(len(p.series))/30)
			curve.points, err = ridgeCurve(ctx, k, train, test, [2]byte{plus, minus}, table)
			if err != nil {
				return nil, fmt.Errorf("digits %s: %w", curve.name, err)
			}
			p.series = append(p.series, curve)
		}
	}
	p.series = append(p.series, meanOf(p.series))
	p.addLine(series{name: "no ridge", colour: 5, dash: 1}, drawnRidges[1:], constant(1))
	s.progress.clear()
	return chart{p}, table.Flush()
}

func meanOf(curves []series) series {
	mean := series{name: "their mean", points: make([]point, len(curves[0].points))}
	for _, curve := range curves {
		for i, at := range curve.points {
			mean.points[i] = point{x: at.x, y: mean.points[i].y + at.y/float64(len(curves))}
		}
	}
	return mean
}

// ridgeCurve returns one pair's test error at each ridge, over that at none, and prints its row.
func ridgeCurve(
	ctx context.Context, k minnorm.Kernel, train, test mnist.Set, digits [2]byte, table io.Writer,
) ([]point, error) {
	x, y := train.Pair(digits[0], digits[1])
	testX, testY := test.Pair(digits[0], digits[1])
	var (
		curve []point
		cells string
	)
	for _, ridge := range drawnRidges { // on the full set, a RidgePath takes three times as long
		f, err := minnorm.NewKernelInterpolant(ctx, k, x, y, &minnorm.InterpolantOptions{Ridge: ridge})
		if err != nil {
			return nil, err
		}
		scores, err := f.Predict(ctx, testX)
		if err != nil {
			return nil, err
		}
		squares, errors := score(scores, testY)
		curve = append(curve, point{x: ridge, y: squares})
		if slices.Contains(printedRidges, ridge) {
			cells += fmt.Sprintf("%.4f %4s\t", squares, fmt.Sprintf("(%d)", errors))
		}
	}
	_, err := fmt.Fprintf(table, "%d/%d\t%d\t%d\t%s\n", digits[0], digits[1], y.Len(), testY.Len(), cells)
	for i := range curve[1:] {
		curve[1+i].y /= curve[0].y
	}
	return curve[1:], err
}

func score(scores *mat.Dense, labels *mat.VecDense) (meanSquare float64, errors int) {
	for i := range labels.Len() {
		value, label := scores.At(i, 0), labels.AtVec(i)
		meanSquare += (value - label) * (value - label) / float64(labels.Len())
		if value*label <= 0 {
			errors++
		}
	}
	return meanSquare, errors
}
