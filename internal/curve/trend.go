package curve

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/scalar"
	"github.com/minnorm/minnorm/internal/tile"
)

// This file extrapolates the measurement to n rows, as a function of t = log(n/m) for a pilot of m points.

// A gainTrend extrapolates the noise gain. It models G = −d log(s − ridge)/dt, where s is the mean pivot.
type gainTrend struct {
	rate   float64 // G at t = 0
	change float64 // d log G/dt at t = 0, which is assumed to decay exponentially
	ridge  float64 // ridge/(s − ridge) at t = 0
}

// newGainTrend fits a parabola in t to log(s − ridge) at the five largest sizes.
func newGainTrend(rungs, pivots []float64, ridge, gain float64) (gainTrend, error) {
	const fitted, mostChange = 5, 0.5
	own := func(pivot float64) float64 { return max(pivot-ridge, scalar.Epsilon*pivot) }
	powers, logs := mat.NewDense(fitted, 3, nil), mat.NewVecDense(fitted, nil)
	for j, t := range last(rungs, fitted) {
		powers.SetRow(j, []float64{1, t, t * t})
		logs.SetVec(j, math.Log(own(last(pivots, fitted)[j])))
	}
	var coef mat.VecDense
	if err := coef.SolveVec(powers, logs); err != nil {
		return gainTrend{}, err
	}
	change, whole := 2*coef.AtVec(2)/min(coef.AtVec(1), -1e-9), pivots[len(pivots)-1]
	change = max(-mostChange, min(change, mostChange))
	return gainTrend{rate: gain * whole / own(whole), change: change, ridge: ridge / own(whole)}, nil
}

// at returns the noise gain at t ≥ 0.
func (g gainTrend) at(t float64) float64 {
	const steps, fade = 64, 4
	rate := func(t float64) float64 { return g.rate * math.Exp(fade*g.change*(1-math.Exp(-t/fade))) }
	fallen := (rate(0) + rate(t)) / 2
	for i := 1.0; i < steps; i++ {
		fallen += rate(t * i / steps)
	}
	return rate(t) / (1 + g.ridge*math.Exp(min(fallen*t/steps, 700)))
}

// A shape is a candidate for B(t)/B(0): a constant floor plus a power law in n.
type shape struct{ floor, power, weight float64 }

func (s shape) log(t float64) float64 { return math.Log(s.floor + (1-s.floor)*math.Exp(-s.power*t)) }

// shapes holds all the candidates. A forecast averages over them, because the pilot says too little about the
// floor to trust the best one alone.
type shapes []shape

// fittedSizes is the number of sizes that the shapes are fitted to. The smallest is an eighth of the pilot.
const fittedSizes = 7

// newShapes weights the candidates by how well they fit levels, the values of log B at the largest sizes. It
// also returns the smallest χ². Each row of relative holds the points' squared errors at one size, divided by
// their mean.
func newShapes(rungs, levels []float64, relative tile.Dense) (all shapes, least float64, err error) {
	const grid, withoutFloor = 40, 20
	rungs, origin := rungs[:fittedSizes-1], levels[fittedSizes-1]
	var precision mat.Dense
	if err := precision.Inverse(covariance(rungs, relative)); err != nil {
		return nil, 0, err
	}
	var misfits []float64
	gaps := mat.NewVecDense(len(rungs), nil)
	for floor := range grid {
		for power := grid / 10; power <= 3*grid/2; power++ {
			s := shape{floor: float64(floor) / grid, power: float64(power) / grid, weight: 1}
			if floor == 0 {
				s.weight = withoutFloor
			}
			for j, t := range rungs {
				gaps.SetVec(j, s.log(t)-(levels[j]-origin))
			}
			all, misfits = append(all, s), append(misfits, mat.Inner(gaps, &precision, gaps))
		}
	}
	least, sum := floats.Min(misfits), 0.0
	for i, misfit := range misfits {
		all[i].weight *= math.Exp((least - misfit) / (2 * max(1, least/4)))
		sum += all[i].weight
	}
	for i := range all {
		all[i].weight /= sum
	}
	return all, least, nil
}

// covariance returns the covariance of the differences between each level and the last. It has one part for
// sampling error, and one for the true curve's departure from every candidate.
func covariance(rungs []float64, relative tile.Dense) *mat.Dense {
	const unlike = 0.02
	changes := relative.RowRange(0, len(rungs)).Clone()
	c, m := mat.NewDense(len(rungs), len(rungs), nil), float64(relative.Cols)
	for j := range rungs {
		floats.Sub(changes.Row(j), relative.Row(len(rungs)))
	}
	c.Apply(func(j, k int, _ float64) float64 {
		bent := rungs[j] * rungs[j] * rungs[k] * rungs[k]
		if j == k {
			bent += rungs[j] * rungs[j]
		}
		return floats.Dot(changes.Row(j), changes.Row(k))/(m*m) + unlike*unlike*bent
	}, c)
	return c
}

// at returns the mean and variance of log(B(t)/B(0)).
func (all shapes) at(t float64) (mean, variance float64) {
	for _, s := range all {
		value := s.log(t)
		mean += s.weight * value
		variance += s.weight * value * value
	}
	return mean, max(variance-mean*mean, 0)
}

func last(list []float64, count int) []float64 { return list[len(list)-count:] }
