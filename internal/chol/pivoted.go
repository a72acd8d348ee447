package chol

import (
	"context"
	"fmt"
	"math"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/tile"
)

const (
	// pivotBlock is the number of columns that are chosen between two updates of the Schur complement.
	pivotBlock = 48
	// Among the pivots within this factor of the largest, the one that was largest before scaling is chosen.
	// That keeps the rows of large norm in the basis, which the least-squares projection needs.
	pivotLatitude = 0.5
	// indefinite is √ε. A larger entry in the final Schur complement shows that the matrix is indefinite,
	// because rounding leaves far less in a semidefinite matrix with unit diagonal.
	indefinite = 0x1p-26
)

// pivoting is the state of a Cholesky factorisation with diagonal pivoting. The first rank columns of a hold
// L, and the others hold the Schur complement, called the remainder.
type pivoting struct {
	a         tile.Lower[float64]
	rank      int
	order     []int      // the original row at each position
	scale     []float64  // by original row
	remaining []float64  // the remainder's diagonal, always up to date
	pending   tile.Dense // as rows, the columns of L not yet subtracted from the remainder
}

// pivoted factorises a matrix that has been scaled to unit diagonal, until no
// pivot exceeds floor. It returns the order of the rows, and the rank.
func pivoted(ctx context.Context, a tile.Lower[float64], scale []float64, floor float64) ([]int, int, error) {
	p := pivoting{a: a, scale: scale, order: make([]int, a.N), remaining: make([]float64, a.N)}
	for i := range a.N {
		p.order[i], p.remaining[i] = i, *a.At(i, i)
	}
	ops, block := tile.NewOps[float64](), tile.New[float64](min(pivotBlock, a.N), a.N)
	for more := true; more && p.rank < a.N; {
		width := min(pivotBlock, a.Edge-p.rank%a.Edge, a.N-p.rank) // within one tile column
		p.pending = block.RowRange(0, 0)
		for more && p.pending.Rows < width {
			if err := ctx.Err(); err != nil {
				return nil, 0, err
			}
			best := p.choose(floor)
			more = best >= 0
			if more {
				p.swap(p.rank, best)
				p.eliminate(ops, block.Row(p.pending.Rows))
				p.pending = block.RowRange(0, p.pending.Rows+1)
			}
		}
		if err := p.flush(ctx); err != nil {
			return nil, 0, err
		}
		par.Report(ctx, "find the rank", p.rank, 0)
	}
	return p.order, p.rank, p.checkRemainder(ctx)
}

// choose returns the position of the next pivot, or −1 if none exceeds floor.
func (p *pivoting) choose(floor float64) int {
	largest := floor
	for _, v := range p.remaining[p.rank:] {
		if v > largest {
			largest = v
		}
	}
	least, best, bestSize := max(floor, pivotLatitude*largest), -1, -1.0
	for i := p.rank; i < p.a.N; i++ {
		if v, s := p.remaining[i], p.scale[p.order[i]]; v > least && v/s/s > bestSize {
			best, bestSize = i, v/s/s
		}
	}
	return best
}

// swap exchanges rows and columns k ≤ q, except for the diagonal of a.
func (p *pivoting) swap(k, q int) {
	if k == q {
		return
	}
	exchange(&p.order[k], &p.order[q])
	exchange(&p.remaining[k], &p.remaining[q])
	for i := range p.pending.Rows {
		exchange(&p.pending.Row(i)[k], &p.pending.Row(i)[q])
	}
	a, edge := p.a, p.a.Edge
	left, right := p.column(k), p.column(q)
	for first := 0; first < q; first += edge {
		tiles := a.Column(first / edge)
		rowQ := tiles.Row(q - first)
		for j := first; j < min(first+edge, q); j++ {
			if j < k {
				exchange(&tiles.Data[(k-first)*tiles.Stride+j-first], &rowQ[j-first])
			} else if j > k {
				exchange(&left.Data[(j-k)*left.Stride], &rowQ[j-first])
			}
		}
	}
	for i := q + 1; i < a.N; i++ {
		exchange(&left.Data[(i-k)*left.Stride], &right.Data[(i-q)*right.Stride])
	}
}

func exchange[T int | float64](a, b *T) { *a, *b = *b, *a }

// column views column j of a, from the diagonal down.
func (p *pivoting) column(j int) tile.Dense {
	within := j % p.a.Edge
	return p.a.Column(j/p.a.Edge).View(within, within, p.a.N, 1)
}

// eliminate computes the next column of L into dst.
func (p *pivoting) eliminate(ops tile.Ops[float64], dst []float64) {
	k := p.rank
	column := tile.Vector(dst[k:]).CopyTransposed(p.column(k))
	ops.Mul(column, -1, p.pending.ColRange(k, 1).Transposed(), p.pending.ColRange(k, p.a.N))
	dst[k] = math.Sqrt(p.remaining[k])
	for i := k + 1; i < len(dst); i++ {
		dst[i] /= dst[k]
		p.remaining[i] -= dst[i] * dst[i]
	}
	p.rank++
}

// flush stores the pending columns of L, and subtracts their outer product from the remainder.
func (p *pivoting) flush(ctx context.Context) error {
	a, edge, width := p.a, p.a.Edge, p.pending.Rows
	if width == 0 {
		return nil
	}
	start := p.rank - width
	l := a.Column(start/edge).View(start%edge, start%edge, a.N, width)
	l.CopyTransposed(p.pending.ColRange(start, a.N))

	rest := float64(a.N - p.rank)
	job := par.Job{Tasks: a.Tiles() - p.rank/edge, Flops: rest*rest*float64(width) + 1}
	return job.Run(ctx, func(*par.Worker) par.Task {
		ops := tile.NewOps[float64]()
		return func(task int) error {
			j := p.rank/edge + task
			first := max(p.rank, j*edge)
			c := a.Column(j).View(first-j*edge, first-j*edge, a.N, edge)
			below := l.RowRange(first-start, a.N)
			ops.MulT(c, -1, below, below.RowRange(0, c.Cols))
			return nil
		}
	})
}

// checkRemainder distinguishes a singular matrix from an indefinite one. It must check every entry of the
// remainder, because the diagonal may be zero while other entries are not.
func (p *pivoting) checkRemainder(ctx context.Context) error {
	a, rest := p.a, float64(p.a.N-p.rank)
	for i := p.rank; i < a.N; i++ {
		*a.At(i, i) = p.remaining[i]
	}
	return par.Job{Tasks: a.Tiles(), Flops: 8*rest*rest + 1}.Each(ctx, func(column int) error {
		first := column * a.Edge
		for i := max(first, p.rank); i < a.N; i++ {
			row := a.Column(column).Row(i - first)
			for j := max(first, p.rank); j < min(first+len(row), i+1); j++ {
				if v := row[j-first]; !(math.Abs(v) <= indefinite) {
					return fmt.Errorf("%w: after %d Cholesky steps on the Gram matrix, scaled to unit diagonal, "+
						"%.3g remains in row %d, column %d, where a semidefinite matrix would leave zero; "+
						"use a valid kernel, computed in float64",
						errs.ErrNotPositiveSemidefinite, p.rank, v, p.order[i], p.order[j])
				}
			}
		}
		return nil
	})
}
