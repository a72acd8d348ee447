package learn

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/gram"
	"github.com/minnorm/minnorm/internal/likelihood"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/vec"
)

// A block is a subset of the rows, on which the likelihood is evaluated. Its matrices have a column for each
// of those rows.
type block struct {
	*likelihood.Block
	weights, capped []float64
	shapes          tile.Dense // one row for each shape of each column

	// warped holds the rows after the warps, and mapped after the matrix M too. points is the transpose of
	// mapped.
	warped, mapped, points tile.Dense
	by                     derivative
}

func (s search) blockBytes(rows int) float64 {
	d := len(s.columns)
	return likelihood.Bytes(rows, d, s.targets.Cols) + par.MatrixBytes(rows, s.warps+4*d) + par.MatrixBytes(s.all, 1)
}

func (s search) newBlock(rows []int) *block {
	b := &block{
		Block:   likelihood.NewBlock(s.targets.Gather(rows).Transposed()),
		weights: vec.Map(rows, func(i int) float64 { return s.weights[i] }),
		capped:  vec.Map(rows, func(i int) float64 { return s.capped[i] }),
		shapes:  tile.New[float64](s.warps-s.scales, len(rows)),
	}
	first := 0
	for _, c := range s.columns {
		c.shapes(b.shapes.RowRange(first, c.shapeCount()), s.x, rows)
		first += c.shapeCount()
	}
	return b
}

func (b *block) factorise(ctx context.Context, s setting) error {
	d, n := len(s.scales), b.shapes.Cols
	b.warped.Reshape(d, n).Zero()
	shape := 0
	for j, shares := range s.shares {
		for _, share := range shares {
			simd.Axpy(b.warped.Row(j), b.shapes.Row(shape), share)
			shape++
		}
	}
	b.mapped.Reshape(d, n).Zero()
	s.addProduct(b.mapped, s.matrix, b.warped)
	noise := vec.Map(b.weights, func(weight float64) float64 { return leastRidge + s.ridge/weight })
	return b.Factorise(ctx, s.kernel().Profile(1).(gram.Distance),
		b.points.Reshape(n, d).CopyTransposed(b.mapped), noise)
}

// addProduct adds m·x to dst, where m is the setting's matrix or its transpose.
func (s setting) addProduct(dst, m, x tile.Dense) {
	if m.Rows > 0 {
		tile.NewOps[float64]().Mul(dst, 1, m, x)
		return
	}
	for j, scale := range s.scales {
		simd.Axpy(dst.Row(j), x.Row(j), scale)
	}
}

func (b *block) differentiate(ctx context.Context, s setting, variance float64) error {
	byMapped, byNoise, err := b.Differentiate(ctx, variance)
	if err != nil {
		return err
	}
	d := len(s.scales)
	floats.Div(byNoise, b.weights)
	b.by = derivative{ridge: floats.Sum(byNoise), matrix: tile.New[float64](s.matrix.Rows, s.matrix.Cols)}
	b.by.scales = vec.Generate(d, func(j int) float64 { return simd.Dot(byMapped.Row(j), b.mapped.Row(j)) })
	if s.matrix.Rows > 0 {
		tile.NewOps[float64]().MulT(b.by.matrix, 1, byMapped, b.warped)
	}
	byWarped := b.mapped.Zero()
	s.addProduct(byWarped, s.matrix.Transposed(), byMapped)
	for j, shares := range s.shares {
		for range shares {
			b.by.shares = append(b.by.shares, simd.Dot(byWarped.Row(j), b.shapes.Row(len(b.by.shares))))
		}
	}
	return nil
}

// objective returns minus the logarithm of the posterior density at the parameters p, and its gradient.
func (s search) objective(
	ctx context.Context, blocks []*block, p []float64, free int, nu float64,
) (value float64, gradient []float64, _ error) {
	setting, rows := s.setting(p, free, nu), float64(blocks[0].shapes.Cols)
	job := par.Job{Tasks: len(blocks), Flops: float64(len(blocks)) * rows * rows * (rows + 200)}
	if err := job.Each(ctx, func(i int) error { return blocks[i].factorise(ctx, setting) }); err != nil {
		return 0, nil, err
	}
	factorised := make([]*likelihood.Block, len(blocks))
	for i, b := range blocks {
		factorised[i] = b.Block
	}
	value, variance := likelihood.Value(factorised)
	prior, gradient := s.prior(p)
	if math.IsInf(value, 1) {
		return value, gradient, nil
	}
	if err := job.Each(ctx, func(i int) error { return blocks[i].differentiate(ctx, setting, variance) }); err != nil {
		return 0, nil, err
	}
	for _, b := range blocks {
		s.addGradient(gradient, setting, b.by)
	}
	return value + prior, gradient, nil
}
