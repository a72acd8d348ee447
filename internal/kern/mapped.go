package kern

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/metric"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/vec"
)

// After returns the kernel on rows that have first been multiplied by a caller's matrix.
func (k Kernel) After(matrix mat.Matrix) (Kernel, error) {
	rows, _, err := input.Dims("metric", matrix)
	if err := cmp.Or(err, k.Check(max(rows, 1))); err != nil {
		return Kernel{}, err
	}
	if !k.HasCoordinates() {
		return Kernel{}, fmt.Errorf("%w: PrecomputedKernel has no rows for a metric to multiply; "+
			"apply the metric before you compute the kernel's values", errs.ErrArgument)
	}
	m, err := readMap(matrix)
	k.Maps = slices.Concat(metric.Chain{m}, k.Maps)
	return k, err
}

func readMap(matrix mat.Matrix) (metric.Map, error) {
	if diagonal, ok := matrix.(mat.Diagonal); ok {
		entries := vec.Generate(diagonal.Diag(), func(i int) float64 { return diagonal.At(i, i) })
		return metric.Map{Diagonal: entries}, input.AllFinite("the metric's diagonal", entries)
	}
	if err := par.ClaimDefault("a copy of the metric", par.MatrixBytes(matrix.Dims())); err != nil {
		return metric.Map{}, err
	}
	entries, err := input.Own(context.Background(), "metric", matrix)
	if err != nil {
		return metric.Map{}, err
	}
	return metric.Linear(entries), nil
}

// EvalMapped evaluates a kernel with maps on one pair of rows. It returns NaN if they have the wrong number
// of entries.
func (k Kernel) EvalMapped(x, z []float64) float64 {
	if k.Maps == nil || len(x) != k.Maps[0].Cols() || len(z) != len(x) {
		return math.NaN()
	}
	if k.IsMadeOfDistances() {
		return k.Maps.Compare(k.Given, x, z, z)
	}
	return k.Maps.Compare(k.Given, x, z, nil)
}
