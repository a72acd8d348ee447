package multipole

import (
	"cmp"
	"context"
	"slices"

	"github.com/minnorm/minnorm/internal/gram"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/tile"
)

// A farField is the well-separated pairs of boxes, whose interactions are interpolated at the Chebyshev
// nodes.
type farField struct {
	*grid
	tree   *tree
	levels [][]*box // the boxes that have expansions, level by level
	// Each task holds all the transfers into a few boxes, so that no two tasks write to the same box.
	tasks [][]group
}

// A group is the pairs of a task that use the same transfer in the same direction, and so need only one
// matrix product.
type group struct {
	transfer   *transfer
	isReversed bool
	pairs      []farPair
}

type farPair struct {
	target, source *box
	symmetry       *symmetry
}

// A transferKey identifies a transfer by the boxes' side length and their canonical offset.
type transferKey struct {
	side   float64
	offset offset
}

func newFarField(ctx context.Context, k gram.Profile, t *tree, s Settings) (*farField, error) {
	const pairsInTask = 2048
	f := &farField{grid: newGrid(t.dims, s.Order), tree: t}
	p := planner{grid: f.grid, symmetries: map[offset]*symmetry{}, transfers: map[transferKey]*transfer{}}
	boxes, pairs := 0, 0
	for _, level := range t.levels {
		expanded := slices.DeleteFunc(slices.Clone(level), func(b *box) bool { return !b.isExpanded })
		f.levels, boxes = append(f.levels, expanded), boxes+len(expanded)
		for rest := expanded; len(rest) > 0 && ctx.Err() == nil; {
			taken, count := 0, 0
			for ; taken < len(rest) && count < pairsInTask; taken++ {
				count += len(rest[taken].far)
			}
			f.tasks, pairs, rest = append(f.tasks, p.groups(rest[:taken])), pairs+count, rest[taken:]
		}
	}
	const pointBytes, pairBytes = 100, 64
	rank := s.Order * (3*t.dims - 4) // roughly the rank of a transfer
	bytes := par.MatrixBytes(2*(boxes+rank*len(p.keys)), f.size) + pairBytes*float64(pairs) +
		pointBytes*float64(len(t.sources.siteOf)+len(t.targets.siteOf))
	if err := cmp.Or(ctx.Err(), s.Claim(bytes)); err != nil {
		return nil, err
	}
	for _, b := range slices.Concat(f.levels...) {
		b.weights, b.values, b.far = make([]float64, f.size), make([]float64, f.size), nil
	}
	return f, par.Job{Tasks: len(p.keys)}.Each(ctx, func(i int) error {
		*p.transfers[p.keys[i]] = f.newTransfer(k, p.keys[i].side, p.keys[i].offset)
		return nil
	})
}

// A planner collects the symmetries and the transfers that the pairs need.
type planner struct {
	*grid
	symmetries map[offset]*symmetry
	transfers  map[transferKey]*transfer // which are still to be computed
	keys       []transferKey
}

// groups sorts the far pairs of some boxes of one level into groups.
func (p *planner) groups(targets []*box) (groups []group) {
	for _, b := range targets {
		for _, l := range b.far {
			s := p.symmetries[l.offset]
			if s == nil {
				made := p.newSymmetry(l.offset)
				s, p.symmetries[l.offset] = &made, &made
			}
			at := slices.IndexFunc(groups, func(g group) bool {
				return g.isReversed == s.isReversed && g.pairs[0].symmetry.canonical == s.canonical
			})
			if at < 0 {
				at, groups = len(groups), append(groups,
					group{transfer: p.transfer(b.side, s), isReversed: s.isReversed})
			}
			groups[at].pairs = append(groups[at].pairs, farPair{b, l.source, s})
		}
	}
	return groups
}

func (p *planner) transfer(side float64, s *symmetry) *transfer {
	key := transferKey{side, s.canonical}
	if p.transfers[key] == nil {
		p.transfers[key], p.keys = new(transfer), append(p.keys, key)
	}
	return p.transfers[key]
}

func (f *farField) add(ctx context.Context, e evaluation) (err error) {
	for _, level := range slices.Backward(f.levels) {
		err = cmp.Or(err, f.eachBox(ctx, level, func(in *interpolator, b *box) { f.upward(in, b, e.weights) }))
	}
	err = cmp.Or(err, f.across(ctx))
	for _, level := range f.levels {
		err = cmp.Or(err, f.eachBox(ctx, level, func(in *interpolator, b *box) { f.downward(in, b, e) }))
	}
	return err
}

func (f *farField) eachBox(ctx context.Context, boxes []*box, do func(*interpolator, *box)) error {
	band := min(len(boxes)/64+1, 16)
	return par.Job{Tasks: tile.Count(len(boxes), band)}.Run(ctx, func(*par.Worker) par.Task {
		in := f.newInterpolator()
		return func(task int) error {
			for _, b := range boxes[task*band : min((task+1)*band, len(boxes))] {
				do(in, b)
			}
			return nil
		}
	})
}

// byChild calls through for each child that is expanded. It calls directly for the runs of points that
// are in no such child.
func (b *box) byChild(points func(*box) span, through func(child *box), directly func(span)) {
	rest := points(b)
	for _, child := range b.children {
		if child.isExpanded && points(child).size() > 0 {
			directly(span{rest.first, points(child).first})
			through(child)
			rest.first = points(child).end
		}
	}
	directly(rest)
}

// upward is the upward pass for one box: it sets the weights at the box's nodes from its children and its
// sources.
func (f *farField) upward(in *interpolator, b *box, weights []float64) {
	clear(b.weights)
	clear(b.values)
	gather := func(child *box) {
		in.transform(b.weights, child.weights, 1, func(axis int) tile.Dense { return f.up[child.corner[axis]] })
	}
	b.byChild(func(b *box) span { return b.sources }, gather, func(s span) { in.spread(b, f.tree.sources, s, weights) })
}

// downward is the downward pass for one box: it interpolates the box's values to its children or to its
// targets.
func (f *farField) downward(in *interpolator, b *box, e evaluation) {
	values := tile.Vector(b.values)
	if e.slopes {
		values = tile.New[float64](f.dims, f.size)
		in.gradient(values, b)
	}
	handOn := func(child *box) {
		in.transform(child.values, b.values, 1, func(axis int) tile.Dense { return f.down[child.corner[axis]] })
	}
	interpolate := func(s span) { in.interpolate(e.sums, b, f.tree.targets, s, values) }
	b.byChild(func(b *box) span { return b.targets }, handOn, interpolate)
}

// across applies the transfers, which are the multipole-to-local translations.
func (f *farField) across(ctx context.Context) error {
	const pairsAtOnce = 48
	return par.Job{Tasks: len(f.tasks)}.Run(ctx, func(*par.Worker) par.Task {
		var atNodes, reduced tile.Dense
		ops := tile.NewOps[float64]()
		apply := func(from, to tile.Dense, pairs []farPair) {
			atNodes.Reshape(len(pairs), f.size)
			for i, p := range pairs {
				tile.Gather(atNodes.Row(i), p.source.weights, p.symmetry.nodes)
			}
			ops.MulT(reduced.Reshape(len(pairs), from.Rows).Zero(), 1, atNodes, from)
			ops.Mul(atNodes.Zero(), 1, reduced, to)
			for i, p := range pairs {
				values, row := p.target.values, atNodes.Row(i)
				for at, node := range p.symmetry.nodes[:len(row)] {
					values[node] += row[at]
				}
			}
		}
		return func(task int) error {
			for _, g := range f.tasks[task] {
				from, to := g.transfer.atSources, g.transfer.atTargets
				if g.isReversed {
					from, to = to, from
				}
				for pairs := range slices.Chunk(g.pairs, pairsAtOnce) {
					apply(from, to, pairs)
				}
			}
			return nil
		}
	})
}
