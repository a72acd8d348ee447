package study

import (
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// Results is what the trials of a plan returned.
type Results struct {
	Plan
	Rows []map[string]float64 // one for each trial of the shard
}

// Names returns the names that any trial returned, in order.
func (r Results) Names() []string {
	all := map[string]float64{}
	for _, values := range r.Rows {
		maps.Copy(all, values)
	}
	return slices.Sorted(maps.Keys(all))
}

// Trial returns a copy of what trial i returned, or nil if it is not among these.
func (r Results) Trial(i int) map[string]float64 {
	if i < 0 || i >= r.Trials || i%r.Shard.Count != r.Shard.Index {
		return nil
	}
	return maps.Clone(r.Rows[i/r.Shard.Count])
}

// Values returns the named value from each trial that returned it, in order.
func (r Results) Values(name string) []float64 {
	var values []float64
	for _, row := range r.Rows {
		if v, ok := row[name]; ok {
			values = append(values, v)
		}
	}
	return values
}

// Quantile sorts the values, and interpolates between the least and the greatest.
func Quantile(values []float64, q float64) float64 {
	if len(values) == 0 || floats.HasNaN(values) || !(0 <= q && q <= 1) {
		return math.NaN()
	}
	slices.Sort(values)
	whole, share := math.Modf(q * float64(len(values)-1))
	below := values[int(whole)]
	if share == 0 || below == values[int(whole)+1] {
		return below
	}
	return (1-share)*below + share*values[int(whole)+1]
}
