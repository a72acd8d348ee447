package learn

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/vec"
)

// Each row function returns x and then y. It gets the number of the row, and a stream that is the same for the
// rows i and i + 200, so those two are entries of one record in whatever is drawn from it.
func TestOnlyRepeatedRecordsAreMerged(t *testing.T) {
	const n, records = 300, 200
	own := rand.New(rand.NewPCG(1, 1))
	coin := func(rng *rand.Rand) float64 { return float64(rng.IntN(2)) }
	for _, c := range []struct {
		name string
		want int
		row  func(i float64, record *rand.Rand) []float64
	}{
		{"a serial number", records, func(i float64, record *rand.Rand) []float64 {
			return []float64{record.Float64(), i, record.Float64()}
		}},
		{"a serial number and a time that has ties", records, func(i float64, record *rand.Rand) []float64 {
			return []float64{i, record.Float64(), coin(record), float64(own.IntN(5000)), record.Float64(), coin(record)}
		}},
		{"a measurement that is repeated", n, func(i float64, record *rand.Rand) []float64 {
			return []float64{i, record.Float64(), record.Float64(), own.Float64()}
		}},
		{"a label that changes with time", n, func(i float64, record *rand.Rand) []float64 {
			return []float64{i, record.Float64(), record.Float64(), record.Float64(), coin(own)}
		}},
		{"columns of few values", n, func(_ float64, _ *rand.Rand) []float64 {
			return []float64{own.Float64(), coin(own), coin(own), float64(own.IntN(20)), float64(own.IntN(9)), coin(own)}
		}},
		{"a grid", n, func(i float64, _ *rand.Rand) []float64 {
			return []float64{math.Mod(i, 15), math.Floor(i / 15), math.Floor(i / 150)}
		}},
	} {
		var both tile.Dense
		for i := range n {
			row := c.row(float64(i), rand.New(rand.NewPCG(uint64(i%records), 2)))
			both = tile.Dense{Rows: i + 1, Cols: len(row), Stride: len(row), Data: append(both.Data, row...)}
		}
		if rows, _ := countRows(both, both.Cols-1, vec.Ones(n), false); len(rows) != c.want {
			t.Errorf("with %s, %d rows count, and %d should", c.name, len(rows), c.want)
		}
	}
}
