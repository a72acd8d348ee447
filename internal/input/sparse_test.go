package input

import (
	"context"
	"errors"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"
)

type entry struct {
	i, j int
	v    float64
}

// coordinates is a list of entries, which counts the calls of its methods.
type coordinates struct {
	rows, cols   int
	entries      []entry
	lastWins     bool // and otherwise repeated entries add up
	ats, visited int
	onCall       func()
}

func (c *coordinates) Dims() (int, int) { return c.rows, c.cols }
func (c *coordinates) T() mat.Matrix    { return mat.Transpose{Matrix: c} }

func (c *coordinates) At(i, j int) (v float64) {
	if c.ats++; c.onCall != nil {
		c.onCall()
	}
	for _, e := range c.entries {
		if e.i == i && e.j == j && c.lastWins {
			v = e.v
		} else if e.i == i && e.j == j {
			v += e.v
		}
	}
	return v
}

func (c *coordinates) each(visit visitor, wanted func(entry) bool) {
	for _, e := range c.entries {
		if wanted(e) {
			if c.visited++; c.onCall != nil {
				c.onCall()
			}
			visit(e.i, e.j, e.v)
		}
	}
}

type (
	byEntry struct{ *coordinates }
	byRow   struct{ *coordinates }
	byCol   struct{ *coordinates }
	byHalf  struct{ byEntry }
)

func (m byEntry) DoNonZero(f visitor)         { m.each(f, func(entry) bool { return true }) }
func (m byRow) DoRowNonZero(i int, f visitor) { m.each(f, func(e entry) bool { return e.i == i }) }
func (m byCol) DoColNonZero(j int, f visitor) { m.each(f, func(e entry) bool { return e.j == j }) }
func (m byHalf) SymmetricDim() int            { return m.rows }
func (m byHalf) At(i, j int) float64          { return m.byEntry.At(min(i, j), max(i, j)) }

func randomCoordinates(rows, cols int) *coordinates {
	c, rng := &coordinates{rows: rows, cols: cols}, rand.New(rand.NewPCG(1, 2))
	for range rows * cols / 3 {
		c.entries = append(c.entries, entry{i: rng.IntN(rows), j: rng.IntN(cols), v: rng.NormFloat64()})
	}
	return c
}

func TestSparseMatricesAreReadAsAtReadsThem(t *testing.T) {
	values := func(n int) []float64 {
		v := make([]float64, n)
		for i := range v {
			v[i] = float64((i + 1) % 7)
		}
		return v
	}
	c, replacing, upper := randomCoordinates(150, 7), randomCoordinates(9, 7), randomCoordinates(9, 9)
	replacing.lastWins = true
	for k, e := range upper.entries {
		upper.entries[k].i, upper.entries[k].j = min(e.i, e.j), max(e.i, e.j)
	}
	band := mat.NewBandDense(9, 5, 2, 1, values(28))
	for _, stored := range []mat.Matrix{
		byEntry{c}, byRow{c}, byCol{c}, byEntry{replacing}, byHalf{byEntry{upper}},
		band, band.TBand(), mat.NewSymBandDense(6, 2, values(18)), mat.NewDiagDense(5, values(5)),
		mat.NewTriDense(6, mat.Upper, values(36)), mat.NewTriDense(6, mat.Lower, values(36)).TTri(),
		mat.NewTriBandDense(6, 2, mat.Lower, values(18)), mat.NewTridiag(6, values(5), values(6), values(5)),
	} {
		for _, m := range []mat.Matrix{stored, mat.Transpose{Matrix: stored}} {
			rows, _ := m.Dims()
			for _, count := range []int{1, 4, rows} {
				for first := 0; first < rows; first += count {
					block, err := BorrowRows(t.Context(), "x", m, first, count)
					if err != nil || block.Rows != min(count, rows-first) {
						t.Fatalf("%T: got %d rows and %v", stored, block.Rows, err)
					}
					for at, got := range block.Data {
						if i, j := first+at/block.Cols, at%block.Cols; got != m.At(i, j) {
							t.Fatalf("%T as %T, by %d: (%d, %d) is %v, want %v",
								stored, m, count, i, j, got, m.At(i, j))
						}
					}
				}
			}
		}
	}
}

func TestSparseMatricesAreReadByTheirEntries(t *testing.T) {
	c := randomCoordinates(40, 40)
	for _, r := range []struct {
		m     mat.Matrix
		count int
	}{{byEntry{c}, 40}, {byCol{c}, 40}, {byRow{c}, 8}, {mat.Transpose{Matrix: byCol{c}}, 8}} {
		c.ats, c.visited = 0, 0
		for first := 0; first < 40; first += r.count {
			if _, err := BorrowRows(t.Context(), "x", r.m, first, r.count); err != nil {
				t.Fatal(err)
			}
		}
		if c.ats > 40/r.count || c.visited != len(c.entries) { // each batch may ask about one repeated entry
			t.Errorf("%T: %d calls of At, and %d visits to %d entries", r.m, c.ats, c.visited, len(c.entries))
		}
	}
}

func TestReadingStopsAtTheNextEntry(t *testing.T) {
	c := randomCoordinates(40, 40)
	for _, m := range []mat.Matrix{c, byEntry{c}, byRow{c}} {
		ctx, cancel := context.WithCancel(t.Context())
		c.ats, c.visited, c.onCall = 0, 0, cancel
		if _, err := Borrow(ctx, "x", m); !errors.Is(err, context.Canceled) || c.ats+c.visited != 1 {
			t.Errorf("%T: got %v after %d calls", m, err, c.ats+c.visited)
		}
	}
}
