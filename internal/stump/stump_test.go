package stump

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/minnorm/minnorm/internal/tile"
)

func TestThresholdsLieBetweenNeighbours(t *testing.T) {
	const most, least = math.MaxFloat64, math.SmallestNonzeroFloat64
	odd := math.Nextafter(1, 2)
	values := []float64{most, 0, -most, odd, math.Copysign(0, -1), -3, most / 2, math.Nextafter(odd, 2), least, -3}
	m, err := New(t.Context(), tile.Dense{Rows: len(values), Cols: 1, Stride: 1, Data: values})
	want := []float64{-most / 2, -1.5, 0, odd / 2, odd, most / 4, most / 2}
	if err != nil || !slices.Equal(m.features[0].thresholds, want) {
		t.Errorf("got %v and %v, want %v", m.features[0].thresholds, err, want)
	}
}

// With whole weights, a plain sum is exact too.
func TestScansMatchPlainSums(t *testing.T) {
	for seed := range uint64(200) {
		rng := rand.New(rand.NewPCG(seed, 1))
		n, d := 1+rng.IntN(30<<(seed%5)), 1+rng.IntN(10)
		x, labels, eta := tile.New[float64](n, d), make([]float64, n), make([]float64, n)
		for i := range x.Data {
			x.Data[i] = float64(max(rng.IntN(1+int(seed%12)<<(seed%7))-int(seed%3*seed), -3))
		}
		for range 64 {
			eta[rng.IntN(n)] += 1.0 / 64
		}
		for i := range labels {
			labels[i] = float64(2*rng.IntN(2) - 1)
		}
		m, _ := New(t.Context(), x)
		edges := make([]float64, m.Cols)
		for column := range edges {
			for i := range n {
				edges[column] += eta[i] * labels[i] * m.At(i, column)
			}
			edges[column] = math.Abs(edges[column])
		}
		top, scan := slices.Max(edges), m.NewScan(labels)
		if got, err := scan.Best(t.Context(), eta); err != nil || got != slices.Index(edges, top) {
			t.Errorf("seed %d: column %d is not the first best of %v", seed, got, edges)
		}
		columns, largest, _ := scan.Above(t.Context(), eta, top/2)
		isLow := func(column int) bool { return edges[column] <= top/2 }
		if largest != top || top > 0 && edges[columns[0]] != top || slices.ContainsFunc(columns, isLow) {
			t.Errorf("seed %d: got %v and %v, of %v", seed, columns, largest, edges)
		}
	}
}
