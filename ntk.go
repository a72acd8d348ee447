package minnorm

import (
	"context"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/gram"
	"github.com/minnorm/minnorm/internal/harmonic"
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/kern"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/poly"
	"github.com/minnorm/minnorm/internal/sample"
)

// NTK is the neural tangent kernel of the talk,
//
//	U(cos(x,z))/4π,  U(t) = 3t·(π − arccos t) + √(1 − t²).
//
// It belongs to the infinitely wide network Σ aⱼ·relu(wⱼ·x)/√m on rows scaled
// to unit length, with w ~ N(0, I/2), a ~ N(0, 1) and both layers trained. It
// is a series in the cosine, so not a [SeriesKernel], and it is undefined on a
// zero row.
type NTK struct {
	// Bias appends the coordinate √d to each row. Without it, U has no odd
	// terms past the first, and cannot learn an odd target such as x₁x₂x₃.
	// With it, rows of length √d get U((1 + t)/2), whose terms are all positive.
	Bias bool
}

// Eval returns U(cos(x,z))/4π.
func (k NTK) Eval(x, z []float64) float64 {
	if k.Bias {
		return gram.Tangent{Bias: math.Sqrt(float64(len(x)))}.Eval(x, z)
	}
	return gram.Tangent{}.Eval(x, z)
}

// Series returns the kernel on rows that it first scales to length √d, where
// ⟨x,z⟩/d is the cosine t. Its coefficients are those of U(t)/4π,
//
//	U(t) = 1 + (3π/2)·t + Σⱼ₌₁ C(2j,j)·(4j + 1)·t^2j/(4^j·(2j − 1)²),
//
// or, with Bias, those of U((1 + t)/2)/4π.
func (k NTK) Series() SeriesKernel { return tangentSeries{bias: k.Bias} }

// tangentSeries is the NTK on rows scaled to length √d.
type tangentSeries struct{ bias bool }

func (k tangentSeries) Eval(x, z []float64) float64 {
	if k.bias {
		return gram.Tangent{Bias: 1, Unit: true}.Eval(x, z)
	}
	return NTK{}.Eval(x, z)
}

func (k tangentSeries) Coefficient(i int) float64 {
	switch {
	case i < 0:
		return 0
	case k.bias:
		return harmonic.BiasedTangent(i)
	}
	return harmonic.Tangent(i)
}

// cosineSeries is likewise a CosineKernel.
type cosineSeries struct{ kernel CosineKernel }

func (k cosineSeries) Eval(x, z []float64) float64 { return k.kernel.Eval(x, z) }

func (k cosineSeries) Coefficient(i int) float64 { return poly.Coefficient(k.kernel.Coef, i) }

// scalesRows reports whether k's series is in rows scaled to length √d.
func scalesRows(k SeriesKernel) bool {
	switch k.(type) {
	case tangentSeries, cosineSeries:
		return true
	}
	return false
}

// A FiniteNTK is the tangent kernel of one random network of width m,
// f(x) = Σ aⱼ·relu(wⱼ·x)/√m, on rows scaled to unit length:
//
//	Σ (relu(wⱼ·x)·relu(wⱼ·z) + aⱼ²·⟨x,z⟩·[wⱼ·x > 0, wⱼ·z > 0])/m.
//
// It tends to the [NTK] like 1/√m.
type FiniteNTK struct{ network gram.Network }

// NewFiniteNTK draws a network on d columns, with w ~ N(0, I/2) and a ~ N(0, 1).
func NewFiniteNTK(width, d int, src rand.Source) (*FiniteNTK, error) {
	if err := input.Positive("width", float64(width)); err != nil {
		return nil, err
	}
	rng, done, err := sample.Start(width, d, "d", src, par.MatrixBytes(width, d))
	if err != nil {
		return nil, err
	}
	defer done()
	return &FiniteNTK{network: sample.Network(rng, width, d)}, nil
}

// Eval returns ⟨∇f(x), ∇f(z)⟩, with the gradient in all the weights.
func (k *FiniteNTK) Eval(x, z []float64) float64 {
	if k == nil {
		return math.NaN()
	}
	return k.network.Eval(x, z)
}

// ReLUKernel is the kernel of an infinitely wide ReLU layer whose output weights alone are
// trained, where θ is the angle between the rows:
//
//	‖x‖·‖z‖·(sin θ + (π − θ)·cos θ)/πd.
//
// It is 1 between a row of length √d and itself. Like the [NTK], it has no odd terms
// past the first. It also has no bias, so it fits only functions with f(2x) = 2·f(x).
type ReLUKernel struct{}

// Eval returns the kernel's value, which is 0 on a zero row.
func (ReLUKernel) Eval(x, z []float64) float64 { return gram.Arc{}.Eval(x, z) }

// RandomFeatures is the kernel Σ φⱼ(x)·φⱼ(z) of p random functions, which tends to a given
// kernel like 1/√p. With v ~ N(0, I), ξ ~ N(0, 1) and b uniform on [0, 2π), φ is
//
//	√(2/pd)·relu(v·x)           for ReLUKernel,
//	√(2/p)·cos(√(2γ)·v·x + b)   for GaussianKernel,
//	√(2/p)·cos(γ·v·x/|ξ| + b)   for LaplaceKernel.
//
// A fit to n > p rows works on the features, in about 2np² operations and 40np bytes. It
// cannot interpolate, so it needs a Ridge or LeastSquares. Any fit predicts at a cost of
// pd a row. [PredictRisk] knows the finite width, and its peak at p = n.
type RandomFeatures struct{ drawn kern.Kernel }

// NewRandomFeatures draws features of rows of d columns. From the same state of src, a
// wider draw begins with the features of a narrower one.
func NewRandomFeatures(k Kernel, width, d int, src rand.Source) (*RandomFeatures, error) {
	if err := input.Positive("width", float64(width)); err != nil {
		return nil, err
	}
	rng, done, err := sample.Start(width, d, "d", src, par.MatrixBytes(width, d))
	if err != nil {
		return nil, err
	}
	defer done()
	drawn, err := describe(k).DrawFeatures(rng, width, d)
	return input.OrNil(&RandomFeatures{drawn: drawn}, err)
}

// Eval returns Σ φⱼ(x)·φⱼ(z).
func (k *RandomFeatures) Eval(x, z []float64) float64 {
	if k == nil {
		return math.NaN()
	}
	return k.drawn.Layer.Random().Eval(x, z)
}

// Features returns the matrix Φ of φⱼ(xᵢ), for which Φ·Φᵀ is the Gram matrix.
func (k *RandomFeatures) Features(ctx context.Context, x mat.Matrix) (*mat.Dense, error) {
	if k == nil || k.drawn.Width() == 0 {
		return nil, errs.ErrZeroValue
	}
	return input.Result(k.drawn.FeaturesOf(ctx, x))
}

// DeepNTK is the neural tangent kernel Θ of a fully connected ReLU network, as
// in Jacot, Gabriel and Hongler (2018). With weight variance w and bias
// variance b, it starts from Θ = Σ = w·⟨x,z⟩/d + b, and each hidden layer sets
//
//	cos θ = Σ(x,z)/r,  r = √(Σ(x,x)·Σ(z,z))
//	Σ ← w·r·(sin θ + (π − θ)·cos θ)/2π + b
//	Θ ← Σ + w·Θ·(π − θ)/2π
type DeepNTK struct {
	Depth          int     // hidden layers, at most 10,000; 0 means 1
	WeightVariance float64 // 0 means 2, which keeps the signal's size
	BiasVariance   float64
}

// Eval returns Θ(x,z).
func (k DeepNTK) Eval(x, z []float64) float64 { return kern.Deep(k).Eval(x, z) }
