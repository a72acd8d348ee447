package apitest

import (
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm"
)

var (
	pin     = flag.Bool("pin", false, "write the pinned files that are missing; none is ever overwritten")
	release = flag.String("release", "", "with -pin, the commit whose saved models to pin; it must be checked out")
)

// pinnedFile returns a file of testdata/saved. Under -pin, it makes a missing one.
func pinnedFile(t *testing.T, name string, content func() []byte) []byte {
	t.Helper()
	path := filepath.Join("../../testdata/saved", name)
	if _, err := os.Stat(path); *pin && os.IsNotExist(err) {
		must(0, os.MkdirAll(filepath.Dir(path), 0o755))
		must(0, os.WriteFile(path, content(), 0o644))
	}
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// wantPinned allows only the rounding by which processors differ.
func wantPinned(t *testing.T, name string, got []float64) {
	t.Helper()
	var want []float64
	data := pinnedFile(t, name+".json", func() []byte { return append(must(json.Marshal(got)), '\n') })
	if err := json.Unmarshal(data, &want); err != nil {
		t.Fatal(err)
	}
	wantMatrix(t, name, vector(got...), vector(want...), 1e-13)
}

// savedKernels is every kernel that can be saved, by its saved name.
var savedKernels = map[string]minnorm.Kernel{
	"gaussian":    minnorm.GaussianKernel{Gamma: 0.7},
	"laplace":     minnorm.LaplaceKernel{Gamma: 0.7},
	"matern":      minnorm.MaternKernel{Nu: 2.5, Gamma: 0.7},
	"linear":      minnorm.LinearKernel{},
	"exp":         minnorm.ExpKernel{Scale: 0.7},
	"polynomial":  minnorm.PolynomialKernel{Coef: []float64{1, 2, 3}},
	"cosine":      minnorm.CosineKernel{Coef: []float64{1, 2, 3}},
	"ntk":         minnorm.NTK{},
	"ntk-bias":    minnorm.NTK{Bias: true},
	"deep-ntk":    minnorm.DeepNTK{Depth: 3, WeightVariance: 1.5, BiasVariance: 0.25},
	"precomputed": minnorm.PrecomputedKernel{},
	"relu":        minnorm.ReLUKernel{},
	"metric":      must(minnorm.NewMetricKernel(minnorm.MaternKernel{}, gaussian(seeded(1), 3, 4))),

	"finite-ntk":      must(minnorm.NewFiniteNTK(6, 4, rand.NewPCG(1, 2))),
	"random-relu":     must(minnorm.NewRandomFeatures(minnorm.ReLUKernel{}, 9, 4, rand.NewPCG(1, 2))),
	"random-gaussian": must(minnorm.NewRandomFeatures(minnorm.GaussianKernel{Gamma: 0.7}, 2, 4, rand.NewPCG(1, 2))),
	"random-laplace":  must(minnorm.NewRandomFeatures(minnorm.LaplaceKernel{Gamma: 0.7}, 5, 4, rand.NewPCG(1, 2))),
}

func TestSavedKernelsPredictAsTheyDid(t *testing.T) {
	rows := matrix([]float64{1, 0, 2, -1}, []float64{0.5, 1, -1, 0}, []float64{-1, 2, 0.25, 1})
	newRows := matrix([]float64{1, 1, 0, 0.5}, []float64{-2, 0.5, 1, 0})
	targets, labels := matrix([]float64{1, 4}, []float64{-2, 0}, []float64{3, 1}), vector(1, -1, 1)
	for name, k := range savedKernels {
		x, z := rows, newRows
		if name == "precomputed" {
			x, z = product(rows, rows.T()), product(newRows, rows.T())
		}
		for kind, model := range map[string]struct{ fitted, loaded saveable }{
			"KernelInterpolant": {
				must(minnorm.NewKernelInterpolant(ctx, k, x, targets, &minnorm.InterpolantOptions{Ridge: 0.125})),
				new(minnorm.KernelInterpolant),
			},
			"KernelClassifier": {
				must(minnorm.NewKernelClassifier(ctx, k, x, labels, &minnorm.MarginOptions{Intercept: true})),
				new(minnorm.KernelClassifier),
			},
		} {
			stem, fresh := "kernels/"+kind+"."+name, must(model.fitted.MarshalBinary())
			version := ".v1.bin"
			if kind == "KernelInterpolant" && strings.HasPrefix(name, "random") {
				version = ".v2.bin"
			}
			if name == "metric" {
				version = map[string]string{"KernelInterpolant": ".v3.bin", "KernelClassifier": ".v2.bin"}[kind]
			}
			data := pinnedFile(t, stem+version, func() []byte { return fresh })
			if err := model.loaded.UnmarshalBinary(data); err != nil {
				t.Fatalf("%s: %v", stem, err)
			}
			wantPinned(t, stem, flat(must(evaluate(model.loaded, z))))
			wantPinned(t, stem, flat(must(evaluate(model.fitted, z))))
			wantNothingLost(t, stem, model.loaded, data)
			if !bytes.Contains(fresh, []byte(name)) {
				t.Errorf("%s is now saved under another name", stem)
			}
		}
	}
}

// Version 2 adds weights on the features. The fit is the cubic ((x − 2000)/10)³,
// which no coefficients on such rows could hold.
func TestSavedWeightsPredictAsTheyDid(t *testing.T) {
	k := minnorm.PolynomialKernel{Coef: []float64{1, 3, 3, 1}}
	x, y := vector(1980, 1990, 2000, 2010, 2020), vector(-8, -1, 0, 1, 8)
	fitted, loaded := must(minnorm.NewKernelInterpolant(ctx, k, x, y, nil)), new(minnorm.KernelInterpolant)
	data := pinnedFile(t, "KernelInterpolant.v2.bin", func() []byte { return must(fitted.MarshalBinary()) })
	if err := loaded.UnmarshalBinary(data); err != nil {
		t.Fatal(err)
	}
	for _, f := range []*minnorm.KernelInterpolant{fitted, loaded} {
		wantMatrix(t, "the cubic", must(f.Predict(ctx, vector(2005, 2030))), vector(0.125, 27), 1e-8)
	}
	wantNothingLost(t, "the cubic", loaded, data)
	for i := range data {
		wantError(t, new(minnorm.KernelInterpolant).UnmarshalBinary(resealed(data[:i])), minnorm.ErrEncoding)
	}
}

// On a line, the Laplace interpolant beyond the last row is that row's target times the kernel.
func TestSavedIterativeFitKeepsItsPasses(t *testing.T) {
	o := &minnorm.InterpolantOptions{Solver: minnorm.MatrixFreeSolver}
	fitted := must(minnorm.NewKernelInterpolant(
		ctx, minnorm.LaplaceKernel{Gamma: 1}, vector(0, 1, 3), vector(5, -1, 2), o))
	data := pinnedFile(t, "KernelInterpolant.iterative.v2.bin", func() []byte { return must(fitted.MarshalBinary()) })
	loaded := new(minnorm.KernelInterpolant)
	if err := loaded.UnmarshalBinary(data); err != nil {
		t.Fatal(err)
	}
	wantMatrix(t, "the tail", must(loaded.Predict(ctx, vector(4))), vector(2/math.E), 1e-12)
	wantNothingLost(t, "the iterative fit", loaded, data)
	if loaded.Passes() != 2 {
		t.Errorf("it has %d passes", loaded.Passes())
	}
}

func TestLawsDrawAsTheyDid(t *testing.T) {
	for name, law := range map[string]minnorm.Law{
		"GaussianLaw":    minnorm.GaussianLaw{},
		"UniformLaw":     minnorm.UniformLaw{},
		"RademacherLaw":  minnorm.RademacherLaw{},
		"SphereLaw":      minnorm.SphereLaw{},
		"StudentLaw.2.1": minnorm.StudentLaw{Nu: 2.1},
		"StudentLaw.7":   minnorm.StudentLaw{Nu: 7},
		"CoordinateLaw":  minnorm.CoordinateLaw{Draw: func(rng *rand.Rand) float64 { return rng.ExpFloat64() - 1 }},
	} {
		// The last rows show whether a sampler that rejects has kept in step.
		const n, d, kept = 500, 3, 4
		ends := func(m mat.Matrix) []float64 {
			all, cols := flat(m), len(flat(m))/n
			return slices.Concat(all[:kept*cols], all[(n-kept)*cols:])
		}
		regression := minnorm.RegressionModel{Law: law, Target: minnorm.Monomials{1, 2, 3}, Noise: 0.5}
		r := must(regression.Sample(n, d, rand.NewPCG(1, 2)))
		wantPinned(t, "draws/RegressionModel."+name, slices.Concat(ends(r.X), ends(r.Y), ends(r.Truth)))

		classification := minnorm.ClassificationModel{Law: law, Rho: 2, Spectrum: twoAtoms}
		c := must(classification.Sample(n, d, rand.NewPCG(1, 2)))
		wantPinned(t, "draws/ClassificationModel."+name, slices.Concat(ends(c.X), ends(c.Y), flat(c.Theta())))
	}
}

var twoAtoms = []minnorm.Atom{{Variance: 4, Signal: 1, Mass: 1}, {Variance: 0.25, Signal: -2, Mass: 2}}

func TestSamplersDrawAsTheyDid(t *testing.T) {
	a := must(minnorm.ClassificationModel{Rho: 2, Spectrum: twoAtoms}.SampleAuxiliary(30, 60, rand.NewPCG(1, 2)))
	s := must(a.Shortfall(1, 0.5, 0.25))
	wantPinned(t, "draws/SampleAuxiliary", []float64{s.F, s.D1, s.D2})
	// Only the solution shows g, and its signs do not depend on rounding.
	var signs []float64
	for _, weight := range flat(must(a.Solve(ctx, 3)).Weights) {
		signs = append(signs, minnorm.NoiselessLink(minnorm.Prox(0.01, weight)))
	}
	wantPinned(t, "draws/SampleAuxiliary.Solve", signs)

	network := must(minnorm.NewFiniteNTK(5, 2, rand.NewPCG(1, 2)))
	x := matrix([]float64{1, 0}, []float64{1, 2}, []float64{-3, 1})
	wantPinned(t, "draws/FiniteNTK", flat(must(minnorm.Gram(ctx, network, x))))
}

func TestTrialStreamsAreAsTheyWere(t *testing.T) {
	trial := func(_ context.Context, rng *rand.Rand) (map[string]float64, error) {
		return map[string]float64{"first": rng.Float64(), "second": rng.NormFloat64()}, nil
	}
	const seed = 1<<63 + 12345
	s := must(minnorm.Simulate(ctx, 4, seed, trial))
	shard := must(minnorm.SimulateShard(ctx, 9, seed, minnorm.Shard{Index: 1, Count: 3}, trial))
	late := must(minnorm.ReplayTrial(ctx, 0, 1<<30+1, trial))
	wantPinned(t, "draws/trials",
		slices.Concat(s.Values("first"), s.Values("second"), shard.Values("first"), []float64{late["first"]}))
}
