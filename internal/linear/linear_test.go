package linear

import (
	"errors"
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/errs"
)

func TestApplyAcrossBatches(t *testing.T) {
	x := mat.NewDense(130, 2, nil)
	for i := range 130 {
		x.SetRow(i, []float64{float64(i), 1})
	}
	values, err1 := Apply([]float64{2, -100}, -28, x)
	labels, err2 := Signs(Apply([]float64{2, -100}, -28, x))
	if err1 != nil || err2 != nil {
		t.Fatal(err1, err2)
	}
	for i := range 130 {
		if want := float64(2*i - 128); values.AtVec(i) != want || labels.AtVec(i) != math.Copysign(1, want) {
			t.Errorf("row %d is %v, labelled %v", i, values.AtVec(i), labels.AtVec(i))
		}
	}
	if _, err := Apply([]float64{1e307, 0}, 0, x); !errors.Is(err, errs.ErrNotFinite) {
		t.Errorf("an overflow gives %v", err)
	}
}
