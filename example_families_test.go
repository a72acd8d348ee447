package minnorm_test

import (
	"context"
	"fmt"
	"log"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm"
)

// Half of a table of rank 2 gives the other half.
func ExampleCompleteMatrix() {
	rng := rand.New(rand.NewPCG(1, 1))
	truth := func(i, j int) float64 { return math.Sin(float64(i + 2*j)) }
	var entries []minnorm.Entry
	for _, cell := range rng.Perm(40 * 60)[:1200] {
		if i, j := cell/60, cell%60; i != 3 || j != 4 {
			entries = append(entries, minnorm.Entry{Row: i, Col: j, Value: truth(i, j)})
		}
	}
	f, err := minnorm.CompleteMatrix(context.Background(), 40, 60, entries, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("rank %d; entry (3, 4) is %.4f, and was %.4f\n", f.Rank(), f.At(3, 4), truth(3, 4))
	// Output:
	// rank 2; entry (3, 4) is -1.0000, and was -1.0000
}

// Gaussian measurements recover a 20×20 matrix of rank 2 from a little above the threshold on.
func ExampleRankThreshold() {
	const side, rank = 20, 2
	rng := rand.New(rand.NewPCG(1, 1))
	draw := func(rows, cols int) *mat.Dense {
		m := mat.NewDense(rows, cols, nil)
		m.Apply(func(int, int, float64) float64 { return rng.NormFloat64() }, m)
		return m
	}
	var truth mat.Dense
	truth.Mul(draw(side, rank), draw(rank, side))
	fmt.Printf("the threshold is %.1f measurements\n", side*side*minnorm.RankThreshold(float64(rank)/side, 1))
	for _, n := range []int{115, 165} {
		var y mat.VecDense
		x := draw(n, side*side)
		y.MulVec(x, mat.NewVecDense(side*side, truth.RawMatrix().Data))
		f, err := minnorm.NewMinNuclearInterpolant(context.Background(), side, side, x, &y, nil)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%d recover it: %t\n", n, mat.EqualApprox(f, &truth, 1e-3))
	}
	// Output:
	// the threshold is 140.5 measurements
	// 115 recover it: false
	// 165 recover it: true
}

// Gradient descent on the factors of U·Vᵀ has no penalty, yet from a small start it ends near the least nuclear
// norm. That holds here, where the measurements are enough to recover the matrix. It is no general law.
func ExampleNewMinNuclearInterpolant() {
	const side, n = 10, 60
	rng := rand.New(rand.NewPCG(1, 1))
	draw := func(rows, cols int, scale float64) *mat.Dense {
		m := mat.NewDense(rows, cols, nil)
		m.Apply(func(int, int, float64) float64 { return scale * rng.NormFloat64() }, m)
		return m
	}
	x, m, pull := draw(n, side*side, 1), mat.NewDense(side, side, nil), mat.NewDense(side, side, nil)
	flat := func(m *mat.Dense) *mat.VecDense { return mat.NewVecDense(side*side, m.RawMatrix().Data) }
	var y, rest mat.VecDense
	m.Mul(draw(side, 1, 0.3), draw(1, side, 0.3))
	y.MulVec(x, flat(m))
	least, err := minnorm.NewMinNuclearInterpolant(context.Background(), side, side, x, &y, nil)
	if err != nil {
		log.Fatal(err)
	}
	for _, scale := range []float64{0.3, 1e-4} {
		u, v := draw(side, side, scale), draw(side, side, scale)
		var du, dv mat.Dense
		for range 3000 {
			m.Mul(u, v.T())
			rest.MulVec(x, flat(m))
			rest.SubVec(&y, &rest)
			flat(pull).MulVec(x.T(), &rest)
			pull.Scale(5e-4, pull)
			du.Mul(pull, v)
			dv.Mul(pull.T(), u)
			u.Add(u, &du)
			v.Add(v, &dv)
		}
		var svd mat.SVD
		svd.Factorize(m, mat.SVDNone)
		fmt.Printf("from %g: %.1f times the least norm\n", scale, floats.Sum(svd.Values(nil))/least.Norm())
	}
	// Output:
	// from 0.3: 4.6 times the least norm
	// from 0.0001: 1.0 times the least norm
}

// A network is lazy from a large scale, and nears the least path norm from a moderate one.
func ExampleNewNetworkDescent() {
	ctx := context.Background()
	x, y := mat.NewVecDense(5, []float64{-2, -1, 0, 1, 2}), mat.NewVecDense(5, []float64{2, 0.5, 0, 1, 1.5})
	least, err := minnorm.NewMinNormNetwork(ctx, x, y, &minnorm.NetworkOptions{Bias: true})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("the least path norm is %.2f\n", least.Network().Norm())
	for _, scale := range []float64{10, 0.5} {
		options := &minnorm.DescentOptions{Scale: scale, Bias: true}
		d, err := minnorm.NewNetworkDescent(x, y, 100, rand.NewPCG(1, 1), options)
		if err == nil {
			err = d.Run(ctx, func(d *minnorm.Descent) bool { return d.Residual() < 1e-4 })
		}
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("from Scale %g it is %.0f\n", scale, d.Network().Norm())
	}
	// Output:
	// the least path norm is 3.40
	// from Scale 10 it is 67
	// from Scale 0.5 it is 4
}

// The smaller a diagonal network starts, the sparser the interpolant that it ends at.
func ExampleDiagonalLimit() {
	x, y := mat.NewDense(1, 2, []float64{1, 2}), mat.NewVecDense(1, []float64{5})
	for _, scale := range []float64{100, 0.3, 1e-6} {
		theta, err := minnorm.DiagonalLimit(context.Background(), scale, x, y)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("from %g: %.2f\n", scale, theta.RawVector().Data)
	}
	// Output:
	// from 100: [1.00 2.00]
	// from 0.3: [0.44 2.28]
	// from 1e-06: [0.00 2.50]
}
