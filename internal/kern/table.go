package kern

import (
	"cmp"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/gram"
	"github.com/minnorm/minnorm/internal/harmonic"
	"github.com/minnorm/minnorm/internal/simd"
)

// saveable is the rows that have a name. docs/formats.md lists them, and no name
// or order of parameters may ever change.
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
		rounding:   func(Kernel, float64) float64 { return 2 },
		strict:     always,
		blocks: func(k Kernel, d int) gram.Kernel {
			return gram.Distance{Gamma: GaussianGamma(k.Parameters[0], d)}
		},
		series: func(k Kernel, d float64) (harmonic.Kernel, error) {
			return harmonic.Gaussian(2 * cmp.Or(k.Parameters[0]*d, 1)), nil
		},
	})

	Laplace = row(Kind{
		Name:       "laplace",
		parameters: []string{"LaplaceKernel.Gamma"},
		strict:     always,
		blocks: func(k Kernel, d int) gram.Kernel {
			return gram.Distance{Gamma: LaplaceGamma(k.Parameters[0], d), Root: true}
		},
		series: func(k Kernel, d float64) (harmonic.Kernel, error) {
			return harmonic.Laplace(math.Sqrt2 * cmp.Or(k.Parameters[0]*math.Sqrt(d), 1)), nil
		},
	})

	Linear = row(Kind{
		Name: "linear",
		blocks: func(_ Kernel, d int) gram.Kernel {
			return gram.Inner(func(v []float64) { floats.Scale(1/float64(d), v) })
		},
		series:     ownSeries,
		polynomial: func(Kernel) []float64 { return []float64{0, 1} },
	})

	Exp = row(Kind{
		Name:       "exp",
		parameters: []string{"ExpKernel.Scale"},
		strict:     always,
		blocks: func(k Kernel, d int) gram.Kernel {
			scale := ExpScale(k.Parameters[0]) * (1 / float64(d))
			return gram.Inner(func(v []float64) { simd.Exp(v, scale) })
		},
		series:   ownSeries,
		rounding: func(_ Kernel, largest float64) float64 { return 1 + math.Log(largest)/2 },
	})

	Polynomial = row(Kind{
		Name: "polynomial",
		list: "PolynomialKernel.Coef",
		blocks: func(k Kernel, d int) gram.Kernel {
			return gram.Inner(func(v []float64) { simd.Polynomial(v, k.Parameters, 1/float64(d)) })
		},
		series:     listedSeries,
		polynomial: listedCoefficients,
		rounding:   roundingOfPowers,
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
		rounding:   roundingOfPowers,
	})

	Tangent = row(Kind{
		Name:   "ntk",
		blocks: func(Kernel, int) gram.Kernel { return gram.Tangent{} },
		series: fixedSeries(harmonic.Tangent),
	})

	BiasedTangent = row(Kind{
		Name:   "ntk-bias",
		strict: always,
		blocks: func(_ Kernel, d int) gram.Kernel { return gram.Tangent{Bias: math.Sqrt(float64(d))} },
		series: fixedSeries(harmonic.BiasedTangent),
	})

	// SphereTangent is BiasedTangent on rows that it first scales to length √d.
	SphereTangent = row(Kind{
		blocks: func(Kernel, int) gram.Kernel { return gram.Tangent{Bias: 1, Unit: true} },
		series: fixedSeries(harmonic.BiasedTangent),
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
		blocks: func(k Kernel, _ int) gram.Kernel { return k.deep().blocks() },
		strict: func(k Kernel) bool { return k.deep().BiasVariance > 0 },
		series: func(k Kernel, _ float64) (harmonic.Kernel, error) {
			const deepest = 100 // each layer takes half a millisecond
			net := k.deep().resolved()
			if net.Depth > deepest {
				return harmonic.Kernel{}, fmt.Errorf("%w: DeepNTK.Depth is %d; a spectrum takes at most %d",
					errs.ErrArgument, net.Depth, deepest)
			}
			return k.withCoefficients(harmonic.DeepTangent(net.Depth, net.WeightVariance, net.BiasVariance))
		},
	})

	FiniteTangent = row(Kind{
		check: func(k Kernel, d int) error {
			if want := k.Network.Hidden.Cols; d != want {
				return fmt.Errorf("%w: the rows have %d columns, and the FiniteNTK was made for %d",
					errs.ErrShape, d, want)
			}
			return nil
		},
		blocks: func(k Kernel, _ int) gram.Kernel { return k.Network },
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
					v[i] = k.Profile(product / float64(d))
				}
			})
		},
	})

	// Pairwise is any other kernel of a caller's.
	Pairwise = row(Kind{
		blocks: func(k Kernel, _ int) gram.Kernel { return gram.Pairwise(k.Given.Eval) },
		series: ownSeries,
	})
)
