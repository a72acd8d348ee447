package minnorm

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/minnorm/minnorm/internal/chol"
	"github.com/minnorm/minnorm/internal/gram"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/poly"
	"github.com/minnorm/minnorm/internal/tile"
)

// RestrictedLowerIsometry measures the lemma behind multiple descent. Cut a
// kernel's series h(t) = Σ αᵢtⁱ at the degree ι, and divide its Gram matrix by n:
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

	x    tile.Dense
	coef []float64 // α₀ to α_ι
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
func NewRestrictedLowerIsometry(ctx context.Context, k SeriesKernel, x mat.Matrix, degree int) (*RestrictedLowerIsometry, error) {
	const maxDegree = 1000
	n, d, err := dims("x", x)
	if err := cmp.Or(err, errorOf(newPlan(k, d)), nonNegative("degree", float64(degree))); err != nil {
		return nil, err
	}
	features, ok := poly.Count(d, degree)
	if !ok || degree > maxDegree {
		return nil, fmt.Errorf("%w: degree %d on %d columns has more features than can be counted, or is above %d; lower it", ErrTooLarge, degree, d, maxDegree)
	}
	r := &RestrictedLowerIsometry{Features: features}
	if r.coef, err = leadingCoefficients(k, degree); err != nil {
		return nil, err
	}
	// Degrees past the last coefficient have only zero features.
	terms := len(trimZeros(r.coef))
	if terms == 0 {
		return nil, errNoEigenvalue
	}
	p, _ := poly.Count(d, terms-1)
	held := 3*floatBytes(n, d) + chol.Bytes(ctx, min(n, p))
	if p <= n {
		held += tile.LowerBytes(ctx, p) + featureBytes(n, d, p)
	}
	if err := par.Claim(ctx, fmt.Sprintf("a matrix of order %d", min(n, p)), held); err != nil {
		return nil, err
	}
	if r.x, err = ownSeriesRows(k, x); err != nil {
		return nil, err
	}
	factor, err := r.factorise(ctx, held)
	if err != nil {
		return nil, err
	}
	if r.Rank, r.Condition = factor.Rank, factor.Condition; r.Rank == 0 {
		return nil, errNoEigenvalue
	}
	if r.Min, err = factor.LeastEigenvalue(ctx); err != nil {
		return nil, err
	}
	if r.Rank < min(n, p) {
		if factor, err = r.balanced().factorise(ctx, held); err != nil {
			return nil, err
		}
		if factor.Rank > r.Rank {
			return nil, fmt.Errorf("%w: the rank is at least %d, but rounding hides all eigenvalues except %d; centre the rows, lower the degree, or use more rows than features",
				ErrNoConvergence, factor.Rank, r.Rank)
		}
	}
	r.Scaled = r.Min * math.Pow(float64(d), float64(degree))
	return unlessFailed(r, finite("d^ι times the eigenvalue", r.Scaled))
}

var errNoEigenvalue = fmt.Errorf("%w: the filtered kernel is zero, so it has no non-zero eigenvalue; raise the degree, or use other rows", ErrArgument)

// factorise factorises the smaller of K^[≤ι] and Θ.
func (r *RestrictedLowerIsometry) factorise(ctx context.Context, held float64) (_ *chol.Factor, err error) {
	var smaller tile.Source
	coef := trimZeros(r.coef)
	if p, _ := poly.Count(r.x.Cols, len(coef)-1); p <= r.x.Rows {
		smaller, err = r.featureProducts(ctx, coef)
	} else {
		smaller, err = r.rowProducts()
	}
	if err != nil {
		return nil, err
	}
	smaller.Rounding = 8 * float64(r.x.Rows+64) // of long sums, and of the pivots that follow them
	return chol.New(ctx, tile.NewLower[float64](ctx, smaller.Rows), smaller, 0, held)
}

// balanced returns a problem of the same rank that is usually far better
// conditioned, to tell a zero eigenvalue from one that rounding hides. Rank does
// not depend on the sizes of coefficients or columns; nor on a shift, unless a
// degree is missing.
func (r *RestrictedLowerIsometry) balanced() *RestrictedLowerIsometry {
	b := &RestrictedLowerIsometry{coef: slices.Clone(trimZeros(r.coef))}
	for i, c := range b.coef {
		b.coef[i] = math.Ceil(min(c, 1))
	}
	columns := r.x.Transposed()
	for j := range columns.Rows {
		column := columns.Row(j)
		if !slices.Contains(b.coef, 0) {
			floats.AddConst(-stat.Mean(column, nil), column)
		}
		normalise(column)
	}
	b.x = columns.Transposed()
	return b
}

func leadingCoefficients(k SeriesKernel, degree int) ([]float64, error) {
	coef := make([]float64, degree+1)
	for i := range coef {
		coef[i] = k.Coefficient(i)
		if err := finite(fmt.Sprintf("the kernel's Coefficient(%d)", i), coef[i]); err != nil {
			return nil, err
		}
		if coef[i] < 0 {
			return nil, fmt.Errorf("%w: the kernel's Coefficient(%d) is %v; the lemma needs none to be negative", ErrNotPositiveSemidefinite, i, coef[i])
		}
	}
	return coef, nil
}

// ownSeriesRows returns the rows whose inner products k's series is in.
func ownSeriesRows(k SeriesKernel, x mat.Matrix) (tile.Dense, error) {
	rows, err := own("x", x)
	if _, scalesRows := k.(sphereSeries); scalesRows {
		for i := range rows.Rows {
			if scaleToSphere(rows.Row(i)); math.IsNaN(rows.Row(i)[0]) {
				return tile.Dense{}, fmt.Errorf("%w: row %d of x is zero, so it cannot be scaled to length √d; drop it", ErrArgument, i)
			}
		}
	}
	return rows, err
}

// rowProducts returns K^[≤ι].
func (r *RestrictedLowerIsometry) rowProducts() (tile.Source, error) {
	p, err := newPlan(PolynomialKernel{floats.ScaleTo(make([]float64, len(r.coef)), 1/float64(r.x.Rows), r.coef)}, r.x.Cols)
	if err != nil {
		return tile.Source{}, err
	}
	points, err := p.reference("x", r.x)
	return gram.Matrix(p.blocks, points, points), err
}

// featureProducts returns the Θ of a series, without holding Φ.
func (r *RestrictedLowerIsometry) featureProducts(ctx context.Context, coef []float64) (tile.Source, error) {
	basis := poly.NewBasis(r.x.Cols, coef)
	theta := tile.NewLower[float64](ctx, len(basis.Weights))
	err := r.eachFeatureBatch(ctx, basis, poly.Powers(len(coef)-1), func(_ int, features tile.Dense) error {
		return tile.AddOuter(ctx, theta, 1/float64(r.x.Rows), features)
	})
	for i := 0; i < theta.N && err == nil; i++ {
		err = finite("the mean square of a feature", *theta.At(i, i))
	}
	return tile.Stored(theta), err
}

// featureBatch returns how many rows have their p features at once.
func featureBatch(p int) int { return min(max(1<<22/p, 1), 512) }

// featureBytes is what a basis of p features takes, with a batch.
func featureBytes(n, d, p int) float64 {
	batch := min(n, featureBatch(p))
	return poly.BasisBytes*float64(p) + floatBytes(batch, p) + floatBytes(batch, d)
}

// eachFeatureBatch visits the weighted features, with a column for each row.
func (r *RestrictedLowerIsometry) eachFeatureBatch(ctx context.Context, basis *poly.Basis, family *poly.Family, visit func(first int, features tile.Dense) error) error {
	var features tile.Dense
	for first, batch := 0, featureBatch(len(basis.Weights)); first < r.x.Rows; first += batch {
		basis.Eval(&features, r.x.RowRange(first, batch), family)
		for i, weight := range basis.Weights {
			floats.Scale(weight, features.Row(i))
		}
		if err := cmp.Or(visit(first, features), ctx.Err()); err != nil {
			return err
		}
		par.Report(ctx, "features", first+features.Cols, r.x.Rows)
	}
	return nil
}
