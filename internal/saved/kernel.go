package saved

import (
	"context"
	"fmt"
	"slices"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/kern"
	"github.com/minnorm/minnorm/internal/metric"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/poly"
	"github.com/minnorm/minnorm/internal/program"
	"github.com/minnorm/minnorm/internal/ridge"
	"github.com/minnorm/minnorm/internal/smoother"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/trend"
	"github.com/minnorm/minnorm/internal/vec"
	"github.com/minnorm/minnorm/internal/wire"
)

var KernelInterpolant = Model[ridge.Fit]{
	format: kernelInterpolant,
	isZero: func(f ridge.Fit) bool { return f.Basis == nil },
	write:  writeFit,
	read:   func(r *wire.Reader) ridge.Fit { return readFit(r, r.Version) },
}

func writeFit(w *wire.Writer, f ridge.Fit) error {
	if err := writeBasis(w, f.Basis); err != nil {
		return err
	}
	w.Floats(f.Norms)
	w.Floats(f.Coef.Data)
	w.Int(f.Rank)
	w.Float(f.Ridge)
	w.Float(f.Residual)
	w.Float(f.Condition)
	w.Floats(f.Weights.Data)
	w.Int(f.Passes)
	writeTrend(w, f.Trend)
	pieces := input.OrZero(f.Pieces)
	w.Floats(pieces.Knots)
	w.Floats(pieces.Values.Data)
	w.Floats(pieces.Slopes.Data)
	w.Int(f.Order)
	return nil
}

// readFit reads a KernelInterpolant of the given version, which must be the last thing in the file.
func readFit(r *wire.Reader, version int) (f ridge.Fit) {
	k, rows := readBasis(r)
	f.Norms = r.Floats()
	f.Coef = readMatrix(r, len(f.Norms), rows.Rows)
	f.Rank = r.Int()
	f.Ridge = r.Size()
	f.Residual = r.Size()
	f.Condition = r.Size()
	if len(f.Norms) == 0 || f.Rank > rows.Rows {
		r.Fail("the fit has no targets, or its rank exceeds its number of rows")
	}
	var weights []float64
	if version >= 2 {
		weights = r.Floats()
		f.Passes = r.Int()
	}
	if version >= 3 {
		f.Trend = readTrend(r, len(f.Norms), rows)
	}
	if version >= 4 {
		f.Pieces = readPieces(r, k, rows.Cols, len(f.Norms))
		f.Order = r.Int()
	}
	f.Basis = restoreBasis(r, k, rows, len(weights) > 0)
	if f.Basis != nil && f.Order > 0 {
		if _, serves := k.Rough(rows.Cols); !serves || f.Order < ridge.LeastOrder || f.Order > ridge.HighestOrder {
			r.Fail("the multipole order %d does not suit the kernel", f.Order)
		}
	}
	if f.Basis != nil && len(weights) > 0 {
		f.Features, f.Weights = restoreWeights(r, f.Basis, len(f.Norms), weights)
	}
	return f
}

func readPieces(r *wire.Reader, k kern.Kernel, cols, targets int) *smoother.Pieces {
	knots, values, slopes := r.Floats(), r.Floats(), r.Floats()
	count := len(knots)
	if count+len(values)+len(slopes) == 0 {
		return nil
	}
	if count == 0 || len(values) != targets*count || len(slopes) != k.Power()/2*len(values) ||
		cols != 1 || !slices.IsSorted(knots) {
		r.Fail("the spline's pieces do not match its knots")
		return nil
	}
	return &smoother.Pieces{
		Knots:  knots,
		Values: tile.Dense{Rows: targets, Cols: count, Data: values, Stride: count},
		Slopes: tile.Dense{Rows: len(slopes) / count, Cols: count, Data: slopes, Stride: count},
	}
}

// writeTrend writes a polynomial trend. An absent trend is written as one with no coefficients.
func writeTrend(w *wire.Writer, f trend.Fit) {
	if f.Polynomials == nil {
		f.Polynomials = new(trend.Polynomials)
	}
	w.Int(f.Degree)
	w.Floats(f.Centre)
	w.Floats(f.Scale)
	w.Floats(f.Coef.Data)
}

func readTrend(r *wire.Reader, targets int, rows tile.Dense) trend.Fit {
	degree := r.Int()
	centre := r.Floats()
	scale := r.Floats()
	coef := r.Floats()
	if degree+len(centre)+len(scale)+len(coef) == 0 {
		return trend.Fit{}
	}
	cols := min(degree, 1) * rows.Cols
	sound := degree <= trend.HighestDegree && len(centre) == cols && len(scale) == cols && !slices.Contains(scale, 0)
	if sound && (degree == 0 || cols > 0) && targets > 0 && len(coef)%targets == 0 {
		if count, ok := poly.Count(cols, degree); ok && count == len(coef)/targets {
			matrix := tile.Dense{Rows: targets, Cols: count, Data: coef, Stride: count}
			return trend.Fit{Polynomials: trend.New(degree, centre, scale), Coef: matrix}
		}
	}
	r.Fail("the trend does not match the rows")
	return trend.Fit{}
}

func restoreWeights(r *wire.Reader, b *kern.Basis, targets int, weights []float64) (*kern.Features, tile.Dense) {
	features, count := b.Features(), len(weights)/targets
	if features == nil || len(weights) != targets*len(features.Weights) {
		r.Fail("the weights do not match the kernel's features")
		return nil, tile.Dense{}
	}
	return features, tile.Dense{Rows: targets, Cols: count, Data: weights, Stride: count}
}

var KernelClassifier = Model[program.KernelSolution]{
	format: kernelClassifier,
	isZero: func(s program.KernelSolution) bool { return s.Basis == nil },
	write: func(w *wire.Writer, s program.KernelSolution) error {
		if err := writeBasis(w, s.Basis); err != nil {
			return err
		}
		w.Floats(s.Weights)
		writeSeparation(w, s.Solution)
		w.Floats(s.FeatureWeights)
		return nil
	},
	read: func(r *wire.Reader) (s program.KernelSolution) {
		k, rows := readBasis(r)
		s.Weights = r.Floats()
		readSeparation(r, &s.Solution)
		if s.Q = 2; r.Version >= 2 {
			s.FeatureWeights = r.Floats()
		}
		kept, byFeatures := len(vec.Support(s.Weights)), len(s.FeatureWeights) > 0
		if !k.HasCoordinates() || byFeatures {
			kept = len(s.Weights)
		}
		if kept != rows.Rows || len(s.Weights) != len(s.Dual) {
			r.Fail("the coefficients do not match the rows")
		}
		if s.Basis = restoreBasis(r, k, rows, byFeatures); s.Basis != nil && byFeatures {
			s.Features, _ = restoreWeights(r, s.Basis, 1, s.FeatureWeights)
		}
		return s
	},
}

func writeBasis(w *wire.Writer, b *kern.Basis) error {
	if b.Kernel.Kind.Name == "" {
		return fmt.Errorf("%w: a kernel of type %T is code, and cannot be saved; "+
			"fit its Gram matrix with PrecomputedKernel", errs.ErrArgument, b.Kernel.Given)
	}
	for _, m := range b.Kernel.Maps {
		w.String(mapName)
		writeMap(w, m)
	}
	w.String(b.Kernel.Kind.Name)
	w.Floats(b.Kernel.Parameters)
	w.Int(b.Given().Rows)
	w.Int(b.Given().Cols)
	w.Floats(b.Given().Data)
	if layer := b.Kernel.Layer; b.Kernel.Kind.HasLayer {
		w.Int(layer.Hidden.Rows)
		w.Floats(layer.Hidden.Data)
		w.Floats(layer.Each)
	}
	return nil
}

func readBasis(r *wire.Reader) (kern.Kernel, tile.Dense) {
	var maps metric.Chain
	name := r.String()
	for ; name == mapName; name = r.String() {
		m := readMap(r)
		if maps.Dims(m.Cols()) != m.Cols() {
			r.Fail("one metric does not match the next")
		}
		maps = append(maps, m)
	}
	k, known := kern.Named(name, r.Floats())
	k.Maps = maps
	if !known {
		r.Fail("the kernel %.40q is unknown or has the wrong parameters; upgrade minnorm", name)
	}
	n := r.Int()
	d := r.Int()
	if n == 0 || (d > 0) != k.HasCoordinates() || d == 0 && maps != nil {
		r.Fail("the training rows are %d×%d", n, d)
	}
	rows := readMatrix(r, n, d)
	if known && k.Kind.HasLayer {
		width, cols := r.Int(), maps.Dims(d)
		if k.Kind == kern.Trained && k.Units().Bias {
			cols++
		}
		k.Layer.Hidden = readMatrix(r, width, cols)
		k.Layer.Each = r.Floats()
	}
	return k, rows
}

// restoreBasis checks that the whole file was valid, and only then allocates memory to prepare the rows.
func restoreBasis(r *wire.Reader, k kern.Kernel, rows tile.Dense, byFeatures bool) *kern.Basis {
	if r.Finish() != nil {
		return nil
	}
	// Mapped rows and random features may take far more room than the file that gives them.
	restore, bytes := kern.BasisOf, k.Maps.Bytes(rows.Rows)
	if byFeatures {
		restore = kern.BareBasis
	} else if k.Width() > 0 && k.Check(rows.Cols) == nil {
		bytes = k.BasisBytes(rows.Rows, rows.Cols)
	}
	var b *kern.Basis
	err := par.ClaimDefault("the saved kernel on its rows", bytes)
	if err == nil {
		b, err = restore(context.Background(), k, "the training rows", rows)
	}
	if err != nil {
		r.Fail("the saved kernel is invalid (%v)", err)
	}
	return b
}

func readMatrix(r *wire.Reader, rows, cols int) tile.Dense {
	return tile.Dense{Rows: rows, Cols: cols, Data: r.Matrix(rows, cols), Stride: cols}
}
