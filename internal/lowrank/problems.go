package lowrank

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/evidence"
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/qr"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/vec"
)

// Options are package minnorm's NuclearOptions, checked and with their defaults.
type Options struct{ Tol, Penalty float64 }

// Complete fits a matrix to count observed entries. It reads them through at, after checking the memory
// limit.
func Complete(ctx context.Context, rows, cols, count int, at func(i int) Entry, o Options) (Fit, error) {
	const entryBytes, lineBytes = 136, 16
	if max(rows, cols, count) >= math.MaxInt32 {
		return Fit{}, fmt.Errorf("%w: the rows, the columns and the entries must each be fewer than %d",
			errs.ErrTooLarge, math.MaxInt32)
	}
	p := problem{held: entryBytes*float64(count) + lineBytes*(float64(rows)+float64(cols))}
	what := fmt.Sprintf("a %d×%d matrix with %d entries", rows, cols, count)
	if err := par.Claim(ctx, what, p.held+factorBytes(rows, cols, 4)); err != nil {
		return Fit{}, err
	}
	entries, err := place(rows, cols, count, at)
	if err != nil {
		return Fit{}, err
	}
	p.a = newCompletion(max(rows, cols), min(rows, cols), entries)
	p.Y = vec.Map(entries, func(e placed) float64 { return e.value })
	for i, e := range entries[1:] {
		if before := entries[i]; e.row == before.row && e.col == before.col {
			given := at(int(e.number))
			return Fit{}, fmt.Errorf("%w: entries[%d] repeats entries[%d], at row %d and column %d; "+
				"give their mean once", errs.ErrArgument, e.number, before.number, given.Row, given.Col)
		}
	}
	unit := p.normalise(o, 1)
	f, err := p.solve(ctx)
	if err != nil {
		return Fit{}, err
	}
	dual := make([]float64, count)
	for i, e := range entries {
		dual[e.number] = f.Dual[i]
	}
	if f.Dual = dual; cols > rows {
		f.Left, f.Right = f.Right, f.Left
	}
	return f.scaled(unit, 1)
}

// place checks the entries, and transposes a matrix that has more columns than rows.
func place(rows, cols, count int, at func(i int) Entry) ([]placed, error) {
	entries := make([]placed, count)
	for i := range entries {
		e := at(i)
		if e.Row < 0 || e.Row >= rows || e.Col < 0 || e.Col >= cols {
			return nil, fmt.Errorf("%w: entries[%d] is at row %d and column %d, outside a %d×%d matrix; "+
				"both count from 0", errs.ErrArgument, i, e.Row, e.Col, rows, cols)
		}
		if !input.IsFinite(e.Value) {
			return nil, fmt.Errorf("%w: entries[%d], at row %d and column %d, is %v; "+
				"leave out the entries that are unknown", errs.ErrNotFinite, i, e.Row, e.Col, e.Value)
		}
		if cols > rows {
			e.Row, e.Col = e.Col, e.Row
		}
		entries[i] = placed{row: int32(e.Row), col: int32(e.Col), number: int32(i), value: e.Value}
	}
	return entries, nil
}

// Sense fits a matrix to its inner products with the rows of x.
func Sense(ctx context.Context, rows, cols int, x mat.Matrix, y mat.Vector, o Options) (Fit, error) {
	n, width := x.Dims()
	p := problem{held: 3*par.MatrixBytes(n+8, width+8) + qr.Bytes(ctx, width, n)}
	if err := par.Claim(ctx, fmt.Sprintf("%d measurements of a %d×%d matrix", n, rows, cols), p.held); err != nil {
		return Fit{}, err
	}
	measurements, err := input.Own(ctx, "x", x)
	if err == nil {
		p.Y, err = input.Vector("y", y)
	}
	if err != nil {
		return Fit{}, err
	}
	size := simd.Normalise(measurements.Data)
	p.a = newSensing(rows, cols, measurements)
	unit := p.normalise(o, size)
	switch {
	case simd.Largest(p.Y) == 0:
	case o.Penalty == 0:
		p, err = p.whitened(ctx, measurements)
	default:
		p, err = p.onPrincipalAxes(ctx, measurements)
	}
	if err != nil {
		return Fit{}, err
	}
	f, err := p.solve(ctx)
	if err != nil {
		return Fit{}, err
	}
	return f.scaled(unit, size)
}

// normalise divides the targets by their largest magnitude, which it returns, and scales the Penalty to
// match. size is the factor by which the measurement matrices have already been divided.
func (p *problem) normalise(o Options, size float64) float64 {
	unit := cmp.Or(simd.Largest(p.Y), 1)
	p.Y = vec.Map(p.Y, func(v float64) float64 { return v / unit })
	if p.Tol, p.Penalty = o.Tol, 0; o.Penalty > 0 {
		p.Penalty = min(max(o.Penalty/unit/size, 1e-150), 1e150)
	}
	return unit
}

// scaled undoes normalise.
func (f Fit) scaled(unit, size float64) (Fit, error) {
	underflows := evidence.Underflows(f.Values, unit/size)
	floats.Scale(unit/size, f.Values)
	floats.Scale(1/size, f.Dual)
	if underflows || !input.IsFinite(floats.Sum(f.Values)) || simd.FirstNotFinite(f.Dual) >= 0 {
		return Fit{}, fmt.Errorf("%w: the matrix overflows or underflows; rescale the data", errs.ErrNotFinite)
	}
	return f, nil
}

// factorBytes is what the factors take at a given rank, with all the copies that a round makes.
func factorBytes(rows, cols, rank int) float64 {
	const copies = 2*pairsKept + 12
	return copies * (par.MatrixBytes(rows, rank) + par.MatrixBytes(cols, rank))
}
