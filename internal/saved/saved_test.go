package saved

import (
	"errors"
	"testing"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/ridge"
	"github.com/minnorm/minnorm/internal/wire"
)

// interpolantFile follows docs/formats.md, with two rows of one column.
func interpolantFile(kernel string, parameters, coef []float64, rank int) []byte {
	w := wire.NewWriter(wire.Format{Kind: "KernelInterpolant", Version: 1})
	w.String(kernel)
	w.Floats(parameters)
	w.Int(2)
	w.Int(1)
	w.Floats([]float64{1, 3})
	w.Floats([]float64{7})
	w.Floats(coef)
	w.Int(rank)
	w.Float(0.25)
	w.Float(0.5)
	w.Float(8)
	return w.Finish()
}

func TestFieldsStandWhereTheManualSays(t *testing.T) {
	var f ridge.Fit
	if err := KernelInterpolant.Load(&f, interpolantFile("exp", []float64{2}, []float64{5, 6}, 2)); err != nil {
		t.Fatal(err)
	}
	if f.Basis.Rows().Data[1] != 3 || f.Norms[0] != 7 || f.Coef.Data[1] != 6 || f.Rank != 2 ||
		f.Ridge != 0.25 || f.Residual != 0.5 || f.Condition != 8 {
		t.Errorf("got %+v", f)
	}
}

func TestFieldsThatDisagreeLoadNothing(t *testing.T) {
	for name, data := range map[string][]byte{
		"an unknown kernel":  interpolantFile("other", nil, []float64{5, 6}, 2),
		"a missing scale":    interpolantFile("exp", nil, []float64{5, 6}, 2),
		"a negative scale":   interpolantFile("exp", []float64{-2}, []float64{5, 6}, 2),
		"rows of no kernel":  interpolantFile("precomputed", nil, []float64{5, 6}, 2),
		"one coefficient":    interpolantFile("linear", nil, []float64{5}, 2),
		"a rank beyond them": interpolantFile("linear", nil, []float64{5, 6}, 3),
	} {
		var f ridge.Fit
		if err := KernelInterpolant.Load(&f, data); !errors.Is(err, errs.ErrEncoding) || f.Norms != nil {
			t.Errorf("%s: got %+v and %v", name, f, err)
		}
	}
}
