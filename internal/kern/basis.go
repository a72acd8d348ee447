package kern

import (
	"context"
	"errors"
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/evidence"
	"github.com/minnorm/minnorm/internal/gram"
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/metric"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/vec"
)

// A Basis is the functions k(·, xᵢ), one for each row xᵢ. It owns a copy of the rows, and is immutable.
type Basis struct {
	Kernel Kernel
	Entrance

	given  tile.Dense // the caller's rows, which equal points.Rows unless the kernel has maps
	blocks gram.Kernel
	points *gram.Points
}

// An Entrance converts a caller's rows to the rows that the kernel compares, by applying the kernel's maps.
type Entrance struct {
	Cols int // the number of columns that new rows must have

	maps metric.Chain
	// origin, if set, is subtracted before the maps. That does not change a kernel of distances, and it keeps
	// the digits of a column far from zero, such as a timestamp, when a metric multiplies it.
	origin []float64
}

func (e Entrance) entrance() Entrance { return e }

func (e Entrance) admit(ctx context.Context, rows tile.Dense, name string, first int) (*gram.Points, error) {
	mapped, err := e.maps.Apply(ctx, rows, e.origin, name, first)
	return &gram.Points{Rows: mapped, Name: name, First: first}, err
}

// NewBasis copies the rows of x into a new basis. It first checks its arguments, and that there is memory for
// the rows and for work further bytes.
func NewBasis(ctx context.Context, k Kernel, name string, x mat.Matrix, work float64) (*Basis, error) {
	n, d, err := input.Dims(name, x)
	if err != nil {
		return nil, err
	}
	b, err := emptyBasis(k, d)
	if err != nil {
		return nil, err
	}
	if err := par.Claim(ctx, fmt.Sprintf("a kernel on %d rows", n), b.bytes(n)+work); err != nil {
		return nil, err
	}
	rows, err := input.Own(ctx, name, x)
	if err != nil {
		return nil, err
	}
	return b.on(ctx, name, rows)
}

// BasisOf returns a basis that takes ownership of the rows, which must be finite. For a precomputed kernel,
// rows may have no columns, and then gives only the number of rows.
func BasisOf(ctx context.Context, k Kernel, name string, rows tile.Dense) (*Basis, error) {
	b, err := BareBasis(ctx, k, name, rows)
	if err != nil || rows.Cols == 0 {
		return b, err
	}
	return input.OrNil(b, b.blocks.Prepare(ctx, b.points, nil))
}

// BareBasis is like BasisOf, but does not prepare the rows for computing kernel values. It is for a fit that
// predicts from features alone.
func BareBasis(ctx context.Context, k Kernel, name string, rows tile.Dense) (*Basis, error) {
	if rows.Cols == 0 {
		b := Basis{Kernel: k, Entrance: Entrance{Cols: rows.Rows}, blocks: gram.Precomputed{}}
		return b.unprepared(ctx, name, rows)
	}
	b, err := emptyBasis(k, rows.Cols)
	if err != nil {
		return nil, err
	}
	return b.unprepared(ctx, name, rows)
}

func emptyBasis(k Kernel, d int) (Basis, error) {
	if err := k.Check(d); err != nil {
		return Basis{}, err
	}
	return k.basis(d), nil
}

func (k Kernel) basis(d int) Basis {
	return Basis{Kernel: k, Entrance: Entrance{Cols: d, maps: k.Maps}, blocks: k.Kind.blocks(k, k.Maps.Dims(d))}
}

// unprepared returns the basis of the same kernel on other rows, without the preparation that computing
// kernel values needs.
func (b Basis) unprepared(ctx context.Context, name string, rows tile.Dense) (_ *Basis, err error) {
	if b.given = rows; b.maps != nil && b.Kernel.IsMadeOfDistances() {
		b.origin = vec.Map(input.Ranges(ctx, rows), input.Range.Offset)
	}
	b.points, err = b.admit(ctx, rows, name, 0)
	return input.OrNil(&b, err)
}

// on returns the basis of the same kernel on other rows.
func (b *Basis) on(ctx context.Context, name string, rows tile.Dense) (*Basis, error) {
	other, err := b.unprepared(ctx, name, rows)
	if err != nil {
		return nil, err
	}
	return input.OrNil(other, b.blocks.Prepare(ctx, other.points, nil))
}

// Rows returns the rows that the kernel compares, which must not be changed.
func (b *Basis) Rows() tile.Dense { return b.points.Rows }

// Given returns the caller's rows, which differ from Rows if the kernel has maps.
func (b *Basis) Given() tile.Dense { return b.given }

// Size returns the number of rows.
func (b *Basis) Size() int { return b.points.Rows.Rows }

// Bytes bounds the memory that the basis holds.
func (b *Basis) Bytes() float64 { return b.bytes(b.Size()) }

// BasisBytes returns what Bytes would return for a basis of n rows and d columns.
func (k Kernel) BasisBytes(n, d int) float64 {
	b := k.basis(d)
	return b.bytes(n)
}

// bytes bounds the size of n prepared rows.
func (b *Basis) bytes(n int) float64 {
	copies := float64(b.blocks.Copies()) * (par.MatrixBytes(n, b.maps.Dims(b.Cols)) + par.MatrixBytes(n, 2))
	return par.MatrixBytes(n, b.Cols) + par.MatrixBytes(n, 2) + b.maps.Bytes(n) + copies
}

// Gram returns the kernel's values between the rows.
func (b *Basis) Gram() tile.Source { return gram.Matrix(b.blocks, b.points, b.points) }

// GramDiagonal returns k(x,x) at each row.
func (b *Basis) GramDiagonal(ctx context.Context) ([]float64, error) {
	if profile, ok := b.blocks.(gram.Profile); ok {
		return vec.Filled(b.Size(), gram.AtZero(profile)), nil
	}
	return b.Gram().Diagonal(ctx)
}

// Fused is like Gram, for a matrix that is never stored but is repeatedly multiplied by the given number of
// vectors.
func (b *Basis) Fused(targets int) tile.Source { return gram.Fused(b.blocks, b.points, targets) }

// Points returns the rows if the kernel decreases with the distance between them, and otherwise an empty
// matrix.
func (b *Basis) Points() tile.Dense {
	if _, radial := b.blocks.(gram.Distance); radial {
		return b.Rows()
	}
	return tile.Dense{}
}

// Profile returns the kernel as a function of the distance between Rows, or nil if the kernel is not radial.
func (b *Basis) Profile() gram.Profile { return b.Kernel.Profile(b.Cols) }

// Profile is Basis.Profile for a checked kernel on d columns.
func (k Kernel) Profile(d int) gram.Profile {
	profile, _ := k.Kind.blocks(k, k.Maps.Dims(d)).(gram.Profile)
	return profile
}

// Coordinates returns the rows. For a precomputed kernel, it returns a matrix with no columns.
func (b *Basis) Coordinates() tile.Dense { return b.ForPrediction().Rows() }

// Remedy returns advice on the scale of the rows, to append to an error about rounding. There is no advice
// for a kernel that needs a trend, which has no length scale, or for one with maps, which already set the
// scale.
func (b *Basis) Remedy() string {
	if b.Kernel.NeedsTrend() || b.maps != nil {
		return ""
	}
	return evidence.Remedy(b.Coordinates(), b.Points().Rows > 0)
}

// Advise adds the Remedy to an ErrNoConvergence.
func (b *Basis) Advise(err error) error {
	if !errors.Is(err, errs.ErrNoConvergence) {
		return err
	}
	return fmt.Errorf("%w%s", err, b.Remedy())
}

// ForPrediction returns the basis without the data that prediction does not need: a precomputed Gram matrix,
// or the random features of the rows, which a fit replaces with weights.
func (b *Basis) ForPrediction() *Basis {
	bare := *b
	switch {
	case b.Kernel.Kind == Precomputed:
		bare.given = tile.New[float64](b.Size(), 0)
		bare.points = &gram.Points{Rows: bare.given}
	case b.Kernel.Width() > 0:
		bare.points = &gram.Points{Rows: b.Rows()}
	}
	return &bare
}

// Subset returns the basis on the given rows, for prediction. A precomputed kernel keeps all its rows,
// because the caller supplies values against all of them.
func (b *Basis) Subset(ctx context.Context, name string, rows []int) (*Basis, error) {
	if b.Kernel.Kind == Precomputed {
		return b.ForPrediction(), nil
	}
	return b.on(ctx, name, b.given.Gather(rows))
}

// Restrict is like Subset, but for fitting, so it also cuts a precomputed matrix down to the given rows and
// columns.
func (b *Basis) Restrict(ctx context.Context, rows []int) (*Basis, error) {
	kept := b.given.Gather(rows)
	if b.Kernel.Kind == Precomputed {
		return BasisOf(ctx, b.Kernel, b.points.Name, kept.GatherCols(rows))
	}
	return b.on(ctx, b.points.Name, kept)
}

// Symmetric returns a symmetric source as a dense matrix, with both triangles filled.
func Symmetric(ctx context.Context, s tile.Source) (*mat.SymDense, error) {
	g := tile.New[float64](s.Rows, s.Cols)
	return input.OrNil(mat.NewSymDense(g.Rows, g.Data), s.Fill(ctx, "Gram matrix", g))
}
