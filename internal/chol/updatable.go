package chol

import (
	"context"
	"math"
	"slices"

	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

// An Updatable is a Cholesky factor L that gains and loses a row at a time.
type Updatable [][]float64

// Independent is a floor above which a row is surely independent of the earlier ones.
const Independent = 1e-8

// NewUpdatable factorises a Gram matrix on up to most of its rows, and returns which rows it kept. It leaves
// out any row whose pivot is at most floor times its diagonal entry.
func NewUpdatable(ctx context.Context, gram tile.Source, most int, floor float64) (t Updatable, kept []int, _ error) {
	if gram.Rows == 0 {
		return nil, nil, nil
	}
	l := tile.NewLower[float64](ctx, gram.Rows)
	if err := gram.FillLower(ctx, "", l); err != nil {
		return nil, nil, err
	}
	dropped, err := Dropping(ctx, l, floor)
	for i := 0; i < gram.Rows && len(kept) < most && ctx.Err() == nil; i++ {
		if !dropped[i] {
			kept = append(kept, i)
			row := make([]float64, len(kept))
			for j, from := range kept {
				row[j] = *l.At(i, from)
			}
			t = append(t, row)
		}
	}
	return t, kept, err
}

// Forward replaces x by L⁻¹x.
func (t Updatable) Forward(x []float64) {
	for i, row := range t {
		x[i] = (x[i] - simd.Dot(row[:i], x)) / row[i]
	}
}

// Backward replaces x by L⁻ᵀx.
func (t Updatable) Backward(x []float64) {
	for i, row := range slices.Backward(t) {
		x[i] /= row[i]
		simd.Axpy(x, row[:i], -x[i])
	}
}

// Remove deletes a row, and restores the triangular form. Each later row has one entry too many, which a
// Givens rotation of neighbouring columns eliminates. Remove reports each rotation to rotated.
func (t *Updatable) Remove(at int, rotated func(i int, cosine, sine float64)) {
	*t = slices.Delete(*t, at, at+1)
	var cosines, sines []float64
	for i := at; i < len(*t); i++ {
		row := (*t)[i]
		carried := row[at]
		for j, c := range cosines {
			right := row[at+j+1]
			row[at+j], carried = c*carried+sines[j]*right, c*right-sines[j]*carried
		}
		length := math.Hypot(carried, row[i+1])
		cosine, sine := carried/length, row[i+1]/length
		cosines, sines, (*t)[i] = append(cosines, cosine), append(sines, sine), append(row[:i], length)
		rotated(i, cosine, sine)
	}
}
