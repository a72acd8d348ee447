package study

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/minnorm/minnorm/internal/simd"
)

// A Summary is the mean of some values, with its standard error.
type Summary struct {
	Name         string
	Mean, StdErr float64
	Trials       int
	Shape        Shape
}

// A Shape is how values lie about their mean, whatever their units. The zero
// value is a law that is known to be normal.
type Shape struct {
	levels int     // how many different values there are, up to many
	skew   float64 // with many
	share  float64 // with two, that of the higher
}

const many = 3

// Summarise overwrites the values.
func Summarise(name string, values []float64) Summary {
	s := Summary{Name: name, Mean: math.NaN(), StdErr: math.NaN(), Trials: len(values)}
	if len(values) == 0 {
		return s
	}
	if simd.FirstNotFinite(values) >= 0 {
		s.Mean = stat.Mean(values, nil)
		return s
	}
	// Measured from the first, equal values have exactly their own mean.
	unit := simd.Normalise(values)
	first := values[0]
	floats.AddConst(-first, values)
	mean, deviation := stat.MeanStdDev(values, nil)
	s.Mean, s.StdErr = unit*(first+mean), unit*stat.StdErr(deviation, float64(s.Trials))
	s.Shape = shapeOf(values)
	return s
}

func shapeOf(values []float64) Shape {
	low, high := floats.Min(values), floats.Max(values)
	if low == high {
		return Shape{levels: 1}
	}
	lows := floats.Count(func(v float64) bool { return v == low }, values)
	highs := floats.Count(func(v float64) bool { return v == high }, values)
	if lows+highs == len(values) {
		return Shape{levels: 2, share: float64(highs) / float64(len(values))}
	}
	return Shape{levels: many, skew: stat.Skew(values, nil)}
}
