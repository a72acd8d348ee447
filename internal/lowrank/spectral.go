package lowrank

import (
	"cmp"
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack"
	"gonum.org/v1/gonum/lapack/gonum"

	"github.com/minnorm/minnorm/internal/chol"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/vec"
)

// A lanczos finds the leading singular triplets of a matrix S, after projecting out the singular vectors of
// the fit. Its basis vectors lie on the shorter side of S, so that the basis is small.
type lanczos struct {
	s           matrix
	transposed  bool       // the basis holds right singular directions, and not left ones
	near, far   tile.Dense // the fit's singular vectors on that side and on the other, as rows
	basis       tile.Dense
	onDiagonal  []float64
	offDiagonal []float64
}

// outside returns up to count leading singular triplets of S that are orthogonal to the fit, and an estimate
// from above of the largest singular value. Only the comparison of that value with 1 matters, so it is
// computed to within a quarter of its distance from 1, or to within tol.
func outside(
	ctx context.Context, s matrix, fit SVD, count, leastSteps int, tol float64, rng *rand.Rand,
) (SVD, float64) {
	l := lanczos{s: s, near: fit.Left.Transposed(), far: fit.Right.Transposed()}
	if l.transposed = fit.Right.Rows < fit.Left.Rows; l.transposed {
		l.near, l.far = l.far, l.near
	}
	size := l.near.Cols
	room := min(size-len(fit.Values), mostSteps(leastSteps))
	v := vec.Generate(size, func(int) float64 { return rng.NormFloat64() })
	projectOff(ctx, l.near, v)
	l.basis = tile.Dense{Cols: size, Stride: size}
	var values []float64
	var vectors tile.Dense
	top := 0.0
	for look, length := leastSteps, floats.Norm(v, 2); l.basis.Rows < room && ctx.Err() == nil; {
		length = l.extend(ctx, v, length)
		closed := l.basis.Rows == room || !(length > 1e-13*slices.Max(l.onDiagonal))
		if closed || l.basis.Rows >= look {
			values, vectors = l.ritz()
			ritz, doubt := math.Sqrt(values[0]), length*math.Abs(vectors.Row(0)[l.basis.Rows-1])
			top, look = math.Sqrt(values[0]+doubt), look*3/2
			if closed || top-ritz <= max(math.Abs(1-ritz)/4, tol) {
				break
			}
		}
	}
	values = values[:len(vec.Where(values[:min(count, len(values))], func(v float64) bool {
		return v > 1e-14*values[0]
	}))]
	return l.triplets(ctx, values, vectors.RowRange(0, len(values))), top
}

func mostSteps(leastSteps int) int { return max(2*leastSteps, 300) }

// extend takes one Lanczos step. It adds v, whose norm is length, to the basis, overwrites v with the next
// direction, and returns the norm of that direction.
func (l *lanczos) extend(ctx context.Context, v []float64, length float64) float64 {
	floats.Scale(1/length, v)
	if l.basis.Rows > 0 {
		l.offDiagonal = append(l.offDiagonal, length)
	}
	l.basis.Data, l.basis.Rows = append(l.basis.Data, v...), l.basis.Rows+1
	image := l.s.times(ctx, !l.transposed, tile.Column(v)).Data
	projectOff(ctx, l.far, image)
	l.onDiagonal = append(l.onDiagonal, simd.Dot(image, image))
	copy(v, l.s.times(ctx, l.transposed, tile.Column(image)).Data)
	projectOff(ctx, l.basis, v)
	projectOff(ctx, l.near, v)
	return floats.Norm(v, 2)
}

// ritz returns the eigenvalues of the tridiagonal matrix, the largest first, and its eigenvectors as rows.
func (l *lanczos) ritz() ([]float64, tile.Dense) {
	n, entries := l.basis.Rows, slices.Concat(l.onDiagonal, l.offDiagonal)
	unit, vectors := simd.Normalise(entries), tile.New[float64](n, n)
	gonum.Implementation{}.Dsteqr(lapack.EVTridiag, n, entries[:n], entries[n:], vectors.Data, n, make([]float64, 2*n))
	falling := vec.Indices(n)
	slices.Reverse(falling)
	values := vec.Map(falling, func(i int) float64 { return max(unit*entries[i], 0) })
	return values, vectors.Transposed().Gather(falling)
}

func (l *lanczos) triplets(ctx context.Context, squares []float64, combinations tile.Dense) SVD {
	near := tile.New[float64](len(squares), l.near.Cols)
	_ = tile.Mul(ctx, near, 1, combinations, l.basis) // the error can only be the context's
	m := SVD{Left: near.Transposed(), Values: vec.Map(squares, math.Sqrt)}
	far := l.s.times(ctx, !l.transposed, m.Left).Transposed()
	for c, value := range m.Values {
		projectOff(ctx, l.far, far.Row(c))
		floats.Scale(1/value, far.Row(c))
	}
	if m.Right = far.Transposed(); l.transposed {
		m.Left, m.Right = m.Right, m.Left
	}
	return m
}

// spectralBound bounds ‖S‖₂. It splits S into 2×2 blocks, along the fit's singular vectors and orthogonal to
// them, and combines the blocks' norms. At the optimum the first block is the identity, whose cluster of
// equal singular values Lanczos's method would resolve badly.
func spectralBound(ctx context.Context, s matrix, fit SVD, outside float64) float64 {
	k := len(fit.Values)
	if k == 0 {
		return outside
	}
	images, core := bothWays(ctx, s, fit.vectors(vec.Ones(k))), tile.New[float64](k, k)
	_ = cmp.Or( // the error can only be the context's
		tile.Mul(ctx, core, 1, fit.Left.Transposed(), images.left()),
		tile.Mul(ctx, images.left(), -1, fit.Left, core), tile.MulT(ctx, images.right(), -1, fit.Right, core),
	)
	norms := []float64{
		spectralNorm(ctx, core), spectralNorm(ctx, images.right()),
		spectralNorm(ctx, images.left()), outside,
	}
	return spectralNorm(ctx, tile.Dense{Rows: 2, Cols: 2, Stride: 2, Data: norms})
}

// mostProved is the largest min(rows, cols) for which isWithin is used to prove the bound on the spectral
// norm.
const mostProved = 2000

// isWithin proves ‖S‖₂ ≤ bound to within rounding, by Cholesky's factorisation of bound²·I − S·Sᵀ.
func isWithin(ctx context.Context, s matrix, side int, bound float64) (bool, error) {
	a := tile.NewLower[float64](ctx, side)
	if err := s.fillGram(ctx, a); err != nil {
		return false, err
	}
	for j := range a.Tiles() {
		column := a.Column(j)
		for i := range column.Rows {
			floats.Scale(-1/bound/bound, column.Row(i))
		}
	}
	for i := range side {
		*a.At(i, i) += 1 + 4*chol.PivotFloor(side)
	}
	err := chol.Plain(par.Quiet(ctx), a, 0)
	if errors.Is(err, chol.ErrSmallPivot) {
		return false, nil
	}
	return err == nil, err
}
