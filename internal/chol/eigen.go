package chol

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack/gonum"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

// LeastEigenvalue returns the least eigenvalue of A that is not zero.
func (f *Factor) LeastEigenvalue(ctx context.Context) (float64, error) {
	solve := func(v []float64) error { return f.Solve(ctx, tile.Vector(v)) }
	largest, err := LargestEigenvalue(ctx, len(f.scale), solve)
	return 1 / largest, err
}

// LargestEigenvalue runs the Lanczos method on a positive semidefinite operator, which apply applies in
// place. It stores no basis and does not reorthogonalise, because loss of orthogonality only duplicates
// eigenvalues that have already converged.
func LargestEigenvalue(ctx context.Context, n int, apply func(v []float64) error) (float64, error) {
	const maxSteps, betweenLooks, tol = 3000, 10, 1e-13
	before, v, next := make([]float64, n), Probe(n), make([]float64, n)
	floats.Scale(1/floats.Norm(v, 2), v)
	var (
		diagonal, beside []float64
		length, largest  float64
	)
	for step := 1; step <= maxSteps && ctx.Err() == nil; step++ {
		copy(next, v)
		if err := apply(next); err != nil {
			return 0, err
		}
		simd.Axpy(next, before, -length)
		along := simd.Dot(next, v)
		simd.Axpy(next, v, -along)
		length = floats.Norm(next, 2)
		if !(length+along <= math.MaxFloat64) {
			return 0, fmt.Errorf("%w: an eigenvalue is out of range; rescale the data or the kernel", errs.ErrNotFinite)
		}
		diagonal = append(diagonal, along)
		if closed := length <= tol*floats.Max(diagonal); closed || step%betweenLooks == 0 {
			value := largestOfTridiagonal(diagonal, beside)
			if closed || value <= largest*(1+tol) {
				return value, nil
			}
			largest = value
			par.Report(ctx, "eigenvalue", step, 0)
		}
		beside = append(beside, length)
		floats.Scale(1/length, next)
		before, v, next = v, next, before
	}
	if ctx.Err() != nil {
		return 0, ctx.Err()
	}
	return 0, fmt.Errorf("%w: an eigenvalue had not converged after %d Lanczos steps", errs.ErrNoConvergence, maxSteps)
}

// largestOfTridiagonal returns the largest eigenvalue of a symmetric tridiagonal matrix. It scales the matrix
// first, because gonum's Dsterf panics on entries that it must scale itself.
func largestOfTridiagonal(diagonal, beside []float64) float64 {
	n, entries := len(diagonal), slices.Concat(diagonal, beside)
	unit := simd.Normalise(entries)
	for i, v := range entries {
		if math.Abs(v) < 0x1p-200 { // otherwise a decoupled block could be tiny enough to need scaling
			entries[i] = 0
		}
	}
	gonum.Implementation{}.Dsterf(n, entries[:n], entries[n:])
	return unit * entries[n-1]
}

// Probe returns a fixed pseudo-random vector, which is unlikely to be orthogonal to any data.
func Probe(n int) []float64 {
	rng, v := rand.New(rand.NewPCG(0x6d696e, 0x6e6f726d)), make([]float64, n)
	for i := range v {
		v[i] = rng.NormFloat64()
	}
	return v
}
