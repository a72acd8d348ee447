package learn

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/minnorm/minnorm/internal/metric"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/vec"
)

// A column describes one non-constant column of x. The search learns a monotonic transformation of it, called
// a warp, as a convex combination of fixed basis functions, called shapes. The first shape is the
// standardised column itself, and the others are nonlinear (see metric.Bend). Each has unit variance.
type column struct {
	index int
	warp  metric.Warp // the sum of all the shapes
	// straightness is the prior mean of the logit of the linear shape; that of each bend is 0. kurtosis is
	// the kurtosis of the column after it is warped with those prior weights.
	straightness, kurtosis float64
}

// describeColumns returns the columns of x that vary.
func describeColumns(x tile.Dense) (columns []column) {
	values := make([]float64, x.Rows)
	for j := range x.Cols {
		for i := range values {
			values[i] = x.Row(i)[j]
		}
		if warp, varies := standardise(values); varies {
			columns = append(columns, newColumn(j, warp, values, x.Cols))
		}
	}
	return columns
}

// newColumn chooses the shapes and the prior for one of d columns, given its standardised values.
func newColumn(index int, warp metric.Warp, values []float64, d int) column {
	const longTailed, mostBends = 6, 5
	kurtosis := stat.Moment(4, values, nil)
	switch {
	case d <= mostMixed:
		warp.Bends = bends(values, mostBends)
	case kurtosis > longTailed:
		warp.Bends = bends(values, 1)
	}
	// The prior gives the linear shape about half of the weight, and less if the column has such long tails
	// that a few rows would dominate.
	c := column{index: index, warp: warp, straightness: 2 - 2*math.Log(max(kurtosis/longTailed, 1)), kurtosis: kurtosis}
	if warp.Bends != nil {
		prior := metric.Warp{Scale: 1, Linear: math.Exp(c.straightness), Bends: warp.Bends}
		warped := vec.Map(spaced(values), prior.At)
		c.kurtosis = stat.Moment(4, warped, nil) / math.Pow(stat.Moment(2, warped, nil), 2)
	}
	return c
}

// standardise centres the values on their approximate median and scales them to unit variance, in place, and
// returns the warp that does the same. It reports false if the values are all equal.
func standardise(values []float64) (metric.Warp, bool) {
	w := metric.Warp{Centre: median(spaced(values)), Scale: 2, Linear: 1}
	for i, v := range values {
		values[i] = w.Standard(v)
	}
	if simd.Largest(values) == 0 {
		return w, false
	}
	unit := simd.Normalise(values)
	deviation := stat.PopStdDev(values, nil)
	floats.Scale(1/deviation, values)
	w.Scale = unit * deviation * 2
	return w, true
}

// spaced returns up to 4096 of the values, at evenly spaced indices, which is enough to estimate quantiles.
func spaced(values []float64) []float64 {
	count := min(len(values), 4096)
	return vec.Generate(count, func(at int) float64 { return values[int64(at)*int64(len(values))/int64(count)] })
}

// bends returns up to most bends for the standardised values: one at each extreme and the others at quantiles
// between, or a single one at the median. Each is about as wide as the nearest tenth of the values, so that a
// bend at the end of a skewed column acts as its logarithm.
func bends(values []float64, most int) (all []metric.Bend) {
	const reach = 0.1
	sorted := slices.Compact(slices.Sorted(slices.Values(spaced(values))))
	if len(sorted) <= 2 { // on two distinct values, every warp is linear
		return nil
	}
	quantile := func(p float64) float64 { return stat.Quantile(min(max(p, 0), 1), stat.LinInterp, sorted, nil) }
	count, last := min(most, len(sorted)), len(sorted)-1
	for k := range count {
		p := 0.5
		if count > 1 {
			p = float64(k) / float64(count-1)
		}
		place := int(math.Round(p * float64(last)))
		width, gap := (quantile(p+reach)-quantile(p-reach))/2, (sorted[min(place+1, last)]-sorted[max(place-1, 0)])/2
		b := metric.Bend{At: sorted[place], Width: max(width, gap/4, 1e-300), Height: 1}
		b.Height /= stat.PopStdDev(vec.Map(values, b.Value), nil)
		all = append(all, b)
	}
	return all
}

func (c column) shapeCount() int { return 1 + len(c.warp.Bends) }

// shapes sets row k of dst to the values of shape k at the given rows of x.
func (c column) shapes(dst, x tile.Dense, rows []int) {
	for at, i := range rows {
		z := c.warp.Standard(x.Row(i)[c.index])
		dst.Row(0)[at] = z
		for k, b := range c.warp.Bends {
			dst.Row(1 + k)[at] = b.Value(z)
		}
	}
}

// mixed returns the warp in which shape k has the weight shares[k].
func (c column) mixed(shares []float64) metric.Warp {
	w := c.warp
	w.Linear, w.Bends = shares[0], slices.Clone(w.Bends)
	for k := range w.Bends {
		w.Bends[k].Height *= shares[1+k]
	}
	return w
}
