package kern

import (
	"cmp"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/gram"
	"github.com/minnorm/minnorm/internal/harmonic"
	"github.com/minnorm/minnorm/internal/poly"
	"github.com/minnorm/minnorm/internal/simd"
)

// saveable lists the kinds that have a Name. docs/formats.md documents them. Saved files depend on the names
// and on the order of the parameters, so neither may ever change.
var saveable []*Kind

func row(kind Kind) *Kind {
	if kind.Name != "" {
		saveable = append(saveable, &kind)
	}
	return &kind
}

var (
	Gaussian = row(Kind{
		Name:       "gaussian",
		parameters: []string{"GaussianKernel.Gamma"},
		gammaPower: 2,
		rounding:   func(Kernel, float64) float64 { return 2 },
		strict:     always,
		blocks: func(k Kernel, d int) gram.Kernel {
			return gram.Distance{Gamma: GaussianGamma(k.Parameters[0], d)}
		},
		gradient: ownGradient,
		series: func(k Kernel, d float64) (harmonic.Kernel, error) {
			return harmonic.Gaussian(2 * cmp.Or(k.Parameters[0]*d, 1)), nil
		},
		radial: func(k Kernel, l harmonic.Lengths, d, _ float64) (harmonic.Radial, error) {
			damping := cmp.Or(k.Parameters[0]*d, 1)
			return harmonic.PowerSeries(l, d, harmonic.LogExp(2*damping), damping).WithDiagonal(1), nil
		},
		waves: func(k Kernel, d float64) harmonic.Waves {
			return harmonic.GaussianWaves(2*cmp.Or(k.Parameters[0]*d, 1), d)
		},
	})

	Laplace = row(Kind{
		Name:       "laplace",
		parameters: []string{"LaplaceKernel.Gamma"},
		gammaPower: 1,
		strict:     always,
		blocks: func(k Kernel, d int) gram.Kernel {
			return gram.Distance{Gamma: LaplaceGamma(k.Parameters[0], d), Root: true}
		},
		gradient: ownGradient,
		series: func(k Kernel, d float64) (harmonic.Kernel, error) {
			return harmonic.Laplace(math.Sqrt2 * cmp.Or(k.Parameters[0]*math.Sqrt(d), 1)), nil
		},
		radial: func(k Kernel, l harmonic.Lengths, d, n float64) (harmonic.Radial, error) {
			gamma := cmp.Or(k.Parameters[0]*math.Sqrt(d), 1) / math.Sqrt2
			return harmonic.Quadrature(l, d, n, func(x, z []float64) float64 {
				return math.Exp(-gamma * floats.Distance(x, z, 2))
			}), nil
		},
		waves: func(k Kernel, d float64) harmonic.Waves {
			return harmonic.LaplaceWaves(cmp.Or(k.Parameters[0]*k.Parameters[0]*d, 1), d)
		},
	})

	Linear = row(Kind{
		Name: "linear",
		blocks: func(_ Kernel, d int) gram.Kernel {
			return gram.Inner(func(v []float64) { floats.Scale(1/float64(d), v) })
		},
		series:     ownSeries,
		polynomial: func(Kernel) []float64 { return []float64{0, 1} },
		gradient:   polynomialGradient,
		radial:     powerSeries,
	})

	Exp = row(Kind{
		Name:       "exp",
		parameters: []string{"ExpKernel.Scale"},
		strict:     always,
		blocks: func(k Kernel, d int) gram.Kernel {
			scale := ExpScale(k.Parameters[0]) * (1 / float64(d))
			return gram.Inner(func(v []float64) { simd.Exp(v, scale) })
		},
		gradient: func(k Kernel, d int) gram.Gradient {
			scale := ExpScale(k.Parameters[0]) * (1 / float64(d))
			return gram.InnerGradient(scale, func(v []float64) { simd.Exp(v, scale) })
		},
		series:   ownSeries,
		rounding: func(_ Kernel, largest float64) float64 { return 1 + math.Log(largest)/2 },
		radial:   powerSeries,
	})

	Polynomial = row(Kind{
		Name: "polynomial",
		list: "PolynomialKernel.Coef",
		blocks: func(k Kernel, d int) gram.Kernel {
			return gram.Inner(func(v []float64) { simd.Polynomial(v, k.Parameters, 1/float64(d)) })
		},
		series:     listedSeries,
		polynomial: listedCoefficients,
		gradient:   polynomialGradient,
		rounding:   roundingOfPowers,
		radial:     powerSeries,
	})

	Cosine = row(Kind{
		Name: "cosine",
		list: "CosineKernel.Coef",
		blocks: func(k Kernel, _ int) gram.Kernel {
			return gram.Cosine(func(v []float64) { simd.Polynomial(v, k.Parameters, 1) })
		},
		series:     listedSeries,
		polynomial: listedCoefficients,
		angular:    true,
		gradient:   func(k Kernel, _ int) gram.Gradient { return gram.CosineGradient(poly.Derivative(k.Parameters)) },
		rounding:   roundingOfPowers,
		radial:     byAngle,
	})

	Tangent = row(Kind{
		Name:     "ntk",
		blocks:   func(Kernel, int) gram.Kernel { return gram.Tangent{} },
		gradient: ownGradient,
		series:   fixedSeries(harmonic.Tangent),
		radial:   inPlane,
	})

	BiasedTangent = row(Kind{
		Name:     "ntk-bias",
		strict:   always,
		blocks:   func(_ Kernel, d int) gram.Kernel { return gram.Tangent{Bias: math.Sqrt(float64(d))} },
		gradient: ownGradient,
		series:   fixedSeries(harmonic.BiasedTangent),
		radial:   inPlane,
	})

	// SphereTangent is BiasedTangent on rows that it first scales to length √d.
	SphereTangent = row(Kind{
		blocks:   func(Kernel, int) gram.Kernel { return gram.Tangent{Bias: 1, Unit: true} },
		gradient: ownGradient,
		series:   fixedSeries(harmonic.BiasedTangent),
		radial:   inPlane,
	})

	DeepTangent = row(Kind{
		Name:       "deep-ntk",
		parameters: []string{"DeepNTK.Depth", "DeepNTK.WeightVariance", "DeepNTK.BiasVariance"},
		check: func(k Kernel, _ int) error {
			if depth := k.Parameters[0]; depth < 0 || depth > maxDepth || depth != math.Floor(depth) {
				return fmt.Errorf("%w: DeepNTK.Depth is %v; it must be from 0 to %d", errs.ErrArgument, depth, maxDepth)
			}
			return nil
		},
		blocks:   func(k Kernel, _ int) gram.Kernel { return k.deep().blocks() },
		gradient: ownGradient,
		strict:   func(k Kernel) bool { return k.deep().BiasVariance > 0 },
		series: func(k Kernel, _ float64) (harmonic.Kernel, error) {
			const deepest = 100 // each layer takes half a millisecond
			net := k.deep().resolved()
			if net.Depth > deepest {
				return harmonic.Kernel{}, fmt.Errorf("%w: DeepNTK.Depth is %d; the spectrum can be computed "+
					"for a Depth of at most %d",
					errs.ErrArgument, net.Depth, deepest)
			}
			return k.withCoefficients(harmonic.DeepTangent(net.Depth, net.WeightVariance, net.BiasVariance))
		},
		radial: inPlane,
	})

	FiniteTangent = row(Kind{
		Name:     "finite-ntk",
		HasLayer: true,
		check:    layerOf("FiniteNTK", true),
		blocks:   func(k Kernel, _ int) gram.Kernel { return k.Layer.Tangent() },
		gradient: ownGradient,
	})

	ReLU = row(Kind{
		Name:     "relu",
		blocks:   func(Kernel, int) gram.Kernel { return gram.Arc{} },
		gradient: ownGradient,
		series: func(k Kernel, _ float64) (harmonic.Kernel, error) {
			k.Given = gram.Arc{} // Given is nil if the kernel came from Limit
			return k.withCoefficients(harmonic.Series(harmonic.Arc))
		},
		radial: func(_ Kernel, l harmonic.Lengths, d, n float64) (harmonic.Radial, error) {
			return harmonic.Quadrature(l, d, n, gram.Arc{}.Eval), nil
		},
	})

	Precomputed = row(Kind{
		Name:   "precomputed",
		blocks: func(Kernel, int) gram.Kernel { return gram.Precomputed{} },
	})

	// InnerProduct is a caller's function of ⟨x,z⟩/d.
	InnerProduct = row(Kind{
		blocks: func(k Kernel, d int) gram.Kernel {
			return gram.Inner(func(v []float64) {
				for i, product := range v {
					v[i] = k.Inner(product / float64(d))
				}
			})
		},
	})

	// Pairwise is any other kernel that a caller supplies.
	Pairwise = row(Kind{
		blocks: func(k Kernel, _ int) gram.Kernel { return gram.Pairwise(k.Given.Eval) },
		series: ownSeries,
		radial: powerSeries,
	})
)

// The functions below replace a zero parameter by its default. The table and the Eval methods share them.

// GaussianGamma returns the γ of a Gaussian kernel on d columns.
func GaussianGamma(given float64, d int) float64 { return cmp.Or(given, 1/float64(d)) }

// LaplaceGamma returns the γ of a Laplace kernel on d columns.
func LaplaceGamma(given float64, d int) float64 { return cmp.Or(given, 1/math.Sqrt(float64(d))) }

// ExpScale returns the scale of an exp kernel.
func ExpScale(given float64) float64 { return cmp.Or(given, 1) }

// maxDepth limits the time to compute one row of a block, so that cancellation is noticed promptly.
const maxDepth = 10_000

// Deep is the parameters of DeepTangent.
type Deep struct {
	Depth                        int
	WeightVariance, BiasVariance float64
}

func (k Kernel) deep() Deep {
	return Deep{Depth: int(k.Parameters[0]), WeightVariance: k.Parameters[1], BiasVariance: k.Parameters[2]}
}

func (n Deep) resolved() Deep {
	n.Depth, n.WeightVariance = max(n.Depth, 1), cmp.Or(n.WeightVariance, 2)
	return n
}

func (n Deep) blocks() gram.DeepTangent {
	n = n.resolved()
	return gram.DeepTangent{Depth: n.Depth, Weight: math.Sqrt(n.WeightVariance), Bias: math.Sqrt(n.BiasVariance)}
}

// Eval returns the kernel on one pair of rows, or NaN if a parameter is out of range.
func (n Deep) Eval(x, z []float64) float64 {
	k := n.blocks()
	if n.Depth < 0 || n.Depth > maxDepth || !(k.Weight+k.Bias <= math.MaxFloat64) {
		return math.NaN()
	}
	return k.Eval(x, z)
}
