package krylov

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/tile"
)

// A tree is a k-d tree whose searches can be restricted to the groups before a given one. Gonum's tree can
// only be searched whole, and would have to be rebuilt for each level.
type tree struct {
	points tile.Dense
	place  []int
	root   *node
}

type node struct {
	low, high []float64 // the corners of its box
	earliest  int       // the earliest group of any of its rows
	halves    [2]*node  // nil in a leaf
	rows      []int
}

// treePays reports whether a tree is quicker than looking at every pair of n points.
func treePays(n, d int) bool { return d > 0 && float64(n) >= math.Ldexp(500, d) }

// newTree builds the tree. If the context is cancelled, it stops splitting early.
func newTree(ctx context.Context, a *matrix, g grouping) *tree {
	t := &tree{points: a.Points, place: g.place}
	t.root = t.split(ctx, slices.Clone(a.used))
	return t
}

// split halves the rows along the longest side of their box.
func (t *tree) split(ctx context.Context, rows []int) *node {
	const leaf = 32
	first := t.points.Row(rows[0])
	n := &node{low: slices.Clone(first), high: slices.Clone(first), earliest: math.MaxInt, rows: rows}
	for _, i := range rows {
		n.earliest = min(n.earliest, t.place[i])
		for k, v := range t.points.Row(i) {
			n.low[k], n.high[k] = min(n.low[k], v), max(n.high[k], v)
		}
	}
	if len(rows) <= leaf || ctx.Err() != nil {
		return n
	}
	longest := 0
	for k := range first {
		if n.high[k]-n.low[k] > n.high[longest]-n.low[longest] {
			longest = k
		}
	}
	along, stride := t.points.Data[longest:], t.points.Stride
	slices.SortFunc(rows, func(i, j int) int { return cmp.Compare(along[i*stride], along[j*stride]) })
	n.halves = [2]*node{t.split(ctx, rows[:len(rows)/2]), t.split(ctx, rows[len(rows)/2:])}
	return n
}

// fill fills the ballots. It takes the rows in the tree's order, so that consecutive searches visit the same
// nodes.
func (t *tree) fill(ctx context.Context, ballots []ballot) error {
	const rowsPerTask = 256
	job := par.Job{Stage: "neighbours", Tasks: tile.Count(len(t.root.rows), rowsPerTask)}
	return job.Each(ctx, func(task int) error {
		for _, i := range piece(t.root.rows, task, rowsPerTask) {
			list := newShortlist(&ballots[i])
			t.visit(t.root, &list, t.points.Row(i), t.place[i])
		}
		return nil
	})
}

// visit adds to list the rows under n that are nearest to x and in groups before place. Closeness is minus
// the squared distance from x.
func (t *tree) visit(n *node, list *shortlist, x []float64, place int) {
	if n.earliest >= place {
		return
	}
	if n.halves[0] == nil {
		for _, j := range n.rows {
			if t.place[j] >= place {
				continue
			}
			closeness := 0.0
			for k, v := range t.points.Row(j) {
				closeness -= (v - x[k]) * (v - x[k])
			}
			if closeness > list.bar {
				list.admit(j, closeness)
			}
		}
		return
	}
	near, far := n.halves[0], n.halves[1]
	nearBound, farBound := near.closeness(x), far.closeness(x)
	if farBound > nearBound {
		near, far, nearBound, farBound = far, near, farBound, nearBound
	}
	if nearBound > list.bar {
		t.visit(near, list, x, place)
	}
	if farBound > list.bar {
		t.visit(far, list, x, place)
	}
}

// closeness returns an upper bound on the closeness to x of any point in the box.
func (n *node) closeness(x []float64) (closeness float64) {
	for k, v := range x {
		gap := max(n.low[k]-v, v-n.high[k], 0)
		closeness -= gap * gap
	}
	return closeness
}
