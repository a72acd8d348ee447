package minnorm_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm"
)

func ExampleNewKernelInterpolant() {
	ctx := context.Background()
	x := mat.NewDense(5, 1, []float64{0, 1, 2, 3, 4})
	y := mat.NewVecDense(5, []float64{0, 1, 4, 9, 16})

	f, err := minnorm.NewKernelInterpolant(ctx, minnorm.GaussianKernel{Gamma: 0.1}, x, y, nil)
	if err != nil {
		log.Fatal(err)
	}
	values, err := f.Predict(ctx, mat.NewDense(2, 1, []float64{2, 2.5}))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("f(2) = %.3f, f(2.5) = %.3f\n", values.At(0, 0), values.At(1, 0))
	fmt.Printf("rank %d, norm %.2f, exact: %t\n", f.Rank(), f.Norms()[0], f.Residual() < 1e-12)
	// Output:
	// f(2) = 4.000, f(2.5) = 6.220
	// rank 5, norm 26.75, exact: true
}

// One point has two labels, so nothing interpolates.
func ExampleNewKernelInterpolant_leastSquares() {
	ctx := context.Background()
	x, y := mat.NewDense(2, 1, []float64{3, 3}), mat.NewVecDense(2, []float64{0, 2})

	_, err := minnorm.NewKernelInterpolant(ctx, minnorm.GaussianKernel{}, x, y, nil)
	fmt.Println(errors.Is(err, minnorm.ErrNotInterpolable))

	f, err := minnorm.NewKernelInterpolant(ctx, minnorm.GaussianKernel{}, x, y, &minnorm.InterpolantOptions{LeastSquares: true})
	if err != nil {
		log.Fatal(err)
	}
	values, err := f.Predict(ctx, x)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("rank %d, f(3) = %.3f, residual %.3f\n", f.Rank(), values.At(0, 0), f.Residual())
	// Output:
	// true
	// rank 1, f(3) = 1.000, residual 0.707
}

func ExampleKernelInterpolant_MarshalBinary() {
	x, y := mat.NewDense(2, 2, []float64{1, 0, 0, 1}), mat.NewVecDense(2, []float64{1, -1})
	f, err := minnorm.NewKernelInterpolant(context.Background(), minnorm.NTK{}, x, y, nil)
	if err != nil {
		log.Fatal(err)
	}
	data, err := f.MarshalBinary()
	if err != nil {
		log.Fatal(err)
	}

	var loaded minnorm.KernelInterpolant
	if err := loaded.UnmarshalBinary(data); err != nil {
		log.Fatal(err)
	}
	fmt.Println(mat.Equal(loaded.Coefficients(), f.Coefficients()))
	// Output: true
}

// The labels have an alternating error, which a little ridge smooths away.
func ExampleRidgePath() {
	const n = 40
	x, y := mat.NewDense(n, 1, nil), mat.NewVecDense(n, nil)
	for i := range n {
		x.Set(i, 0, float64(i)/5)
		y.SetVec(i, math.Sin(x.At(i, 0))+0.2*float64(i%2*2-1))
	}
	path, err := minnorm.RidgePath(context.Background(), minnorm.LaplaceKernel{}, x, y, []float64{0, 0.5, 5}, nil)
	if err != nil {
		log.Fatal(err)
	}
	for _, fit := range path {
		fmt.Printf("ridge %.1f: leave-one-out error %.3f\n", fit.Interpolant.Ridge(), fit.LeaveOneOut[0])
	}
	// Output:
	// ridge 0.0: leave-one-out error 0.164
	// ridge 0.5: leave-one-out error 0.098
	// ridge 5.0: leave-one-out error 0.221
}

// Noise in the labels passes whole to the training points, is averaged between
// them, and fades far away.
func ExampleGramFactor_NoiseGain() {
	ctx := context.Background()
	g, err := minnorm.NewGramFactor(ctx, minnorm.LaplaceKernel{}, mat.NewDense(2, 1, []float64{0, 1}), nil)
	if err != nil {
		log.Fatal(err)
	}
	gains, err := g.NoiseGain(ctx, mat.NewDense(3, 1, []float64{0, 0.5, 4}))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.3f\n", mat.Col(nil, 0, gains))
	// Output: [1.000 0.393 0.002]
}

func ExampleGram() {
	x := mat.NewDense(3, 2, []float64{1, 0, 0, 1, 1, 1})
	k, err := minnorm.Gram(context.Background(), minnorm.NTK{}, x)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.3f\n", mat.Formatted(k))
	// Output:
	// ⎡0.750  0.080  0.454⎤
	// ⎢0.080  0.750  0.454⎥
	// ⎣0.454  0.454  0.750⎦
}

func ExampleWithCompute() {
	ctx := minnorm.WithCompute(context.Background(), minnorm.Compute{Workers: 2, MaxBytes: 1 << 20})
	_, err := minnorm.Gram(ctx, minnorm.LinearKernel{}, mat.NewDense(1000, 1, nil))
	fmt.Println(errors.Is(err, minnorm.ErrTooLarge))
	// Output: true
}
