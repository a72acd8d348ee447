package multipole

import (
	"context"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/gram"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

const (
	blockSide  = 512     // points in a block, so that their coordinates, weights and sums fit in L1 cache
	taskValues = 1 << 19 // kernel values in a task
)

// A nearField is the pairs that are summed directly, in tasks of about equal work.
type nearField struct {
	kernel gram.Profile
	tree   *tree
	tasks  [][]block
}

// A block is some targets of one box, with sources from several.
type block struct {
	targets span
	sources []part
	width   int // the total number of sources
}

// A part is a span of sources. In a symmetric sum, the sources from another box are also targets (isMutual),
// so each kernel value is used in both directions.
type part struct {
	span
	isMutual bool
}

func newNearField(k gram.Profile, t *tree) nearField {
	f, values := nearField{kernel: k, tree: t}, taskValues
	finish := func(b block) {
		if values >= taskValues {
			f.tasks, values = append(f.tasks, nil), 0
		}
		f.tasks[len(f.tasks)-1] = append(f.tasks[len(f.tasks)-1], b)
		values += (b.targets.size() + simd.RadialPad) * b.width
	}
	for _, level := range t.levels {
		for _, a := range level {
			for targets := range a.targets.pieces(blockSide) {
				t.blocks(a, targets, finish)
			}
		}
	}
	return f
}

// blocks calls finish for each block that pairs the given targets of box a with its near sources.
func (t *tree) blocks(a *box, targets span, finish func(block)) {
	current := block{targets: targets}
	for _, b := range a.near {
		for rest := b.sources; rest.size() > 0; {
			taken := span{rest.first, min(rest.end, rest.first+blockSide-current.width)}
			current.sources = append(current.sources, part{taken, t.isSymmetric() && a != b})
			if rest.first, current.width = taken.end, current.width+taken.size(); current.width == blockSide {
				finish(current)
				current = block{targets: targets}
			}
		}
	}
	if current.width > 0 {
		finish(current)
	}
}

// add adds the near field to the sums. The tasks add their results in a fixed order, so that rounding does
// not depend on scheduling.
func (f nearField) add(ctx context.Context, e evaluation) error {
	return par.Job{Tasks: len(f.tasks), Gates: 1}.Run(ctx, func(w *par.Worker) par.Task {
		s := newBlockSummer(f, e)
		return func(task int) error {
			s.results, s.places = s.results[:0], s.places[:0]
			for _, b := range f.tasks[task] {
				s.sum(b)
			}
			return w.InTurn(0, task, s.deliver)
		}
	})
}

// A blockSummer is one goroutine's scratch space.
type blockSummer struct {
	nearField
	evaluation
	loop    simd.Radial
	hasLoop bool
	// Each side has a row for each coordinate, then one of weights, and then one of sums.
	left, right tile.Dense
	gaps        tile.Dense // a row for each axis, and two more for the kernel

	results []float64 // for each place in turn, a run for each row of the sums
	places  []span
}

func newBlockSummer(f nearField, e evaluation) *blockSummer {
	const stride = blockSide + simd.RadialPad
	rows := func() tile.Dense { return tile.New[float64](f.tree.dims+2, stride) }
	s := &blockSummer{nearField: f, evaluation: e, left: rows(), right: rows(), gaps: rows()}
	s.loop, s.hasLoop = f.kernel.Loop()
	s.loop.Dims, s.loop.Targets, s.loop.Stride = f.tree.dims, 1, stride
	return s
}

func (s *blockSummer) sum(b block) {
	d, height, at := s.tree.dims, b.targets.size(), 0
	s.left.RowRange(d, 2).Zero() // so that padding has no weight
	s.right.RowRange(d, 2).Zero()
	s.left.Copy(s.tree.targets.axes.ColRange(b.targets.first, height))
	if s.tree.isSymmetric() {
		copy(s.left.Row(d), s.weights[b.targets.first:b.targets.end])
	}
	for _, p := range b.sources {
		s.right.ColRange(at, p.size()).Copy(s.tree.sources.axes.ColRange(p.first, p.size()))
		at += copy(s.right.Row(d)[at:], s.weights[p.first:p.end])
	}
	s.places = append(s.places, b.targets)
	switch padded := func(n int) int { return tile.Count(n, simd.RadialPad) * simd.RadialPad }; {
	case s.slopes:
		s.sumSlopes(height, b.width)
		return
	case s.hasLoop:
		s.loop.Multiply(s.left.Data, s.right.Data, padded(height), padded(b.width))
	default:
		s.sumValues(height, b.width)
	}
	sums := s.right.Row(d + 1)
	s.results = append(s.results, s.left.Row(d + 1)[:height]...)
	for _, p := range b.sources {
		if p.isMutual {
			s.results, s.places = append(s.results, sums[:p.size()]...), append(s.places, p.span)
		}
		sums = sums[p.size():]
	}
}

// measure sets s.gaps to the vectors from one target to each source, and returns their squared lengths.
func (s *blockSummer) measure(target, width int) (squares, scratch []float64) {
	d := s.tree.dims
	squares, scratch = s.gaps.Row(d)[:width], s.gaps.Row(d + 1)[:width]
	clear(squares)
	for j := range d {
		gaps := s.gaps.Row(j)[:width]
		copy(gaps, s.right.Row(j))
		floats.AddConst(-s.left.Row(j)[target], gaps)
		simd.Multiply(scratch, gaps, gaps)
		simd.Axpy(squares, scratch, 1)
	}
	return squares, scratch
}

// sumValues sums a block when the kernel has no fused loop.
func (s *blockSummer) sumValues(height, width int) {
	d := s.tree.dims
	for i := range height {
		values, scratch := s.measure(i, width)
		s.kernel.Values(values, scratch)
		s.left.Row(d + 1)[i] = simd.Dot(values, s.right.Row(d))
		simd.Axpy(s.right.Row(d+1), values, s.left.Row(d)[i])
	}
}

func (s *blockSummer) sumSlopes(height, width int) {
	d, first := s.tree.dims, len(s.results)
	s.results = append(s.results, make([]float64, d*height)...)
	for i := range height {
		falls, scratch := s.measure(i, width)
		s.kernel.Fall(falls, scratch)
		simd.Multiply(falls, falls, s.right.Row(d)[:width])
		for j := range d {
			s.results[first+j*height+i] = simd.Dot(falls, s.gaps.Row(j))
		}
	}
}

func (s *blockSummer) deliver() {
	results := s.results
	for _, place := range s.places {
		for r := range s.sums.Rows {
			simd.Axpy(s.sums.Row(r)[place.first:], results[:place.size()], 1)
			results = results[place.size():]
		}
	}
}
