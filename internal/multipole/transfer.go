package multipole

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/gram"
	"github.com/minnorm/minnorm/internal/scalar"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

// A symmetry reflects and permutes the axes, to map a pair of boxes to one with a canonical offset, whose
// entries are non-negative and in increasing order. That leaves only 7 offsets in two dimensions, and 16 in
// three.
type symmetry struct {
	canonical offset
	// isReversed says that the two boxes are swapped first. The transfers of a pair in its two directions are
	// then transposes of each other, with the same errors.
	isReversed bool
	nodes      []int // for each node of the canonical pair, the matching node of this pair
}

func (g *grid) newSymmetry(o offset) symmetry {
	var s symmetry
	if s.isReversed = slices.Compare(o[:], make([]int8, len(o))) < 0; s.isReversed {
		o = o.reversed()
	}
	length := func(axis int) int8 { return max(o[axis], -o[axis]) }
	axes := []int{0, 1, 2}[:g.dims]
	slices.SortStableFunc(axes, func(a, b int) int { return cmp.Compare(length(a), length(b)) })
	s.nodes = []int{0}
	for at, axis := range axes {
		s.canonical[at] = length(axis)
		stride := int(math.Round(math.Pow(float64(g.order), float64(g.dims-1-axis))))
		refined := make([]int, 0, len(s.nodes)*g.order)
		for _, node := range s.nodes {
			for i := range g.order {
				if o[axis] < 0 {
					i = g.order - 1 - i
				}
				refined = append(refined, node+i*stride)
			}
		}
		s.nodes = refined
	}
	return s
}

// A transfer is a low-rank approximation, atTargetsᵀ·atSources, to the kernel matrix between the nodes of two
// boxes. It is the multipole-to-local operator.
type transfer struct{ atTargets, atSources tile.Dense }

// between computes the matrix that a transfer approximates, one row or column (a line) at a time.
type between struct {
	*grid
	kernel  gram.Profile
	side    float64
	scratch []float64
}

// line sets dst to the kernel between one node of a box and all those of the box at an offset.
func (m between) line(dst []float64, node int, o offset) []float64 {
	dst[0] = 0
	for axis, filled := m.dims-1, 1; axis >= 0; axis, filled, node = axis-1, filled*m.order, node/m.order {
		for i := m.order - 1; i >= 0; i-- {
			gap := m.side * (float64(o[axis]) + (m.nodes[i]-m.nodes[node%m.order])/2)
			copy(dst[i*filled:], dst[:filled])
			floats.AddConst(gap*gap, dst[i*filled:][:filled])
		}
	}
	m.kernel.Values(dst, m.scratch)
	return dst
}

// newTransfer builds a transfer by adaptive cross approximation, which computes only the rows and columns
// that it uses. It finds each pivot by searching a sample of the rows for a column, and then searching that
// column. It stops when the remainder is well below the interpolation error.
func (g *grid) newTransfer(k gram.Profile, side float64, o offset) transfer {
	const sampleEntries, leastSample = 1 << 17, 48
	m := between{grid: g, kernel: k, side: side, scratch: make([]float64, g.size)}
	sample := rand.New(rand.NewPCG(1, 1)).Perm(g.size)[:min(max(sampleEntries/g.size, leastSample), g.size)]
	rest := tile.New[float64](len(sample), g.size)
	for at, node := range sample {
		m.line(rest.Row(at), node, o)
	}
	share := max(math.Pow(6, -float64(g.order))/20, 8*scalar.Epsilon)
	negligible := share * max(simd.Largest(rest.Data), gram.AtZero(k))

	var columns, rows [][]float64
	// remainder returns a row or column of the matrix, minus its approximation so far.
	remainder := func(node int, o offset, own, other [][]float64) []float64 {
		line := m.line(make([]float64, g.size), node, o)
		for k, cross := range other {
			simd.Axpy(line, cross, -own[k][node])
		}
		return line
	}
	for len(rows) < g.size {
		j := largestAt(rest.Data) % g.size
		column := remainder(j, o.reversed(), rows, columns)
		i := largestAt(column)
		if !(math.Abs(column[i]) > negligible) {
			break
		}
		row := remainder(i, o, columns, rows)
		floats.Scale(1/column[i], column)
		for at, node := range sample {
			simd.Axpy(rest.Row(at), row, -column[node])
		}
		columns, rows = append(columns, column), append(rows, row)
	}
	stacked := func(lines [][]float64) tile.Dense {
		return tile.Dense{Rows: len(lines), Cols: g.size, Data: slices.Concat(lines...), Stride: g.size}
	}
	return transfer{atTargets: stacked(columns), atSources: stacked(rows)}
}

func largestAt(v []float64) (at int) {
	largest := 0.0
	for i, entry := range v {
		if math.Abs(entry) > largest {
			largest, at = math.Abs(entry), i
		}
	}
	return at
}
