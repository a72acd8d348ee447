package minnorm

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/minnorm/minnorm/internal/simd"
)

// A Simulation is what the trials of [Simulate] returned, or those of one shard.
type Simulation struct {
	trials  int // in all shards
	seed    uint64
	shard   Shard
	results []map[string]float64
}

// Names returns the names that any trial returned, in order.
func (s *Simulation) Names() []string {
	all := map[string]float64{}
	for _, values := range s.results {
		maps.Copy(all, values)
	}
	return slices.Sorted(maps.Keys(all))
}

// Trial returns what trial i returned, or nil if it is not among these.
func (s *Simulation) Trial(i int) map[string]float64 {
	if i < 0 || i >= s.trials || i%s.shard.Count != s.shard.Index {
		return nil
	}
	return maps.Clone(s.results[i/s.shard.Count])
}

// Values returns the named value from each trial that returned it, in order.
func (s *Simulation) Values(name string) []float64 {
	var values []float64
	for _, result := range s.results {
		if v, ok := result[name]; ok {
			values = append(values, v)
		}
	}
	return values
}

// Quantile returns the q-quantile of Values, interpolated linearly between the
// least at q = 0 and the greatest at q = 1. It is NaN if there are none, if one
// is NaN, or if q is out of range.
func (s *Simulation) Quantile(name string, q float64) float64 {
	values := s.Values(name)
	if len(values) == 0 || floats.HasNaN(values) || !(0 <= q && q <= 1) {
		return math.NaN()
	}
	slices.Sort(values)
	whole, share := math.Modf(q * float64(len(values)-1))
	if below := values[int(whole)]; share == 0 || below == values[int(whole)+1] {
		return below
	}
	return (1-share)*values[int(whole)] + share*values[int(whole)+1]
}

// An Estimate is the mean of a value over trials, with its standard error.
type Estimate struct {
	Name         string
	Mean, StdErr float64 // NaN without a trial, and without two
	Trials       int
}

// Estimate summarises the trials that returned name.
func (s *Simulation) Estimate(name string) Estimate {
	values := s.Values(name)
	e := Estimate{name, math.NaN(), math.NaN(), len(values)}
	if len(values) == 0 {
		return e
	}
	if simd.FirstNotFinite(values) >= 0 {
		e.Mean = stat.Mean(values, nil)
		return e
	}
	// Measured from the first, equal values have exactly their own mean.
	unit := normalise(values)
	first := values[0]
	floats.AddConst(-first, values)
	mean, deviation := stat.MeanStdDev(values, nil)
	e.Mean, e.StdErr = unit*(first+mean), unit*stat.StdErr(deviation, float64(e.Trials))
	return e
}

// Check is nil if want lies in the mean's 99.9% t interval, widened by
// slack·|want| to allow for finite size; 0.03 allows 3%. So a true theory fails
// one check in a thousand, or fewer with slack.
//
// Thin evidence never passes. With fewer than five trials, or a t interval whose
// half-width is over a quarter of a non-zero want, the check is inconclusive.
// A NaN never passes, nor does a name that no trial returned.
func (e Estimate) Check(want, slack float64) error {
	const fewest, level = 5, 0.999
	if err := cmp.Or(finite("want", want), inRange("slack", slack, 0, 1)); err != nil {
		return err
	}
	name := cmp.Or(e.Name, "the estimate")
	seen := fmt.Sprintf("%s: expected %.6g, saw %.6g ± %.2g over %d trials", name, want, e.Mean, e.StdErr, e.Trials)
	switch {
	case e.Trials <= 0:
		return fmt.Errorf("%s: expected %.6g, but no trial returned it; Simulation.Names lists what they did", name, want)
	case finite("", e.Mean) != nil || e.Trials > 1 && nonNegative("", e.StdErr) != nil:
		return fmt.Errorf("%s: a value is NaN or infinite; Simulation.Values shows which", seen)
	case e.Trials < fewest:
		return fmt.Errorf("%s: inconclusive; run at least %d", seen, fewest)
	}
	allowed := distuv.StudentsT{Sigma: 1, Nu: float64(e.Trials - 1)}.Quantile((1 + level) / 2)
	distance, halfWidth := math.Abs(e.Mean-want), allowed*e.StdErr
	if distance > halfWidth+slack*math.Abs(want) {
		return fmt.Errorf("%s: they are %.1f standard errors apart, and %.1f are allowed, with a slack of %g", seen, distance/e.StdErr, allowed, slack)
	}
	if want != 0 && halfWidth > math.Abs(want)/4 {
		return fmt.Errorf("%s: inconclusive, as the interval of ± %.2g is too wide to tell; run more trials", seen, halfWidth)
	}
	return nil
}
