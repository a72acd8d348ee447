package learn

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/vec"
)

const (
	// mostMixed is the most columns that are warped, and mixed by a full matrix.
	mostMixed = 128
	// leastRidge keeps each block's matrix definite in float64.
	leastRidge = 1e-8
	// mixing makes the search move B more slowly than the scales.
	mixing = 0.1
)

// A layout says where each parameter is in their list. The metric is
//
//	M = diag(exp(c + t))·(I + mixing·B),
//
// and the list has the logarithm of the ridge, c, t, the logits of each column's shapes, and B. So
// each stage of the search frees a longer prefix of it.
type layout struct {
	columns []column
	// The ends of the prefixes, up to c, t, the logits and B.
	common, scales, warps, all int
	// The parameters have independent normal priors, which keep small tables from overfitting.
	means, deviations []float64
}

// A temper is how boldly a search follows the likelihood. The figures were chosen on the tables of
// docs/adaptive.md, and on as many others.
type temper struct {
	ridge, ridgeDeviation float64 // the prior of its logarithm
	scaleDeviation        float64
	// A small table gets so many evaluations for the scales, for each smoothness with the warps, and
	// for everything. Stopping early keeps it from overfitting.
	scales, warps, all int
}

var (
	forValues = temper{ridge: -3, ridgeDeviation: 5, scaleDeviation: 1, scales: 25, warps: 15, all: 20}
	// An indicator is exactly constant over whole regions, which the likelihood takes for no noise.
	forClasses = temper{ridge: -2, ridgeDeviation: 0.7, scaleDeviation: 2, scales: 18, warps: 10, all: 10}
)

func newLayout(columns []column, t temper) layout {
	l, d := layout{columns: columns}, len(columns)
	add := func(mean, deviation float64) int {
		l.means, l.deviations = append(l.means, mean), append(l.deviations, deviation)
		return len(l.means)
	}
	add(t.ridge, t.ridgeDeviation)
	l.common = add(-math.Log(float64(max(d, 1)))/2, 3)
	for _, c := range columns {
		// A rare value is far out in a standardised column. This mean brings it back to about the range.
		add(-math.Log(max(c.kurtosis/3, 1))/2, t.scaleDeviation)
	}
	l.scales = len(l.means)
	for _, c := range columns {
		add(c.straightness, 1)
		for range c.warp.Bends {
			add(0, 1)
		}
	}
	l.warps = len(l.means)
	for i := 0; d > 1 && d <= mostMixed && i < d*d; i++ {
		add(0, 1)
	}
	l.all = len(l.means)
	return l
}

// A setting is what the parameters stand for.
type setting struct {
	nu     float64 // the Matérn kernel's smoothness, which is +Inf for the Gaussian
	ridge  float64 // beyond the least
	shares [][]float64
	scales []float64
	matrix tile.Dense // M, unless that is diag(scales)
}

// setting returns that of the parameters, of which only so many count.
func (l layout) setting(p []float64, free int, nu float64) setting {
	const widest = 25 // logarithm, since a trial step may go anywhere
	exp := func(v float64) float64 { return math.Exp(min(max(v, -widest), widest)) }
	s := setting{nu: nu, ridge: exp(p[0])}
	s.scales = vec.Map(p[l.common:l.scales], func(t float64) float64 { return exp(p[1] + t) })
	logits := p[l.scales:l.warps]
	for _, c := range l.columns {
		shares := vec.Map(logits[:c.shapeCount()], exp)
		floats.Scale(1/floats.Sum(shares), shares)
		s.shares, logits = append(s.shares, shares), logits[len(shares):]
	}
	if d := len(l.columns); free > l.warps {
		s.matrix = tile.Dense{Rows: d, Cols: d, Stride: d, Data: vec.Scaled(mixing, p[l.warps:])}
		for i, scale := range s.scales {
			s.matrix.Row(i)[i]++
			floats.Scale(scale, s.matrix.Row(i))
		}
	}
	return s
}

// A derivative is that of the likelihood by each part of a setting.
type derivative struct {
	ridge  float64
	shares []float64 // of all columns, end to end
	scales []float64 // by their logarithms
	matrix tile.Dense
}

// addGradient adds the derivative by the parameters to a list of them all.
func (l layout) addGradient(gradient []float64, s setting, by derivative) {
	gradient[0] += by.ridge * s.ridge
	gradient[1] += floats.Sum(by.scales)
	floats.Add(gradient[l.common:l.scales], by.scales)
	logits, byShares := gradient[l.scales:l.warps], by.shares
	for _, shares := range s.shares {
		mean := floats.Dot(shares, byShares[:len(shares)])
		for k, share := range shares {
			logits[k] += share * (byShares[k] - mean)
		}
		logits, byShares = logits[len(shares):], byShares[len(shares):]
	}
	for i := range by.matrix.Rows {
		floats.AddScaled(gradient[l.warps+i*by.matrix.Cols:][:by.matrix.Cols], mixing*s.scales[i], by.matrix.Row(i))
	}
}

// prior returns minus its logarithm at the parameters, and its gradient.
func (l layout) prior(p []float64) (value float64, gradient []float64) {
	gradient = slices.Clone(p)
	for i, mean := range l.means {
		z := (p[i] - mean) / l.deviations[i]
		value, gradient[i] = value+z*z/2, z/l.deviations[i]
	}
	return value, gradient
}
