package learn

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/vec"
)

// A weighting is what a table's rows count for.
type weighting struct {
	// weights divide the rows' noise in a fit. The median of the searched rows' is 1.
	weights []float64
	// capped are the weights with the heaviest few cut down. A row that is pinned, or that stands for
	// many copies, is badly predicted when it is left out, and must not decide a calibration alone.
	capped []float64
	// searched is all rows but the lightest, which have a hundredth of the weight together. The
	// likelihood would count each of those as a whole row whose error is far below its noise.
	searched []int
}

// relativeWeights returns the weights over the largest finite one.
func relativeWeights(w input.Weighting) []float64 {
	roots, unit := vec.Generate(w.Size(), w.Root), math.SmallestNonzeroFloat64
	for _, root := range roots {
		if input.IsFinite(root) {
			unit = max(unit, root)
		}
	}
	return vec.Map(roots, func(root float64) float64 { return max(root/unit*(root/unit), 1e-300) })
}

func newWeighting(weights []float64) (w weighting) {
	const (
		heaviestFew, negligible = 10, 0.01
		lightest                = 1e-12 // at which a row is as good as dropped
	)
	most := 1.0
	if finite := slices.DeleteFunc(slices.Clone(weights), isInfinite); len(finite) > 0 {
		slices.Sort(finite)
		most = finite[max(len(finite)-min(max(len(finite)/10, fewestRows), heaviestFew), 0)]
	}
	w.capped = vec.Map(weights, func(weight float64) float64 { return min(weight/most, 1) })

	// Rows of equal weight are searched or passed over together.
	sorted := slices.Sorted(slices.Values(w.capped))
	sums := floats.CumSum(make([]float64, len(sorted)), sorted)
	first, _ := slices.BinarySearch(sums, negligible*sums[len(sums)-1])
	first, _ = slices.BinarySearch(sorted, sorted[min(first, len(sorted)-fewestRows)])
	for i, weight := range w.capped {
		if weight >= sorted[first] {
			w.searched = append(w.searched, i)
		}
	}
	unit := most * median(sorted[first:])
	w.weights = vec.Map(weights, func(weight float64) float64 { return max(weight/unit, lightest) })
	return w
}

func isInfinite(v float64) bool { return math.IsInf(v, 1) }

func median(v []float64) float64 { return slices.Sorted(slices.Values(v))[len(v)/2] }

// shares returns what each of the rows counts for in a calibration. Their mean is 1.
func (w weighting) shares(rows []int) []float64 {
	shares := vec.Map(rows, func(i int) float64 { return w.capped[i] })
	floats.Scale(float64(len(rows))/floats.Sum(shares), shares)
	return shares
}
