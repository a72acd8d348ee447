package krylov

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/minnorm/minnorm/internal/tile"
)

// ballot is the number of earlier rows that each row votes for.
const ballot = 64

type candidate struct {
	row       int
	closeness float64
}

// A shortlist keeps the closest rows that it has been offered, in order.
type shortlist struct {
	closest [ballot]candidate
	count   int
	bar     float64 // the closeness that a row must exceed
}

func (s *shortlist) reset() { s.count, s.bar = 0, math.Inf(-1) }

// admit takes a row that clears the bar.
func (s *shortlist) admit(row int, closeness float64) {
	at := min(s.count, ballot-1)
	for ; at > 0 && s.closest[at-1].closeness < closeness; at-- {
		s.closest[at] = s.closest[at-1]
	}
	s.closest[at], s.count = candidate{row: row, closeness: closeness}, min(s.count+1, ballot)
	if s.count == ballot {
		s.bar = s.closest[ballot-1].closeness
	}
}

// An election finds the neighbours of one group after another, on one goroutine.
type election struct {
	grouping
	seats int
	pick  tile.Picker
	tree  *tree // nil unless that is quicker than looking at every pair

	lists   []shortlist
	earlier []int
	block   tile.Dense
}

// neighbours returns earlier rows, rising. Each row of the group gives its p-th closest
// a vote of 1/p, which serves every row; the closest overall would serve a few.
func (e *election) neighbours(place int) ([]int, error) {
	group := e.groups[place]
	e.lists = slices.Grow(e.lists[:0], len(group))[:len(group)]
	for r := range e.lists {
		e.lists[r].reset()
	}
	if e.tree != nil {
		for r, i := range group {
			e.tree.search(&e.lists[r], i, place)
		}
	} else if err := e.scan(place); err != nil {
		return nil, err
	}

	votes := make(map[int]float64, 2*e.seats)
	for r := range e.lists {
		for p, c := range e.lists[r].closest[:e.lists[r].count] {
			votes[c.row] += 1 / float64(p+1)
		}
	}
	elected := slices.Collect(maps.Keys(votes))
	slices.SortFunc(elected, func(i, j int) int { return cmp.Or(cmp.Compare(votes[j], votes[i]), i-j) })
	elected = elected[:min(len(elected), e.seats)]
	slices.Sort(elected)
	return elected, nil
}

// scan offers every earlier row to every row of a group.
func (e *election) scan(place int) error {
	group := e.groups[place]
	e.earlier = e.before(e.earlier[:0], place)
	// On sorted data, taken in order, each row would displace the last.
	for _, p := range newRand().Perm(tile.Count(len(e.earlier), pickedAtOnce)) {
		cols := piece(e.earlier, p, pickedAtOnce)
		if err := e.pick(e.block.Reshape(len(group), len(cols)), group, cols); err != nil {
			return err
		}
		for r := range group {
			list := &e.lists[r]
			for c, v := range e.block.Row(r) {
				if math.Abs(v) > list.bar {
					list.admit(cols[c], math.Abs(v))
				}
			}
		}
	}
	return nil
}
