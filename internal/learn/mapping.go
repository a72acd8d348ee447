package learn

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/minnorm/minnorm/internal/kern"
	"github.com/minnorm/minnorm/internal/metric"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/vec"
)

// kernel returns the Matérn kernel of unit length scale, on rows that have been mapped.
func (s setting) kernel() kern.Kernel {
	if math.IsInf(s.nu, 1) {
		return kern.Gaussian.With(0.5)
	}
	return kern.Matern.With(s.nu, 1)
}

// mapping returns the warps and the linear map of a setting, as a map of imputed rows. The map ignores
// constant columns.
func (s search) mapping(found setting) metric.Map {
	m := metric.Map{Warps: slices.Repeat([]metric.Warp{{Scale: 1}}, s.x.Cols)}
	if found.matrix.Rows == 0 {
		m.Diagonal = make([]float64, s.x.Cols)
	} else {
		m.Matrix = tile.New[float64](found.matrix.Rows, s.x.Cols)
	}
	for j, c := range s.columns {
		if m.Warps[c.index] = c.mixed(found.shares[j]); m.Diagonal != nil {
			m.Diagonal[c.index] = found.scales[j]
		}
		for i := range found.matrix.Rows {
			m.Matrix.Row(i)[c.index] = found.matrix.Row(i)[j]
		}
	}
	return m
}

// relevance returns the fraction of the mapped rows' variance that each of the caller's columns contributes,
// computed as if the columns were uncorrelated. An indicator of missing values counts towards its column.
func (s search) relevance(m metric.Map) []float64 {
	shares, transposed := make([]float64, s.gaps.Cols), m.Matrix.Transposed()
	for _, c := range s.columns {
		j, warp := c.index, m.Warps[c.index]
		share := stat.PopVariance(vec.Generate(s.x.Rows, func(i int) float64 { return warp.At(s.x.Row(i)[j]) }), nil)
		if m.Diagonal != nil {
			share *= m.Diagonal[j] * m.Diagonal[j]
		} else {
			share *= floats.Dot(transposed.Row(j), transposed.Row(j))
		}
		if j >= s.gaps.Cols {
			j = s.gaps.Columns[j-s.gaps.Cols]
		}
		shares[j] += share
	}
	if floats.Sum(shares) == 0 {
		shares = vec.Ones(len(shares))
	}
	floats.Scale(1/floats.Sum(shares), shares)
	return shares
}
