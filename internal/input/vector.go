package input

import (
	"cmp"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/vec"
)

// Len returns the length of a row or column vector.
func Len(name string, v mat.Vector) (int, error) {
	rows, cols, err := Dims(name, v)
	return max(rows, cols), err
}

// DimsWithVector returns the size of x, for each row of which y must have an entry.
func DimsWithVector(x mat.Matrix, y mat.Vector) (rows, cols int, err error) {
	rows, cols, err = Dims("x", x)
	length, yErr := Len("y", y)
	if err := cmp.Or(err, yErr); err != nil {
		return 0, 0, err
	}
	if length != rows {
		return 0, 0, fmt.Errorf("%w: y has %d entries and x has %d rows; each observation needs one in both",
			errs.ErrShape, length, rows)
	}
	return rows, cols, nil
}

// Vector returns a copy of a vector whose length has been checked. It must be finite.
func Vector(name string, v mat.Vector) ([]float64, error) {
	entries := vec.Generate(v.Len(), v.AtVec)
	if i := simd.FirstNotFinite(entries); i >= 0 {
		return nil, fmt.Errorf("%w: %s has %v in row %d; drop or replace it", errs.ErrNotFinite, name, entries[i], i)
	}
	return entries, nil
}

// VectorOf is Vector for one that must have the given length.
func VectorOf(name string, v mat.Vector, want int) ([]float64, error) {
	if err := requireLen(name, v, want); err != nil {
		return nil, err
	}
	return Vector(name, v)
}

func requireLen(name string, v mat.Vector, want int) error {
	length, err := Len(name, v)
	if err == nil && length != want {
		return fmt.Errorf("%w: %s has %d entries, and needs %d", errs.ErrShape, name, length, want)
	}
	return err
}

// Labels is Vector for the labels of a classifier.
func Labels(y mat.Vector, intercept bool) ([]float64, error) {
	labels, err := Vector("y", y)
	return labels, cmp.Or(err, CheckLabels(labels, intercept && err == nil))
}

// CheckLabels checks that y is ±1, and has both if there is to be an intercept.
func CheckLabels(y []float64, intercept bool) error {
	for i, label := range y {
		if label != 1 && label != -1 {
			return fmt.Errorf("%w: y has %v in row %d, and labels are ±1; code the classes as +1 and −1",
				errs.ErrArgument, label, i)
		}
	}
	if intercept && !slices.Contains(y, -y[0]) {
		return fmt.Errorf("%w: every label in y is %v, so an intercept alone has an infinite margin; "+
			"give both classes, or drop Intercept", errs.ErrArgument, y[0])
	}
	return nil
}

// Variances reads the diagonal of a covariance.
func Variances(v mat.Vector) ([]float64, error) {
	if _, err := Len("variances", v); err != nil {
		return nil, err
	}
	variances, err := Vector("variances", v)
	if err != nil {
		return nil, err
	}
	for j, variance := range variances {
		if variance <= 0 {
			return nil, Positive(fmt.Sprintf("variances[%d]", j), variance)
		}
	}
	return variances, nil
}
