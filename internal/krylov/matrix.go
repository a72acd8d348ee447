// Package krylov solves (K + ridge·I)a = y by conjugate gradients, for a K that it
// only multiplies by and picks entries from.
//
// At unit diagonal, the preconditioner takes the matrix for L·Lᵀ + (GᵀG)⁻¹. L is a
// low-rank factor of K, and G a sparse inverse Cholesky factor of what L leaves:
// groups of nearby rows are conditioned on their nearest earlier rows alone.
package krylov

import (
	"context"
	"math"
	"math/rand/v2"

	"github.com/minnorm/minnorm/internal/tile"
)

// A Problem is K + Ridge·I, on those of its rows that count.
type Problem struct {
	// Operator multiplies by K. The preconditioner alone reads Entries, which must have a picker.
	Operator tile.Operator
	Entries  tile.Source
	Diagonal []float64 // of K
	Ridge    float64
	// Counts says how many equal rows each row stands for, which is its weight in a
	// residual. A row with none is left out, and its coefficient is zero.
	Counts []float64
	// Points holds the rows, if K falls with the distance between them.
	Points tile.Dense
	// Constraints has rows that a solution must be orthogonal to. In return, any
	// combination of them may be left in the residual.
	Constraints tile.Dense
}

// A matrix is a problem at unit diagonal, S·(K + Ridge·I)·S. Vectors keep the
// problem's order, with zeros for the rows that are left out.
type matrix struct {
	Problem
	scale []float64
	ridge []float64 // its share of each diagonal entry
	used  []int     // the rows that count, rising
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

// newPicker returns one goroutine's way to the entries of S·K·S.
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
