package stump

import (
	"context"
	"math"
	"sync"
	"sync/atomic"
)

// This file bounds the edges from a histogram of the weights. That gives the exact edge between
// any two bins, and within a bin the edge can move by no more than the bin's weight of one sign. A histogram
// takes fewer instructions than a running sum, and reads the weights in turn.

const (
	// A bundle of features shares each read of a weight.
	bundleSize = 4
	// mostBins keeps a bundle's histograms near the first-level cache.
	mostBins = 2048
)

// A bundle has the bins of some consecutive features, numbered through all of them.
type bundle struct {
	bins [][bundleSize]uint16 // of each row
	ends []binEnd
}

// A binEnd is the place in a feature's order that follows a bin.
type binEnd struct {
	at    int32
	isRun bool // the bin has one value, and so no threshold inside
}

// newBundle cuts each feature's order between distinct values. The best edge shrinks like 1/√n, and so must the
// weight of a bin, which is the slack of its bound. A long run of ties gets a bin to itself.
func newBundle(features []feature) (b bundle) {
	n := len(features[0].order)
	size := max(int(math.Sqrt(float64(n))/4), 8, 2*n/(mostBins-2)+1)
	b.bins = make([][bundleSize]uint16, n)
	ranks := make([]int32, n) // in order
	for j := range bundleSize {
		f := features[min(j, len(features)-1)] // the last bundle is filled up with copies
		for at, rank := 0, int32(0); at < n; at++ {
			if ranks[at] = rank; f.order[at]&tied == 0 {
				rank++
			}
		}
		for at, start := 0, 0; at < n; at++ {
			b.bins[f.order[at]&rowBits][j] = uint16(len(b.ends))
			isBeforeRun := at+size < n && ranks[at+1] == ranks[at+size]
			if at+1 == n || f.order[at]&tied == 0 && (at+1-start >= size || isBeforeRun) {
				b.ends, start = append(b.ends, binEnd{at: int32(at + 1), isRun: ranks[start] == ranks[at]}), at+1
			}
		}
	}
	return b
}

// A histogram has each bin's sum of positive weights, and then each one's sum of negative weights. It has room for
// any uint16, which spares the checks of bounds, and some more, so that its halves do not clash in the cache.
type histogram [2][1<<16 + 264]int64

var histograms = sync.Pool{New: func() any { return new(histogram) }}

// fill is where the time goes.
func (h *histogram) fill(b *bundle, signed []int64) {
	clear(h[0][:len(b.ends)])
	clear(h[1][:len(b.ends)])
	all := b.bins[:len(signed)]
	for i, weight := range signed {
		sums, bins := &h[uint64(weight)>>63], &all[i]
		sums[bins[0]] += weight
		sums[bins[1]] += weight
		sums[bins[2]] += weight
		sums[bins[3]] += weight
	}
}

// A span is a part of a feature's order, with the balance before it and a bound on the edges within it.
type span struct {
	from, to       int32
	balance, bound int64
}

// bound returns an edge that some column reaches, and leaves in spans all places that may reach it too.
func (s *Scan) bound(ctx context.Context) (floor int64, err error) {
	var reached atomic.Int64 // when it rises changes only the work, and never the result
	err = s.each(ctx, len(s.m.bundles), s.m.Rows, func(at int) {
		b, h := &s.m.bundles[at], histograms.Get().(*histogram)
		defer histograms.Put(h)
		h.fill(b, s.signed)
		for j, bin := at*bundleSize, 0; j < min((at+1)*bundleSize, len(s.spans)); j++ {
			seen := reached.Load()
			top, count := s.collect(j, b.ends[bin:], h[0][bin:], h[1][bin:], seen)
			for bin += count; top > seen && !reached.CompareAndSwap(seen, top); {
				seen = reached.Load()
			}
		}
	})
	return reached.Load(), err
}

// collect lists the spans of feature j whose bounds reach a floor, which it raises to the edges between bins.
// It returns that floor, and the number of the feature's bins.
func (s *Scan) collect(j int, ends []binEnd, positive, negative []int64, floor int64) (_ int64, count int) {
	spans, from, balance := s.spans[j][:0], int32(0), -s.total
	for rows := int32(s.m.Rows); from < rows; count++ {
		end, rise, fall := ends[count], 2*positive[count], 2*negative[count]
		after := balance + rise + fall
		if bound := max(balance+rise, -balance-fall); bound >= floor {
			found := span{from: from, to: end.at, balance: balance, bound: bound}
			if end.isRun {
				last := s.signed[s.m.features[j].order[end.at-1]&rowBits]
				found = span{from: end.at - 1, to: end.at, balance: after - 2*last, bound: abs(after)}
			}
			spans, floor = append(spans, found), max(floor, abs(after))
		}
		from, balance = end.at, after
	}
	s.spans[j] = spans
	return floor, count
}
