package krylov

import (
	"context"

	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/tile"
)

// A Plan is the size of a preconditioner. It depends on the problem and the memory
// limit, and never on the number of workers.
type Plan struct {
	Rows, Cols, Targets int

	Rank       int // of the low-rank part
	Neighbours int // that a group is conditioned on; it has an eighth as many rows
}

const (
	leastRank, usualRank, mostRank = 32, 128, 1024
	leastNeighbours                = 64
)

// NewPlan returns the quickest plan for n rows of d columns.
func NewPlan(n, d, targets int) Plan {
	p := Plan{Rows: n, Cols: d, Targets: targets, Rank: usualRank, Neighbours: 1024}
	switch {
	case d <= 8:
		p.Neighbours = 512
	case n > 40_000:
		p.Neighbours = 2048
	}
	return p
}

// Within halves the plan until it takes at most the given bytes, or is the least.
func (p Plan) Within(ctx context.Context, bytes float64) Plan {
	for p.Bytes(ctx) > bytes && p.Neighbours > leastNeighbours {
		p.Neighbours /= 2
		p.Rank = max(leastRank, min(p.Rank, p.Neighbours/2))
	}
	return p
}

func (p Plan) groupSize() int { return p.Neighbours / 8 }

// head is the most rows that are factorised whole, as the first group.
func (p Plan) head() int { return p.Neighbours + p.groupSize() }

// widest bounds the rows of a group together with its neighbours.
func (p Plan) widest() int { return min(p.Rows, p.Neighbours+2*p.groupSize()) }

// Bytes bounds what a solver holds beside K, when one worker builds it.
func (p Plan) Bytes(ctx context.Context) float64 {
	const perRow, perTarget = 32 + ballotSize/2, 7
	width := p.widest() + 2*min(p.Rank, p.Rows) + perRow + perTarget*(p.Targets+probes)
	return par.MatrixBytes(p.Rows, width) + p.workerBytes(ctx)
}

// workerBytes bounds the scratch space of a worker that builds blocks.
func (p Plan) workerBytes(ctx context.Context) float64 {
	widest := p.widest()
	picked := par.MatrixBytes(4*min(p.Rows, pickedAtOnce), p.Cols+1)
	return tile.LowerBytes(ctx, widest) + picked + par.MatrixBytes(widest, p.Rank+pickedAtOnce)
}

// SetUpFlops estimates the work of building the preconditioner, as operations of dense products.
func (p Plan) SetUpFlops() float64 {
	const scanPerPair = 80
	n, width, size, rank := float64(p.Rows), float64(p.head()), float64(p.groupSize()), float64(p.Rank)
	perRow := width*width*(width/3+rank+size)/size + 2*width*rank + 3*rank*rank
	if !treePays(p.Rows, p.Cols) {
		perRow += scanPerPair * n
	}
	return n * perRow
}

// Entries is how many numbers one use of the preconditioner reads.
func (p Plan) Entries() float64 { return 2 * float64(p.Rows) * float64(p.head()+p.Rank) }
