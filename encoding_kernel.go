package minnorm

import (
	"encoding"
	"fmt"
	"math"
	"slices"

	"github.com/minnorm/minnorm/internal/gram"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/wire"
)

var _ interface {
	encoding.BinaryMarshaler
	encoding.BinaryUnmarshaler
} = (*KernelInterpolant)(nil)

// A fitted model may be in use by other goroutines, so it is never overwritten.
var errNotZero = fmt.Errorf("%w: loading needs a zero value, and this one is in use; load into a new variable", ErrArgument)

// MarshalBinary saves the fit with its evidence, in a versioned, checksummed
// format that later releases will read. A caller's own kernel cannot be saved,
// and gets [ErrArgument].
func (f *KernelInterpolant) MarshalBinary() ([]byte, error) {
	w := wire.NewWriter("KernelInterpolant")
	if err := f.basis.write(w); err != nil {
		return nil, err
	}
	w.Floats(f.norms)
	w.Floats(f.coef.Data)
	w.Int(f.rank)
	w.Float(f.ridge)
	w.Float(f.residual)
	w.Float(f.condition)
	return w.Finish(), nil
}

// UnmarshalBinary loads a saved fit into a zero value. Data that are damaged,
// or from a later format, get [ErrEncoding].
func (f *KernelInterpolant) UnmarshalBinary(data []byte) error {
	if f.basis.points != nil {
		return errNotZero
	}
	r := wire.NewReader(data, "KernelInterpolant")
	saved := readBasis(r)
	loaded := KernelInterpolant{norms: r.Floats()}
	loaded.coef = readMatrix(r, len(loaded.norms), saved.rows.Rows)
	loaded.rank, loaded.ridge, loaded.residual, loaded.condition = r.Int(), r.Size(), r.Size(), r.Size()
	if len(loaded.norms) == 0 || loaded.rank > saved.rows.Rows {
		r.Fail("the fit's evidence is out of range")
	}
	var err error
	if loaded.basis, err = saved.restore(r); err == nil {
		*f = loaded
	}
	return err
}

// MarshalBinary saves the classifier, as [KernelInterpolant.MarshalBinary] does.
func (c *KernelClassifier) MarshalBinary() ([]byte, error) {
	w := wire.NewWriter("KernelClassifier")
	if err := c.basis.write(w); err != nil {
		return nil, err
	}
	w.Floats(c.coef)
	c.separation.write(w)
	return w.Finish(), nil
}

// UnmarshalBinary loads a saved classifier into a zero value.
func (c *KernelClassifier) UnmarshalBinary(data []byte) error {
	if c.basis.points != nil {
		return errNotZero
	}
	r := wire.NewReader(data, "KernelClassifier")
	saved := readBasis(r)
	loaded := KernelClassifier{coef: r.Floats(), separation: readSeparation(r)}
	kept := len(support(loaded.coef))
	if saved.rows.Cols == 0 {
		kept = len(loaded.coef)
	}
	if kept != saved.rows.Rows || len(loaded.coef) != len(loaded.dual) {
		r.Fail("the coefficients do not match the rows")
	}
	var err error
	if loaded.basis, err = saved.restore(r); err == nil {
		*c = loaded
	}
	return err
}

func readMatrix(r *wire.Reader, rows, cols int) tile.Dense {
	return tile.Dense{Rows: rows, Cols: cols, Data: r.Matrix(rows, cols), Stride: cols}
}

func (b basis) write(w *wire.Writer) error {
	if b.points == nil {
		return errZeroValue
	}
	name, parameters := describeKernel(b.kernel)
	if name == "" {
		return fmt.Errorf("%w: a kernel of type %T is code, and cannot be saved; fit its Gram matrix with PrecomputedKernel", ErrArgument, b.kernel)
	}
	w.String(name)
	w.Floats(parameters)
	w.Int(b.points.Rows.Rows)
	w.Int(b.points.Rows.Cols)
	w.Floats(b.points.Rows.Data)
	return nil
}

type savedBasis struct {
	kernel Kernel
	rows   tile.Dense
}

func readBasis(r *wire.Reader) savedBasis {
	name := r.String()
	k := describedKernel(name, r.Floats())
	if k == nil {
		r.Fail("the kernel %.40q is unknown or has the wrong parameters; upgrade minnorm", name)
	}
	n, d := r.Int(), r.Int()
	if n == 0 || (d == 0) != (name == "precomputed") {
		r.Fail("the training rows are %d×%d", n, d)
	}
	return savedBasis{k, readMatrix(r, n, d)}
}

// restore finishes the reader, and only then spends memory on preparing rows.
func (s savedBasis) restore(r *wire.Reader) (basis, error) {
	if err := r.Finish(); err != nil {
		return basis{}, err
	}
	if s.rows.Cols == 0 {
		p, err := newPlan(s.kernel, s.rows.Rows)
		return basis{p, &gram.Points{Rows: s.rows}}, err
	}
	p, err := newPlan(s.kernel, s.rows.Cols)
	var points *gram.Points
	if err == nil {
		points, err = p.reference("the training rows", s.rows)
	}
	if err != nil {
		r.Fail("the saved kernel is invalid (%v)", err)
	}
	return basis{p, points}, r.Finish()
}

// describeKernel returns a built-in kernel's saved form; of any other, no name.
func describeKernel(k Kernel) (name string, parameters []float64) {
	switch k := k.(type) {
	case GaussianKernel:
		return "gaussian", []float64{k.Gamma}
	case LaplaceKernel:
		return "laplace", []float64{k.Gamma}
	case LinearKernel:
		return "linear", nil
	case ExpKernel:
		return "exp", []float64{k.Scale}
	case PolynomialKernel:
		return "polynomial", k.Coef
	case CosineKernel:
		return "cosine", k.Coef
	case NTK:
		if k.Bias {
			return "ntk-bias", nil
		}
		return "ntk", nil
	case DeepNTK:
		return "deep-ntk", []float64{float64(k.Depth), k.WeightVariance, k.BiasVariance}
	case PrecomputedKernel:
		return "precomputed", nil
	}
	return "", nil
}

// describedKernel inverts describeKernel, or returns nil.
func describedKernel(name string, parameters []float64) Kernel {
	var p [3]float64
	copy(p[:], parameters)
	for _, k := range []Kernel{
		GaussianKernel{p[0]}, LaplaceKernel{p[0]}, LinearKernel{}, ExpKernel{p[0]},
		PolynomialKernel{parameters}, CosineKernel{parameters}, NTK{}, NTK{Bias: true},
		DeepNTK{int(min(p[0], math.MaxInt32)), p[1], p[2]}, PrecomputedKernel{},
	} {
		if known, same := describeKernel(k); known == name && slices.Equal(same, parameters) {
			return k
		}
	}
	return nil
}
