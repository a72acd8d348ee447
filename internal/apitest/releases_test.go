package apitest

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm"
)

// A release is pinned by a folder of testdata/saved/releases, named for its commit. Each model
// there was saved by that release, beside a record of all that the release could tell of it.

var (
	releaseRows = matrix(
		[]float64{1, 0, 2}, []float64{0.5, 1, -1}, []float64{-1, 2, 0.25},
		[]float64{2, -1, 1}, []float64{0, 3, 1.5}, []float64{1.5, 1, -2})
	releaseNewRows = matrix([]float64{1, 1, 0}, []float64{-2, 0.5, 1})
)

// releaseModels has a model for each way in which one can be saved. A name starts with the type.
func releaseModels() map[string]saveable {
	x, y, labels := releaseRows, vector(1, -2, 3, 0.5, 4, -1), vector(1, -1, 1, -1, 1, -1)
	wide, wideY := x.Slice(0, 2, 0, 3), y.SliceVec(0, 2)
	years := generate(6, 3, func(i, j int) float64 { return 2000 + x.At(i, j) })
	quadratic := minnorm.PolynomialKernel{Coef: []float64{1, 2, 1}}
	kernelFit := func(k minnorm.Kernel, x mat.Matrix, o options) saveable {
		return must(minnorm.NewKernelInterpolant(ctx, k, x, y, &o))
	}
	soft := &minnorm.MarginOptions{Cost: 0.5, Intercept: true}
	penalised := &minnorm.PursuitOptions{Penalty: 0.5, Intercept: true}
	stumps := must(minnorm.NewStumps(ctx, x))
	return map[string]saveable{
		"KernelInterpolant.plain":     kernelFit(minnorm.MaternKernel{}, x, options{}),
		"KernelInterpolant.iterative": kernelFit(minnorm.LaplaceKernel{}, x, options{Solver: minnorm.IterativeSolver}),
		"KernelInterpolant.monomials": kernelFit(quadratic, years, options{Ridge: 0.01}),
		"KernelInterpolant.intercept": kernelFit(minnorm.GaussianKernel{}, x, options{Intercept: true}),
		"KernelInterpolant.spline":    kernelFit(minnorm.SplineKernel{}, x, options{}),
		"KernelInterpolant.weighted": kernelFit(minnorm.NTK{}, x,
			options{Ridge: 0.1, Degree: 1, RowWeights: vector(1, 2, 0, 1, 3, 1)}),
		"KernelClassifier.hard":      must(minnorm.NewKernelClassifier(ctx, quadratic, x, labels, nil)),
		"KernelClassifier.soft":      must(minnorm.NewKernelClassifier(ctx, minnorm.LinearKernel{}, x, labels, soft)),
		"MinL1Classifier.soft":       must(minnorm.NewMinL1Classifier(ctx, x, labels, soft)),
		"MinL2Classifier.soft":       must(minnorm.NewMinL2Classifier(ctx, x, labels, soft)),
		"MinLqClassifier.soft":       must(minnorm.NewMinLqClassifier(ctx, 1.5, x, labels, soft)),
		"MinL1Interpolant.plain":     must(minnorm.NewMinL1Interpolant(ctx, wide, wideY, nil)),
		"MinL1Interpolant.lasso":     must(minnorm.NewMinL1Interpolant(ctx, x, y, penalised)),
		"MinL2Interpolant.plain":     must(minnorm.NewMinL2Interpolant(ctx, wide, wideY, nil)),
		"MinL2Interpolant.intercept": must(minnorm.NewMinL2Interpolant(ctx, x, y, &options{Ridge: 1, Intercept: true})),
		"MinLqInterpolant.infinity":  must(minnorm.NewMinLqInterpolant(ctx, math.Inf(1), wide, wideY, nil)),
		"MinLqInterpolant.penalised": must(minnorm.NewMinLqInterpolant(ctx, 3, x, y, penalised)),
		"Ensemble.exact": must(stumps.Ensemble(
			must(minnorm.NewMinL1Classifier(ctx, stumps, labels, nil)).Weights())),
	}
}

// A portrait is what a model's accessors return, by their names, and its values on new rows.
type portrait struct {
	Accessors map[string]string
	Values    []float64
}

func portraitOf(model saveable) portrait {
	p, value := portrait{Accessors: map[string]string{}}, reflect.ValueOf(model)
	for i := range value.NumMethod() {
		name, method := value.Type().Method(i).Name, value.Method(i)
		if method.Type().NumIn() > 0 || strings.HasPrefix(name, "Marshal") {
			continue
		}
		var results []string
		for _, result := range method.Call(nil) {
			if m, ok := result.Interface().(mat.Matrix); ok && !result.IsNil() {
				result = reflect.ValueOf(flat(m))
			}
			results = append(results, fmt.Sprint(result))
		}
		p.Accessors[name] = strings.Join(results, " ")
	}
	p.Values = flat(must(evaluate(model, releaseNewRows)))
	return p
}

func zeroLike(model saveable) saveable {
	return reflect.New(reflect.TypeOf(model).Elem()).Interface().(saveable)
}

func savedVersion(data []byte) uint64 { return binary.LittleEndian.Uint64(data[8:]) }

// wantNothingLost checks that a loaded model is saved again with every field of its file. A later
// version of a format only adds fields, after those of the earlier ones.
func wantNothingLost(t *testing.T, name string, loaded saveable, file []byte) {
	t.Helper()
	const header, checksum = 16, 4
	again := must(loaded.MarshalBinary())
	if !bytes.HasPrefix(again[header:], file[header:len(file)-checksum]) ||
		savedVersion(again) == savedVersion(file) && !bytes.Equal(again, file) {
		t.Errorf("%s is saved again differently", name)
	}
	reloaded := zeroLike(loaded)
	if err := reloaded.UnmarshalBinary(again); err != nil || !bytes.Equal(must(reloaded.MarshalBinary()), again) {
		t.Errorf("%s does not survive being saved again; the error is %v", name, err)
	}
}

func TestEachReleasesModelsOpenWhole(t *testing.T) {
	const folder = "../../testdata/saved/releases"
	zeros := map[string]saveable{}
	for name, model := range releaseModels() {
		kind, _, _ := strings.Cut(name, ".")
		if zeros[kind] = model; *release != "" {
			data := must(model.MarshalBinary())
			stem := fmt.Sprintf("releases/%s/%s.v%d", *release, name, savedVersion(data))
			pinnedFile(t, stem+".bin", func() []byte { return data })
			pinnedFile(t, stem+".json", func() []byte { return append(must(json.Marshal(portraitOf(model))), '\n') })
		}
	}
	files := must(filepath.Glob(folder + "/*/*.bin"))
	if len(files) == 0 {
		t.Fatal("no release is pinned")
	}
	for _, file := range files {
		kind, _, _ := strings.Cut(filepath.Base(file), ".")
		var want portrait
		must(0, json.Unmarshal(must(os.ReadFile(strings.TrimSuffix(file, "bin")+"json")), &want))
		data, model := must(os.ReadFile(file)), zeroLike(zeros[kind])
		if err := model.UnmarshalBinary(data); err != nil {
			t.Fatalf("%s: %v", file, err)
		}
		got := portraitOf(model)
		for name, value := range want.Accessors {
			// Trend is computed from what is saved, and so differs between processors. Values covers it.
			if got.Accessors[name] != value && name != "Trend" {
				t.Errorf("%s: %s was %s, and is now %s", file, name, value, got.Accessors[name])
			}
		}
		wantMatrix(t, file, vector(got.Values...), vector(want.Values...), 1e-12)
		wantNothingLost(t, file, model, data)
	}
}
