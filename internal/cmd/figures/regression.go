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

// gainExponent is the slope of log V against log n, from one n to another.
func gainExponent(alpha, from, to float64, risk func(n, d int64) (minnorm.Risk, error)) (float64, error) {
	small, err1 := risk(int64(from), int64(math.Round(math.Pow(from, alpha))))
	large, err2 := risk(int64(to), int64(math.Round(math.Pow(to, alpha))))
	return math.Log(large.NoiseGain/small.NoiseGain) / math.Log(to/from), errors.Join(err1, err2)
}

// rate shows the bound's exponent, and how slowly the true one comes to it.
func (s *study) rate(ctx context.Context) (chart, error) {
	kernel, from, to := minnorm.ExpKernel{}, 250.0, size(s, 2000.0, 4000)
	w, err := s.sweep(ctx, 0, 1, evenly(12, 0.4, 0.95), size(s, 6, 20), func(ctx context.Context, rng *rand.Rand, alpha float64) (map[string]float64, error) {
		slope, err := gainExponent(alpha, from, to, func(n, d int64) (minnorm.Risk, error) { return measureRisk(ctx, rng, kernel, int(n), int(d)) })
		return map[string]float64{"slope": slope}, err
	})
	if err != nil {
		return nil, err
	}
	predicted := func(from, to float64) formula {
		return func(alpha float64) (float64, error) {
			return gainExponent(alpha, from, to, func(n, d int64) (minnorm.Risk, error) { return minnorm.PredictRisk(kernel, onSphere, n, d, 0) })
		}
	}
	p := panel{
		title: "The rate of multiple descent: exp kernel on the sphere",
		x:     axis{label: "α, where d = n^α"}, y: axis{label: "exponent of n in the noise gain"},
	}
	peaks, valleys := series{name: "peaks, α = 1/ι", style: marked, colour: 1}, series{name: "valleys, α = 1/(ι + ½)", style: marked, colour: 2}
	var corners []float64
	for degree := 1; degree <= 5; degree++ {
		peak, valley := minnorm.RateTurns(degree)
		corners = append(corners, peak, valley)
		peaks.points = append(peaks.points, point{x: peak, y: -minnorm.RateExponent(peak)})
		valleys.points = append(valleys.points, point{x: valley, y: -minnorm.RateExponent(valley)})
	}
	p.addLine(series{name: "the bound, −β", colour: 5}, corners, func(alpha float64) (float64, error) { return -minnorm.RateExponent(alpha), nil })
	p.series = append(p.series, peaks, valleys)
	p.addLine(series{name: "predicted, n = 1e11 to 1e12", colour: 4, dash: 1}, evenly(140, 0.305, 1), predicted(1e11, 1e12))
	sizes := fmt.Sprintf("n = %v to %v", from, to)
	p.addLine(series{name: "predicted, " + sizes}, evenly(56, 0.4, 0.95), predicted(from, to))
	p.addEstimates(series{name: "simulated, " + sizes}, w, "slope", predicted(from, to))
	return chart{p}, nil
}

func (s *study) descent(ctx context.Context) (c chart, err error) {
	n, kernels := size(s, 1000, 5000), []minnorm.Kernel{minnorm.ExpKernel{Scale: 0.1}, minnorm.NTK{}}
	least := size(s, 13.0, 21) // below it, exp's Gram matrix is too near singular to interpolate noise
	for part, k := range kernels {
		dimensions := wholeLogSteps(size(s, 26, 40), least, 2*float64(n))
		w, err := s.sweep(ctx, part, len(kernels), dimensions, 6, func(ctx context.Context, rng *rand.Rand, d float64) (map[string]float64, error) {
			risk, err := measureRisk(ctx, rng, k, n, int(d))
			return map[string]float64{"risk": risk.Total, "noise gain": risk.NoiseGain}, err
		})
		if err != nil {
			return nil, err
		}
		p := panel{
			title: fmt.Sprintf("Multiple descent of %s: n = %d on the sphere, f* = x₁, σ = 1", []string{"exp(0.1t)", "the NTK"}[part], n),
			x:     axis{label: "dimension d", log: true}, y: axis{label: "risk", log: true},
		}
		for colour, name := range []string{"noise gain", "risk"} {
			theory := func(d float64) (float64, error) {
				risk, err := minnorm.PredictRisk(k, onSphere, int64(n), int64(d), 0)
				return []float64{risk.NoiseGain, risk.Total}[colour], err
			}
			p.addLine(series{name: name + ", predicted", colour: 1 - colour, dash: 1 - colour}, wholeLogSteps(250, least, 2*float64(n)), theory)
			p.addEstimates(series{name: name + ", simulated", colour: 1 - colour}, w, name, theory)
		}
		c = append(c, p)
	}
	return c, nil
}

func (s *study) isometry(ctx context.Context) (c chart, err error) {
	const rowsPerFeature = 4
	laws := []minnorm.Law{minnorm.GaussianLaw{}, minnorm.UniformLaw{}, minnorm.StudentLaw{Nu: 5}, minnorm.RademacherLaw{}}
	names := []string{"Gaussian", "uniform", "Student-t(5)", "Rademacher"}
	for i, largest := range size(s, []float64{1000, 50, 20}, []float64{3000, 80, 25}) {
		degree, dimensions := i+1, wholeLogSteps(6, []float64{10, 5, 5}[i], largest)
		rows := func(d float64) int { return rowsPerFeature * combin.Binomial(int(d)+degree, degree) }
		w, err := s.sweep(ctx, i, 3, dimensions, size(s, 4, 10), func(ctx context.Context, rng *rand.Rand, d float64) (map[string]float64, error) {
			values := map[string]float64{}
			for at, law := range laws {
				sample, err := minnorm.RegressionModel{Law: law}.Sample(rows(d), int(d), rng)
				if err != nil {
					return nil, err
				}
				r, err := minnorm.NewRestrictedLowerIsometry(ctx, minnorm.ExpKernel{}, sample.X, degree)
				if err != nil {
					return nil, err
				}
				values[names[at]] = r.Scaled
			}
			return values, nil
		})
		if err != nil {
			return nil, err
		}
		p := panel{
			title: fmt.Sprintf("Restricted lower isometry of exp(t): ι = %d, four rows for each feature", degree),
			x:     axis{label: "dimension d", log: true}, y: axis{label: "d^ι × least non-zero eigenvalue", fromZero: true},
			note: "The lemma gives only a constant. The theory column is where independent features would put it.",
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
