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

// Rehearse estimates the passes to a relative residual of tol, by solving for an eighth
// of the rows with an eighth of the neighbours. That costs a twentieth of the whole. It
// stalls if they would be more than most, and does nothing if it has no room.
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
		return stall("a rehearsal foretells more than %.0f passes", most)
	}
	return err
}

// atFullSize is a fit to four kernels at 3 to 784 columns: a hard problem grows harder
// with its rows. It was within a third for most, and within a factor of 2.5 for all.
func atFullSize(passes float64) float64 { return passes * math.Sqrt(passes/20) }

// restrictedTo returns the problem on some of its rows, stored.
func (p Problem) restrictedTo(ctx context.Context, rows []int) (Problem, error) {
	k := tile.NewLower[float64](ctx, len(rows))
	err := remainder(k, p.Entries.NewPicker(ctx), rows, tile.New[float64](len(rows), 0))
	ones := vec.Ones(len(rows))
	part := Problem{Entries: tile.Stored(k), Diagonal: k.Diagonal(), Ridge: p.Ridge, Counts: ones}
	part.Operator = tile.Entrywise{Source: part.Entries}
	return part, err
}
