// Package stump represents the matrix of every decision stump on a data set, without storing it. A stump is
// +1 where one feature is above a threshold, and −1 elsewhere. The package also evaluates sums of stumps,
// which are step functions.
package stump

import (
	"context"
	"fmt"
	"math"
	"sort"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/vec"
)

// A Matrix has the constant +1 as its column 0, and then the stumps of each feature.
type Matrix struct {
	Rows, Cols int
	features   []feature
	bundles    []bundle
}

// A feature is a column of the table. Its stump number t is +1 on the rows of rank above t.
type feature struct {
	first      int     // the matrix's column for its first stump
	order      []int32 // the rows by increasing value; the bit tied is set unless a threshold follows the row
	rank       []int32 // of each row's value, among the distinct ones
	thresholds []float64
}

const (
	tied    = math.MinInt32
	rowBits = math.MaxInt32
)

// Bytes is the size of the matrix on a table of n rows and d columns.
func Bytes(n, d int) float64 { return (19*float64(n) + 256) * float64(d+1) }

// Claim checks that a call of New, and the given number of further bytes, fit within the limits.
func Claim(ctx context.Context, n, d int, beside float64) error {
	if n > rowBits {
		return fmt.Errorf("%w: x has %d rows, but stumps support at most %d", errs.ErrTooLarge, n, rowBits)
	}
	sorting := 32 * float64(n) * float64(min(par.Workers(ctx), d))
	return par.Claim(ctx, fmt.Sprintf("the stumps of %d rows and %d columns", n, d), Bytes(n, d)+sorting+beside)
}

// New sorts each column of a finite table.
func New(ctx context.Context, x tile.Dense) (*Matrix, error) {
	m := &Matrix{Rows: x.Rows, Cols: 1, features: make([]feature, x.Cols)}
	job := par.Job{Stage: "sorting", Tasks: x.Cols, Flops: 500 * float64(x.Rows) * float64(x.Cols)}
	err := job.Run(ctx, func(*par.Worker) par.Task {
		s := newSorter(x.Rows)
		return func(j int) error {
			sorted, err := s.sort(ctx, x, j)
			m.features[j] = newFeature(sorted)
			return err
		}
	})
	for j := range m.features {
		m.features[j].first = m.Cols
		m.Cols += len(m.features[j].thresholds)
	}
	if err != nil {
		return m, err
	}
	m.bundles = make([]bundle, tile.Count(x.Cols, bundleSize))
	return m, par.Job{Tasks: len(m.bundles), Flops: job.Flops / 10}.Each(ctx, func(at int) error {
		m.bundles[at] = newBundle(m.features[at*bundleSize:])
		return nil
	})
}

func newFeature(sorted []entry) feature {
	isTied := func(at int) bool { return at+1 == len(sorted) || sorted[at].key == sorted[at+1].key }
	cuts := 0
	for at := range sorted {
		if !isTied(at) {
			cuts++
		}
	}
	f := feature{
		order: make([]int32, len(sorted)), rank: make([]int32, len(sorted)), thresholds: make([]float64, 0, cuts),
	}
	for at, e := range sorted {
		f.order[at], f.rank[e.row] = e.row, int32(len(f.thresholds))
		if isTied(at) {
			f.order[at] |= tied
		} else {
			f.thresholds = append(f.thresholds, midway(e.value(), sorted[at+1].value()))
		}
	}
	return f
}

// midway returns the midpoint of two values. It returns low if the midpoint overflows or rounds up to high.
func midway(low, high float64) float64 {
	if middle := (low + high) / 2; low <= middle && middle < high {
		return middle
	}
	return low
}

// Features returns the number of the table's columns.
func (m *Matrix) Features() int { return len(m.features) }

// locate returns the feature of a column other than the constant, and its number there.
func (m *Matrix) locate(column int) (j, t int) {
	j = sort.Search(len(m.features), func(j int) bool { return m.features[j].first > column }) - 1
	return j, column - m.features[j].first
}

// side is +1 above the threshold and −1 below, without a branch.
func side(rank int32, t int) float64 { return float64((rank-int32(t)-1)>>31 | 1) }

// At returns an entry.
func (m *Matrix) At(row, column int) float64 {
	if column == 0 {
		return 1
	}
	j, t := m.locate(column)
	return side(m.features[j].rank[row], t)
}

// Column sets dst to a column, with each entry multiplied by that of factors.
func (m *Matrix) Column(dst []float64, column int, factors []float64) []float64 {
	if column == 0 {
		copy(dst, factors)
		return dst
	}
	j, t := m.locate(column)
	for i, rank := range m.features[j].rank {
		dst[i] = factors[i] * side(rank, t)
	}
	return dst
}

// Gather returns the given columns as a dense matrix.
func (m *Matrix) Gather(ctx context.Context, columns []int) (tile.Dense, error) {
	const band = 256 // of rows, which stay in the cache while their columns are written
	x := tile.New[float64](m.Rows, len(columns))
	job := par.Job{Tasks: tile.Count(m.Rows, band), Flops: 40 * float64(len(x.Data))}
	return x, job.Each(ctx, func(task int) error {
		rows, zeros := x.RowRange(task*band, band), make([]int32, band)
		for at, column := range columns {
			ranks, t := zeros[:rows.Rows], -1 // with t = −1, side gives the constant column
			if column > 0 {
				j, number := m.locate(column)
				ranks, t = m.features[j].rank[task*band:][:rows.Rows], number
			}
			for i, rank := range ranks {
				rows.Data[i*rows.Stride+at] = side(rank, t)
			}
		}
		return nil
	})
}

// Apply returns the matrix times the weights, plus a constant.
func (m *Matrix) Apply(weights []float64, constant float64) []float64 {
	values := vec.Generate(m.Rows, func(i int) float64 { return weights[0] + constant })
	for _, f := range m.features {
		levels := levelsOf(weights[f.first:][:len(f.thresholds)])
		for i, rank := range f.rank {
			values[i] += levels[rank]
		}
	}
	return values
}
