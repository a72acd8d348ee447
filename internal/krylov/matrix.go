// Package krylov solves (K + ridge·I)a = y by preconditioned conjugate gradients. It needs only products with
// K and selected entries of K. One product with K is called a pass.
//
// The matrix is scaled to unit diagonal, and the preconditioner approximates it by L·Lᵀ + (GᵀG)⁻¹. L is a
// low-rank factor of K. G is a sparse inverse Cholesky factor of the remainder, from Vecchia's approximation:
// each group of nearby rows is conditioned only on its nearest earlier rows.
package krylov

import (
	"context"
	"math"
	"math/rand/v2"

	"github.com/minnorm/minnorm/internal/tile"
)

// A Problem is K + Ridge·I, restricted to the rows whose Counts are positive.
type Problem struct {
	// Operator multiplies by K. The preconditioner alone reads Entries, which must have a picker.
	Operator tile.Operator
	Entries  tile.Source
	Diagonal []float64 // of K
	Ridge    float64
	// Counts says how many equal rows each row represents, which is its weight in a residual. A row whose
	// count is zero is left out, and its coefficient is zero.
	Counts []float64
	// Points holds the rows' coordinates if K decreases with the distance between them, and is otherwise
	// empty.
	Points tile.Dense
	// Constraints has rows that a solution must be orthogonal to. In return, any
	// combination of them may be left in the residual.
	Constraints tile.Dense
}

// A matrix is a problem scaled to unit diagonal, S·(K + Ridge·I)·S, where S = diag(scale). Vectors keep the
// problem's order, with zeros for the rows that are left out.
type matrix struct {
	Problem
	scale []float64
	ridge []float64 // the ridge's share of each diagonal entry
	used  []int     // the rows that are not left out, in increasing order
}

func newMatrix(p Problem) (*matrix, error) {
	a := &matrix{Problem: p, scale: make([]float64, len(p.Counts)), ridge: make([]float64, len(p.Counts))}
	for i, count := range p.Counts {
		if count == 0 {
			continue
		}
		entry := p.Diagonal[i] + p.Ridge
		if !(entry > 0) || math.IsInf(entry, 0) {
			return nil, stall("K + Ridge·I has %g on its diagonal, in row %d", entry, i)
		}
		a.scale[i], a.ridge[i] = 1/math.Sqrt(entry), p.Ridge/entry
		a.used = append(a.used, i)
	}
	return a, nil
}

func (a *matrix) size() int { return len(a.scale) }

// pickedAtOnce is the number of rows whose entries are picked in one call.
const pickedAtOnce = 192

// newPicker returns a function that reads entries of S·K·S, for use by one goroutine.
func (a *matrix) newPicker(ctx context.Context) tile.Picker {
	return a.Entries.Scaled(a.scale).NewPicker(ctx)
}

// multiply sets each row of dst to the matrix times that row of v. It is one pass.
func (a *matrix) multiply(ctx context.Context, dst, v, scratch tile.Dense) error {
	tile.ScaleCols(scratch.Copy(v), a.scale)
	if err := a.Operator.Apply(ctx, "", dst.Zero(), scratch); err != nil {
		return err
	}
	dst.Add(a.Ridge, scratch)
	tile.ScaleCols(dst, a.scale)
	return nil
}

// newRand returns a fixed stream, so that the same problem always has the same answer.
func newRand() *rand.Rand { return rand.New(rand.NewPCG(0x6b7279, 0x6c6f76)) }

func shuffle[T any](list []T) {
	newRand().Shuffle(len(list), func(i, j int) { list[i], list[j] = list[j], list[i] })
}

// piece returns up to size items, from piece number index on.
func piece(list []int, index, size int) []int {
	return list[index*size : min((index+1)*size, len(list))]
}
