package minnorm

import (
	"cmp"
	"context"
	"math"
	"reflect"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/gram"
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/kern"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/poly"
)

// A Kernel measures how alike two rows are. It is a symmetric, positive semidefinite function, except that
// a [SplineKernel] is so only together with a polynomial trend. In the formulas, d is the number of
// columns.
//
//   - Kernels of the distance between rows: [GaussianKernel] (the RBF kernel), [LaplaceKernel],
//     [MaternKernel] and [SplineKernel].
//   - Kernels of the inner product: [LinearKernel], [PolynomialKernel] and [ExpKernel], each of which is a
//     [SeriesKernel], and [CosineKernel].
//   - Kernels of neural networks: [NTK], [DeepNTK], [FiniteNTK] and [ReLUKernel], and those of a trained
//     [Network].
//   - Kernels made from another: [MetricKernel] and [RandomFeatures]. [AdaptiveRegressor.Kernel] returns
//     one that was learned from data.
//   - Your own: [KernelFunc], [InnerProductKernel] and [PrecomputedKernel].
//
// Eval is called concurrently, and neither keeps nor changes its arguments. The built-in kernels allocate
// nothing, and return NaN for rows of different lengths. Their Gram matrices come from matrix products,
// which are many times faster than calls to Eval.
//
// The default Gamma of the Gaussian, Laplace and Matérn kernels suits standardised columns. In other units
// the kernel may vanish between neighbouring rows, and a fit would be flat there. So a fit with the default
// Gamma returns an [ErrArgument] that suggests another, if it has at least ten distinct rows and nine in
// ten have a kernel value below 1e-6 with their nearest neighbour. A Gamma that you set is always used.
type Kernel interface {
	Eval(x, z []float64) float64
}

// A SeriesKernel is a function of the inner product whose power series is known. It is h(⟨x,z⟩/d), where
// h(t) = Σ Coefficient(i)·t^i.
type SeriesKernel interface {
	Kernel
	Coefficient(i int) float64
}

var (
	_ SeriesKernel = LinearKernel{}
	_ SeriesKernel = ExpKernel{}
	_ SeriesKernel = PolynomialKernel{}
)

// KernelFunc makes a [Kernel] of any function. It is called on one pair of rows
// at a time; for a function of the inner product, [InnerProductKernel] is faster.
//
// It must be symmetric. That is checked on every pair of up to 500 rows, and
// beyond on one pair in 47, spread over all rows and all distances between them.
type KernelFunc func(x, z []float64) float64

// Eval returns k(x, z).
func (k KernelFunc) Eval(x, z []float64) float64 { return k(x, z) }

// InnerProductKernel makes the kernel h(⟨x,z⟩/d) of a function h, which is
// called concurrently.
type InnerProductKernel func(t float64) float64

// Eval returns h(⟨x,z⟩/d).
func (h InnerProductKernel) Eval(x, z []float64) float64 { return h(gram.MeanProduct(x, z)) }

// GaussianKernel is the radial basis function (RBF) kernel, exp(−γ‖x−z‖²). A zero Gamma means γ = 1/d,
// which is scikit-learn's gamma="auto", and not its "scale". On columns that are not standardised, set
// Gamma to about 1 over the sum of their variances, or use [AdaptiveRegressor.Kernel].
type GaussianKernel struct{ Gamma float64 }

// Eval returns exp(−γ‖x−z‖²).
func (k GaussianKernel) Eval(x, z []float64) float64 {
	return math.Exp(-kern.GaussianGamma(k.Gamma, len(x)) * gram.SquaredDistance(x, z))
}

// LaplaceKernel is exp(−γ‖x−z‖₂). A zero Gamma means γ = 1/√d. The norm is
// Euclidean, where scikit-learn's laplacian kernel uses the L1 norm.
type LaplaceKernel struct{ Gamma float64 }

// Eval returns exp(−γ‖x−z‖₂).
func (k LaplaceKernel) Eval(x, z []float64) float64 {
	return math.Exp(-kern.LaplaceGamma(k.Gamma, len(x)) * math.Sqrt(gram.SquaredDistance(x, z)))
}

// MaternKernel is the covariance of a process with ν − ½ derivatives. With s = √(2ν)·γ·‖x−z‖₂,
//
//	e⁻ˢ at ν = ½,  (1 + s)·e⁻ˢ at 3/2,  (1 + s + s²/3)·e⁻ˢ at 5/2,
//
// and so on for each half-integer up to 20.5. A zero Nu means 3/2, and a zero Gamma 1/√d.
// γ is the reciprocal of scikit-learn's length_scale.
type MaternKernel struct{ Nu, Gamma float64 }

// Eval returns the kernel's value, or NaN if Nu is not a half-integer up to 20.5.
func (k MaternKernel) Eval(x, z []float64) float64 { return kern.EvalMatern(k.Nu, k.Gamma, x, z) }

// SplineKernel gives the polyharmonic splines, such as the cubic spline and the thin plate. They have no
// length scale to choose. With r = ‖x−z‖₂, the kernels of Power 1 to 5 are
//
//	−r,  r²·log r,  r³,  −r⁴·log r,  −r⁵,
//
// and the pattern goes on to Power 12. A zero Power means 2, the thin plate. On one column, Power 3 gives
// the natural cubic spline. A Ridge makes it a smoothing spline: it is SciPy's smoothing, and has the units
// of x raised to the Power. Higher powers lose more digits, so close rows with noisy targets may miss the
// default Tol. The error then names a Ridge that would do.
//
// The kernel is only conditionally positive definite. It needs a polynomial trend of degree ⌊Power/2⌋,
// which a fit adds by itself. Classifiers, learning curves and the theory have no such trend, and refuse
// it.
//
// On one column, Power 1 and 3 take linear time and memory under any [Solver], and are stable on any knots,
// as long as Degree adds nothing to their trend. They then predict by piecewise polynomials. In two or
// three columns, Power 1 to 3 take linear time too; see [Solver]. Any other spline is fitted by
// [DirectSolver] only.
type SplineKernel struct{ Power int }

// Eval returns the kernel's value, which is 0 at r = 0.
func (k SplineKernel) Eval(x, z []float64) float64 { return kern.EvalSpline(k.Power, x, z) }

// LinearKernel is ⟨x,z⟩/d, so a Ridge is scikit-learn's alpha/d.
type LinearKernel struct{}

// Eval returns ⟨x,z⟩/d.
func (LinearKernel) Eval(x, z []float64) float64 { return gram.MeanProduct(x, z) }

// Coefficient returns 1 at i = 1, and 0 elsewhere.
func (LinearKernel) Coefficient(i int) float64 { return poly.Coefficient([]float64{0, 1}, i) }

// ExpKernel is exp(Scale·⟨x,z⟩/d). A zero Scale means 1.
type ExpKernel struct{ Scale float64 }

// Eval returns exp(Scale·⟨x,z⟩/d).
func (k ExpKernel) Eval(x, z []float64) float64 {
	return math.Exp(kern.ExpScale(k.Scale) * gram.MeanProduct(x, z))
}

// Coefficient returns Scale^i/i!.
func (k ExpKernel) Coefficient(i int) float64 {
	if i < 0 {
		return 0
	}
	c := 1.0
	for j := 1; j <= i && c != 0 && !math.IsInf(c, 0); j++ {
		c *= kern.ExpScale(k.Scale) / float64(j)
	}
	return c
}

// PolynomialKernel is Σ Coef[i]·(⟨x,z⟩/d)^i. It is positive semidefinite on all
// data if no coefficient is negative.
type PolynomialKernel struct{ Coef []float64 }

// Eval returns Σ Coef[i]·(⟨x,z⟩/d)^i.
func (k PolynomialKernel) Eval(x, z []float64) float64 {
	return poly.Eval(k.Coef, gram.MeanProduct(x, z))
}

// Coefficient returns Coef[i], or 0 beyond it.
func (k PolynomialKernel) Coefficient(i int) float64 { return poly.Coefficient(k.Coef, i) }

// CosineKernel is Σ Coef[i]·cos(x,z)^i, the family that holds the [NTK]. It is
// undefined on a zero row.
type CosineKernel struct{ Coef []float64 }

// Eval returns Σ Coef[i]·cos(x,z)^i.
func (k CosineKernel) Eval(x, z []float64) float64 {
	value := poly.Eval(k.Coef, gram.CosineBetween(x, z))
	if len(k.Coef) == 0 || !input.IsFinite(value) {
		return math.NaN()
	}
	return value
}

// Series returns the kernel as a power series in the inner product; see [NTK.Series].
func (k CosineKernel) Series() SeriesKernel {
	return cosineSeries{kernel: CosineKernel{Coef: slices.Clone(k.Coef)}}
}

// PrecomputedKernel stands for a kernel that the caller has evaluated already,
// as on graphs or strings. To fit, pass the n×n Gram matrix as x. To predict,
// pass a row for each new point, with its n kernel values against the training
// points.
type PrecomputedKernel struct{}

// Eval returns NaN: the values are the caller's.
func (PrecomputedKernel) Eval(x, z []float64) float64 { return math.NaN() }

// A MetricKernel is base(M·x, M·z), for a base kernel and a matrix M, its metric. A diagonal
// metric gives each column its own length scale. It works wherever its base does, and as fast,
// except in the theory, which takes all columns to be alike.
//
// The base kernel sees rows with as many columns as M has rows, and its defaults go by that
// number. A trend is still a polynomial in x itself.
type MetricKernel struct{ row kern.Kernel }

// NewMetricKernel copies the metric, which has a column for each column of the data and any
// number of rows. It may be singular. The base cannot be a [PrecomputedKernel].
func NewMetricKernel(base Kernel, metric mat.Matrix) (*MetricKernel, error) {
	row, err := describe(base).After(metric)
	return input.OrNil(&MetricKernel{row: row}, err)
}

// Eval returns base(M·x, M·z), or NaN if a row's length does not match the metric.
func (k *MetricKernel) Eval(x, z []float64) float64 { return input.OrZero(k).row.EvalMapped(x, z) }

// Gram returns the matrix of k(xᵢ, xⱼ) over the rows of x.
func Gram(ctx context.Context, k Kernel, x mat.Matrix) (*mat.SymDense, error) {
	n, _, err := input.Dims("x", x)
	if err != nil {
		return nil, err
	}
	basis, err := kern.NewBasis(ctx, describe(k), "x", x, par.MatrixBytes(n, n))
	if err != nil {
		return nil, err
	}
	return kern.Symmetric(ctx, basis.Gram())
}

// CrossGram returns the matrix of k(xᵢ, zⱼ), with a row for each row of x and
// a column for each row of z.
func CrossGram(ctx context.Context, k Kernel, x, z mat.Matrix) (*mat.Dense, error) {
	rows, _, err := input.Dims("x", x)
	cols, _, zErr := input.Dims("z", z)
	if err := cmp.Or(err, zErr); err != nil {
		return nil, err
	}
	basis, err := kern.NewBasis(ctx, describe(k), "z", z, par.MatrixBytes(rows, cols))
	if err != nil {
		return nil, err
	}
	return input.Result(basis.Cross(ctx, x))
}

// describe converts a public kernel to its internal description. It goes by concrete types, so that a
// caller's type which embeds a built-in kernel keeps its own Eval.
func describe(given Kernel) (row kern.Kernel) {
	given = dereference(given)
	if input.IsNil(given) {
		return kern.Kernel{}
	}
	switch k := given.(type) {
	case GaussianKernel:
		row = kern.Gaussian.With(k.Gamma)
	case LaplaceKernel:
		row = kern.Laplace.With(k.Gamma)
	case MaternKernel:
		row = kern.Matern.With(k.Nu, k.Gamma)
	case SplineKernel:
		row = kern.Spline.With(float64(k.Power))
	case LinearKernel:
		row = kern.Linear.With()
	case ExpKernel:
		row = kern.Exp.With(k.Scale)
	case PolynomialKernel:
		row = kern.Polynomial.With(k.Coef...)
	case CosineKernel:
		row = kern.Cosine.With(k.Coef...)
	case cosineSeries:
		row = kern.Cosine.With(k.kernel.Coef...)
	case NTK:
		row = kern.Tangent.With()
		if k.Bias {
			row = kern.BiasedTangent.With()
		}
	case tangentSeries:
		row = kern.Tangent.With()
		if k.bias {
			row = kern.SphereTangent.With()
		}
	case DeepNTK:
		row = kern.DeepTangent.With(float64(k.Depth), k.WeightVariance, k.BiasVariance)
	case *FiniteNTK:
		row = kern.Kernel{Kind: kern.FiniteTangent, Layer: kern.Layer{Hidden: k.network.Hidden, Each: k.network.Output}}
	case unitsKernel:
		row = kern.OfUnits(k.units)
	case ReLUKernel:
		row = kern.ReLU.With()
	case *RandomFeatures:
		row = k.drawn
		row.Kind = cmp.Or(row.Kind, kern.RandomReLU) // whose check refuses a zero value
	case *MetricKernel:
		return k.row
	case PrecomputedKernel:
		row = kern.Precomputed.With()
	case InnerProductKernel:
		row = kern.Kernel{Kind: kern.InnerProduct, Inner: k}
	default:
		row = kern.Pairwise.With()
	}
	row.Given = given
	return row
}

// restore undoes describe.
func restore(row kern.Kernel) Kernel {
	if row.Maps != nil {
		base := row
		base.Maps = nil
		row.Given = restore(base)
		return &MetricKernel{row: row}
	}
	switch p := slices.Clone(row.Parameters); row.Kind {
	case kern.Gaussian:
		return GaussianKernel{Gamma: p[0]}
	case kern.Laplace:
		return LaplaceKernel{Gamma: p[0]}
	case kern.Matern:
		return MaternKernel{Nu: p[0], Gamma: p[1]}
	case kern.Spline:
		return SplineKernel{Power: int(p[0])}
	case kern.Linear:
		return LinearKernel{}
	case kern.Exp:
		return ExpKernel{Scale: p[0]}
	case kern.Polynomial:
		return PolynomialKernel{Coef: p}
	case kern.Cosine:
		return CosineKernel{Coef: p}
	case kern.Tangent, kern.BiasedTangent:
		return NTK{Bias: row.Kind == kern.BiasedTangent}
	case kern.DeepTangent:
		return DeepNTK{Depth: int(p[0]), WeightVariance: p[1], BiasVariance: p[2]}
	case kern.FiniteTangent:
		return &FiniteNTK{network: row.Layer.Tangent()}
	case kern.Trained:
		return unitsKernel{row.Units()}
	case kern.ReLU:
		return ReLUKernel{}
	case kern.RandomReLU, kern.RandomGaussian, kern.RandomLaplace:
		return &RandomFeatures{drawn: row}
	case kern.Precomputed:
		return PrecomputedKernel{}
	}
	return row.Given
}

// dereference turns a pointer to a kernel of this package into its value.
func dereference(k Kernel) Kernel {
	pointer := reflect.ValueOf(k)
	if pointer.Kind() != reflect.Pointer || pointer.IsNil() {
		return k
	}
	if pointer.Type().Elem().PkgPath() == reflect.TypeFor[Kernel]().PkgPath() {
		if value, ok := pointer.Elem().Interface().(Kernel); ok {
			return value
		}
	}
	return k
}
