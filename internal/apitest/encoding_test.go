package apitest

import (
	"encoding"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"os"
	"reflect"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm"
)

type saveable interface {
	encoding.BinaryMarshaler
	encoding.BinaryUnmarshaler
}

// savedModels lists the files in testdata/saved, which every release must open.
// Each was fitted to the rows (1,0,1) and (0,1,1), both labelled 1, and has the
// given values at the unit vectors.
var savedModels = []struct {
	file string
	zero func() saveable
	want *mat.VecDense
}{
	{"KernelInterpolant", func() saveable { return new(minnorm.KernelInterpolant) }, vector(1.0/3, 1.0/3, 2.0/3)},
	{"KernelClassifier", func() saveable { return new(minnorm.KernelClassifier) }, vector(1.0/3, 1.0/3, 2.0/3)},
	{"MinL1Classifier", func() saveable { return new(minnorm.MinL1Classifier) }, vector(0, 0, 1)},
	{"MinL2Classifier", func() saveable { return new(minnorm.MinL2Classifier) }, vector(1.0/3, 1.0/3, 2.0/3)},
	{"MinL1Interpolant", func() saveable { return new(minnorm.MinL1Interpolant) }, vector(0, 0, 1)},
	{"MinL2Interpolant", func() saveable { return new(minnorm.MinL2Interpolant) }, vector(1.0/3, 1.0/3, 2.0/3)},
}

func evaluate(model saveable, x mat.Matrix) (mat.Matrix, error) {
	switch m := model.(type) {
	case *minnorm.KernelInterpolant:
		return m.Predict(ctx, x)
	case *minnorm.KernelClassifier:
		return m.Decision(ctx, x)
	case interface {
		Decision(mat.Matrix) (*mat.VecDense, error)
	}:
		return m.Decision(x)
	}
	return model.(interface {
		Predict(mat.Matrix) (*mat.VecDense, error)
	}).Predict(x)
}

var unitVectors = mat.NewDiagDense(3, []float64{1, 1, 1})

func readSaved(file string) []byte {
	return must(os.ReadFile("../../testdata/saved/" + file + ".v1.bin"))
}

// resealed gives altered data a valid checksum.
func resealed(data []byte) []byte {
	body := slices.Clone(data[:max(len(data)-4, 0)])
	return binary.LittleEndian.AppendUint32(body, crc32.Checksum(body, crc32.MakeTable(crc32.Castagnoli)))
}

func TestSavedFilesOpenWhole(t *testing.T) {
	for _, saved := range savedModels {
		data, model := readSaved(saved.file), saved.zero()
		if err := model.UnmarshalBinary(data); err != nil {
			t.Fatal(err)
		}
		wantMatrix(t, saved.file, must(evaluate(model, unitVectors)), saved.want, 1e-12)
		wantNothingLost(t, saved.file, model, data)
		wantError(t, model.UnmarshalBinary(data), minnorm.ErrArgument, "zero value")
	}
}

func TestDamagedFilesAreRefused(t *testing.T) {
	for _, saved := range savedModels {
		data := readSaved(saved.file)
		for i := range data {
			altered := slices.Clone(data)
			altered[i] ^= 0x10
			wantError(t, saved.zero().UnmarshalBinary(altered), minnorm.ErrEncoding)
			wantError(t, saved.zero().UnmarshalBinary(data[:i]), minnorm.ErrEncoding)
			wantError(t, saved.zero().UnmarshalBinary(resealed(data[:i])), minnorm.ErrEncoding)
		}
		later := slices.Clone(data)
		later[8] = 99
		wantError(t, saved.zero().UnmarshalBinary(resealed(later)), minnorm.ErrEncoding, "version 99", "upgrade")

		// Whichever field claims a huge size, nothing of that size is allocated.
		bytes := allocated(func() {
			for i := range len(data) - 12 {
				claim := slices.Clone(data)
				binary.LittleEndian.PutUint64(claim[i:], 1<<28)
				_ = saved.zero().UnmarshalBinary(resealed(claim)) // a number may have changed, and nothing else
			}
		})
		if bytes > 4<<20 {
			t.Errorf("%s: false sizes cost %.0f bytes", saved.file, bytes)
		}
	}
}

func TestInterpolantsSurviveSaving(t *testing.T) {
	rng := seeded(1)
	x, y, z := gaussian(rng, 12, 5), gaussian(rng, 12, 2), gaussian(rng, 4, 5)
	check := func(k minnorm.Kernel, x, z mat.Matrix) {
		f := must(minnorm.NewKernelInterpolant(ctx, k, x, y, &minnorm.InterpolantOptions{Ridge: 0.01}))
		data, err := f.MarshalBinary()
		switch k.(type) {
		case minnorm.KernelFunc, minnorm.InnerProductKernel, embedding:
			wantError(t, err, minnorm.ErrArgument, "cannot be saved")
			return
		}
		var loaded minnorm.KernelInterpolant
		if err := errors.Join(err, loaded.UnmarshalBinary(data)); err != nil {
			t.Fatal(err)
		}
		clear(data)
		wantMatrix(t, fmt.Sprintf("%T", k), must(loaded.Predict(ctx, z)), must(f.Predict(ctx, z)), 0)
		evidence := func(f *minnorm.KernelInterpolant) string {
			return fmt.Sprint(f.Norms(), f.Rank(), f.Ridge(), f.Residual(), f.Condition())
		}
		if evidence(&loaded) != evidence(f) {
			t.Errorf("%T: the evidence %s came back as %s", k, evidence(f), evidence(&loaded))
		}
	}
	for _, d := range definitions {
		check(d.kernel, x, z)
	}
	check(minnorm.PrecomputedKernel{}, product(x, x.T()), product(z, x.T()))
}

func TestProgramsSurviveSaving(t *testing.T) {
	x, y, o := gaussian(seeded(2), 20, 30), randomLabels(2, 20), &minnorm.MarginOptions{Intercept: true}
	for i, model := range []saveable{
		must(minnorm.NewKernelClassifier(ctx, minnorm.NTK{}, x, y, o)),
		must(minnorm.NewMinL1Classifier(ctx, x, y, o)), must(minnorm.NewMinL2Classifier(ctx, x, y, o)),
		must(minnorm.NewMinL1Interpolant(ctx, x, y, nil)), must(minnorm.NewMinL2Interpolant(ctx, x, y, nil)),
	} {
		data, loaded := must(model.MarshalBinary()), savedModels[i+1].zero()
		if err := loaded.UnmarshalBinary(data); err != nil {
			t.Fatal(err)
		}
		wantMatrix(t, savedModels[i+1].file, must(evaluate(loaded, x)), must(evaluate(model, x)), 0)
		if _, holdsCode := model.(*minnorm.KernelClassifier); !holdsCode && !reflect.DeepEqual(loaded, model) {
			t.Errorf("%+v came back as %+v", model, loaded)
		}
		wantError(t, savedModels[i].zero().UnmarshalBinary(data), minnorm.ErrEncoding, savedModels[i+1].file)
	}
}

// FuzzUnmarshalModel reseals its input, so that the fuzzer gets past the checksum.
func FuzzUnmarshalModel(f *testing.F) {
	for _, saved := range savedModels {
		f.Add(readSaved(saved.file))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		data = resealed(data)
		for _, saved := range savedModels {
			model := saved.zero()
			if err := model.UnmarshalBinary(data); err != nil {
				wantError(t, err, minnorm.ErrEncoding)
				continue
			}
			wantNothingLost(t, saved.file, model, data)
			if values, err := evaluate(model, unitVectors); err == nil && math.IsNaN(mat.Norm(values, 1)) {
				t.Errorf("%s predicts NaN", saved.file)
			}
		}
	})
}
