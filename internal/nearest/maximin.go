package nearest

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/minnorm/minnorm/internal/vec"
)

// CoarseFirst returns the rows in an approximate maximin order, in which each row is as far as possible from
// those before it. It starts with the rows in first, and continues in rounds. Each round selects rows that
// are further than a threshold from all rows selected so far, and the threshold falls by a factor of at least
// √2 between rounds. If the context is cancelled, the result is arbitrary.
func (t *Tree) CoarseFirst(ctx context.Context, first []int) []int {
	c := cover{tree: t, squares: vec.Filled(len(t.rows), math.Inf(1)), gaps: make([]float64, t.points.Cols)}
	order, rng := append(make([]int, 0, len(t.rows)), first...), rand.New(rand.NewPCG(1, 1))
	for _, row := range first {
		c.take(slices.Index(t.rows, row), math.Inf(1))
	}
	for left := vec.Indices(len(t.rows)); len(left) > 0 && ctx.Err() == nil; {
		farthest, start := 0.0, len(order)
		for _, at := range left {
			farthest = max(farthest, c.squares[at])
		}
		for _, at := range left {
			if c.squares[at] >= farthest/2 {
				order = append(order, t.rows[at])
				c.take(at, farthest)
			}
		}
		round := order[start:]
		rng.Shuffle(len(round), func(i, j int) { round[i], round[j] = round[j], round[i] })
		left = slices.DeleteFunc(left, func(at int) bool { return c.squares[at] < 0 })
	}
	return order
}

// A cover holds each point's squared distance to the nearest selected point, or −1 if the point is itself
// selected.
type cover struct {
	tree    *Tree
	squares []float64 // in the order of the leaves
	x, gaps []float64
	reach   float64
}

// take selects a point, and updates the squared distances of the others. reach is the largest of those, so
// points further away cannot change.
func (c *cover) take(at int, reach float64) {
	c.x, c.reach, c.squares[at] = c.tree.points.Row(at), reach, -1
	if reach > 0 {
		c.visit(0, 0, len(c.squares), 0)
	}
}

func (c *cover) visit(at, first, end int, square float64) {
	if end-first <= leaf {
		for i := first; i < end; i++ {
			if square := squaredDistance(c.x, c.tree.points.Row(i)); square < c.squares[i] {
				c.squares[i] = square
			}
		}
		return
	}
	n := &c.tree.nodes[at]
	near, far, gap := n.halves(at, first, end, c.x)
	c.visit(near.at, near.first, near.end, square)
	old := c.gaps[n.axis]
	if square += gap*gap - old*old; square < c.reach {
		c.gaps[n.axis] = gap
		c.visit(far.at, far.first, far.end, square)
		c.gaps[n.axis] = old
	}
}
