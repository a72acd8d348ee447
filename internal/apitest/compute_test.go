package apitest

import (
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm"
)

// A longCall does work in several stages, and returns something to compare.
type longCall func(ctx context.Context) (mat.Matrix, error)

func fitAndPredict(k minnorm.Kernel) longCall {
	rng := seeded(1)
	x, y := gaussian(rng, 260, 12), gaussian(rng, 260, 4)
	return func(ctx context.Context) (mat.Matrix, error) {
		f, err := minnorm.NewKernelInterpolant(ctx, k, x, y, leastSquares)
		if err != nil {
			return nil, err
		}
		return f.Predict(ctx, x)
	}
}

var longCalls = map[string]longCall{
	"a fit":              fitAndPredict(minnorm.LaplaceKernel{}),
	"a singular fit":     fitAndPredict(minnorm.PolynomialKernel{Coef: []float64{1, 1, 1}}),
	"a stored iteration": iterateAndPredict(minnorm.IterativeSolver),
	"a matrix-free fit":  iterateAndPredict(minnorm.MatrixFreeSolver),
	"a fit on few features": fitAndPredict(must(minnorm.NewRandomFeatures(
		minnorm.GaussianKernel{}, 70, 12, seeded(1)))),
	"a fit on many features": fitAndPredict(must(minnorm.NewRandomFeatures(minnorm.ReLUKernel{}, 700, 12, seeded(1)))),
	"a learning curve": func(ctx context.Context) (mat.Matrix, error) {
		c, err := minnorm.NewLearningCurve(
			ctx, minnorm.NTK{}, gaussian(seeded(1), 130, 9), randomLabels(1, 130), seeded(2), nil)
		if err != nil {
			return nil, err
		}
		return numbersOf(must(c.At(500))), nil
	},
	"a spline": fitAndPredict(minnorm.SplineKernel{}),
	"error bars": func(ctx context.Context) (mat.Matrix, error) {
		x := gaussian(seeded(2), 130, 5)
		g, err := minnorm.NewGramFactor(ctx, minnorm.MaternKernel{}, x, &options{Degree: 2, Ridge: 0.1})
		if err != nil {
			return nil, err
		}
		return g.Variance(ctx, x)
	},
	"a selection": func(ctx context.Context) (mat.Matrix, error) {
		x, kernels := gaussian(seeded(2), 90, 5), []minnorm.Kernel{minnorm.MaternKernel{}, minnorm.SplineKernel{}}
		s, err := minnorm.SelectKernel(ctx, kernels, x, randomLabels(2, 90), []float64{0, 1}, nil)
		if err != nil {
			return nil, err
		}
		return s.Errors, nil
	},
	"a ridge path": func(ctx context.Context) (mat.Matrix, error) {
		x := gaussian(seeded(2), 260, 12)
		path, err := minnorm.RidgePath(ctx, minnorm.NTK{}, x, x, []float64{0, 1}, nil)
		if err != nil {
			return nil, err
		}
		return vector(path[0].LeaveOneOut...), nil
	},
	"the L1 margin": func(ctx context.Context) (mat.Matrix, error) {
		rng := seeded(3)
		signs := generate(120, 700, func(int, int) float64 { return float64(rng.IntN(2)) })
		return weightsOf(minnorm.NewMinL1Classifier(ctx, signs, randomLabels(3, 120), nil))
	},
	"the L2 margin": func(ctx context.Context) (mat.Matrix, error) {
		return weightsOf(minnorm.NewMinL2Classifier(ctx, gaussian(seeded(4), 200, 150), randomLabels(4, 200), nil))
	},
	"a mixed fit": func(ctx context.Context) (mat.Matrix, error) {
		f, err := minnorm.NewKernelInterpolant(
			ctx, minnorm.NTK{}, gaussian(seeded(6), 250, 12), randomLabels(6, 250), nil)
		if err != nil {
			return nil, err
		}
		return f.Coefficients(), nil
	},
	"the kernel margin": func(ctx context.Context) (mat.Matrix, error) {
		x := gaussian(seeded(7), 120, 5)
		c, err := minnorm.NewKernelClassifier(ctx, minnorm.LaplaceKernel{}, x, randomLabels(7, 120), nil)
		if err != nil {
			return nil, err
		}
		return c.Decision(ctx, x)
	},
	"basis pursuit": func(ctx context.Context) (mat.Matrix, error) {
		return weightsOf(minnorm.NewMinL1Interpolant(ctx, gaussian(seeded(8), 60, 200), randomLabels(8, 60), nil))
	},
	"the lasso": func(ctx context.Context) (mat.Matrix, error) {
		o := &minnorm.PursuitOptions{Penalty: 0.1, Intercept: true}
		return weightsOf(minnorm.NewMinL1Interpolant(ctx, gaussian(seeded(8), 60, 200), randomLabels(8, 60), o))
	},
	"an ℓ3 margin": func(ctx context.Context) (mat.Matrix, error) {
		return weightsOf(minnorm.NewMinLqClassifier(ctx, 3, gaussian(seeded(8), 50, 90), randomLabels(8, 50), nil))
	},
	"a soft margin": func(ctx context.Context) (mat.Matrix, error) {
		o := &minnorm.MarginOptions{Cost: 1, Intercept: true}
		return weightsOf(minnorm.NewMinL1Classifier(ctx, gaussian(seeded(8), 150, 45), randomLabels(8, 150), o))
	},
	"boosting on stumps": func(ctx context.Context) (mat.Matrix, error) {
		s, err := minnorm.NewStumps(ctx, gaussian(seeded(8), 6000, 12))
		if err != nil {
			return nil, err
		}
		b := must(minnorm.NewBoost(s, randomLabels(8, 6000), nil))
		err = b.Run(ctx, minnorm.UntilRound(10))
		return b.Dual(), err
	},
	"the margin on stumps": func(ctx context.Context) (mat.Matrix, error) {
		s := must(minnorm.NewStumps(smallTiles, gaussian(seeded(8), 60, 4)))
		return weightsOf(minnorm.NewMinL1Classifier(ctx, s, randomLabels(8, 60), nil))
	},
	"a measured risk": func(ctx context.Context) (mat.Matrix, error) {
		k := must(minnorm.NewFiniteNTK(40, 9, seeded(9)))
		r, err := minnorm.MeasureRisk(ctx, k, firstCoordinate, draw(sphere, 130, 9, 1), draw(sphere, 50, 9, 2), nil)
		return vector(r.Bias, r.NoiseGain), err
	},
	"the risk's turns": func(ctx context.Context) (mat.Matrix, error) {
		turns, err := minnorm.RiskTurns(
			ctx, minnorm.PolynomialKernel{Coef: []float64{1, 1, 0.1}}, firstCoordinate, 12, 0.01)
		if err != nil {
			return nil, err
		}
		return vector(turns[0].Risk.Total), nil
	},
	"an isometry": func(ctx context.Context) (mat.Matrix, error) {
		r, err := minnorm.NewRestrictedLowerIsometry(ctx, minnorm.ExpKernel{}, draw(cube, 600, 10, 1), 2)
		if err != nil {
			return nil, err
		}
		norm, _, err1 := r.LambdaNorms(ctx, nil)
		_, bound, err2 := r.SmallBall(ctx, nil, ones(r.Features), 0.5)
		return vector(r.Min, norm, bound), errors.Join(err1, err2)
	},
	"the primary problem": func(ctx context.Context) (mat.Matrix, error) {
		s, err := must(minnorm.ClassificationModel{}.Sample(40, 120, seeded(10))).Primary(ctx, 5)
		return vector(s.Value), err
	},
	"a simulation": func(ctx context.Context) (mat.Matrix, error) {
		s, err := minnorm.Simulate(ctx, 50, 1, draws)
		if err != nil {
			return nil, err
		}
		return vector(s.Values("normal")...), nil
	},
	"a linear fit": func(ctx context.Context) (mat.Matrix, error) {
		return weightsOf(minnorm.NewMinL2Interpolant(ctx, gaussian(seeded(5), 200, 300), randomLabels(5, 200), nil))
	},
}

func weightsOf[T interface{ Weights() *mat.VecDense }](model T, err error) (mat.Matrix, error) {
	if err != nil {
		return nil, err
	}
	return model.Weights(), nil
}

func TestConcurrentWorkersChangeNoBit(t *testing.T) {
	for name, call := range longCalls {
		want := must(call(minnorm.WithCompute(smallTiles, minnorm.Compute{Workers: 1})))
		for _, workers := range []int{2, 7} {
			wantMatrix(t, name, must(call(minnorm.WithCompute(smallTiles, minnorm.Compute{Workers: workers}))), want, 0)
		}
	}
}

// wantNoLeak gives goroutines that have signalled their end the time to exit.
func wantNoLeak(t *testing.T, before int) {
	t.Helper()
	for range 1_000_000 {
		if runtime.NumGoroutine() <= before {
			return
		}
		runtime.Gosched()
	}
	t.Errorf("%d goroutines, and %d before", runtime.NumGoroutine(), before)
}

func TestConcurrentCancellationAtEveryStage(t *testing.T) {
	before := runtime.NumGoroutine()
	for name, call := range longCalls {
		var stages []string
		must(call(minnorm.WithCompute(smallTiles, minnorm.Compute{Workers: 3, Progress: func(p minnorm.Progress) {
			if p.Stage == "" || p.Done < 0 || p.Total != 0 && p.Done > p.Total {
				t.Errorf("%s reported %+v", name, p)
			}
			if p.Done != p.Total && !slices.Contains(stages, p.Stage) {
				stages = append(stages, p.Stage)
			}
		}})))
		if len(stages) == 0 {
			t.Errorf("%s reported no progress", name)
		}
		for _, stage := range stages {
			ctx, cancel := context.WithCancel(smallTiles)
			late := 0
			_, err := call(minnorm.WithCompute(ctx, minnorm.Compute{Workers: 3, Progress: func(p minnorm.Progress) {
				if ctx.Err() != nil {
					late++
				} else if p.Stage == stage {
					cancel()
				}
			}}))
			cancel()
			if !errors.Is(err, context.Canceled) || late > 3 {
				t.Errorf("%s, cancelled at %q, reported %d more steps and returned %v", name, stage, late, err)
			}
		}
	}
	wantNoLeak(t, before)
}

func TestConcurrentPanicReachesTheCaller(t *testing.T) {
	before := runtime.NumGoroutine()
	defer func() {
		if got := recover(); got != "from the kernel" {
			t.Errorf("recovered %v", got)
		}
		wantNoLeak(t, before)
	}()
	k := minnorm.KernelFunc(func(x, z []float64) float64 { panic("from the kernel") })
	must(fitAndPredict(k)(minnorm.WithCompute(smallTiles, minnorm.Compute{Workers: 3})))
}

func TestConcurrentUseOfOneFit(t *testing.T) {
	x, y := gaussian(seeded(3), 25, 33), randomLabels(3, 25)
	for name, fit := range fitters {
		predict := must(fit(x, y))
		wantSameAtOnce(t, name, func() mat.Matrix { return must(predict(x)) })
	}
	g, r := must(minnorm.NewGramFactor(smallTiles, minnorm.NTK{}, x, nil)), isometry(x.Slice(0, 25, 0, 3), 2)
	a := must(minnorm.ClassificationModel{}.SampleAuxiliary(50, 150, seeded(3)))
	wantSameAtOnce(t, "LeaveOneOut", func() mat.Matrix { return must(g.LeaveOneOut(ctx, y)) })
	wantSameAtOnce(t, "NoiseGain", func() mat.Matrix { return must(g.NoiseGain(ctx, x)) })
	wantSameAtOnce(t, "Interpolate", func() mat.Matrix { return must(g.Interpolate(ctx, y)).Coefficients() })
	wantSameAtOnce(t, "Ψ and Λ", func() mat.Matrix { return product(must(r.Psi(ctx, nil)), must(r.Lambda(ctx, nil))) })
	wantSameAtOnce(t, "the auxiliary problem", func() mat.Matrix { return must(a.Solve(ctx, 3)).Weights })
}

func wantSameAtOnce(t *testing.T, name string, use func() mat.Matrix) {
	t.Helper()
	results := make([]mat.Matrix, 4)
	var wg sync.WaitGroup
	for i := range results {
		wg.Add(1)
		go func() {
			defer wg.Done()
			results[i] = use()
		}()
	}
	wg.Wait()
	for _, got := range results[1:] {
		wantMatrix(t, name, got, results[0], 0)
	}
}

func TestResourcesAreChecked(t *testing.T) {
	for name, call := range longCalls {
		t.Run(name, func(t *testing.T) {
			wantError(t, errorOf(call(minnorm.WithCompute(ctx, minnorm.Compute{MaxBytes: 10_000}))),
				minnorm.ErrTooLarge, "MaxBytes", "10000")
			wantError(t, errorOf(call(minnorm.WithCompute(ctx, minnorm.Compute{Workers: -1}))),
				minnorm.ErrArgument, "Workers")
		})
	}
}

// allocated returns the bytes that f allocates, whether or not it keeps them.
func allocated(f func()) float64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return float64(after.TotalAlloc - before.TotalAlloc)
}

func TestPredictHoldsOneBlock(t *testing.T) {
	const fitted, predicted = 400, 50_000
	rng := seeded(4)
	f := must(minnorm.NewKernelInterpolant(
		ctx, minnorm.LaplaceKernel{}, gaussian(rng, fitted, 3), gaussian(rng, fitted, 1), nil))
	z := gaussian(rng, predicted, 3)
	two := minnorm.WithCompute(ctx, minnorm.Compute{Workers: 2, MaxBytes: 8 << 20})
	if bytes := allocated(func() { must(f.Predict(two, z)) }); bytes > 8*fitted*predicted/10 {
		t.Errorf("predicting allocated %.0f bytes", bytes)
	}
}

func TestCallsWithoutAContextNameTheLimitThatTheyRead(t *testing.T) {
	const many = 1 << 30
	c := must(minnorm.NewMinL1Classifier(ctx, vector(1, -1), vector(1, -1), nil))
	for _, err := range []error{
		errorOf(minnorm.NewBoost(huge{many, many}, huge{many, 1}, nil)),
		errorOf(minnorm.RegressionModel{}.Sample(many, many, seeded(1))),
		errorOf(minnorm.ClassificationModel{}.Sample(many, many, seeded(1))),
		errorOf(minnorm.NewFiniteNTK(many, many, seeded(1))),
		errorOf(c.Decision(huge{math.MaxInt, 1})),
	} {
		wantError(t, err, minnorm.ErrTooLarge, "GOMEMLIMIT")
		if strings.Contains(fmt.Sprint(err), "MaxBytes") {
			t.Errorf("%q names a remedy that the call cannot read", err)
		}
	}
}
