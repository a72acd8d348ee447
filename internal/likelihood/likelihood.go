// Package likelihood computes the restricted (REML) log-likelihood of a Gaussian process with unknown mean
// and variance, and its gradient with respect to the coordinates of the rows. It treats blocks of rows as
// independent.
//
// For a block with T targets Y, kernel matrix K and a diagonal matrix N of noise variances,
//
//	A = K + N,  P = A⁻¹ − A⁻¹11ᵀA⁻¹/(1ᵀA⁻¹1),  a = P·Y.
//
// With m = T·Σ(rows − 1) and σ² = Σ⟨Y, a⟩/m over the blocks, minus the log-likelihood is
//
//	(m/2)·log σ² + (T/2)·Σ (log det A + log 1ᵀA⁻¹1).
//
// Its derivative with respect to A is G/2, where G = T·P − aaᵀ/σ². So the whole gradient costs one matrix
// inverse for each block, however many parameters determine the coordinates.
package likelihood

import (
	"context"
	"errors"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/chol"
	"github.com/minnorm/minnorm/internal/gram"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/vec"
)

// A Block holds a subset of the rows and its workspace. Each of its methods runs on one goroutine.
type Block struct {
	targets tile.Dense // Yᵀ

	points  tile.Dense
	inverse tile.Lower[float64] // A, then its factor, then A⁻¹
	falls   tile.Lower[float64] // −k′(r)/r for each pair, and then that times G
	solved  tile.Dense          // aᵀ, and below it A⁻¹1/√(1ᵀA⁻¹1)
	scratch tile.Dense

	energy, logDet float64

	// Misses has the squared leave-one-out error of each row, summed over the targets, after Differentiate.
	Misses []float64
}

// edge is the side length of a block's tiles. BenchmarkBlock is about equally fast from 48 to 96.
const edge = 96

// Bytes bounds the memory of a block with n rows, d coordinates and the given number of targets.
func Bytes(n, d, targets int) float64 { return par.MatrixBytes(n+edge, 2*n+edge+6*d+4*targets+8) }

// NewBlock returns a block that takes ownership of targets, a matrix with one row for each target.
func NewBlock(targets tile.Dense) *Block {
	ctx, n := tile.WithEdge(context.Background(), edge), targets.Cols
	return &Block{targets: targets, inverse: tile.NewLower[float64](ctx, n), falls: tile.NewLower[float64](ctx, n)}
}

// alone returns a context that keeps a block's work on one goroutine.
func alone(ctx context.Context) context.Context {
	return tile.WithEdge(par.WithWorkers(par.Quiet(ctx), 1), edge)
}

// Factorise computes and factorises A for the kernel k on the points. It keeps the points, and centres them
// in place. If A is numerically singular, Value will return +Inf.
func (b *Block) Factorise(ctx context.Context, k gram.Distance, points tile.Dense, noise []float64) error {
	ctx, b.points = alone(ctx), points
	if err := b.fill(ctx, k, noise); err != nil {
		return err
	}
	err := chol.Plain(ctx, b.inverse, 0)
	if errors.Is(err, chol.ErrSmallPivot) {
		b.energy, b.logDet = 1, math.Inf(1)
		return nil
	}
	count := b.targets.Rows
	b.solved.Reshape(count+1, points.Rows).Copy(b.targets)
	ones := b.solved.Row(count)
	simd.Polynomial(ones, []float64{1}, 0)
	if err == nil {
		err = chol.Forward(ctx, b.inverse, b.solved)
	}
	length := floats.Norm(ones, 2)
	floats.Scale(1/length, ones)
	b.energy, b.logDet = 0, 2*math.Log(length)
	for t := range count {
		white := b.solved.Row(t)
		simd.Axpy(white, ones, -simd.Dot(white, ones))
		b.energy += simd.Dot(white, white)
	}
	for _, pivot := range b.inverse.Diagonal() {
		b.logDet += 2 * math.Log(pivot)
	}
	return err
}

func (b *Block) fill(ctx context.Context, k gram.Distance, noise []float64) error {
	mean := make([]float64, b.points.Cols)
	for i := range b.points.Rows {
		simd.Axpy(mean, b.points.Row(i), 1/float64(b.points.Rows))
	}
	for i := range b.points.Rows {
		floats.Sub(b.points.Row(i), mean)
	}
	squares, points := gram.Squares{Profile: k}, &gram.Points{Rows: b.points}
	if err := squares.Prepare(ctx, points, nil); err != nil {
		return err
	}
	fill := gram.Matrix(squares, points, points).NewFiller(ctx)
	for j := range b.inverse.Tiles() {
		for i := j; i < b.inverse.Tiles(); i++ {
			block := b.inverse.Tile(i, j)
			if err := fill(block, i*edge, j*edge); err != nil {
				return err
			}
			if i == j {
				block.Mirror()
			}
			k.ValuesAndFalls(entries(block), entries(b.falls.Tile(i, j)),
				b.scratch.Reshape(block.Rows, block.Cols).Data)
		}
	}
	for i, v := range noise {
		*b.inverse.At(i, i) += v
		*b.falls.At(i, i) = 0
	}
	return nil
}

// entries returns the entries of a tile whose rows are contiguous.
func entries(m tile.Dense) []float64 { return m.Data[:m.Rows*m.Cols] }

// Value returns minus the log-likelihood of factorised blocks, and their σ².
func Value(blocks []*Block) (value, variance float64) {
	var free float64
	for _, b := range blocks {
		count := float64(b.targets.Rows)
		free, variance, value = free+count*float64(b.targets.Cols-1), variance+b.energy, value+count*b.logDet/2
	}
	// The targets are standardised. Blocks on which they are constant must not take σ² to zero.
	variance = variance/free + 1e-12
	return value + free*math.Log(variance)/2, variance
}

// Differentiate returns the derivatives of Value, which must be finite, with respect to the block's
// coordinates (one row for each coordinate) and to each row's noise variance. It overwrites the
// factorisation.
func (b *Block) Differentiate(ctx context.Context, variance float64) (byPoints tile.Dense, byNoise []float64, _ error) {
	ctx, ops, count := alone(ctx), tile.NewOps[float64](), b.targets.Rows
	if err := chol.Backward(ctx, b.inverse, b.solved); err != nil {
		return tile.Dense{}, nil, err
	}
	chol.Invert(b.inverse, &b.scratch)
	b.leaveOneOut()
	floats.Scale(1/math.Sqrt(float64(count)*variance), entries(b.solved.RowRange(0, count)))
	low := b.solved.Transposed() // G/T = A⁻¹ − low·lowᵀ
	for j := range b.inverse.Tiles() {
		column := b.inverse.Column(j)
		ops.MulT(column, -1, low.RowRange(j*edge, low.Rows), low.RowRange(j*edge, edge))
		simd.Multiply(entries(b.falls.Column(j)), entries(b.falls.Column(j)), entries(column))
	}
	byNoise = b.inverse.Diagonal()
	floats.Scale(float64(count)/2, byNoise)

	// With W = G∘falls and the points U, the derivative is W·U − diag(W·1)·U.
	d := b.points.Cols
	columns := tile.New[float64](d+1, b.points.Rows).CopyTransposed(b.points)
	sums := tile.New[float64](d+1, b.points.Rows)
	simd.Polynomial(columns.Row(d), []float64{1}, 0)
	err := tile.Stored(b.falls).Apply(ctx, "", sums, columns)
	byPoints = sums.RowRange(0, d)
	tile.ScaleCols(columns.RowRange(0, d), sums.Row(d))
	byPoints.Add(-1, columns.RowRange(0, d))
	floats.Scale(float64(count), entries(byPoints))
	return byPoints, byNoise, err
}

// leaveOneOut sets Misses. Each error is aᵢ/Pᵢᵢ.
func (b *Block) leaveOneOut() {
	count := b.targets.Rows
	b.Misses = vec.Generate(b.targets.Cols, func(i int) (squares float64) {
		ones := b.solved.Row(count)[i]
		for t := range count {
			miss := b.solved.Row(t)[i] / (*b.inverse.At(i, i) - ones*ones)
			squares += miss * miss
		}
		return squares
	})
}
