package faults

import (
	"errors"
	"math"
	"regexp"
	"strconv"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm"
)

// The sites are about 300 metres apart, so the default kernels vanish between them.
func TestDefaultGammaOnMetres(t *testing.T) {
	height := func(_ int, r []float64) float64 { return math.Sin(r[0]/2000) + math.Cos(r[1]/1500) - 0.5 }
	x, z := uniform(1, 200, 2, 5000), uniform(2, 200, 2, 5000)
	y, o := perRow(x, height), &minnorm.InterpolantOptions{Ridge: 1e-6}
	labels := perRow(x, func(i int, r []float64) float64 { return sign(height(i, r)) })
	for _, with := range []func(gamma float64) minnorm.Kernel{
		func(gamma float64) minnorm.Kernel { return minnorm.GaussianKernel{Gamma: gamma} },
		func(gamma float64) minnorm.Kernel { return minnorm.LaplaceKernel{Gamma: gamma} },
		func(gamma float64) minnorm.Kernel { return minnorm.MaternKernel{Gamma: gamma} },
	} {
		if _, err := minnorm.NewKernelClassifier(t.Context(), with(0), x, labels, nil); !errors.Is(err, minnorm.ErrArgument) {
			t.Errorf("%T: the classifier's error is %v", with(0), err)
		}
		_, err := minnorm.NewKernelInterpolant(t.Context(), with(0), x, y, o)
		if !errors.Is(err, minnorm.ErrArgument) {
			t.Fatalf("%T: the error is %v", with(0), err)
		}
		gamma, err := strconv.ParseFloat(regexp.MustCompile(`\S+$`).FindString(err.Error()), 64)
		if err != nil {
			t.Fatal(err)
		}
		wantKernelFit(t, with(gamma), x, y, o, z, perRow(z, height), 0.1)
		wantKernelFit(t, with(0.5), x, y, o, x, y, 1e-5)
		few := x.Slice(0, 9, 0, 2).(*mat.Dense)
		wantKernelFit(t, with(0), few, y.SliceVec(0, 9), o, few, y.SliceVec(0, 9), 1e-5)
	}
}

// The noise has a deviation of 0.1, and the best smoothing leaves about 0.06 of it.
func TestSelectKernelOnALongSeries(t *testing.T) {
	if testing.Short() {
		t.Skip("it factorises 3,000 rows at each ridge")
	}
	x := table(3000, 1, func(i, _ int) float64 { return float64(i) })
	kernels, ridges := []minnorm.Kernel{minnorm.SplineKernel{Power: 3}}, []float64{1, 10, 100}
	s, err := minnorm.SelectKernel(t.Context(), kernels, x, noisyWave(1, x, 0.5, 0.1), ridges, nil)
	if err != nil {
		t.Fatal(err)
	}
	wantPredictions(t, s.Best, x, noisyWave(1, x, 0.5, 0), 0.07*math.Sqrt2)
}

// An infinite weight is the limit of large ones, which exact arithmetic can take.
func TestInfiniteWeightsUnderAKernel(t *testing.T) {
	x, k := uniform(3, 30, 2, 3), minnorm.LaplaceKernel{Gamma: 1}
	p := problem{x: x, y: noisyWave(3, x, 2, 0.3)}
	for _, intercept := range []bool{false, true} {
		o := &minnorm.InterpolantOptions{Ridge: 1, Intercept: intercept, RowWeights: weightsWith(30, math.Inf(1), 4, 17)}
		wantKernelFit(t, k, x, p.y, o, x, exactTrendFit(k, p, o, weightsWith(30, 1e60, 4, 17)), 1e-9)
	}
}

// One row and a batch of rows sum the same terms in different orders.
func TestPredictionsHardlyDependOnTheBatch(t *testing.T) {
	x, z := normal(1, 300, 4, 1), normal(2, 200, 4, 1)
	for _, k := range []minnorm.Kernel{minnorm.GaussianKernel{}, minnorm.LaplaceKernel{}, minnorm.NTK{}} {
		f, err := minnorm.NewKernelInterpolant(t.Context(), k, x, noisyWave(3, x, 2, 0.1), nil)
		if err != nil {
			t.Fatal(err)
		}
		all, _ := f.Predict(t.Context(), z)
		terms := floats.Norm(f.Coefficients().RawMatrix().Data, 1) * mat.Max(floatGram(k, x))
		for _, size := range []int{1, 3, 20, 100} {
			some, _ := f.Predict(t.Context(), z.Slice(0, size, 0, 4))
			if !mat.EqualApprox(some, all.Slice(0, size, 0, 1), 8*0x1p-52*terms) {
				t.Errorf("%T: a batch of %d is out by more than 8ε times the terms' sizes", k, size)
			}
		}
	}
}
