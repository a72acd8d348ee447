package krylov

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"

	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/tile"
)

// ballotSize is the number of rows that each row votes for. The neighbours on which a group is conditioned
// are chosen by these votes; see elect.
const ballotSize = 32

// A ballot is a row's closest rows in earlier groups, the closest first.
type ballot struct {
	rows  [ballotSize]int32
	count int32
}

// A shortlist keeps the closest rows seen so far while a ballot is filled.
type shortlist struct {
	*ballot
	closeness [ballotSize]float64
	bar       float64 // the closeness that a row must exceed
}

func newShortlist(b *ballot) shortlist { return shortlist{ballot: b, bar: math.Inf(-1)} }

// admit inserts a row whose closeness exceeds bar, keeping the list sorted.
func (s *shortlist) admit(row int, closeness float64) {
	at := min(s.count, ballotSize-1)
	for ; at > 0 && s.closeness[at-1] < closeness; at-- {
		s.rows[at], s.closeness[at] = s.rows[at-1], s.closeness[at-1]
	}
	s.rows[at], s.closeness[at], s.count = int32(row), closeness, min(s.count+1, ballotSize)
	if s.count == ballotSize {
		s.bar = s.closeness[ballotSize-1]
	}
}

// elect returns up to seats neighbours for a group, in increasing order. Each row of the group gives its p-th
// closest row a vote of 1/p, so that every row gets some close neighbours. Taking the closest rows overall
// would help only a few.
func elect(ballots []ballot, group []int, seats int) []int {
	votes := make(map[int]float64, 2*seats)
	for _, i := range group {
		for p, row := range ballots[i].rows[:ballots[i].count] {
			votes[int(row)] += 1 / float64(p+1)
		}
	}
	elected := slices.Collect(maps.Keys(votes))
	slices.SortFunc(elected, func(i, j int) int { return cmp.Or(cmp.Compare(votes[j], votes[i]), i-j) })
	elected = elected[:min(len(elected), seats)]
	slices.Sort(elected)
	return elected
}

// newBallots returns a ballot for each row.
func newBallots(ctx context.Context, a *matrix, g grouping) ([]ballot, error) {
	ballots := make([]ballot, a.size())
	switch {
	case len(g.groups) == 1:
		return ballots, nil
	case treePays(len(a.used), a.Points.Cols):
		return ballots, newTree(ctx, a, g).fill(ctx, ballots)
	}
	return ballots, scan(ctx, a, g, ballots)
}

// scan fills the ballots by examining every pair, with |K| as the closeness. Each task reads the tiles in one
// band's rows and columns.
func scan(ctx context.Context, a *matrix, g grouping, ballots []ballot) error {
	edge := a.Entries.Edge(ctx)
	// The order is random because, on sorted data, each row in turn would displace the previous one from the
	// list.
	order := newRand().Perm(tile.Count(a.size(), edge))
	return par.Job{Stage: "neighbours", Tasks: len(order)}.Run(ctx, func(*par.Worker) par.Task {
		read, b := a.Entries.NewReader(ctx), band{scale: a.scale, place: g.place}
		return func(i int) error {
			b.start(ballots, i*edge, min(edge, a.size()-i*edge))
			for _, j := range order {
				entries, err := read(max(i, j), min(i, j))
				if err := cmp.Or(err, ctx.Err()); err != nil {
					return err
				}
				if j <= i {
					b.offerColumns(entries, j*edge)
				} else {
					b.offerRows(entries, j*edge)
				}
			}
			return nil
		}
	})
}

// A band is the shortlists of consecutive rows. Closeness omits a row's own scale, which does not affect the
// order of its list.
type band struct {
	scale []float64
	place []int
	first int
	lists []shortlist
	bars  []float64 // a contiguous copy of each list's bar, for the inner loops
}

func (b *band) start(ballots []ballot, first, count int) {
	b.first, b.lists, b.bars = first, b.lists[:0], b.bars[:0]
	for i := first; i < first+count; i++ {
		b.lists, b.bars = append(b.lists, newShortlist(&ballots[i])), append(b.bars, math.Inf(-1))
		if b.place[i] == 0 || b.place[i] == leftOut {
			b.bars[i-first] = math.Inf(1)
		}
	}
}

func (b *band) offer(own, row int, closeness float64) {
	if b.place[row] < b.place[b.first+own] {
		b.lists[own].admit(row, closeness)
		b.bars[own] = b.lists[own].bar
	}
}

// offerColumns takes entries with a row for each list, and columns from first on.
func (b *band) offerColumns(entries tile.Dense, first int) {
	for own, bar := range b.bars {
		row := entries.Row(own)
		for c, scale := range b.scale[first:][:len(row)] {
			if closeness := math.Abs(row[c]) * scale; closeness > bar {
				b.offer(own, first+c, closeness)
				bar = b.bars[own]
			}
		}
	}
}

// offerRows is offerColumns for the transpose.
func (b *band) offerRows(entries tile.Dense, first int) {
	bars := b.bars
	for r := range entries.Rows {
		scale := b.scale[first+r]
		for own, v := range entries.Row(r)[:len(bars)] {
			if closeness := math.Abs(v) * scale; closeness > bars[own] {
				b.offer(own, first+r, closeness)
			}
		}
	}
}
