package minnorm

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

// targets holds the columns of y as rows, each divided by a power of two so
// that its squares neither overflow nor vanish.
type targets struct {
	scaled tile.Dense
	units  []float64
}

// targetBytes bounds the copies of y that a fit makes.
func targetBytes(n, count int) float64 { return 7 * floatBytes(n, count) }

func readTargets(y mat.Matrix) (targets, error) {
	columns, err := borrow("y", y)
	if err != nil {
		return targets{}, err
	}
	t := targets{columns.Transposed(), make([]float64, columns.Cols)}
	for i := range t.units {
		t.units[i] = normalise(t.scaled.Row(i))
	}
	return t, nil
}

// normalise divides v by the power of two that brings its largest entry into
// [1, 2), and returns that power.
func normalise(v []float64) float64 {
	_, exponent := math.Frexp(simd.Largest(v))
	unit := math.Ldexp(1, exponent-1)
	for i := range v {
		v[i] /= unit
	}
	return unit
}

// relativeDistance returns ‖got − want‖₂/‖want‖₂, or 0 if they are equal.
func relativeDistance(got, want []float64) float64 {
	distance := floats.Distance(got, want, 2)
	if distance == 0 {
		return 0
	}
	return distance / floats.Norm(want, 2)
}
