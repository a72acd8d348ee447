package stump

import (
	"cmp"
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/par"
)

// A Scan finds the stumps' edges, |Σ ηᵢyᵢh(xᵢ)|, by one running sum along each feature.
// The sums are of whole numbers, and so exact in any order: stumps that split the rows
// alike tie, and the first wins.
type Scan struct {
	m      *Matrix
	labels []float64
	signed []int64 // ηᵢyᵢ in units
	total  int64
	unit   float64
	bests  []peak
	last   int64 // the edge that Best found last
}

// A peak is a column whose edge is not below those around it.
type peak struct {
	column int
	edge   int64
}

// NewScan is for labels of +1 and −1.
func (m *Matrix) NewScan(labels []float64) *Scan {
	return &Scan{m: m, labels: labels, signed: make([]int64, m.Rows), bests: make([]peak, len(m.features))}
}

// weigh takes weights of about the given sum.
func (s *Scan) weigh(eta []float64, sum float64) {
	scale := 0x1p61 / sum
	s.unit, s.total = 1/scale, 0
	for i, weight := range eta {
		s.signed[i] = int64(scale * weight * s.labels[i])
		s.total += s.signed[i]
	}
}

func abs(v int64) int64 { return max(v, -v) }

func (s *Scan) each(ctx context.Context, scan func(j int, f *feature)) error {
	d, band := len(s.m.features), 1+(1<<14)/s.m.Rows
	job := par.Job{Tasks: (d + band - 1) / band, Flops: 40 * float64(s.m.Rows) * float64(d)}
	return job.Each(ctx, func(task int) error {
		for j := task * band; j < min((task+1)*band, d); j++ {
			scan(j, &s.m.features[j])
		}
		return nil
	})
}

// Best returns the first column of largest edge, for a probability vector.
func (s *Scan) Best(ctx context.Context, eta []float64) (int, error) {
	s.weigh(eta, 1)
	// Each new record interrupts a scan, so first look only for edges that come near the last one.
	best := peak{edge: abs(s.total)}
	for _, floor := range []int64{max(best.edge, s.last/8*5), best.edge} {
		err := s.each(ctx, func(j int, f *feature) { s.bests[j] = f.best(s.signed, s.total, peak{edge: floor}) })
		if err != nil {
			return 0, err
		}
		for _, p := range s.bests {
			if p.edge > max(best.edge, floor) {
				best = p
			}
		}
		if best.edge >= floor {
			break
		}
	}
	s.last = best.edge
	return best.column, nil
}

// best returns the feature's first stump of largest edge, if that beats the given one.
func (f *feature) best(signed []int64, total int64, best peak) peak {
	for at, balance := 0, -total; ; at++ {
		at, balance = exceed(f.order, signed, at, balance, best.edge)
		if at == len(f.order) {
			return best
		}
		if row := f.order[at]; row&tied == 0 {
			best = peak{column: f.first + int(f.rank[row]), edge: abs(balance)}
		}
	}
}

// exceed carries the balance, of the rows below less those above, along the order until its
// size passes the limit. It is where all the time goes.
func exceed(order []int32, signed []int64, from int, balance, limit int64) (at int, _ int64) {
	shifted, span := balance+limit, uint64(2*limit)
	for at, row := range order[from:] {
		shifted += 2 * signed[row&rowBits]
		if uint64(shifted) > span {
			return from + at, shifted - limit
		}
	}
	return len(order), 0
}

// Above returns columns whose edges are above the limit, largest first, and the largest edge
// of all. Neighbours are much alike, so a run of such stumps gives only its peak.
func (s *Scan) Above(ctx context.Context, weights []float64, limit float64) (columns []int, largest float64, _ error) {
	sum := floats.Sum(weights)
	s.weigh(weights, sum)
	floor, each := int64(min(limit, sum)/s.unit), make([][]peak, len(s.m.features))
	tops := make([]int64, len(each))
	err := s.each(ctx, func(j int, f *feature) { each[j], tops[j] = f.peaks(s.signed, s.total, floor) })
	peaks := slices.Concat(each...)
	if abs(s.total) > floor {
		peaks = append(peaks, peak{edge: abs(s.total)})
	}
	slices.SortStableFunc(peaks, func(a, b peak) int { return cmp.Compare(b.edge, a.edge) })
	for _, p := range peaks {
		columns = append(columns, p.column)
	}
	return columns, s.unit * float64(max(slices.Max(tops), abs(s.total))), err
}

// peaks ends a run where the edge falls to the floor, or by a quarter of it.
func (f *feature) peaks(signed []int64, total, floor int64) (peaks []peak, top int64) {
	balance, t, rising, valley := -total, 0, false, int64(0)
	for _, row := range f.order {
		balance += 2 * signed[row&rowBits]
		if row&tied != 0 {
			continue
		}
		here := peak{column: f.first + t, edge: abs(balance)}
		t, top = t+1, max(top, here.edge)
		switch last := len(peaks) - 1; {
		case rising && here.edge > peaks[last].edge:
			peaks[last] = here
		case rising && (here.edge <= floor || here.edge < peaks[last].edge-floor/4):
			rising, valley = false, here.edge
		case !rising && here.edge > floor && (valley <= floor || here.edge > valley+floor/4):
			peaks, rising = append(peaks, here), true
		case !rising:
			valley = min(valley, here.edge)
		}
	}
	return peaks, top
}
