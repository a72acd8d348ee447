package apitest

import (
	"fmt"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm"
)

func BenchmarkFit(b *testing.B) {
	for _, size := range [][2]int{{50, 5}, {50, 784}, {4000, 20}, {4000, 784}} {
		rng := seeded(1)
		x, y := gaussian(rng, size[0], size[1]), gaussian(rng, size[0], 1)
		b.Run(fmt.Sprintf("n=%d/d=%d", size[0], size[1]), func(b *testing.B) {
			for b.Loop() {
				must(minnorm.NewKernelInterpolant(ctx, minnorm.GaussianKernel{}, x, y, nil))
			}
		})
	}
}

func BenchmarkMinL1(b *testing.B) {
	run := func(name string, x *mat.Dense, y *mat.VecDense) {
		b.Run(name, func(b *testing.B) {
			var interior, pivots int
			for b.Loop() {
				interior, pivots = must(minnorm.NewMinL1Classifier(ctx, x, y, nil)).Iterations()
			}
			b.ReportMetric(float64(interior), "steps")
			b.ReportMetric(float64(pivots), "pivots")
		})
	}
	for _, size := range [][2]int{{100, 300}, {400, 1200}, {800, 2400}, {100, 20_000}} {
		run(fmt.Sprintf("%dx%d", size[0], size[1]), gaussian(seeded(1), size[0], size[1]), randomLabels(1, size[0]))
	}
	train, _ := loadMNIST(b)
	x, y := train.Pair(3, 8)
	run("MNIST", x, y)
}

func BenchmarkPrograms(b *testing.B) {
	x, y := gaussian(seeded(1), 400, 1200), randomLabels(1, 400)
	for name, fit := range map[string]func() error{
		"ℓ1.5":  func() error { return errorOf(minnorm.NewMinLqClassifier(ctx, 1.5, x, y, nil)) },
		"lasso": func() error { return errorOf(minnorm.LassoPath(ctx, x, y, []float64{10, 1, 0.1}, nil)) },
		"soft L1": func() error {
			return errorOf(minnorm.NewMinL1Classifier(ctx, x.Slice(0, 400, 0, 100), y, &minnorm.MarginOptions{Cost: 1}))
		},
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				must(0, fit())
			}
		})
	}
}

func BenchmarkBoost(b *testing.B) {
	x, y := gaussian(seeded(1), 400, 1200), randomLabels(1, 400)
	for b.Loop() {
		boosted(x, y, nil, minnorm.UntilRound(5000))
	}
}

func BenchmarkStumps(b *testing.B) {
	b.Run("round", func(b *testing.B) {
		s := must(minnorm.NewStumps(ctx, gaussian(seeded(1), 20_000, 50)))
		boosted(s, randomLabels(1, 20_000), nil, func(*minnorm.Boost) bool { return !b.Loop() })
	})
	x, y := loadTumours()
	for _, cost := range []float64{0, 0.1} {
		b.Run(fmt.Sprint("exact/Cost=", cost), func(b *testing.B) {
			var interior, pivots int
			for b.Loop() {
				s := must(minnorm.NewStumps(ctx, x))
				interior, pivots = must(minnorm.NewMinL1Classifier(ctx, s, y,
					&minnorm.MarginOptions{Cost: cost})).Iterations()
			}
			b.ReportMetric(float64(interior), "steps")
			b.ReportMetric(float64(pivots), "pivots")
		})
	}
}

func BenchmarkSpline(b *testing.B) {
	x, y := uniform(1, 5000, 2), randomLabels(1, 5000)
	var f *minnorm.KernelInterpolant
	b.Run("fit", func(b *testing.B) {
		for b.Loop() {
			f = must(minnorm.NewKernelInterpolant(ctx, minnorm.SplineKernel{}, x, y, nil))
		}
	})
	b.Run("predict", func(b *testing.B) {
		for b.Loop() {
			must(f.Predict(ctx, x))
		}
	})
}

func BenchmarkVariance(b *testing.B) {
	x := uniform(1, 4000, 8)
	g := must(minnorm.NewGramFactor(ctx, minnorm.MaternKernel{}, x, nil))
	for b.Loop() {
		must(g.Variance(ctx, x))
	}
}

func BenchmarkSelectKernel(b *testing.B) {
	x, y := uniform(1, 2000, 8), randomLabels(1, 2000)
	for b.Loop() {
		must(minnorm.SelectKernel(ctx, []minnorm.Kernel{minnorm.GaussianKernel{}}, x, y, []float64{0.01, 0.1, 1}, nil))
	}
}

func BenchmarkMinL1Limit(b *testing.B) {
	for b.Loop() {
		must(minnorm.MinL1Limit(minnorm.ClassificationModel{Rho: 1}, 3))
	}
}

func BenchmarkPredictRisk(b *testing.B) {
	for _, k := range []minnorm.Kernel{
		minnorm.ExpKernel{}, minnorm.LaplaceKernel{}, minnorm.NTK{Bias: true}, minnorm.DeepNTK{Depth: 3},
	} {
		for _, d := range []int64{6, 1000} {
			b.Run(fmt.Sprintf("%T/d=%d", k, d), func(b *testing.B) {
				for b.Loop() {
					must(minnorm.PredictRisk(k, firstCoordinate, 1e6, d, 0))
				}
			})
		}
	}
}

func BenchmarkIsometry(b *testing.B) {
	x := draw(nil, 7564, 60, 1)
	for b.Loop() {
		must(minnorm.NewRestrictedLowerIsometry(ctx, minnorm.ExpKernel{}, x, 2))
	}
}

// BenchmarkMixed chose the sizes from which a fit takes mixed precision.
func BenchmarkMixed(b *testing.B) {
	for _, size := range [][2]int{{1200, 1}, {1200, 8}, {4000, 1}, {4000, 26}} {
		x, y := gaussian(seeded(1), size[0], 20), gaussian(seeded(2), size[0], size[1])
		b.Run(fmt.Sprintf("n=%d/targets=%d/mixed", size[0], size[1]), func(b *testing.B) {
			for b.Loop() {
				must(minnorm.NewKernelInterpolant(ctx, minnorm.GaussianKernel{}, x, y, nil))
			}
		})
		b.Run(fmt.Sprintf("n=%d/targets=%d/double", size[0], size[1]), func(b *testing.B) {
			for b.Loop() {
				must(must(minnorm.NewGramFactor(ctx, minnorm.GaussianKernel{}, x, nil)).Interpolate(ctx, y))
			}
		})
	}
}

func BenchmarkClassifiers(b *testing.B) {
	soft := &minnorm.MarginOptions{Cost: 1, Intercept: true}
	for _, n := range []int{50, 1000} {
		x, y := gaussian(seeded(1), n, 2*n), randomLabels(1, n)
		narrow := mat.DenseCopyOf(x.Slice(0, n, 0, 10))
		run := func(name string, fit func() error) {
			b.Run(fmt.Sprintf("%s/n=%d", name, n), func(b *testing.B) {
				for b.Loop() {
					must(0, fit())
				}
			})
		}
		kernel := func(k minnorm.Kernel, o *minnorm.MarginOptions) func() error {
			return func() error { return errorOf(minnorm.NewKernelClassifier(ctx, k, narrow, y, o)) }
		}
		run("L2", func() error { return errorOf(minnorm.NewMinL2Classifier(ctx, x, y, nil)) })
		run("soft L2", func() error { return errorOf(minnorm.NewMinL2Classifier(ctx, narrow, y, soft)) })
		run("Gaussian", kernel(minnorm.GaussianKernel{}, nil))
		run("soft Gaussian", kernel(minnorm.GaussianKernel{}, soft))
		run("soft linear", kernel(minnorm.LinearKernel{}, soft))
	}
}

func BenchmarkLinearFits(b *testing.B) {
	x, y := gaussian(seeded(1), 300, 1500), gaussian(seeded(2), 300, 1).ColView(0)
	for name, fit := range map[string]func() error{
		"L2": func() error { return errorOf(minnorm.NewMinL2Interpolant(ctx, x, y, nil)) },
		"lasso": func() error {
			return errorOf(minnorm.NewMinL1Interpolant(ctx, x, y, &minnorm.PursuitOptions{Penalty: 20, Intercept: true}))
		},
		"basis pursuit": func() error { return errorOf(minnorm.NewMinL1Interpolant(ctx, x, y, nil)) },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				must(0, fit())
			}
		})
	}
}

func BenchmarkIteration(b *testing.B) {
	x, y := uniform(1, 8000, 3), randomLabels(1, 8000)
	for _, solver := range []minnorm.Solver{minnorm.AutoSolver, minnorm.MatrixFreeSolver} {
		b.Run(fmt.Sprint("solver=", solver), func(b *testing.B) {
			for b.Loop() {
				must(minnorm.NewKernelInterpolant(ctx, minnorm.LaplaceKernel{}, x, y, &options{Solver: solver}))
			}
		})
	}
}

func BenchmarkFewRandomFeatures(b *testing.B) {
	x, y := gaussian(seeded(1), 50_000, 20), randomLabels(1, 50_000)
	k := must(minnorm.NewRandomFeatures(minnorm.GaussianKernel{}, 500, 20, seeded(1)))
	for b.Loop() {
		must(minnorm.NewKernelInterpolant(ctx, k, x, y, &options{Ridge: 0.01}))
	}
}
