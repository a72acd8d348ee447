package tile

import (
	"fmt"
	"testing"
)

// BenchmarkStoredPass is one pass of an iterative fit. It chose thinRows.
func BenchmarkStoredPass(b *testing.B) {
	const n = 16000
	l := NewLower[float64](b.Context(), n)
	for j := range l.Tiles() {
		for i := range l.Column(j).Data {
			l.Column(j).Data[i] = 1
		}
	}
	for _, targets := range []int{1, 3, 4, 6, 12, 24, 48} {
		b.Run(fmt.Sprint(targets), func(b *testing.B) {
			v, dst := New[float64](targets, n), New[float64](targets, n)
			b.SetBytes(4 * n * n)
			for b.Loop() {
				if err := Stored(l).Apply(b.Context(), "", dst, v); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
