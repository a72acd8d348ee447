package krylov

import (
	"context"
	"errors"

	"github.com/minnorm/minnorm/internal/chol"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/tile"
)

// A preconditioner is the inverse of L·Lᵀ + (GᵀG)⁻¹. By Woodbury's identity that is
// Gᵀ(I − W·Wᵀ)G, where B = G·L, C·Cᵀ = I + BᵀB and W = B·C⁻ᵀ.
type preconditioner struct {
	blocks []block
	w      tile.Dense
	norm   float64 // a lower bound on the 1-norm of the matrix

	whitened tile.Dense // scratch
}

// newPreconditioner builds the preconditioner. It uses more memory than the plan's if that helps and the
// limit allows. held is the bytes that the caller has claimed in addition to the plan's.
func newPreconditioner(ctx context.Context, a *matrix, plan Plan, held float64) (*preconditioner, error) {
	const what = "a preconditioner"
	room := float64(par.MaxBytes(ctx)) - held
	l := newLowRank(a)
	for {
		if err := l.extend(ctx, min(plan.Rank, len(a.used))); err != nil {
			return nil, err
		}
		larger := plan
		larger.Rank *= 2
		if larger.Rank > mostRank || len(a.used) <= plan.head() || larger.Bytes(ctx) > room || !l.wantsMore() {
			break
		}
		plan = larger
		if err := par.Grow(ctx, what, held+plan.Bytes(ctx)); err != nil {
			return nil, err
		}
	}
	if len(a.used) <= plan.head() {
		l.rank = 0 // a single block is exact, so L was needed only to estimate the norm
	}

	helpers := int(min(float64(par.Workers(ctx)-1), (room-plan.Bytes(ctx))/plan.workerBytes(ctx)))
	if err := par.Grow(ctx, what, held+plan.Bytes(ctx)+float64(helpers)*plan.workerBytes(ctx)); err != nil {
		return nil, err
	}
	blocks, b, err := newBlocks(par.WithWorkers(ctx, 1+helpers), l, plan)
	if err != nil {
		return nil, err
	}
	return &preconditioner{blocks: blocks, w: b, norm: max(l.norm, 1)}, woodbury(par.Quiet(ctx), b, l.storage)
}

// woodbury overwrites B with W. scratch must be at least as large as B.
func woodbury(ctx context.Context, b, scratch tile.Dense) error {
	if b.Cols == 0 {
		return nil
	}
	c := tile.NewLower[float64](ctx, b.Cols)
	if err := tile.Outer(scratch.Reshape(b.Cols, b.Rows).CopyTransposed(b)).FillLower(ctx, "", c); err != nil {
		return err
	}
	for i := range c.N {
		*c.At(i, i)++
	}
	err := chol.Plain(ctx, c, 0)
	if errors.Is(err, chol.ErrSmallPivot) {
		return errSingular
	}
	if err != nil {
		return err
	}
	return chol.Forward(ctx, c, b)
}

// apply sets each row of dst to the preconditioner times that row of r. Each of its two stages reads G and W
// once. The tasks add their results in a fixed order, so that rounding does not depend on scheduling.
func (m *preconditioner) apply(ctx context.Context, dst, r tile.Dense) error {
	whitened, along := m.whitened.Reshape(r.Rows, m.w.Rows).Zero(), tile.New[float64](r.Rows, m.w.Cols)
	job := par.Job{Tasks: len(m.blocks), Gates: 1}
	err := job.Run(ctx, func(w *par.Worker) par.Task {
		ops := tile.NewOps[float64]()
		var local, terms tile.Dense
		return func(task int) error {
			b := m.blocks[task]
			b.gather(local.Reshape(r.Rows, len(b.cols)), r)
			own := whitened.ColRange(b.first, b.entries.Rows)
			ops.MulT(own, 1, local, b.entries)
			ops.Mul(terms.Reshape(along.Rows, along.Cols).Zero(), 1, own, m.w.RowRange(b.first, own.Cols))
			return w.InTurn(0, task, func() { along.Add(1, terms) })
		}
	})
	if err != nil {
		return err
	}
	dst.Zero()
	return job.Run(ctx, func(w *par.Worker) par.Task {
		ops := tile.NewOps[float64]()
		var local tile.Dense
		return func(task int) error {
			b := m.blocks[task]
			own := whitened.ColRange(b.first, b.entries.Rows)
			ops.MulT(own, -1, along, m.w.RowRange(b.first, own.Cols))
			ops.Mul(local.Reshape(r.Rows, len(b.cols)).Zero(), 1, own, b.entries)
			return w.InTurn(0, task, func() { b.scatter(dst, local) })
		}
	})
}

// gather sets local to the block's columns of v.
func (b block) gather(local, v tile.Dense) {
	for t := range v.Rows {
		from, to := v.Row(t), local.Row(t)
		for c, i := range b.cols {
			to[c] = from[i]
		}
	}
}

// scatter adds local to the block's columns of v.
func (b block) scatter(v, local tile.Dense) {
	for t := range v.Rows {
		from, to := local.Row(t), v.Row(t)
		for c, i := range b.cols {
			to[i] += from[c]
		}
	}
}
