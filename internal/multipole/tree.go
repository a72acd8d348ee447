package multipole

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

// A tree is an adaptive quadtree or octree. Boxes are subdivided only as far as their pairs need. Every pair
// joins two boxes of the same size, and each combination of a target and a source belongs to exactly one
// pair.
type tree struct {
	targets, sources *cloud // the same cloud in a symmetric sum
	dims             int
	root             *box
	levels           [][]*box
	// A pair is summed directly if it has at most this many kernel values. The first limit is for boxes that
	// touch, and the second for those that do not.
	mostTouching, mostApart float64
}

// A box is a cube. It lists the pairs in which it supplies the targets.
type box struct {
	centre           point
	side             float64
	level            int
	corner           offset // 0 or 1 along each axis of its parent
	targets, sources span
	children         []*box

	near []*box // a symmetric sum lists each of these pairs only once
	far  []link
	// A box in a far pair is expanded. At its nodes it then holds weights, which represent its sources, and
	// values, the sum over the sources that are far from it.
	isExpanded      bool
	weights, values []float64
}

// An offset leads from a box of targets to one of sources, in units of their side.
type offset [3]int8

func (o offset) reversed() offset { return offset{-o[0], -o[1], -o[2]} }
func (o offset) touches() bool    { return max(o[0], o[1], o[2], -o[0], -o[1], -o[2]) <= 1 }

type link struct {
	source *box
	offset offset
}

func newTree(ctx context.Context, targets, sources *cloud, s Settings) (*tree, error) {
	t := &tree{targets: targets, sources: sources, dims: sources.axes.Rows}
	// A transfer takes as long as about this many kernel values. Halving two boxes that touch makes
	// several transfers for each child. BenchmarkSum chose the factors.
	t.mostApart = math.Pow(float64(s.Order), float64(t.dims+1)) / 2
	t.mostTouching = t.mostApart * [...]float64{2: 8, 3: 64}[t.dims]
	t.root = t.enclose(s.Shift)
	if math.IsInf(t.root.side*t.root.side, 0) {
		return nil, fmt.Errorf("%w: the squared distances between the rows overflow; rescale x", errs.ErrNotFinite)
	}
	t.levels = [][]*box{{t.root}}
	t.pair(ctx, t.root, t.root, offset{})
	return t, ctx.Err()
}

func (t *tree) isSymmetric() bool { return t.targets == t.sources }

// enclose returns the root box. Its side and its corner have few significant bits, so that the centres of all
// boxes are exactly representable.
func (t *tree) enclose(shift int) *box {
	const grain, golden = 1024, 0.381966
	var least point
	widest := math.SmallestNonzeroFloat64 * (1 << 62)
	for j := range t.dims {
		least[j] = min(slices.Min(t.targets.axes.Row(j)), slices.Min(t.sources.axes.Row(j)))
		widest = max(widest, slices.Max(t.targets.axes.Row(j))-least[j], slices.Max(t.sources.axes.Row(j))-least[j])
	}
	unit := math.Exp2(math.Ceil(math.Log2(widest * (1 + 2.0/grain))))
	root, margin := &box{side: unit, targets: span{0, t.targets.size()}, sources: span{0, t.sources.size()}}, 0.0
	if shift > 0 {
		root.side, margin = 1.25*unit, math.Mod(golden*float64(shift), 1)/4
	}
	for j := range t.dims {
		root.centre[j] = math.Floor((least[j]/unit-margin)*grain)/grain*unit + root.side/2
	}
	return root
}

// pair decides whether the sources of b are summed at the targets of a by a transfer, directly, or by
// subdividing.
func (t *tree) pair(ctx context.Context, a, b *box, o offset) {
	values := float64(tile.Count(a.targets.size(), simd.RadialPad)*simd.RadialPad) * float64(b.sources.size())
	switch {
	case values == 0:
	case !o.touches() && values > t.mostApart:
		a.far, a.isExpanded, b.isExpanded = append(a.far, link{b, o}), true, true
		if t.isSymmetric() {
			b.far = append(b.far, link{a, o.reversed()})
		}
	case !o.touches() || values <= t.mostTouching || a.isFinest() || b.isFinest():
		if t.isSymmetric() && a.targets.size() < b.targets.size() { // this wastes less work on padding
			a, b = b, a
		}
		a.near = append(a.near, b)
	case ctx.Err() == nil:
		t.pairChildren(ctx, a, b, o)
	}
}

func (t *tree) pairChildren(ctx context.Context, a, b *box, o offset) {
	for i, left := range t.childrenOf(a) {
		rights := t.childrenOf(b)
		if t.isSymmetric() && a == b {
			rights = rights[i:]
		}
		for _, right := range rights {
			var between offset
			for j := range between {
				between[j] = 2*o[j] + right.corner[j] - left.corner[j]
			}
			t.pair(ctx, left, right, between)
		}
	}
}

// isFinest reports whether the centres of the box's children would be rounded.
func (b *box) isFinest() bool { return b.side <= 0x1p-47*max(simd.Largest(b.centre[:]), 1e-280) }

// childrenOf returns the children that hold any point. The first call makes them.
func (t *tree) childrenOf(b *box) []*box {
	if b.children == nil {
		if b.level+1 == len(t.levels) {
			t.levels = append(t.levels, nil)
		}
		t.halve(b, box{
			centre: b.centre, side: b.side / 2, level: b.level + 1, targets: b.targets, sources: b.sources,
		}, 0)
		t.levels[b.level+1] = append(t.levels[b.level+1], b.children...)
	}
	return b.children
}

// halve cuts a part of a box along the remaining axes.
func (t *tree) halve(parent *box, part box, axis int) {
	if part.targets.size()+part.sources.size() == 0 {
		return
	}
	if axis == t.dims {
		child := part
		parent.children = append(parent.children, &child)
		return
	}
	low, high := part, part
	low.sources.end = t.sources.partition(part.sources, axis, parent.centre[axis])
	if low.targets.end = low.sources.end; !t.isSymmetric() {
		low.targets.end = t.targets.partition(part.targets, axis, parent.centre[axis])
	}
	high.sources.first, high.targets.first, high.corner[axis] = low.sources.end, low.targets.end, 1
	low.centre[axis] -= part.side / 2
	high.centre[axis] += part.side / 2
	t.halve(parent, low, axis+1)
	t.halve(parent, high, axis+1)
}
