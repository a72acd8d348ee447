package learn

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/vec"
)

const (
	// mostMixed is the largest number of columns for which the metric is a full matrix, and every column gets
	// a warp. With more columns the metric is diagonal, and only long-tailed columns are warped.
	mostMixed = 128
	// leastRidge keeps each block's matrix positive definite in float64.
	leastRidge = 1e-8
	// mixing scales the matrix B (see layout), so that the search changes it more slowly than the scales.
	mixing = 0.1
)

// A layout gives the position of each parameter in the vector that the search optimises. With a common log
// scale c, a log scale t for each column, and a square matrix B, the warped rows are multiplied by
//
//	M = diag(exp(c + t))·(I + mixing·B),
//
// and the vector holds, in order, the logarithm of the ridge, c, t, the logits of each column's shapes, and
// B. Each stage of the search optimises a longer prefix of the vector.
type layout struct {
	columns []column
	// These are the lengths of the prefixes that end with c, t, the logits and B.
	common, scales, warps, all int
	// The parameters have independent normal priors, which keep small tables from overfitting.
	means, deviations []float64
}

// A temper holds the priors and the iteration limits that regularise a search. The values were tuned on the
// data sets of docs/adaptive.md, and on as many others.
type temper struct {
	ridge, ridgeDeviation float64 // the prior mean and standard deviation of the log of the ridge
	scaleDeviation        float64
	// These limit the evaluations of the objective on a small table: for the scales, for the warps at each
	// smoothness, and for all parameters together. Stopping early prevents overfitting.
	scales, warps, all int
}

var (
	forValues = temper{ridge: -3, ridgeDeviation: 5, scaleDeviation: 1, scales: 25, warps: 15, all: 20}
	// A class indicator is exactly constant over whole regions, which the likelihood mistakes for an absence
	// of noise. So classes get a narrower prior on the ridge.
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
		// Standardising makes a column's rare values very large. This prior mean shrinks such a column, so
		// that it is scaled roughly by its range instead.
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

// A setting is the hyperparameters that a vector of parameters encodes.
type setting struct {
	nu     float64 // the Matérn kernel's smoothness, which is +Inf for the Gaussian
	ridge  float64 // in addition to leastRidge
	shares [][]float64
	scales []float64
	matrix tile.Dense // M, unless that is diag(scales)
}

// setting decodes the parameters p, of which the first free are being optimised. B is ignored unless it is
// among them.
func (l layout) setting(p []float64, free int, nu float64) setting {
	const widest = 25 // bounds each logarithm, because a line search may try any value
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

// A derivative holds the derivatives of the negative log-likelihood with respect to each part of a setting.
type derivative struct {
	ridge  float64
	shares []float64 // for all columns, concatenated
	scales []float64 // with respect to their logarithms
	matrix tile.Dense
}

// addGradient converts by to derivatives with respect to the parameters, and adds them to gradient.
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

// prior returns the negative log prior density at the parameters p, and its gradient.
func (l layout) prior(p []float64) (value float64, gradient []float64) {
	gradient = slices.Clone(p)
	for i, mean := range l.means {
		z := (p[i] - mean) / l.deviations[i]
		value, gradient[i] = value+z*z/2, z/l.deviations[i]
	}
	return value, gradient
}
