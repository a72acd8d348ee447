package main

import (
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/minnorm/minnorm"
)

// A split is training rows and test rows, with their targets.
type split struct {
	name           string
	x, y, z, truth mat.Matrix
}

func (s split) matrices() []mat.Matrix { return []mat.Matrix{s.x, s.y, s.z, s.truth} }

// friedman is Friedman's first problem: five of the columns matter, and the noise has unit variance.
func friedman(n, tests, d int) split {
	r := cube(n+tests, d)
	x, y := r.x.(*mat.Dense), mat.NewDense(n+tests, 1, nil)
	noise := rand.New(rand.NewPCG(1, 1))
	y.Apply(func(i, _ int, _ float64) float64 {
		v := x.RawRowView(i)
		return 10*math.Sin(math.Pi*v[0]*v[1]) + 20*(v[2]-0.5)*(v[2]-0.5) + 10*v[3] + 5*v[4] + noise.NormFloat64()
	}, y)
	return split{
		name: fmt.Sprintf("Friedman, %d×%d", n, d),
		x:    x.Slice(0, n, 0, d), y: y.Slice(0, n, 0, 1), z: x.Slice(n, n+tests, 0, d), truth: y.Slice(n, n+tests, 0, 1),
	}
}

// regressor's answer is the test error over the targets' deviation. It also sets the share of the test
// rows that are inside the 90% interval.
func (s split) regressor(covered *float64) contender {
	return ours(func() func() float64 {
		r := must(minnorm.NewAdaptiveRegressor(ctx, s.x, s.y, nil))
		predicted := must(r.Predict(ctx, s.z))
		return func() float64 {
			low, high, err := r.Interval(ctx, s.z, 0.9)
			check(err)
			truth, inside := mat.Col(nil, 0, s.truth), 0.0
			for i, v := range truth {
				if low.At(i, 0) <= v && v <= high.At(i, 0) {
					inside++
				}
			}
			predicted.Sub(predicted, s.truth)
			*covered = inside / float64(len(truth))
			return mat.Norm(predicted, 2) / math.Sqrt(float64(len(truth))) / stat.PopStdDev(truth, nil)
		}
	})
}

func (b *bench) adaptive() {
	printTimeHeader()
	s := friedman(600, 1000, 20)
	b.compare(s.name, s.regressor(new(float64)), b.peer.contender("GaussianProcessRegressor, ARD", s.matrices()))

	for _, r := range []regression{cube(4000, 8), b.digits(4000)} {
		_, d := r.x.Dims()
		fit := func(name string, k minnorm.Kernel) contender {
			c := ours(func() func() float64 { return norm(must(minnorm.NewKernelInterpolant(ctx, k, r.x, r.y, nil))) })
			return contender{name, c.turn}
		}
		reflection := mat.NewDense(d, d, nil) // which is dense, and changes no distance
		for i := range d {
			floats.AddConst(-2/float64(d), reflection.RawRowView(i))
			reflection.RawRowView(i)[i]++
		}
		k := must(minnorm.NewMetricKernel(r.kernel, reflection))
		b.compare("MetricKernel, "+r.name, fit("minnorm", k), fit("its base kernel", r.kernel))
	}
}

func norm(f *minnorm.KernelInterpolant) func() float64 { return func() float64 { return f.Norms()[0] } }

func (b *bench) adaptiveAtScale() {
	printErrorHeader()
	b.regressionRow(friedman(100_000, 10_000, 8), false)
}

func (b *bench) adaptiveDigits() {
	labels := make([]int, len(b.train.Digits))
	for i, digit := range b.train.Digits {
		labels[i] = int(digit)
	}
	var probabilities *mat.Dense
	r := timed(func() func() float64 {
		c := must(minnorm.NewAdaptiveClassifier(ctx, b.train.Images, labels, nil))
		probabilities = must(c.Probabilities(ctx, b.test.Images))
		return func() (loss float64) {
			for i, digit := range b.test.Digits {
				loss -= math.Log(probabilities.At(i, int(digit))) / float64(len(b.test.Digits))
			}
			return loss
		}
	})
	fmt.Printf("%s and %.1f GB: %d test errors, and a log loss of %.4f.\n",
		duration(r.Seconds), r.Bytes/1e9, b.test.Errors(probabilities), r.Answer)
}
