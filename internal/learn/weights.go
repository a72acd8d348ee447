package learn

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/vec"
)

// A weighting holds the weights of a table's rows.
type weighting struct {
	// weights divide the rows' noise variances in a fit. Their median over the searched rows is 1.
	weights []float64
	// capped holds the weights with the largest few reduced. A row that the fit must pass through, or that
	// stands for many duplicates, is badly predicted when it is left out, and must not dominate a
	// calibration.
	capped []float64
	// searched lists the rows that the search uses. It omits the lightest rows, which together have at most a
	// hundredth of the weight, because the likelihood would count each of them as a full observation whose
	// error is far below its noise.
	searched []int
}

// relativeWeights returns the weights divided by the largest finite one.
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
		lightest                = 1e-12 // a row this light has no effect on the fit
	)
	most := 1.0
	if finite := slices.DeleteFunc(slices.Clone(weights), isInfinite); len(finite) > 0 {
		slices.Sort(finite)
		most = finite[max(len(finite)-min(max(len(finite)/10, fewestRows), heaviestFew), 0)]
	}
	w.capped = vec.Map(weights, func(weight float64) float64 { return min(weight/most, 1) })

	// Rows of equal weight are either all searched or all omitted.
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

// shares returns the weight of each of the given rows in a calibration, scaled to have mean 1.
func (w weighting) shares(rows []int) []float64 {
	shares := vec.Map(rows, func(i int) float64 { return w.capped[i] })
	floats.Scale(float64(len(rows))/floats.Sum(shares), shares)
	return shares
}
