package minnorm

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/fixedpoint"
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/lowrank"
)

// An Entry is a known value of a matrix. Rows and columns count from 0.
type Entry struct {
	Row, Col int
	Value    float64
}

// NuclearOptions holds the settings of matrix completion and sensing. A nil pointer means the defaults.
type NuclearOptions struct {
	// Tol is the largest Gap to accept, and without a Penalty the largest Residual too; 0 means 1e-6.
	Tol float64
	// Penalty gives up fitting the measurements exactly, to minimise
	//
	//	½‖A(M) − y‖² + Penalty·‖M‖_*.
	//
	// That is softImpute's objective with lambda = Penalty. Noisy measurements need one, or else the
	// rank is high and the fit slow.
	Penalty float64
}

// resolve also checks the shape of the matrix.
func (o *NuclearOptions) resolve(rows, cols int) (lowrank.Options, error) {
	given := input.OrZero(o)
	if rows <= 0 || cols <= 0 {
		return lowrank.Options{}, fmt.Errorf("%w: the matrix is %d×%d; both must be positive", ErrShape, rows, cols)
	}
	return lowrank.Options{Tol: cmp.Or(given.Tol, 1e-6), Penalty: given.Penalty},
		cmp.Or(input.NonNegative("Tol", given.Tol), input.NonNegative("Penalty", given.Penalty))
}

// A MinNuclearInterpolant is the matrix M of least nuclear norm ‖M‖_*, which is the sum of its singular
// values, that meets some linear measurements A:
//
//	minimise ‖M‖_* subject to A(M) = y.
//
// That norm is also the least ½(‖U‖² + ‖V‖²) over all U·Vᵀ = M, so the fit is a matrix factorisation with
// weight decay. It is a [mat.Matrix], but holds only its singular values and vectors.
//
// The least norm need not be the least rank: it completes the 2×2 matrix 1, 2, 2 with 1, and not with 4.
type MinNuclearInterpolant struct{ fit lowrank.Fit }

// CompleteMatrix fills in a rows×cols matrix from some of its entries, each of which may be given only once.
// Its memory grows with the entries, and with the rank times rows + cols.
//
// A row or a column with no entry comes out zero, and the others shrink toward zero. So subtract the
// mean from data such as ratings first.
func CompleteMatrix(
	ctx context.Context, rows, cols int, entries []Entry, o *NuclearOptions,
) (*MinNuclearInterpolant, error) {
	options, err := o.resolve(rows, cols)
	if err != nil {
		return nil, err
	}
	if len(entries) == 0 {
		return nil, fmt.Errorf("%w: entries is empty; give at least one entry", ErrShape)
	}
	at := func(i int) lowrank.Entry { return lowrank.Entry(entries[i]) }
	fit, err := lowrank.Complete(ctx, rows, cols, len(entries), at, options)
	return input.OrNil(&MinNuclearInterpolant{fit: fit}, err)
}

// NewMinNuclearInterpolant is matrix sensing. Each row of x is a rows×cols matrix, laid out by rows,
// and y has its inner product with M. If no M meets them all, the error is [ErrNotInterpolable].
// [RankThreshold] predicts how many Gaussian measurements recover a matrix of low rank.
func NewMinNuclearInterpolant(
	ctx context.Context, rows, cols int, x mat.Matrix, y mat.Vector, o *NuclearOptions,
) (*MinNuclearInterpolant, error) {
	options, err := o.resolve(rows, cols)
	_, width, shapes := input.DimsWithVector(x, y)
	if err := cmp.Or(err, shapes); err != nil {
		return nil, err
	}
	if width%rows != 0 || width/rows != cols {
		return nil, fmt.Errorf("%w: x has %d columns, and needs one for each entry of a %d×%d matrix",
			ErrShape, width, rows, cols)
	}
	fit, err := lowrank.Sense(ctx, rows, cols, x, y, options)
	return input.OrNil(&MinNuclearInterpolant{fit: fit}, err)
}

// Dims returns the shape of M.
func (f *MinNuclearInterpolant) Dims() (rows, cols int) { return f.fit.Left.Rows, f.fit.Right.Rows }

// At returns an entry of M, in a time that grows with the rank. Like gonum's matrices, it panics outside Dims.
func (f *MinNuclearInterpolant) At(i, j int) float64 {
	if rows, cols := f.Dims(); uint(i) >= uint(rows) || uint(j) >= uint(cols) {
		panic(mat.ErrIndexOutOfRange)
	}
	return f.fit.At(i, j)
}

// T returns the transpose.
func (f *MinNuclearInterpolant) T() mat.Matrix { return mat.Transpose{Matrix: f} }

// SVD returns M as u·diag(s)·vᵀ, with a column for each of the Rank singular values, the largest first.
// At rank 0, all three are empty.
func (f *MinNuclearInterpolant) SVD() (u *mat.Dense, s []float64, v *mat.Dense) {
	if f.Rank() == 0 {
		return new(mat.Dense), nil, new(mat.Dense)
	}
	return input.Adopt(f.fit.Left.Clone()), slices.Clone(f.fit.Values), input.Adopt(f.fit.Right.Clone())
}

// Rank returns that of M. It has no singular value below Tol times the largest, unless it needs one to meet Tol.
func (f *MinNuclearInterpolant) Rank() int { return len(f.fit.Values) }

// Norm returns ‖M‖_*.
func (f *MinNuclearInterpolant) Norm() float64 { return floats.Sum(f.fit.Values) }

// Residual returns ‖A(M) − y‖₂/‖y‖₂.
func (f *MinNuclearInterpolant) Residual() float64 { return f.fit.Residual }

// Dual returns the α that proves the norm, with a value for each entry or measurement. Let A*(α) be the
// sum of the measuring matrices, each times its α; in a completion it has α at the known entries.
// No singular value of A*(α) is above 1, and so no interpolant has a norm below yᵀα. Under a Penalty, no
// objective is below Penalty·(yᵀα − ½·Penalty·‖α‖²).
func (f *MinNuclearInterpolant) Dual() *mat.VecDense { return input.CopyVector(f.fit.Dual) }

// Gap returns the relative gap between the norm, or the objective, and the bound that Dual proves.
//
// If M has at most 2,000 rows or columns, and the memory limit has room for a triangle of that order, a
// Cholesky factorisation proves that no singular value of A*(α) is above 1. Otherwise that rests on Lanczos's
// method from a random start, which is strong evidence and not a proof.
func (f *MinNuclearInterpolant) Gap() float64 { return f.fit.Gap }

// RankThreshold is the least number of Gaussian measurements, for each entry, with which the least nuclear
// norm recovers a large m×n matrix of rank r exactly. With m the shorter side, share is r/m, and aspect is m/n
// or n/m. It is NaN unless the share is from 0 to 1, and the aspect is positive and finite. The formula is
// that of Amelunxen, Lotz, McCoy and Tropp.
//
// It holds for Gaussian sensing only. Completion needs more: about half as many entries again at 40×40
// and rank 4.
func RankThreshold(share, aspect float64) float64 {
	if !(0 <= share && share <= 1 && aspect > 0 && input.IsFinite(aspect)) {
		return math.NaN()
	}
	return fixedpoint.RankRecovery(share, min(aspect, 1/aspect))
}
