package minnorm

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/isometry"
	"github.com/minnorm/minnorm/internal/poly"
)

// RestrictedLowerIsometry measures the lemma behind multiple descent. Cut the series h(t) = Σ αᵢtⁱ of a
// [SeriesKernel] after the degree ι. Its Gram matrix on n rows of d columns, divided by n, then factorises
// through a matrix of features Φ:
//
//	K^[≤ι] = ΦΦᵀ/n,  Φ(x)_r = √(c_r·α_|r|/d^|r|)·x^r,
//
// with a feature for each multi-index r of degree |r| ≤ ι, and the multinomial
// coefficient c_r. Then every non-zero eigenvalue is at least a constant times
// d^−ι, once n is well above the number of features. So Scaled stays level as d
// grows.
//
// The methods return the objects of the proof. Those that take a [Law] need
// independent coordinates with enough moments, and a degree of at most 10.
type RestrictedLowerIsometry struct {
	Features, Rank int     // C(d+ι, ι), and the rank of K^[≤ι]
	Min, Scaled    float64 // its least non-zero eigenvalue, and d^ι times that
	// Condition is that of the matrix that was factorised, as for
	// [KernelInterpolant.Condition]. Min has lost about log₁₀ of it in digits,
	// and past 1e12 the rank is in doubt too.
	Condition float64

	lemma isometry.Lemma
}

// NewRestrictedLowerIsometry works on the smaller of K^[≤ι] and Θ = ΦᵀΦ/n, which
// have the same non-zero eigenvalues. For the NTK's family, pass [NTK.Series] or
// [CosineKernel.Series], and the rows are scaled to length √d.
//
// The rank falls short of the features where the rows obey a polynomial equation,
// as on the sphere or the hypercube, or where a coefficient is zero. If rounding
// is found to hide an eigenvalue, the error is [ErrNoConvergence].
//
// The degree is at most 1,000. If the feature count overflows, or the smaller
// matrix passes the memory limit, the error is [ErrTooLarge].
func NewRestrictedLowerIsometry(
	ctx context.Context, k SeriesKernel, x mat.Matrix, degree int,
) (*RestrictedLowerIsometry, error) {
	const maxDegree = 1000
	_, d, err := input.Dims("x", x)
	if err := cmp.Or(err, describe(k).Check(d), input.NonNegative("degree", float64(degree))); err != nil {
		return nil, err
	}
	features, ok := poly.Count(d, degree)
	if !ok || degree > maxDegree {
		return nil, fmt.Errorf("%w: degree %d on %d columns has more features than can be counted, "+
			"or is above %d; lower it", ErrTooLarge, degree, d, maxDegree)
	}
	coef, err := isometry.Coefficients(k.Coefficient, degree)
	if err != nil {
		return nil, err
	}
	lemma, least, err := isometry.Measure(ctx, x, coef, scalesRows(k))
	if err != nil {
		return nil, err
	}
	scaled := least.Value * math.Pow(float64(d), float64(degree))
	if err := input.Finite("d^ι times the eigenvalue", scaled); err != nil {
		return nil, err
	}
	return &RestrictedLowerIsometry{
		Features: features, Rank: least.Rank, Min: least.Value, Scaled: scaled, Condition: least.Condition,
		lemma: lemma,
	}, nil
}

// FilteredKernel returns K^[≤ι] = ΦΦᵀ/n, from the series and not from Φ.
func (r *RestrictedLowerIsometry) FilteredKernel(ctx context.Context) (*mat.SymDense, error) {
	return r.lemma.FilteredKernel(ctx)
}

// Theta returns Θ = ΦᵀΦ/n.
func (r *RestrictedLowerIsometry) Theta(ctx context.Context) (*mat.SymDense, error) {
	return r.lemma.Theta(ctx)
}

// MultiIndices returns the d exponents of each feature. They go by degree, and
// then as in 1, x₁, x₂, x₁², x₁x₂, x₂².
func (r *RestrictedLowerIsometry) MultiIndices(ctx context.Context) ([][]int, error) {
	return r.lemma.MultiIndices(ctx)
}

// Phi returns Φ, with a column for each feature.
func (r *RestrictedLowerIsometry) Phi(ctx context.Context) (*mat.Dense, error) {
	return r.lemma.Phi(ctx)
}

// Polynomials returns the law's orthonormal polynomials q₀ to q_ι: row k holds
// the coefficients of 1, x, x², … in qₖ. It needs moments to order 2ι.
//
// A law on m points, such as [RademacherLaw], has only m of them. The later
// rows are then monic polynomials that vanish on those points.
func (r *RestrictedLowerIsometry) Polynomials(law Law) (*mat.TriDense, error) {
	proof, err := r.under(law, 2)
	if err != nil {
		return nil, err
	}
	return proof.Polynomials(), nil
}

// Psi returns Ψ, which is Φ with the law's qₖ(xⱼ) in place of each power xⱼ^k.
// Its columns are orthogonal in expectation.
func (r *RestrictedLowerIsometry) Psi(ctx context.Context, law Law) (*mat.Dense, error) {
	proof, err := r.under(law, 2)
	if err != nil {
		return nil, err
	}
	return proof.Psi(ctx)
}

// Lambda returns the upper triangular Λ with Φ = ΨΛ. Like the lemma, it needs
// every coefficient up to the degree to be positive.
func (r *RestrictedLowerIsometry) Lambda(ctx context.Context, law Law) (*mat.TriDense, error) {
	proof, err := r.under(law, 2)
	if err != nil {
		return nil, err
	}
	return proof.Lambda(ctx)
}

// LambdaNorms returns the operator norms of Λ and Λ⁻¹, which stay bounded as d
// grows. Both are sparse, so this needs far less memory than Lambda does.
func (r *RestrictedLowerIsometry) LambdaNorms(ctx context.Context, law Law) (norm, inverse float64, err error) {
	proof, err := r.under(law, 2)
	if err != nil {
		return 0, 0, err
	}
	return proof.LambdaNorms(ctx)
}

// SmallBall returns, for f(x) = ⟨Ψ(x), direction⟩, the share of the rows with
// f² ≥ level·E[f²], and Paley and Zygmund's lower bound on its expectation,
//
//	(1 − level)²·E[f²]²/E[f⁴].
//
// Both moments are exact. They need the law's to order 4ι, a degree of at most
// 5, and time quadratic in the direction's non-zero entries.
func (r *RestrictedLowerIsometry) SmallBall(
	ctx context.Context, law Law, direction mat.Vector, level float64,
) (probability, bound float64, err error) {
	proof, err := r.under(law, 4)
	if err := cmp.Or(err, input.InRange("level", level, 0, 1)); err != nil {
		return 0, 0, err
	}
	return proof.SmallBall(ctx, direction, level)
}

// ThirdMomentShare returns the share of triples of distinct columns of Ψ whose
// product has a non-zero mean, counted exactly. It is at most 3^2ι/d^ι, which the
// talk misprints with d for ι. It needs the law's moments to order 3ι.
func (r *RestrictedLowerIsometry) ThirdMomentShare(law Law) (float64, error) {
	proof, err := r.under(law, 3)
	if err != nil {
		return 0, err
	}
	return proof.ThirdMomentShare(), nil
}

// under checks that the law has the moments that a product of so many features needs, and returns the
// objects of the proof under it.
func (r *RestrictedLowerIsometry) under(law Law, factors int) (isometry.Proof, error) {
	l, err := resolveLaw(law)
	if err != nil {
		return isometry.Proof{}, err
	}
	return r.lemma.Under(l, factors)
}
