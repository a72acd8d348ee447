package stump

import (
	"context"
	"math"
	"sync"
	"sync/atomic"
)

// This file bounds the stumps' edges from a histogram of the signed row weights. The histogram gives the
// exact edge of a threshold between two bins. Within a bin, the bin's total positive and total negative
// weight bound how far the edge can move. A histogram takes fewer instructions than a running sum, and reads
// the weights sequentially.

const (
	// The histograms of bundleSize features are filled together, so that each weight is read once for all of
	// them.
	bundleSize = 4
	// mostBins keeps a bundle's histograms to about the size of the first-level cache.
	mostBins = 2048
)

// A bundle holds the bins of some consecutive features. The bins of all those features are numbered in one
// sequence.
type bundle struct {
	bins [][bundleSize]uint16 // of each row
	ends []binEnd
}

// A binEnd is the position, in a feature's sorted order, just after the last row of a bin.
type binEnd struct {
	at    int32
	isRun bool // the bin has one value, and so no threshold inside
}

// newBundle divides each feature's sorted rows into bins, never separating equal values. The best edge
// shrinks like 1/√n, so a bin's weight, which is the slack in its bound, must shrink as fast. A long run of
// ties gets a bin to itself.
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

// A histogram holds each bin's sum of positive weights in its first half, and of negative weights in its
// second. Any uint16 is a valid index, which lets the compiler drop the bounds checks. The padding keeps the
// two halves from mapping to the same cache sets.
type histogram [2][1<<16 + 264]int64

var histograms = sync.Pool{New: func() any { return new(histogram) }}

// fill computes the histograms of a bundle. It takes most of the time of a scan.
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

// A span is a range of a feature's sorted order. balance is the signed weight of the rows before it less that
// of all the others, and bound is an upper bound on the edges within it.
type span struct {
	from, to       int32
	balance, bound int64
}

// bound returns an edge that some column attains, and sets s.spans to every range whose edges may be as
// large.
func (s *Scan) bound(ctx context.Context) (floor int64, err error) {
	var reached atomic.Int64 // the timing of its updates affects the amount of work, but never the result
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

// collect lists the spans of feature j whose bounds are at least floor, and raises floor whenever the exact
// edge between two bins is larger. It returns the new floor, and the number of the feature's bins.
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
