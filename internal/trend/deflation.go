package trend

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/vec"
)

// A Deflation replaces K by G = ΠKΠ + Q·diag(σ)·Qᵀ, which is positive definite whenever the fit is unique,
// and so has a Cholesky factorisation. Then (G + ridge·I)a = Πy gives the coefficients. It is immutable.
//
// Any σ > 0 would give the same solution. The chosen σ restores roughly what Π removes, so that G is as large
// as K. That matters because G inherits K's rounding errors, and its pivots are tested against its own size.
type Deflation struct {
	*Span
	// Sizes holds the magnitude of the terms that are summed in each of G's diagonal entries.
	Sizes []float64

	kq, qkq     tile.Dense // (K·Q)ᵀ and QᵀKQ
	sigma       []float64
	left, right tile.Dense // G = K − left·rightᵀ
}

// Deflate replaces K by G.
func (s *Span) Deflate(ctx context.Context, k tile.Lower[float64]) (*Deflation, error) {
	m, n := s.Q.Rows, s.Q.Cols
	d := &Deflation{Span: s, kq: tile.New[float64](m, n), qkq: tile.New[float64](m, m)}
	if err := tile.Stored(k).Apply(ctx, "", d.kq, s.Q.Clone()); err != nil {
		return nil, err
	}
	if err := tile.MulT(ctx, d.qkq, 1, d.kq, s.Q); err != nil {
		return nil, err
	}
	d.chooseSigma(k.Diagonal())

	// G = K − Q·Wᵀ − W·Qᵀ, with W = K·Q − ½Q(QᵀKQ + σ).
	w := d.kq.Clone()
	if err := tile.Mul(ctx, w, -0.5, d.qkq, s.Q); err != nil {
		return nil, err
	}
	for r, sigma := range d.sigma {
		simd.Axpy(w.Row(r), s.Q.Row(r), -sigma/2)
	}
	d.left, d.right = sideBySide(s.Q, w), sideBySide(w, s.Q)
	job := par.Job{Tasks: tile.Triangle(k.Tiles()), Flops: float64(2*m+tile.Fetch) * float64(n) * float64(n)}
	return d, job.Run(ctx, func(*par.Worker) par.Task {
		ops := tile.NewOps[float64]()
		return func(task int) error {
			i, j := tile.Position(task, k.Tiles())
			d.deflate(ops, k.Tile(i, j), i*k.Edge, j*k.Edge)
			return nil
		}
	})
}

func (d *Deflation) chooseSigma(diagonal []float64) {
	d.Sizes, d.sigma = diagonal, make([]float64, d.Q.Rows)
	for i := range d.Sizes {
		d.Sizes[i] = math.Abs(d.Sizes[i])
		for r := range d.sigma {
			d.Sizes[i] += math.Abs(d.Q.Row(r)[i] * d.kq.Row(r)[i])
		}
	}
	for r := range d.sigma {
		for i, v := range d.Q.Row(r) {
			d.sigma[r] += v * v * d.Sizes[i]
		}
		d.sigma[r] = cmp.Or(max(d.sigma[r], math.Abs(d.qkq.Row(r)[r])), slices.Max(d.Sizes), 1)
	}
}

// sideBySide returns [Aᵀ Bᵀ].
func sideBySide(a, b tile.Dense) tile.Dense {
	both := tile.New[float64](a.Cols, 2*a.Rows).CopyTransposed(a)
	both.ColRange(a.Rows, a.Rows).CopyTransposed(b)
	return both
}

func (d *Deflation) deflate(ops tile.Ops[float64], block tile.Dense, row, col int) {
	ops.MulT(block, -1, d.left.RowRange(row, block.Rows), d.right.RowRange(col, block.Cols))
}

// Source returns G, given K. A nil Deflation returns K.
func (d *Deflation) Source(k tile.Source) tile.Source {
	if d == nil {
		return k
	}
	return k.Changed(func() tile.Change {
		ops := tile.NewOps[float64]()
		return func(block tile.Dense, row, col int) { d.deflate(ops, block, row, col) }
	})
}

// Restore replaces each row of a by Πa, and that row of product, which is G·a, by K·Πa.
func (d *Deflation) Restore(ctx context.Context, a, product tile.Dense) error {
	if d == nil {
		return nil
	}
	_, first := d.Remove(ctx, a)
	_, second := d.Remove(ctx, product)
	along := tile.New[float64](a.Rows, d.Q.Rows)
	return cmp.Or(first, second, tile.MulT(ctx, along, 1, a, d.kq), tile.Mul(ctx, product, 1, along, d.Q))
}

// TrimInverse turns the diagonal of (G + ridge·I)⁻¹ into that of Π(G + ridge·I)⁻¹Π.
func (d *Deflation) TrimInverse(diagonal []float64, ridge float64) {
	if d == nil {
		return
	}
	for r, sigma := range d.sigma {
		for i, v := range d.Q.Row(r) {
			diagonal[i] -= v * v / (sigma + ridge)
		}
	}
}

// LogDetAdded returns the part of log det(G + ridge·I) that lies along Q.
func (d *Deflation) LogDetAdded(ridge float64) (sum float64) {
	if d == nil {
		return 0
	}
	for _, sigma := range d.sigma {
		sum += math.Log(sigma + ridge)
	}
	return sum
}

// Reduce prepares a prediction at new rows, given their Coordinates p and kernel values u. The weights
// λ = Q·p reproduce every polynomial exactly, and the optimal (kriging) weights are λ plus the solution for
// the right-hand side Π(u − K·λ). Reduce replaces each u by that right-hand side, and returns
// λᵀ(K + ridge·I)λ − 2λᵀu.
func (d *Deflation) Reduce(ctx context.Context, u, p tile.Dense, ridge float64) ([]float64, error) {
	terms := tile.New[float64](p.Rows, p.Cols)
	terms.Add(ridge, p)
	err := cmp.Or(tile.MulT(ctx, terms, -2, u, d.Q), tile.Mul(ctx, terms, 1, p, d.qkq), tile.Mul(ctx, u, -1, p, d.kq))
	if err != nil {
		return nil, err
	}
	variances := vec.Generate(p.Rows, func(i int) float64 { return simd.Dot(terms.Row(i), p.Row(i)) })
	_, err = d.Remove(ctx, u)
	return variances, err
}
