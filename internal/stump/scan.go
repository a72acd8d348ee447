package stump

import (
	"cmp"
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/par"
)

// A Scan computes the edge |Σ ηᵢyᵢh(xᵢ)| of each stump h, for row weights η, by running sums along each
// feature. The weights are converted to integers, so the sums are exact in any order. Stumps that split the
// rows in the same way therefore tie exactly, and the first wins.
type Scan struct {
	m      *Matrix
	labels []float64
	signed []int64 // ηᵢyᵢ, as a multiple of unit
	total  int64
	unit   float64
	bests  []peak
	spans  [][]span // of each feature
}

// A peak is a column whose edge is not below those around it.
type peak struct {
	column int
	edge   int64
}

// NewScan is for labels of +1 and −1.
func (m *Matrix) NewScan(labels []float64) *Scan {
	d := len(m.features)
	return &Scan{m: m, labels: labels, signed: make([]int64, m.Rows), bests: make([]peak, d), spans: make([][]span, d)}
}

// weigh converts the weights to integers, signed by the labels. sum is their approximate total.
func (s *Scan) weigh(eta []float64, sum float64) {
	scale := 0x1p61 / sum
	signed, labels, total := s.signed[:len(eta)], s.labels[:len(eta)], int64(0)
	for i, weight := range eta {
		whole := int64(scale * weight * labels[i])
		signed[i], total = whole, total+whole
	}
	s.unit, s.total = 1/scale, total
}

func abs(v int64) int64 { return max(v, -v) }

// each calls pass count times, in parallel. rows is roughly the number of rows that one call visits.
func (s *Scan) each(ctx context.Context, count, rows int, pass func(at int)) error {
	band := 1 + (1<<14)/rows
	job := par.Job{Tasks: (count + band - 1) / band, Flops: 40 * float64(rows) * float64(count)}
	return job.Each(ctx, func(task int) error {
		for at := task * band; at < min((task+1)*band, count); at++ {
			pass(at)
		}
		return nil
	})
}

// Best returns the first column of largest edge, for a probability vector. It sums along only the spans
// whose bound lets them win.
func (s *Scan) Best(ctx context.Context, eta []float64) (int, error) {
	s.weigh(eta, 1)
	floor, err := s.bound(ctx)
	if err != nil {
		return 0, err
	}
	best := peak{edge: abs(s.total)}
	floor = max(floor-1, best.edge)
	rows := 0
	for j, spans := range s.spans {
		s.spans[j] = slices.DeleteFunc(spans, func(s span) bool { return s.bound <= floor })
		for _, span := range s.spans[j] {
			rows += int(span.to - span.from)
		}
	}
	err = s.each(ctx, len(s.spans), 1+rows/len(s.spans), func(j int) {
		s.bests[j] = s.m.features[j].best(s.signed, s.spans[j], peak{edge: floor})
	})
	for _, p := range s.bests {
		if p.edge > max(best.edge, floor) {
			best = p
		}
	}
	return best.column, err
}

// best returns the first stump of largest edge in some spans of the feature, if that beats the given one.
func (f *feature) best(signed []int64, spans []span, best peak) peak {
	for _, s := range spans {
		order := f.order[s.from:s.to]
		for at, balance := 0, s.balance; s.bound > best.edge; at++ {
			if at, balance = exceed(order, signed, at, balance, best.edge); at == len(order) {
				break
			}
			if row := order[at]; row&tied == 0 {
				best = peak{column: f.first + int(f.rank[row]), edge: abs(balance)}
			}
		}
	}
	return best
}

// exceed advances through the sorted rows until |balance| exceeds the limit, and returns the position and the
// balance there. The balance is the signed weight of the rows below the threshold, less that of the rows
// above.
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

// Above returns columns whose edges are above the limit, largest first, and the largest edge of all. Stumps
// with neighbouring thresholds are nearly equal, so it returns only the best of each consecutive run.
func (s *Scan) Above(ctx context.Context, weights []float64, limit float64) (columns []int, largest float64, _ error) {
	sum := floats.Sum(weights)
	s.weigh(weights, sum)
	floor, each := int64(min(limit, sum)/s.unit), make([][]peak, len(s.m.features))
	tops := make([]int64, len(each))
	err := s.each(ctx, len(each), s.m.Rows, func(j int) {
		each[j], tops[j] = s.m.features[j].peaks(s.signed, s.total, floor)
	})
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

// peaks returns the best stump of each run of edges above floor, and the largest edge of the feature. A run
// ends where the edge falls to floor, or falls floor/4 below the run's best.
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
