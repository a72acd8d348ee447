package main

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm"
)

// logisticSample has Gaussian rows, and labels with a weak signal.
func logisticSample(n, p int) (*mat.Dense, *mat.VecDense) {
	x, y, noise := gaussian(n, p), mat.NewVecDense(n, nil), gaussian(n, 1)
	for i := range n {
		y.SetVec(i, math.Copysign(1, floats.Sum(x.RawRowView(i))/math.Sqrt(float64(p))+1.7*noise.At(i, 0)))
	}
	return x, y
}

func ourMargin(x *mat.Dense, y *mat.VecDense) contender {
	return ours(func() func() float64 { return must(minnorm.NewMinL1Classifier(ctx, x, y, nil)).Margin })
}

func (b *bench) margins() {
	compare := func(data string) func(x *mat.Dense, y *mat.VecDense) {
		return func(x *mat.Dense, y *mat.VecDense) {
			n, p := x.Dims()
			both := []mat.Matrix{x, y}
			b.compare(fmt.Sprintf("%s, %d×%d", data, n, p),
				ourMargin(x, y), b.peer.contender("HiGHS dual simplex", both),
				b.peer.contender("HiGHS interior point", both))
		}
	}
	printTimeHeader()
	compare("Gaussian")(logisticSample(800, 2400))
	compare("Gaussian")(logisticSample(100, 20_000))
	for _, images := range []int{2000, 10_000} {
		for _, pair := range [][2]byte{{0, 1}, {3, 8}} {
			compare(fmt.Sprintf("MNIST %d against %d", pair[0], pair[1]))(b.train.Head(images).Pair(pair[0], pair[1]))
		}
	}
}

func (b *bench) marginMemory() {
	fmt.Println("| Peak memory of a min-L1 fit | MB | The data | A full n×n matrix |\n|---|--:|--:|--:|")
	for _, size := range [][2]int{{800, 2400}, {100, 20_000}} {
		n, p := size[0], size[1]
		fmt.Printf("| Gaussian, %d×%d | %.0f | %.1f | %.1f |\n", n, p, ourMargin(logisticSample(n, p)).turn().Bytes/1e6,
			8e-6*float64(n*p), 8e-6*float64(n*n))
	}
}

func (b *bench) boosting() {
	const rounds = 5000
	x, y := logisticSample(400, 1200)
	us := ours(func() func() float64 {
		boost := must(minnorm.NewBoost(x, y, nil))
		check(boost.Run(minnorm.WithCompute(ctx, minnorm.Compute{Workers: 1}), minnorm.UntilRound(rounds)))
		return func() float64 { return mat.Norm(boost.Weights(), 1) }
	})
	printTimeHeader()
	b.compare("5,000 rounds at 400×1200, one thread", us, b.peer.contender("NumPy loop", []mat.Matrix{x, y}, rounds))
}
