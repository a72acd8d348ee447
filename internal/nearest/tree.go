// Package nearest finds the rows that are nearest to a point, with a k-d tree. Gonum's tree holds an
// interface for each point, and can only be searched whole.
package nearest

import (
	"math"
	"slices"

	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/vec"
)

// leaf is the most rows that a leaf holds.
const leaf = 24

// A Tree is an immutable k-d tree. Each node splits its rows at the median, along the longest side of their
// bounding box.
type Tree struct {
	points tile.Dense // in the order of the leaves
	rows   []int      // the caller's number for each
	nodes  []node     // the halves of node i are 2i+1 and 2i+2
}

type node struct {
	axis     int
	cut      float64
	earliest int // the smallest index of any of its rows
}

// New copies the points.
func New(points tile.Dense) *Tree {
	t := &Tree{points: points.Clone(), rows: vec.Indices(points.Rows)}
	count := 1
	for size := points.Rows; size > leaf; size = (size + 1) / 2 {
		count = 2*count + 1
	}
	t.nodes = make([]node, count)
	t.split(0, 0, points.Rows, make([]float64, points.Cols), make([]float64, points.Cols))
	return t
}

func (t *Tree) split(at, first, end int, low, high []float64) {
	n := &t.nodes[at]
	if end-first <= leaf {
		n.earliest = slices.Min(t.rows[first:end])
		return
	}
	copy(low, t.points.Row(first))
	copy(high, low)
	for i := first; i < end; i += 1 + (end-first)/256 { // a sample shows the longest side
		for k, v := range t.points.Row(i) {
			low[k], high[k] = min(low[k], v), max(high[k], v)
		}
	}
	for k := range low {
		if high[k]-low[k] > high[n.axis]-low[n.axis] {
			n.axis = k
		}
	}
	middle := (first + end) / 2
	n.cut = t.selectRank(n.axis, first, end-1, middle)
	t.split(2*at+1, first, middle, low, high)
	t.split(2*at+2, middle, end, low, high)
	n.earliest = min(t.nodes[2*at+1].earliest, t.nodes[2*at+2].earliest)
}

// selectRank is quickselect. It partially sorts the points from low to high along an axis, until the one at
// place is in its sorted position, and returns that coordinate.
func (t *Tree) selectRank(axis, low, high, place int) float64 {
	along, stride := t.points.Data[axis:], t.points.Stride
	for low < high {
		a, b, c := along[(3*low+high)/4*stride], along[place*stride], along[(low+3*high)/4*stride]
		pivot, i, j := max(min(a, b), min(max(a, b), c)), low, high
		for i <= j {
			for along[i*stride] < pivot {
				i++
			}
			for along[j*stride] > pivot {
				j--
			}
			if i <= j {
				t.points.SwapRows(i, j)
				t.rows[i], t.rows[j] = t.rows[j], t.rows[i]
				i, j = i+1, j-1
			}
		}
		if j < place {
			low = i
		}
		if place < i {
			high = j
		}
	}
	return along[place*stride]
}

// A half is a node, with the range of its points.
type half struct{ at, first, end int }

// halves returns the children of a node, the one on the side of x first, and the signed distance of x from
// the cut.
func (n *node) halves(at, first, end int, x []float64) (near, far half, gap float64) {
	middle := (first + end) / 2
	near, far = half{2*at + 1, first, middle}, half{2*at + 2, middle, end}
	if gap = x[n.axis] - n.cut; gap >= 0 {
		return far, near, gap
	}
	return near, far, gap
}

func squaredDistance(x, z []float64) (square float64) {
	for k, v := range z[:len(x)] {
		square += (v - x[k]) * (v - x[k])
	}
	return square
}

// A Search is one goroutine's scratch space for searching a tree.
type Search struct {
	tree          *Tree
	x, gaps       []float64 // gaps has the distance from x to the present box, along each axis
	count, before int
	rows          []int
	squares       []float64 // the rows' squared distances, in increasing order
	bar           float64   // the squared distance that a new row must be under
}

// NewSearch returns a search of the tree.
func (t *Tree) NewSearch() *Search { return &Search{tree: t, gaps: make([]float64, t.points.Cols)} }

// Nearest returns the count rows nearest to x, nearest first, among those whose index is less than before. It
// returns fewer if there are too few. The result is valid until the next call.
func (s *Search) Nearest(x []float64, count, before int) []int {
	s.x, s.count, s.before, s.rows, s.squares, s.bar = x, count, before, s.rows[:0], s.squares[:0], math.Inf(1)
	s.visit(0, 0, len(s.tree.rows), 0)
	return s.rows
}

// visit searches a box at the given squared distance.
func (s *Search) visit(at, first, end int, square float64) {
	n := &s.tree.nodes[at]
	if n.earliest >= s.before {
		return
	}
	if end-first <= leaf {
		s.scan(first, end)
		return
	}
	near, far, gap := n.halves(at, first, end, s.x)
	s.visit(near.at, near.first, near.end, square)
	old := s.gaps[n.axis]
	if square += gap*gap - old*old; square < s.bar || len(s.rows) < s.count {
		s.gaps[n.axis] = gap
		s.visit(far.at, far.first, far.end, square)
		s.gaps[n.axis] = old
	}
}

func (s *Search) scan(first, end int) {
	for at, row := range s.tree.rows[first:end] {
		if row >= s.before {
			continue
		}
		if square := squaredDistance(s.x, s.tree.points.Row(first+at)); square < s.bar || len(s.rows) < s.count {
			s.admit(row, square)
		}
	}
}

func (s *Search) admit(row int, square float64) {
	if len(s.rows) < s.count {
		s.rows, s.squares = append(s.rows, 0), append(s.squares, 0)
	}
	at := len(s.rows) - 1
	for ; at > 0 && s.squares[at-1] > square; at-- {
		s.rows[at], s.squares[at] = s.rows[at-1], s.squares[at-1]
	}
	if s.rows[at], s.squares[at] = row, square; len(s.rows) == s.count {
		s.bar = s.squares[s.count-1]
	}
}
