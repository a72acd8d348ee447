package krylov

import (
	"context"
	"math"
	"slices"

	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/tile"
)

// A grouping is the order in which rows are conditioned on one another.
type grouping struct {
	groups [][]int // the rows of each group, in increasing order
	place  []int   // the group of each row
}

// leftOut is the place of a row that is excluded from the problem. It comes after every group.
const leftOut = math.MaxInt

// newGrouping shuffles the rows, and cuts them into levels, each as large as all the earlier ones together.
// It then divides each level into groups of nearby rows. Every group is therefore surrounded by earlier rows
// at every scale.
func newGrouping(ctx context.Context, a *matrix, plan Plan) (grouping, error) {
	rows, cuts := slices.Clone(a.used), []int{len(a.used)}
	shuffle(rows)
	for cuts[0] > plan.head() {
		cuts = slices.Insert(cuts, 0, cuts[0]/2)
	}
	g := grouping{groups: [][]int{rows[:cuts[0]]}, place: slices.Repeat([]int{leftOut}, a.size())}
	for i, end := range cuts[1:] {
		cells, err := cellsOf(ctx, a, rows[cuts[i]:end], plan.groupSize())
		if err != nil {
			return grouping{}, err
		}
		for _, cell := range cells {
			if parts := tile.Count(len(cell), 2*plan.groupSize()); parts > 0 {
				g.groups = slices.AppendSeq(g.groups, slices.Chunk(cell, tile.Count(len(cell), parts)))
			}
		}
	}
	for place, group := range g.groups {
		slices.Sort(group)
		for _, i := range group {
			g.place[i] = place
		}
	}
	return g, nil
}

// cellsOf clusters the rows of a level. It uses the first rows as centres, and assigns each row to the centre
// with which its |K| is largest. A cell has the given size on average.
func cellsOf(ctx context.Context, a *matrix, level []int, size int) ([][]int, error) {
	centres, nearest := level[:max(len(level)/size, 1)], make([]int, len(level))
	job := par.Job{Tasks: tile.Count(len(level), pickedAtOnce)}
	err := job.Run(ctx, func(*par.Worker) par.Task {
		pick := a.newPicker(ctx)
		var block tile.Dense
		return func(task int) error {
			rows, closeness := piece(level, task, pickedAtOnce), make([]float64, pickedAtOnce)
			for p := range tile.Count(len(centres), pickedAtOnce) {
				cols := piece(centres, p, pickedAtOnce)
				if err := pick(block.Reshape(len(rows), len(cols)), rows, cols); err != nil {
					return err
				}
				for r := range rows {
					for c, v := range block.Row(r) {
						if math.Abs(v) > closeness[r] {
							closeness[r], nearest[task*pickedAtOnce+r] = math.Abs(v), p*pickedAtOnce+c
						}
					}
				}
			}
			return nil
		}
	})
	cells := make([][]int, len(centres))
	for r, i := range level {
		cells[nearest[r]] = append(cells[nearest[r]], i)
	}
	return cells, err
}
