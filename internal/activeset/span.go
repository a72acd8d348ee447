package activeset

import (
	"context"

	"gonum.org/v1/gonum/blas/gonum"
	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/chol"
	"github.com/minnorm/minnorm/internal/refine"
	"github.com/minnorm/minnorm/internal/scaled"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

// A span is the LQ factorisation of the leading rows of Z: L is lower triangular, and the rows of Q are
// orthonormal. It is updated as rows are added and removed one at a time.
//
// With a kernel, or until a row is added, Q is not stored and is applied as L⁻¹Z. Otherwise it is stored,
// because rows that differ only in their smallest columns cannot be added accurately without it.
type span struct {
	*scaled.Program
	ctx context.Context
	l   chol.Updatable
	q   tile.Dense // with room for one more row; empty while implicit
}

// A point is a combination θ of the leading rows, with weights α.
type point struct{ theta, alpha []float64 }

// newSpan factorises the first count rows. It leaves out any that a Cholesky factorisation of their Gram
// matrix cannot tell from linearly dependent rows.
func newSpan(ctx context.Context, p *scaled.Program, count int) (*span, error) {
	most := float64(min(p.Z.Rows, p.Z.Cols))
	if err := p.Claim(tile.LowerBytes(ctx, count) + 4*most*most); err != nil {
		return nil, err
	}
	l, kept, err := chol.NewUpdatable(ctx, p.Gram(count), p.Z.Cols, chol.Independent)
	p.Rows.BringForward(kept)
	return &span{Program: p, ctx: ctx, l: l}, err
}

func (s *span) size() int { return len(s.l) }

func (s *span) explicit() bool { return s.q.Rows > 0 }

// reserve readies the span to add a row.
func (s *span) reserve() error {
	k, known := s.size(), s.q.Rows
	if s.Kernel || k < s.q.Rows {
		return nil
	}
	rows := k + k/4 + 16
	if err := s.Claim(4*float64(rows)*float64(rows) + 8*float64(rows+s.q.Rows)*float64(s.Z.Cols)); err != nil {
		return err
	}
	s.q = tile.New[float64](rows, s.Z.Cols).Copy(s.q)
	for i := known; i < k && s.ctx.Err() == nil; i++ {
		row := tile.MulVecT(s.ctx, s.q.Row(i), s.q.RowRange(0, i), s.l[i])
		floats.Scale(1/s.l[i][i], floats.SubTo(row, s.Z.Row(i), row))
	}
	return nil
}

// alone returns the point with θ equal to row i: its α is 1 for that row and 0 for the others.
func (s *span) alone(i int) point {
	alpha := make([]float64, i+1)
	alpha[i] = 1
	return point{s.Combine(s.ctx, make([]float64, s.Z.Cols), s.Z.RowRange(0, i+1), alpha), alpha}
}

// reach adds a combination of the active rows to a point, so that Z·θ has the wanted values on those rows. If
// wanted is nil, it makes θ orthogonal to them. It returns the change of θ as coordinates in Q.
func (s *span) reach(at point, wanted []float64) []float64 {
	k := s.size()
	rows, q := s.Z.RowRange(0, k), s.q.RowRange(0, k)
	total, step, change := make([]float64, k, k+1), make([]float64, k), make([]float64, s.Z.Cols)
	correction := func() float64 {
		if wanted == nil && s.explicit() {
			floats.Scale(-1, tile.MulVec(s.ctx, step, q, at.theta))
		} else {
			floats.Scale(-1, tile.MulVec(s.ctx, step, rows, at.theta))
			simd.Axpy(step, wanted, 1)
			s.l.Forward(step)
		}
		return floats.Norm(step, 2)
	}
	for range refine.Steps(refine.Usual, 2, correction) {
		floats.Add(total, step)
		if s.explicit() {
			floats.Add(at.theta, tile.MulVecT(s.ctx, change, q, step))
		}
		s.l.Backward(step)
		simd.Axpy(at.alpha, step, 1)
		if !s.explicit() {
			floats.Add(at.theta, s.Combine(s.ctx, change, rows, step))
		}
	}
	return total
}

// add appends the next row of Z to the factorisation. move is what reach returned when it made that row
// orthogonal to the span, rest is the orthogonal part, and length is the norm of rest.
func (s *span) add(move, rest []float64, length float64) {
	if s.explicit() {
		floats.ScaleTo(s.q.Row(s.size()), 1/length, rest)
	}
	floats.Scale(-1, move)
	s.l = append(s.l, append(move, length))
}

// remove deletes a row from L, and applies the same Givens rotations to Q.
func (s *span) remove(at int) {
	s.l.Remove(at, func(i int, cosine, sine float64) {
		if s.explicit() {
			gonum.Implementation{}.Drot(s.q.Cols, s.q.Row(i), 1, s.q.Row(i+1), 1, cosine, sine)
		}
	})
}
