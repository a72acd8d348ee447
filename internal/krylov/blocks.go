package krylov

import (
	"context"
	"slices"

	"github.com/minnorm/minnorm/internal/chol"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/tile"
)

// A block is one group's rows of the sparse factor G.
type block struct {
	first   int        // the number of its first row among those of G
	cols    []int      // the group's neighbours, then the group
	entries tile.Dense // in those columns
}

// newBlocks returns the blocks of G, and G·L. The groups are independent, so each is one parallel task.
func newBlocks(ctx context.Context, l *lowRank, plan Plan) ([]block, tile.Dense, error) {
	g, err := newGrouping(ctx, l.matrix, plan)
	if err != nil {
		return nil, tile.Dense{}, err
	}
	ballots, err := newBallots(ctx, l.matrix, g)
	if err != nil {
		return nil, tile.Dense{}, err
	}
	blocks, whitened := make([]block, len(g.groups)), tile.New[float64](len(l.used), l.rank)
	for place, group := range g.groups[:len(blocks)-1] {
		blocks[place+1].first = blocks[place].first + len(group)
	}
	job := par.Job{Stage: "preconditioner", Tasks: len(blocks)}
	return blocks, whitened, job.Run(ctx, func(*par.Worker) par.Task {
		alone := par.WithWorkers(par.Quiet(ctx), 1)
		b := builder{lowRank: l, pick: l.newPicker(alone), local: tile.NewLower[float64](alone, plan.widest())}
		return func(task int) error {
			// The last groups have the closest neighbours and are the most likely to fail, so they are built
			// first.
			place := len(blocks) - 1 - task
			group := g.groups[place]
			return b.build(alone, &blocks[place], elect(ballots, group, plan.Neighbours), group, whitened)
		}
	})
}

// A builder is one goroutine's scratch space.
type builder struct {
	*lowRank
	pick  tile.Picker
	local tile.Lower[float64]
	known tile.Dense // rows of L
}

// build factorises the remainder (the matrix minus L·Lᵀ) on a group and its neighbours as T·Tᵀ. The block is
// the group's rows of T⁻¹.
func (b *builder) build(ctx context.Context, dst *block, neighbours, group []int, whitened tile.Dense) error {
	dst.cols = slices.Concat(neighbours, group)
	t := b.local.Leading(len(dst.cols))
	b.known.Reshape(t.N, b.rank).CopyRows(b.factor(), dst.cols)
	if err := remainder(t, b.pick, dst.cols, b.known); err != nil {
		return err
	}
	for c, i := range dst.cols {
		*t.At(c, c) += b.ridge[i]
	}
	dropped, err := chol.Dropping(ctx, t, 0)
	if err != nil {
		return err
	}
	for c, root := range t.Diagonal() {
		if dropped[c] || root*root <= leastVariance {
			return stall("K + Ridge·I is singular to within rounding, or not positive definite, at row %d", dst.cols[c])
		}
	}

	dst.entries = tile.New[float64](len(group), t.N)
	for r := range group {
		dst.entries.Row(r)[len(neighbours)+r] = 1
	}
	if err := chol.Backward(ctx, t, dst.entries); err != nil {
		return err
	}
	tile.NewOps[float64]().Mul(whitened.RowRange(dst.first, len(group)), 1, dst.entries, b.known)
	return nil
}
