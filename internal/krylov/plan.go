package krylov

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/chol"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/vec"
)

// A Plan is the size of a preconditioner. It depends on the problem and the memory
// limit, and never on the number of workers.
type Plan struct {
	Rows, Cols, Targets int

	Rank       int // of the low-rank part
	Neighbours int // the rows that a group is conditioned on; a group has an eighth as many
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

// Within halves the plan until it takes at most the given bytes, or has reached its minimum size.
func (p Plan) Within(ctx context.Context, bytes float64) Plan {
	for p.Bytes(ctx) > bytes && p.Neighbours > leastNeighbours {
		p.Neighbours /= 2
		p.Rank = max(leastRank, min(p.Rank, p.Neighbours/2))
	}
	return p
}

func (p Plan) groupSize() int { return p.Neighbours / 8 }

// head is the largest size of the first group, which is factorised exactly.
func (p Plan) head() int { return p.Neighbours + p.groupSize() }

// widest bounds the rows of a group together with its neighbours.
func (p Plan) widest() int { return min(p.Rows, p.Neighbours+2*p.groupSize()) }

// Bytes bounds the memory of a solver, apart from K, when one worker builds it.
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

// Rehearse estimates the passes needed for a relative residual of tol, by a trial solve on an eighth of the
// rows with an eighth of the neighbours. That costs a twentieth of the full solve. It returns a Stall if the
// estimate exceeds most, and does nothing if there is no memory for the trial.
func Rehearse(ctx context.Context, p Problem, plan Plan, held, tol, most float64) error {
	const shrink = 8
	a, err := newMatrix(p)
	if err != nil {
		return err
	}
	shuffle(a.used)
	rows := a.used[:tile.Count(len(a.used), shrink)]
	slices.Sort(rows)
	small := Plan{Rows: len(rows), Targets: 1, Rank: leastRank, Neighbours: plan.Neighbours / shrink}
	held += tile.LowerBytes(ctx, small.Rows)
	if held+small.Bytes(ctx) > float64(par.MaxBytes(ctx)) {
		return nil
	}

	ctx = par.Quiet(ctx)
	part, err := p.restrictedTo(ctx, rows)
	if err != nil {
		return err
	}
	s, err := New(ctx, part, small, held)
	if err != nil {
		return err
	}
	y := chol.Probe(small.Rows)
	goals, budget := []float64{tol * floats.Norm(y, 2)}, func(passes int) float64 { return most - float64(passes) }
	err = s.Solve(ctx, tile.New[float64](1, small.Rows), tile.Vector(y), goals, budget)
	if err == nil && atFullSize(float64(s.Passes)) > most {
		return stall("a trial on a sample of the rows predicts more than %.0f passes", most)
	}
	return err
}

// atFullSize extrapolates the passes of the trial solve to the full problem. It is superlinear because a hard
// problem grows harder with more rows. The formula was fitted to four kernels at 3 to 784 columns. It was
// within a third for most, and within a factor of 2.5 for all.
func atFullSize(passes float64) float64 { return passes * math.Sqrt(passes/20) }

// restrictedTo returns the problem on some of its rows, with the matrix stored.
func (p Problem) restrictedTo(ctx context.Context, rows []int) (Problem, error) {
	k := tile.NewLower[float64](ctx, len(rows))
	err := remainder(k, p.Entries.NewPicker(ctx), rows, tile.New[float64](len(rows), 0))
	ones := vec.Ones(len(rows))
	part := Problem{Entries: tile.Stored(k), Diagonal: k.Diagonal(), Ridge: p.Ridge, Counts: ones}
	part.Operator = tile.Entrywise{Source: part.Entries}
	return part, err
}
