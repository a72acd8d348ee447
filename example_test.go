package minnorm_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"math"
	"math/rand/v2"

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

	f, err := minnorm.NewKernelInterpolant(ctx, minnorm.GaussianKernel{}, x, y,
		&minnorm.InterpolantOptions{LeastSquares: true})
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

// Past some ten thousand rows, iteration beats Cholesky, and solves the same system. This
// fit has less memory than its Gram matrix would take.
func ExampleSolver() {
	const n = 5000
	rng := rand.New(rand.NewPCG(1, 2))
	x, y := mat.NewDense(n, 2, nil), mat.NewVecDense(n, nil)
	for i := range n {
		u, v := rng.Float64(), rng.Float64()
		x.SetRow(i, []float64{u, v})
		y.SetVec(i, math.Sin(3*u)*v)
	}
	ctx := minnorm.WithCompute(context.Background(), minnorm.Compute{MaxBytes: 50 << 20})
	o := &minnorm.InterpolantOptions{Solver: minnorm.MatrixFreeSolver}
	f, err := minnorm.NewKernelInterpolant(ctx, minnorm.LaplaceKernel{}, x, y, o)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("rank:", f.Rank())
	fmt.Println("within 1e-6, in under ten passes:", f.Residual() <= 1e-6 && f.Passes() < 10)
	// Output:
	// rank: 5000
	// within 1e-6, in under ten passes: true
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

// A model can be a field of any struct that is saved as JSON.
func ExampleKernelInterpolant_MarshalJSON() {
	x, y := mat.NewDense(2, 2, []float64{1, 0, 0, 1}), mat.NewVecDense(2, []float64{1, -1})
	f, err := minnorm.NewKernelInterpolant(context.Background(), minnorm.NTK{}, x, y, nil)
	if err != nil {
		log.Fatal(err)
	}
	type experiment struct {
		Name  string
		Model *minnorm.KernelInterpolant
	}
	data, err := json.Marshal(experiment{Name: "baseline", Model: f})
	if err != nil {
		log.Fatal(err)
	}

	var loaded experiment
	if err := json.Unmarshal(data, &loaded); err != nil {
		log.Fatal(err)
	}
	fmt.Println(loaded.Name, mat.Equal(loaded.Model.Coefficients(), f.Coefficients()))
	// Output: baseline true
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

// The kernel counts the letters that two words share: "ab", "bc", and then "abc".
func ExamplePrecomputedKernel() {
	ctx := context.Background()
	gram, y := mat.NewSymDense(2, []float64{2, 1, 1, 2}), mat.NewVecDense(2, []float64{3, 0})
	f, err := minnorm.NewKernelInterpolant(ctx, minnorm.PrecomputedKernel{}, gram, y, nil)
	if err != nil {
		log.Fatal(err)
	}
	values, err := f.Predict(ctx, mat.NewDense(1, 2, []float64{2, 2}))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.3f\n", values.At(0, 0))
	// Output: 2.000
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

func ExampleNewMinL1Classifier() {
	x := mat.NewDense(3, 3, []float64{
		2, 0, 0.5,
		0, -1, -0.2,
		3, 1, 0.1,
	})
	y := mat.NewVecDense(3, []float64{1, -1, 1})
	c, err := minnorm.NewMinL1Classifier(context.Background(), x, y, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("weights %.3f, margin %.3f\n", mat.Col(nil, 0, c.Weights()), c.Margin())
	fmt.Printf("dual %.3f, rows on the margin %d\n", mat.Col(nil, 0, c.Dual()), c.MarginRows())
	// Output:
	// weights [0.500 1.000 0.000], margin 0.667
	// dual [0.333 0.667 0.000], rows on the margin [0 1]
}

// The third row is twice the first, with the other label.
func ExampleNotSeparableError() {
	x := mat.NewDense(3, 2, []float64{1, 0, 0, 1, 2, 0})
	y := mat.NewVecDense(3, []float64{1, 1, -1})
	_, err := minnorm.NewMinL2Classifier(context.Background(), x, y, nil)

	var proof *minnorm.NotSeparableError
	if errors.As(err, &proof) {
		fmt.Printf("%.3f\n", mat.Col(nil, 0, proof.Certificate))
	}
	// Output: [0.667 0.000 0.333]
}

// No line separates exclusive or, but a quadratic does.
func ExampleNewKernelClassifier() {
	ctx := context.Background()
	x := mat.NewDense(4, 2, []float64{1, 1, -1, -1, 1, -1, -1, 1})
	y := mat.NewVecDense(4, []float64{1, 1, -1, -1})
	c, err := minnorm.NewKernelClassifier(ctx, minnorm.PolynomialKernel{Coef: []float64{1, 1, 1}}, x, y, nil)
	if err != nil {
		log.Fatal(err)
	}
	values, err := c.Decision(ctx, mat.NewDense(1, 2, []float64{2, -3}))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("f(2, −3) = %.3f, margin %.3f\n", values.AtVec(0), c.Margin())
	// Output: f(2, −3) = -6.000, margin 0.707
}

// The L1 norm picks one column, where the L2 norm spreads over all.
// Columns may be raw. The normal equations would lose all of this slope.
func ExampleNewMinL2Interpolant() {
	const n, start = 1000, 1.7e9
	x, y := mat.NewDense(n, 2, nil), mat.NewVecDense(n, nil)
	for second := range n {
		x.SetRow(second, []float64{1, start + float64(second)})
		y.SetVec(second, 5+0.01*float64(second))
	}
	f, err := minnorm.NewMinL2Interpolant(context.Background(), x, y, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("slope %.8f at rank %d\n", f.Weights().AtVec(1), f.Rank())
	// Output: slope 0.01000000 at rank 2
}

func ExampleNewMinL1Interpolant() {
	ctx := context.Background()
	x, y := mat.NewDense(2, 3, []float64{1, 0, 1, 0, 1, 1}), mat.NewVecDense(2, []float64{3, 3})
	sparse, err := minnorm.NewMinL1Interpolant(ctx, x, y, nil)
	if err != nil {
		log.Fatal(err)
	}
	dense, err := minnorm.NewMinL2Interpolant(ctx, x, y, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.3f\n%.3f\n", mat.Col(nil, 0, sparse.Weights()), mat.Col(nil, 0, dense.Weights()))
	// Output:
	// [0.000 0.000 3.000]
	// [1.000 1.000 2.000]
}

// The best L1 margin here is 2/3. Boosting stops once it can prove 90% of that.
func ExampleBoost() {
	x, y := mat.NewDense(2, 2, []float64{2, 0, 0, -1}), mat.NewVecDense(2, []float64{1, -1})
	b, err := minnorm.NewBoost(x, y, &minnorm.BoostOptions{Shrinkage: 0.1})
	if err != nil {
		log.Fatal(err)
	}
	if err := b.Run(context.Background(), minnorm.UntilMargin(0.1)); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.2f ≤ best margin ≤ %.2f, on the features %d\n", b.Margin(), b.MarginBound(), b.Support())
	// Output: 0.60 ≤ best margin ≤ 0.67, on the features [0 1]
}
