package program

import (
	"cmp"
	"slices"

	"github.com/minnorm/minnorm/internal/tile"
)

// swap exchanges two lines of a family.
func (p *program) swap(f *family, a, b int) {
	if a == b {
		return
	}
	f.lines[a], f.lines[b] = f.lines[b], f.lines[a]
	if f == &p.rows {
		swapRows(p.z, a, b)
	} else {
		swapCols(p.z, a, b)
	}
}

func swapRows(m tile.Dense, a, b int) {
	first, second := m.Row(a), m.Row(b)
	for j := range first {
		first[j], second[j] = second[j], first[j]
	}
}

func swapCols(m tile.Dense, a, b int) {
	for i := range m.Rows {
		row := m.Row(i)
		row[a], row[b] = row[b], row[a]
	}
}

// bringForward moves the lines at the chosen places to the front, in that order.
func (p *program) bringForward(f *family, chosen []int) {
	partners := make([]int, len(chosen))
	for to, from := range chosen {
		for from < to { // an earlier swap has moved it
			from = partners[from]
		}
		partners[to] = from
	}
	if f == &p.rows {
		for to, from := range partners {
			p.swap(f, to, from)
		}
		return
	}
	for to, from := range partners {
		f.lines[to], f.lines[from] = f.lines[from], f.lines[to]
	}
	for i := range p.z.Rows { // all swaps within a row at once, while it is in cache
		row := p.z.Row(i)
		for to, from := range partners {
			row[to], row[from] = row[from], row[to]
		}
	}
}

// ranked returns the places from first to before last whose score is above the
// floor, the highest first.
func ranked(first, last int, floor float64, score func(place int) float64) []int {
	type entry struct {
		place int
		score float64
	}
	var entries []entry
	for i := first; i < last; i++ {
		if s := score(i); s > floor {
			entries = append(entries, entry{i, s})
		}
	}
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Or(cmp.Compare(b.score, a.score), a.place-b.place) })
	places := make([]int, len(entries))
	for i, e := range entries {
		places[i] = e.place
	}
	return places
}

// bringPromising moves the lines that are expected at a bound to the front, and
// counts them.
func (p *program) bringPromising(f *family) int {
	chosen := ranked(0, len(f.lines), 0, func(i int) float64 { return f.lines[i].promise })
	p.bringForward(f, chosen)
	return len(chosen)
}

// column collects one number from each line.
func column(lines []line, field func(*line) float64) []float64 {
	values := make([]float64, len(lines))
	for i := range lines {
		values[i] = field(&lines[i])
	}
	return values
}

func multiplier(l *line) float64 { return l.multiplier }
func low(l *line) float64        { return l.low }
