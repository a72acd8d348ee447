package multipole

import (
	"context"

	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/vec"
)

// A point has up to three coordinates, and the unused ones are zero.
type point [3]float64

// A cloud is a set of distinct points. A tree reorders them so that the points of each box are contiguous.
type cloud struct {
	axes  tile.Dense // a row for each coordinate
	sites []int32    // each point's index before reordering
	// siteOf holds that original index for each of the caller's rows.
	siteOf []int32
}

// A span is the points from first up to end.
type span struct{ first, end int }

func (s span) size() int { return s.end - s.first }

// pieces returns the span in parts of at most the given size.
func (s span) pieces(most int) func(yield func(span) bool) {
	return func(yield func(span) bool) {
		for first := s.first; first < s.end && yield(span{first, min(first+most, s.end)}); first += most {
		}
	}
}

// offsets returns an origin near the rows. Measuring from it lets boxes be far smaller than the rows'
// distance from zero.
func offsets(ctx context.Context, rows tile.Dense) []float64 {
	return vec.Map(input.Ranges(ctx, rows), input.Range.Offset)
}

func newCloud(rows tile.Dense, origin []float64, mayRepeat bool) *cloud {
	c := &cloud{axes: tile.New[float64](rows.Cols, rows.Rows), siteOf: make([]int32, rows.Rows)}
	c.sites = make([]int32, 0, rows.Rows)
	var seen map[point]int32
	if mayRepeat {
		seen = make(map[point]int32, rows.Rows)
	}
	for i := range rows.Rows {
		var p point
		copy(p[:], rows.Row(i))
		site, repeats := seen[p]
		if !repeats {
			site = int32(len(c.sites))
			for j, offset := range origin {
				c.axes.Row(j)[site] = p[j] - offset
			}
			if c.sites = append(c.sites, site); mayRepeat {
				seen[p] = site
			}
		}
		c.siteOf[i] = site
	}
	c.axes = c.axes.ColRange(0, len(c.sites))
	return c
}

func (c *cloud) size() int { return len(c.sites) }

// partition moves the points of a span that are below a cut to its front, and returns where the others start.
func (c *cloud) partition(s span, axis int, cut float64) int {
	along, low, high := c.axes.Row(axis), s.first, s.end-1
	for {
		for low <= high && along[low] < cut {
			low++
		}
		for low <= high && along[high] >= cut {
			high--
		}
		if low >= high {
			return low
		}
		c.axes.SwapCols(low, high)
		c.sites[low], c.sites[high] = c.sites[high], c.sites[low]
	}
}

// collect returns, for each point, the sum of the coefficients of the caller's rows that lie there.
func (c *cloud) collect(coef []float64) []float64 {
	bySite, weights := make([]float64, c.size()), make([]float64, c.size())
	for i, site := range c.siteOf {
		bySite[site] += coef[i]
	}
	for at, site := range c.sites {
		weights[at] = bySite[site]
	}
	return weights
}

// distribute copies each row of results from the points to the caller's rows.
func (c *cloud) distribute(dst, results tile.Dense) {
	bySite := make([]float64, c.size())
	for r := range dst.Rows {
		for at, v := range results.Row(r) {
			bySite[c.sites[at]] = v
		}
		row := dst.Row(r)
		for i, site := range c.siteOf {
			row[i] = bySite[site]
		}
	}
}
