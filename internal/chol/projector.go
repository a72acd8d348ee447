package chol

import (
	"context"
	"errors"
	"fmt"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/tile"
)

// A projector projects orthogonally onto the range of a singular matrix.
//
// Pivoting expresses the dependent rows as W times the basis rows, so the range is spanned by [I; W] and the
// null space by [−Wᵀ; I]. The projector uses whichever has fewer columns. Pivoting also keeps the entries of
// W small, which makes the normal equations safe here, however ill-conditioned the matrix.
type projector struct {
	rank   int
	v      tile.Dense          // Wᵀ for the range, −W for the null space
	normal tile.Lower[float64] // the factor of I + V·Vᵀ
}

func (p *projector) onRange() bool { return p.v.Rows == p.rank }

// newProjector reads W from a, the output of pivoted, whose rows had the given
// scales.
func newProjector(
	ctx context.Context, a tile.Lower[float64], rank int, scale []float64, held float64,
) (*projector, error) {
	narrow, wide := min(rank, a.N-rank), max(rank, a.N-rank)
	bandRows := min(4*a.Edge, a.N-rank)
	bytes := 8*(float64(narrow)*float64(wide)+float64(bandRows)*float64(rank)) + tile.LowerBytes(ctx, narrow)
	if err := par.Grow(ctx, fmt.Sprintf("a Gram matrix of order %d and rank %d", a.N, rank), held+bytes); err != nil {
		return nil, err
	}
	p := &projector{rank: rank, v: tile.New[float64](narrow, wide), normal: tile.NewLower[float64](ctx, narrow)}
	var w tile.Dense
	for first := rank; first < a.N; first += bandRows {
		w.Reshape(min(bandRows, a.N-first), rank)
		for j := 0; j < rank; j += a.Edge {
			w.ColRange(j, a.Edge).Copy(a.Column(j/a.Edge).RowRange(first-j, w.Rows))
		}
		if err := Backward(ctx, a.Leading(rank), w); err != nil {
			return nil, err
		}
		for i := range w.Rows {
			for j := range w.Row(i) {
				w.Row(i)[j] *= scale[j] / scale[first+i]
			}
		}
		if p.onRange() {
			p.v.ColRange(first-rank, w.Rows).CopyTransposed(w)
		} else {
			p.v.RowRange(first-rank, w.Rows).Add(-1, w)
		}
	}

	if err := tile.Outer(p.v).FillLower(ctx, "", p.normal); err != nil {
		return nil, err
	}
	for i := range narrow {
		*p.normal.At(i, i)++
	}
	err := Plain(ctx, p.normal, 0)
	if errors.Is(err, ErrSmallPivot) {
		err = errs.Imprecise("the Gram matrix is singular, and its rows differ too much in size " +
			"to compute a projection onto its range; rescale the rows, or add a ridge")
	}
	return p, err
}

// project projects each row of x. A nil projector is the identity.
func (p *projector) project(ctx context.Context, x tile.Dense) error {
	if p == nil {
		return nil
	}
	// A second pass removes the rounding error of the first.
	rest := x
	if p.onRange() {
		rest = x.Clone()
	}
	for range 2 {
		if err := p.removeSpan(ctx, rest); err != nil {
			return err
		}
	}
	if p.onRange() {
		x.Add(-1, rest)
	}
	return nil
}

// removeSpan subtracts from each row of x its projection on the row space of [I V]. The identity block
// occupies the basis columns for the range, and the dependent columns for the null space.
func (p *projector) removeSpan(ctx context.Context, x tile.Dense) error {
	narrow, wide := x.ColRange(0, p.rank), x.ColRange(p.rank, x.Cols)
	if !p.onRange() {
		narrow, wide = wide, narrow
	}
	weights := narrow.Clone()
	if err := tile.MulT(ctx, weights, 1, wide, p.v); err != nil {
		return err
	}
	if err := Solve(ctx, p.normal, weights); err != nil {
		return err
	}
	narrow.Add(-1, weights)
	return tile.Mul(ctx, wide, -1, weights, p.v)
}
