package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/stat/combin"

	"github.com/minnorm/minnorm"
)

var onSphere = minnorm.RegressionModel{Law: minnorm.SphereLaw{}, Target: minnorm.Monomials{0, 1}, Noise: 1}

func measureRisk(ctx context.Context, rng *rand.Rand, k minnorm.Kernel, n, d int) (minnorm.Risk, error) {
	train, err1 := onSphere.Sample(n, d, rng)
	test, err2 := onSphere.Sample(500, d, rng)
	if err := errors.Join(err1, err2); err != nil {
		return minnorm.Risk{}, err
	}
	return minnorm.MeasureRisk(ctx, k, onSphere, train.X, test.X, nil)
}

// rate shows the bound's exponent, and how slowly the true one comes to it. Each α is
// that of a whole d.
func (s *study) rate(ctx context.Context) (chart, error) {
	kernel, n := minnorm.ExpKernel{}, size(s, 1000.0, 4000)
	exponents := func(n float64, count int, least float64) (alphas []float64) {
		for _, d := range wholeLogSteps(count, math.Pow(n, least), n/2) {
			alphas = append(alphas, math.Log(d)/math.Log(n))
		}
		return alphas
	}
	dimension := func(n, alpha float64) int64 { return int64(math.Round(math.Pow(n, alpha))) }
	predicted := func(n float64) formula {
		return func(alpha float64) (float64, error) {
			risk, err := minnorm.PredictRisk(kernel, onSphere, int64(n), dimension(n, alpha), 0)
			return math.Log(risk.NoiseGain) / math.Log(n), err
		}
	}
	trial := func(ctx context.Context, at minnorm.Point, rng *rand.Rand) (values, error) {
		alpha := at["alpha"]
		risk, err := measureRisk(ctx, rng, kernel, int(n), int(dimension(n, alpha)))
		return values{"exponent": math.Log(risk.NoiseGain) / math.Log(n)}, err
	}
	w, err := minnorm.Sweep{
		Axes:  []minnorm.Axis{{Name: "alpha", Values: exponents(n, 16, 0.35)}},
		Trial: trial, Trials: 4, Seed: s.seed,
	}.Run(s.progress.step(ctx, 0, 1))
	if err != nil {
		return nil, err
	}
	p := panel{
		title: "The rate of multiple descent: exp kernel on the sphere",
		x:     axis{label: "α = log d / log n"}, y: axis{label: "log(noise gain) / log n"},
	}
	p.addLine(series{name: fmt.Sprint("predicted, n = ", n)}, exponents(n, 200, 0.35), predicted(n))
	p.addEstimates(series{name: fmt.Sprint("simulated, n = ", n)}, w, "exponent", predicted(n))
	p.addLine(series{name: "predicted, n = 10¹⁵", colour: 1}, exponents(1e15, 500, 0.225), predicted(1e15))
	var corners []float64
	for degree := 1; degree <= 4; degree++ {
		peak, valley := minnorm.RateTurns(degree)
		corners = append(corners, peak, valley)
	}
	p.addLine(series{name: "the limit, −β", colour: 5, dash: 1}, corners, func(alpha float64) (float64, error) {
		return -minnorm.RateExponent(alpha), nil
	})
	return chart{p}, nil
}

func (s *study) descent(ctx context.Context) (c chart, err error) {
	n, kernels := size(s, 1000, 5000), []minnorm.Kernel{minnorm.ExpKernel{Scale: 0.1}, minnorm.NTK{}}
	names := []string{"exp(0.1t)", "the NTK"}
	least := size(s, 13.0, 21) // below it, exp's Gram matrix is too near singular to interpolate noise
	for part, k := range kernels {
		dimensions := wholeLogSteps(size(s, 26, 40), least, 2*float64(n))
		trial := func(ctx context.Context, at minnorm.Point, rng *rand.Rand) (values, error) {
			d := at["d"]
			risk, err := measureRisk(ctx, rng, k, n, int(d))
			return values{"risk": risk.Total, "noise gain": risk.NoiseGain}, err
		}
		w, err := minnorm.Sweep{
			Axes:  []minnorm.Axis{{Name: "d", Values: dimensions}},
			Trial: trial, Trials: 6, Seed: s.seed + uint64(part),
		}.Run(s.progress.step(ctx, part, len(kernels)))
		if err != nil {
			return nil, err
		}
		p := panel{
			title: fmt.Sprintf("Multiple descent of %s: n = %d on the sphere, f* = x₁, σ = 1", names[part], n),
			x:     axis{label: "dimension d", log: true}, y: axis{label: "risk", log: true},
		}
		for colour, name := range []string{"noise gain", "risk"} {
			theory := func(d float64) (float64, error) {
				risk, err := minnorm.PredictRisk(k, onSphere, int64(n), int64(d), 0)
				return []float64{risk.NoiseGain, risk.Total}[colour], err
			}
			line := series{name: name + ", predicted", colour: 1 - colour, dash: 1 - colour}
			p.addLine(line, wholeLogSteps(250, least, 2*float64(n)), theory)
			p.addEstimates(series{name: name + ", simulated", colour: 1 - colour}, w, name, theory)
		}
		c = append(c, p)
	}
	return c, nil
}

func (s *study) isometry(ctx context.Context) (c chart, err error) {
	const rowsPerFeature = 4
	laws := []minnorm.Law{
		minnorm.GaussianLaw{}, minnorm.UniformLaw{}, minnorm.StudentLaw{Nu: 5}, minnorm.RademacherLaw{},
	}
	names := []string{"Gaussian", "uniform", "Student-t(5)", "Rademacher"}
	for i, largest := range size(s, []float64{1000, 50, 20}, []float64{3000, 80, 25}) {
		degree, dimensions := i+1, wholeLogSteps(6, []float64{10, 5, 5}[i], largest)
		rows := func(d float64) int { return rowsPerFeature * combin.Binomial(int(d)+degree, degree) }
		trial := func(ctx context.Context, at minnorm.Point, rng *rand.Rand) (values, error) {
			d := at["d"]
			scaled := values{}
			for at, law := range laws {
				sample, err := minnorm.RegressionModel{Law: law}.Sample(rows(d), int(d), rng)
				if err != nil {
					return nil, err
				}
				r, err := minnorm.NewRestrictedLowerIsometry(ctx, minnorm.ExpKernel{}, sample.X, degree)
				if err != nil {
					return nil, err
				}
				scaled[names[at]] = r.Scaled
			}
			return scaled, nil
		}
		w, err := minnorm.Sweep{
			Axes:  []minnorm.Axis{{Name: "d", Values: dimensions}},
			Trial: trial, Trials: size(s, 4, 10), Seed: s.seed + uint64(i),
		}.Run(s.progress.step(ctx, i, 3))
		if err != nil {
			return nil, err
		}
		p := panel{
			title: fmt.Sprintf("Restricted lower isometry of exp(t): ι = %d, four rows for each feature", degree),
			x:     axis{label: "dimension d", log: true},
			y:     axis{label: []string{"d", "d²", "d³"}[i] + " × least non-zero eigenvalue", fromZero: true},
			note:  "The lemma gives only a constant. The theory column is where independent features would put it.",
		}
		edge := constant(math.Pow(1-math.Sqrt(1.0/rowsPerFeature), 2))
		p.addLine(series{name: "Marchenko–Pastur edge", colour: 5, dash: 1}, dimensions, edge)
		for colour, name := range names {
			p.addEstimates(series{name: name, colour: colour}, w, name, edge)
		}
		c = append(c, p)
	}
	return c, nil
}
