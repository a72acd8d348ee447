package minnorm

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/chol"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/poly"
	"github.com/minnorm/minnorm/internal/tile"
)

// FilteredKernel returns K^[≤ι] = ΦΦᵀ/n, from the series and not from Φ.
func (r *RestrictedLowerIsometry) FilteredKernel(ctx context.Context) (*mat.SymDense, error) {
	if r.coef == nil {
		return nil, errZeroValue
	}
	if err := par.Claim(ctx, "the filtered kernel", floatBytes(r.x.Rows, r.x.Rows)); err != nil {
		return nil, err
	}
	products, err := r.rowProducts()
	if err != nil {
		return nil, err
	}
	return symmetricFrom(ctx, products)
}

// Theta returns Θ = ΦᵀΦ/n.
func (r *RestrictedLowerIsometry) Theta(ctx context.Context) (*mat.SymDense, error) {
	if err := r.claim(ctx, "Θ", floatBytes(r.features(), r.features())+tile.LowerBytes(ctx, r.features())); err != nil {
		return nil, err
	}
	products, err := r.featureProducts(ctx, r.coef)
	if err != nil {
		return nil, err
	}
	return symmetricFrom(ctx, products)
}

// MultiIndices returns the d exponents of each feature. They go by degree, and
// then as in 1, x₁, x₂, x₁², x₁x₂, x₂².
func (r *RestrictedLowerIsometry) MultiIndices(ctx context.Context) ([][]int, error) {
	if err := r.claim(ctx, "the multi-indices", floatBytes(r.features(), r.x.Cols+3)); err != nil {
		return nil, err
	}
	basis, indices := poly.NewBasis(r.x.Cols, r.coef), make([][]int, r.features())
	for i := 0; i < len(indices) && ctx.Err() == nil; i++ {
		indices[i] = make([]int, r.x.Cols)
		basis.Exponents(indices[i], i)
	}
	return unlessFailed(indices, ctx.Err())
}

// Phi returns Φ, with a column for each feature.
func (r *RestrictedLowerIsometry) Phi(ctx context.Context) (*mat.Dense, error) {
	return r.featureMatrix(ctx, "Φ", poly.Powers(len(r.coef)-1))
}

// Polynomials returns the law's orthonormal polynomials q₀ to q_ι: row k holds
// the coefficients of 1, x, x², … in qₖ. It needs moments to order 2ι.
//
// A law on m points, such as [RademacherLaw], has only m of them. The later
// rows are then monic polynomials that vanish on those points.
func (r *RestrictedLowerIsometry) Polynomials(law Law) (*mat.TriDense, error) {
	family, err := r.family(law, 2)
	if err != nil {
		return nil, err
	}
	return mat.NewTriDense(len(r.coef), mat.Lower, family.Coef.Data), nil
}

// Psi returns Ψ, which is Φ with the law's qₖ(xⱼ) in place of each power xⱼ^k.
// Its columns are orthogonal in expectation.
func (r *RestrictedLowerIsometry) Psi(ctx context.Context, law Law) (*mat.Dense, error) {
	family, err := r.family(law, 2)
	if err != nil {
		return nil, err
	}
	return r.featureMatrix(ctx, "Ψ", family)
}

// Lambda returns the upper triangular Λ with Φ = ΨΛ. Like the lemma, it needs
// every coefficient up to the degree to be positive.
func (r *RestrictedLowerIsometry) Lambda(ctx context.Context, law Law) (*mat.TriDense, error) {
	basis, family, err := r.startChange(ctx, law, floatBytes(r.features(), r.features()))
	if err != nil {
		return nil, err
	}
	entries, err := basis.Change(ctx, family.Powers)
	if err != nil {
		return nil, err
	}
	lambda := mat.NewTriDense(r.features(), mat.Upper, nil)
	for _, e := range entries {
		lambda.SetTri(e.Row, e.Col, e.Value)
	}
	return lambda, nil
}

// LambdaNorms returns the operator norms of Λ and Λ⁻¹, which stay bounded as d
// grows. Both are sparse, so this needs far less memory than Lambda does.
func (r *RestrictedLowerIsometry) LambdaNorms(ctx context.Context, law Law) (norm, inverse float64, err error) {
	basis, family, err := r.startChange(ctx, law, floatBytes(r.features(), 4))
	if err != nil {
		return 0, 0, err
	}
	norm, err1 := changeNorm(ctx, basis, family.Powers)
	inverse, err2 := changeNorm(ctx, basis, family.Coef)
	return norm, inverse, cmp.Or(err1, err2)
}

func changeNorm(ctx context.Context, basis *poly.Basis, lower tile.Dense) (float64, error) {
	entries, err := basis.Change(ctx, lower)
	if err != nil {
		return 0, err
	}
	image := make([]float64, len(basis.Weights))
	square, err := chol.LargestEigenvalue(ctx, len(image), func(v []float64) error {
		clear(image)
		for _, e := range entries {
			image[e.Row] += e.Value * v[e.Col]
		}
		clear(v)
		for _, e := range entries {
			v[e.Col] += e.Value * image[e.Row]
		}
		return nil
	})
	return math.Sqrt(square), err
}

// SmallBall returns, for f(x) = ⟨Ψ(x), direction⟩, the share of the rows with
// f² ≥ level·E[f²], and Paley and Zygmund's lower bound on its expectation,
//
//	(1 − level)²·E[f²]²/E[f⁴].
//
// Both moments are exact. They need the law's to order 4ι, a degree of at most
// 5, and time quadratic in the direction's non-zero entries.
func (r *RestrictedLowerIsometry) SmallBall(ctx context.Context, law Law, direction mat.Vector, level float64) (probability, bound float64, err error) {
	family, err := r.family(law, 4)
	vectors := floatBytes(r.features(), 3)
	if err := cmp.Or(err, inRange("level", level, 0, 1), r.claim(ctx, "a direction", vectors)); err != nil {
		return 0, 0, err
	}
	u, err := readVectorOf("direction", direction, r.features())
	if err != nil {
		return 0, 0, err
	}
	basis := poly.NewBasis(r.x.Cols, r.coef)
	normalise(u)
	coef := floats.MulTo(make([]float64, len(u)), u, basis.Weights)
	unit := normalise(coef)
	second, fourth, err := basis.Moments(ctx, family, coef, vectors+featureBytes(r.x.Rows, r.x.Cols, len(u)))
	if err != nil {
		return 0, 0, err
	}
	if second == 0 {
		return 0, 0, fmt.Errorf("%w: the direction gives the zero function; choose another", ErrArgument)
	}
	values, outside := make([]float64, featureBatch(len(u))), 0
	err = r.eachFeatureBatch(ctx, basis, family, func(_ int, features tile.Dense) error {
		for _, f := range tile.MulVecT(ctx, values, features, u) {
			if math.Abs(f/unit) >= math.Sqrt(level*second) {
				outside++
			}
		}
		return ctx.Err()
	})
	return float64(outside) / float64(r.x.Rows), math.Pow((1-level)*second, 2) / fourth, err
}

// ThirdMomentShare returns the share of triples of distinct columns of Ψ whose
// product has a non-zero mean, counted exactly. It is at most 3^2ι/d^ι, which the
// talk misprints with d for ι. It needs the law's moments to order 3ι.
func (r *RestrictedLowerIsometry) ThirdMomentShare(law Law) (float64, error) {
	family, err := r.family(law, 3)
	if err != nil {
		return 0, err
	}
	return family.ThirdMomentShare(r.x.Cols, len(r.coef)-1), nil
}

// features is Features, which a caller could have overwritten.
func (r *RestrictedLowerIsometry) features() int {
	count, _ := poly.Count(r.x.Cols, len(r.coef)-1)
	return count
}

// claim admits a basis, and the given bytes more.
func (r *RestrictedLowerIsometry) claim(ctx context.Context, what string, bytes float64) error {
	if r.coef == nil {
		return errZeroValue
	}
	return par.Claim(ctx, fmt.Sprintf("%s of %d features", what, r.features()), bytes+featureBytes(r.x.Rows, r.x.Cols, r.features()))
}

func (r *RestrictedLowerIsometry) featureMatrix(ctx context.Context, name string, family *poly.Family) (*mat.Dense, error) {
	if err := r.claim(ctx, name, floatBytes(r.x.Rows, r.features())); err != nil {
		return nil, err
	}
	m := tile.New[float64](r.x.Rows, r.features())
	err := r.eachFeatureBatch(ctx, poly.NewBasis(r.x.Cols, r.coef), family, func(first int, features tile.Dense) error {
		m.RowRange(first, features.Cols).CopyTransposed(features)
		return nil
	})
	return unlessFailed(adopt(m), cmp.Or(err, finiteResult(name, m)))
}

func (r *RestrictedLowerIsometry) startChange(ctx context.Context, law Law, bytes float64) (*poly.Basis, *poly.Family, error) {
	family, err := r.family(law, 2)
	if err := cmp.Or(err, r.claim(ctx, "Λ", bytes+poly.ChangeBytes(r.x.Cols, len(r.coef)-1))); err != nil {
		return nil, nil, err
	}
	basis := poly.NewBasis(r.x.Cols, r.coef)
	if i := slices.Index(r.coef, 0); i >= 0 {
		return nil, nil, fmt.Errorf("%w: the kernel's Coefficient(%d) is zero, so there is no invertible Λ; use one whose terms are all positive, such as NTK{Bias: true}", ErrArgument, i)
	}
	return basis, family, nil
}

// family returns enough polynomials for the means of products of so many features.
func (r *RestrictedLowerIsometry) family(law Law, factors int) (*poly.Family, error) {
	if r.coef == nil {
		return nil, errZeroValue
	}
	l, err := resolveLaw(law)
	if err != nil {
		return nil, err
	}
	if l.moment == nil {
		return nil, fmt.Errorf("%w: %s does not give the moments of independent coordinates; use GaussianLaw, or a CoordinateLaw with a Moment", ErrArgument, l.name)
	}
	degree, most := len(r.coef)-1, poly.MaxDegree/(factors/2)
	if degree > most {
		return nil, fmt.Errorf("%w: the degree is %d, and moments determine this only to degree %d", ErrArgument, degree, most)
	}
	moments := []float64{1}
	for k := 1; k <= factors*degree; k++ {
		if moments = append(moments, l.moment(k)); finite("", moments[k]) != nil {
			return nil, fmt.Errorf("%w: %s has no moment of order %d, and degree %d needs moments to order %d here; lower the degree, or use lighter tails",
				ErrArgument, l.name, k, degree, factors*degree)
		}
	}
	family, ok := poly.Orthonormal(moments, factors/2*degree)
	if !ok {
		return nil, fmt.Errorf("%w: no law has the moments %v; correct %s.Moment", ErrArgument, moments[1:], l.name)
	}
	return family, nil
}
