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
	drawnRidges   = []float64{0, 0.01, 0.1, 0.3, 0.6, 1}
	printedRidges = []float64{0, 0.01, 0.1, 1}
)

func (s *study) loadMNIST() (train, test mnist.Set, err error) {
	train, test, err = mnist.Load(s.mnist)
	if err != nil {
		err = fmt.Errorf("%w (run from the repository's root, or set -mnist)", err)
	}
	return train, test, err
}

// ridgeOnMNIST is the talk's opening figure: on pairs of digits, the test error
// is least at or near the interpolant.
func (s *study) ridgeOnMNIST(ctx context.Context) (chart, error) {
	train, test, err := s.loadMNIST()
	if err != nil {
		return nil, err
	}
	table := tabwriter.NewWriter(s.report, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintf(table, "MNIST, %d training and %d test images: test MSE (errors) at each ridge\n", len(train.Digits), len(test.Digits))
	fmt.Fprintf(table, "Gaussian kernel with γ = %v, which was picked by looking at test images\n", mnist.Gamma)
	fmt.Fprint(table, "digits\ttrain\ttest\t")
	for _, ridge := range printedRidges {
		fmt.Fprintf(table, "λ = %v\t", ridge)
	}
	fmt.Fprintln(table)

	p := panel{
		title: fmt.Sprintf("Kernel regression on MNIST digit pairs (γ = %v, picked on test images)", mnist.Gamma),
		x:     axis{label: "ridge λ (0 interpolates)"}, y: axis{label: "test mean squared error", log: true},
	}
	for plus := byte(2); plus <= 4; plus++ {
		for minus := byte(5); minus <= 9; minus++ {
			curve := series{name: fmt.Sprintf("%d vs %d", plus, minus), colour: int(minus - 5), dash: int(plus - 2)}
			s.progress.show(float64(len(p.series)) / 15)
			curve.points, err = ridgeCurve(ctx, train, test, plus, minus, table)
			if err != nil {
				return nil, fmt.Errorf("digits %s: %w", curve.name, err)
			}
			p.series = append(p.series, curve)
		}
	}
	s.progress.clear()
	return chart{p}, table.Flush()
}

// ridgeCurve returns one pair's test error at each ridge, and prints its row.
func ridgeCurve(ctx context.Context, train, test mnist.Set, plus, minus byte, table io.Writer) ([]point, error) {
	x, y := train.Pair(plus, minus)
	testX, testY := test.Pair(plus, minus)
	path, err := minnorm.RidgePath(ctx, minnorm.GaussianKernel{Gamma: mnist.Gamma}, x, y, drawnRidges, nil)
	if err != nil {
		return nil, err
	}
	var (
		curve []point
		cells string
	)
	for i, fit := range path {
		values, err := fit.Interpolant.Predict(ctx, testX)
		if err != nil {
			return nil, err
		}
		squares, errors := score(values, testY)
		curve = append(curve, point{x: drawnRidges[i], y: squares})
		if slices.Contains(printedRidges, drawnRidges[i]) {
			cells += fmt.Sprintf("%.4f %4s\t", squares, fmt.Sprintf("(%d)", errors))
		}
	}
	_, err = fmt.Fprintf(table, "%d/%d\t%d\t%d\t%s\n", plus, minus, y.Len(), testY.Len(), cells)
	return curve, err
}

func score(values *mat.Dense, labels *mat.VecDense) (meanSquare float64, errors int) {
	for i := range labels.Len() {
		value, label := values.At(i, 0), labels.AtVec(i)
		meanSquare += (value - label) * (value - label) / float64(labels.Len())
		if value*label <= 0 {
			errors++
		}
	}
	return meanSquare, errors
}
