package kriging

import (
	"context"
	"math"

	"github.com/minnorm/minnorm/internal/tile"
)

// bins are groups of points so close together that the noise exceeds the non-smooth part of the kernel
// between them. Bins that are near each other usually have nearby indices.
type bins struct {
	centres tile.Dense
	noise   []float64 // the noise variance of each bin's mean
	all     []member  // bin by bin
	starts  []int     // each bin's first index in all, followed by len(all)
}

// A member is a point, with its weight in the mean of its bin.
type member struct {
	point int
	share float64
}

func (b bins) members(bin int) []member { return b.all[b.starts[bin]:b.starts[bin+1]] }

func (b bins) mean(bin int, v []float64) (mean float64) {
	for _, member := range b.members(bin) {
		mean += member.share * v[member.point]
	}
	return mean
}

// A binner bisects the bounding box of the points recursively, until the points in each part can share a bin.
type binner struct {
	bins
	ctx    context.Context
	kernel Kernel
	most   int // the most points in one bin
}

type site struct {
	point
	number    int
	precision float64
}

// newBins groups the points into bins. If the context is cancelled, the result is arbitrary.
func newBins(ctx context.Context, k Kernel, points tile.Dense, noise []float64) bins {
	const leastBins = 256 // enough to resolve the kernel's shape, however large the noise
	sites := make([]site, points.Rows)
	for i := range sites {
		sites[i] = site{point: pointOf(points.Row(i)), number: i, precision: 1 / noise[i]}
	}
	b := binner{ctx: ctx, kernel: k, most: points.Rows / leastBins}
	b.centres, b.starts = tile.Dense{Cols: points.Cols, Stride: points.Cols}, []int{0}
	b.all = make([]member, 0, len(sites))
	b.split(sites)
	return b.bins
}

func (b *binner) split(sites []site) {
	low, high, precision, axis := sites[0].point, sites[0].point, 0.0, 0
	for i := range sites {
		precision += sites[i].precision
		for j, v := range &sites[i].point {
			if v < low[j] {
				low[j] = v
			} else if v > high[j] {
				high[j] = v
			}
		}
	}
	sides := high.minus(low)
	for j, side := range sides {
		if side > sides[axis] {
			axis = j
		}
	}
	if sides[axis] == 0 || len(sites) <= b.most && precision*b.kernel.Roughness(sides[axis]) <= 1 {
		b.add(sites, precision)
		return
	}
	cut, below := max(low[axis]/2+high[axis]/2, math.Nextafter(low[axis], high[axis])), 0
	for i := range sites {
		if sites[i].point[axis] < cut {
			sites[i], sites[below] = sites[below], sites[i]
			below++
		}
	}
	if len(sites) < 1000 || b.ctx.Err() == nil {
		b.split(sites[:below])
		b.split(sites[below:])
	}
}

func (b *binner) add(sites []site, precision float64) {
	// The centre is computed as an offset from the first point, so that large coordinates keep their digits.
	var offset point
	for _, s := range sites {
		share := 1.0
		if len(sites) > 1 {
			share = s.precision / precision
		}
		b.all, offset = append(b.all, member{s.number, share}), offset.plus(share, s.minus(sites[0].point))
	}
	centre := sites[0].plus(1, offset)
	b.centres.Data, b.centres.Rows = append(b.centres.Data, centre[:b.centres.Cols]...), b.centres.Rows+1
	b.noise, b.starts = append(b.noise, 1/precision), append(b.starts, len(b.all))
}
