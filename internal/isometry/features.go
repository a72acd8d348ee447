package isometry

import (
	"context"
	"fmt"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/kern"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/poly"
	"github.com/minnorm/minnorm/internal/tile"
)

func (l Lemma) degree() int { return len(l.coef) - 1 }

func (l Lemma) features() int {
	count, _ := poly.Count(l.x.Cols, l.degree())
	return count
}

// claim claims the memory for the polynomial basis, plus the given bytes.
func (l Lemma) claim(ctx context.Context, what string, bytes float64) error {
	if l.coef == nil {
		return errs.ErrZeroValue
	}
	p := l.features()
	return par.Claim(ctx, fmt.Sprintf("%s of %d features", what, p), bytes+featureBytes(l.x.Rows, l.x.Cols, p))
}

// FilteredKernel returns K^[≤ι], the kernel matrix of the series truncated at degree ι, divided by n.
func (l Lemma) FilteredKernel(ctx context.Context) (*mat.SymDense, error) {
	if l.coef == nil {
		return nil, errs.ErrZeroValue
	}
	if err := par.Claim(ctx, "the filtered kernel", par.MatrixBytes(l.x.Rows, l.x.Rows)); err != nil {
		return nil, err
	}
	products, err := l.rowProducts(ctx)
	if err != nil {
		return nil, err
	}
	return kern.Symmetric(ctx, products)
}

// Theta returns Θ = ΦᵀΦ/n, the second moments of the features.
func (l Lemma) Theta(ctx context.Context) (*mat.SymDense, error) {
	p := l.features()
	if err := l.claim(ctx, "Θ", par.MatrixBytes(p, p)+tile.LowerBytes(ctx, p)); err != nil {
		return nil, err
	}
	products, err := l.featureProducts(ctx, l.coef)
	if err != nil {
		return nil, err
	}
	return kern.Symmetric(ctx, products)
}

// MultiIndices returns the exponents of each feature.
func (l Lemma) MultiIndices(ctx context.Context) ([][]int, error) {
	if err := l.claim(ctx, "the multi-indices", par.MatrixBytes(l.features(), l.x.Cols+3)); err != nil {
		return nil, err
	}
	basis, indices := poly.NewBasis(l.x.Cols, l.coef), make([][]int, l.features())
	for i := range indices {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		indices[i] = make([]int, l.x.Cols)
		basis.Exponents(indices[i], i)
	}
	return indices, nil
}

// Phi returns Φ, the weighted monomial features, with a row for each row of x.
func (l Lemma) Phi(ctx context.Context) (*mat.Dense, error) {
	return l.featureMatrix(ctx, "Φ", poly.Powers(l.degree()))
}

func (l Lemma) featureMatrix(ctx context.Context, name string, family *poly.Family) (*mat.Dense, error) {
	if err := l.claim(ctx, name, par.MatrixBytes(l.x.Rows, l.features())); err != nil {
		return nil, err
	}
	m := tile.New[float64](l.x.Rows, l.features())
	err := l.eachBatch(ctx, poly.NewBasis(l.x.Cols, l.coef), family, func(first int, features tile.Dense) error {
		m.RowRange(first, features.Cols).CopyTransposed(features)
		return nil
	})
	if err != nil {
		return nil, err
	}
	if err := input.FiniteResult(name, m); err != nil {
		return nil, err
	}
	return input.Adopt(m), nil
}

// rowProducts returns K^[≤ι], from the series and not from Φ.
func (l Lemma) rowProducts(ctx context.Context) (tile.Source, error) {
	k := kern.Polynomial.With(l.coef...)
	floats.Scale(1/float64(l.x.Rows), k.Parameters)
	basis, err := kern.BasisOf(ctx, k, "x", l.x)
	if err != nil {
		return tile.Source{}, err
	}
	return basis.Gram(), nil
}

// featureProducts returns the Θ of a series, without holding Φ.
func (l Lemma) featureProducts(ctx context.Context, coef []float64) (tile.Source, error) {
	basis := poly.NewBasis(l.x.Cols, coef)
	theta := tile.NewLower[float64](ctx, len(basis.Weights))
	err := l.eachBatch(ctx, basis, poly.Powers(len(coef)-1), func(_ int, features tile.Dense) error {
		return tile.AddOuter(ctx, theta, 1/float64(l.x.Rows), features)
	})
	for i := 0; i < theta.N && err == nil; i++ {
		err = input.Finite("the mean square of a feature", *theta.At(i, i))
	}
	return tile.Stored(theta), err
}

// featureBatch returns the number of rows for which p features are computed at once.
func featureBatch(p int) int { return min(max(1<<22/p, 1), 512) }

// featureBytes returns the memory for a basis of p features, and for one batch of their values.
func featureBytes(n, d, p int) float64 {
	batch := min(n, featureBatch(p))
	return poly.BasisBytes*float64(p) + par.MatrixBytes(batch, p) + par.MatrixBytes(batch, d)
}

// A visitor gets the weighted features of the rows from first on, a column for each.
type visitor func(first int, features tile.Dense) error

func (l Lemma) eachBatch(ctx context.Context, basis *poly.Basis, family *poly.Family, visit visitor) error {
	var features tile.Dense
	for first, batch := 0, featureBatch(len(basis.Weights)); first < l.x.Rows; first += batch {
		basis.Eval(&features, l.x.RowRange(first, batch), family)
		for i, weight := range basis.Weights {
			floats.Scale(weight, features.Row(i))
		}
		if err := visit(first, features); err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		par.Report(ctx, "features", first+features.Cols, l.x.Rows)
	}
	return nil
}
