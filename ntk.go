package minnorm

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
func (k NTK) Eval(x, z []float64) float64 { return evalPlanned(k, x, z) }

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

// maxDepth keeps a row of a block within the time allowed for cancellation.
const maxDepth = 10_000

// Eval returns Θ(x,z).
func (k DeepNTK) Eval(x, z []float64) float64 { return evalPlanned(k, x, z) }
