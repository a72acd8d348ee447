package minnorm_test

import (
	"bytes"
	"encoding"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"os"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm"
)

type saveable interface {
	encoding.BinaryMarshaler
	encoding.BinaryUnmarshaler
}

// savedModels lists the files in testdata/saved, which every release must open,
// with what each predicts at the unit vectors.
var savedModels = []struct {
	file    string
	zero    func() saveable
	predict func(model saveable, x mat.Matrix) (mat.Matrix, error)
	want    *mat.VecDense
}{
	{
		"KernelInterpolant", func() saveable { return new(minnorm.KernelInterpolant) },
		func(m saveable, x mat.Matrix) (mat.Matrix, error) {
			return m.(*minnorm.KernelInterpolant).Predict(ctx, x)
		},
		vector(1.0/3, 1.0/3, 2.0/3),
	},
}

var unitVectors = mat.NewDiagDense(3, []float64{1, 1, 1})

func readSaved(file string) []byte { return must(os.ReadFile("testdata/saved/" + file + ".v1.bin")) }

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
		wantMatrix(t, saved.file, must(saved.predict(model, unitVectors)), saved.want, 1e-12)
		if !bytes.Equal(must(model.MarshalBinary()), data) {
			t.Errorf("%s is saved again differently", saved.file)
		}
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
		later[8] = 2
		wantError(t, saved.zero().UnmarshalBinary(resealed(later)), minnorm.ErrEncoding, "version 2", "upgrade")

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

// FuzzUnmarshal reseals its input, so that the fuzzer gets past the checksum.
func FuzzUnmarshal(f *testing.F) {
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
			if !bytes.Equal(must(model.MarshalBinary()), data) {
				t.Errorf("%s is saved again differently", saved.file)
			}
			if values, err := saved.predict(model, unitVectors); err == nil && math.IsNaN(mat.Norm(values, 1)) {
				t.Errorf("%s predicts NaN", saved.file)
			}
		}
	})
}
