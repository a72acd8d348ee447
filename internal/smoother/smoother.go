package smoother

import (
	"context"
	"math"
	"slices"

	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/vec"
)

// A Smoother holds the rows of a fit, without their targets. Equal rows form one knot. It is immutable. If
// the context is cancelled, its methods return arbitrary results.
type Smoother struct {
	Cubic bool
	Knots []float64 // in increasing order

	order, starts   []int     // knot k has the rows order[starts[k]:starts[k+1]]
	weights, totals []float64 // of each row, and of each knot
	// Distances are measured in multiples of unit, so that their cubes neither overflow nor underflow. The
	// ridge and all variances are in multiples of kernelUnit, the size of the kernel at that distance.
	unit, kernelUnit, ridge float64
	gaps                    []float64
}

// Bytes bounds the memory for n rows, including the Pieces for the given number of targets.
func Bytes(n, targets int) float64 { return par.MatrixBytes(n, 40+4*targets) }

// New returns the smoother for the rows x. It takes ownership of their weights, which must be positive. A
// cubic spline needs at least two distinct rows.
func New(cubic bool, x, weights []float64, ridge float64) *Smoother {
	s := &Smoother{Cubic: cubic, weights: weights, order: tile.Column(x).SortedRows()}
	s.Knots, s.starts, s.totals = make([]float64, 0, len(x)), make([]int, 0, len(x)+1), make([]float64, 0, len(x))
	for at, i := range s.order {
		if at == 0 || x[i] != x[s.order[at-1]] {
			s.Knots, s.starts, s.totals = append(s.Knots, x[i]), append(s.starts, at), append(s.totals, 0)
		}
		s.totals[len(s.totals)-1] += weights[i]
	}
	s.starts = append(s.starts, len(x))

	_, exponent := math.Frexp(s.Knots[len(s.Knots)-1] - s.Knots[0])
	s.unit = math.Ldexp(1, exponent)
	if s.kernelUnit = s.unit; cubic {
		s.kernelUnit *= s.unit * s.unit
	}
	s.ridge = ridge / s.kernelUnit
	s.gaps = vec.Generate(len(s.Knots)-1, func(k int) float64 { return (s.Knots[k+1] - s.Knots[k]) / s.unit })
	return s
}

func (s *Smoother) rows(knot int) []int { return s.order[s.starts[knot]:s.starts[knot+1]] }

func (s *Smoother) noise(knot int) float64 { return s.ridge / s.totals[knot] }

// means returns the weighted mean of y at each knot.
func (s *Smoother) means(y []float64) []float64 {
	return vec.Generate(len(s.Knots), func(k int) float64 {
		first, sum := y[s.rows(k)[0]], 0.0
		for _, i := range s.rows(k) {
			sum += s.weights[i] * (y[i] - first)
		}
		return first + sum/s.totals[k]
	})
}

func (s *Smoother) sweep(ctx context.Context, means []float64) (before, after []summary[float64]) {
	return sweep(ctx, s.Cubic, s.gaps, func(k int) summary[float64] { return observation(means[k], s.noise(k)) })
}

// A Solution is the fit to one target, in which the targets of equal rows are replaced by their weighted
// mean.
type Solution struct {
	Values, Slopes []float64 // at each knot
	Fitted, Coef   []float64 // for each row; Coef is a in the radial form
	Energy         float64   // yᵀa
}

// Solve fits y. It computes the coefficients from the leave-one-out errors, because residual/ridge would be
// inaccurate for a small ridge. It computes yᵀa from the innovations, the errors of predicting each knot from
// those before it.
func (s *Smoother) Solve(ctx context.Context, y []float64) Solution {
	count, means := len(s.Knots), s.means(y)
	before, after := s.sweep(ctx, means)
	f := Solution{
		Values: make([]float64, count), Slopes: make([]float64, count),
		Fitted: make([]float64, len(y)), Coef: make([]float64, len(y)),
	}
	for k, mean := range means {
		others, noise, coef := before[k].merge(after[k]), s.noise(k), 0.0
		f.Values[k], f.Slopes[k], _, _ = others.merge(observation(mean, noise)).read(s.Cubic)
		f.Slopes[k] /= s.unit
		if value, _, variance, ok := others.read(s.Cubic); ok {
			coef = (mean - value) / (variance + noise) / s.kernelUnit
		}
		if value, _, variance, ok := before[k].read(s.Cubic); ok {
			f.Energy += (mean - value) * (mean - value) / (variance + noise) / s.kernelUnit
		}
		for _, i := range s.rows(k) {
			f.Fitted[i], f.Coef[i] = f.Values[k], coef*(s.weights[i]/s.totals[k])
		}
	}
	return f
}

// LeaveOneOut returns the prediction of each row from the others, which must determine it.
func (s *Smoother) LeaveOneOut(ctx context.Context, y []float64) []float64 {
	before, after := s.sweep(ctx, s.means(y))
	predictions, weights, sums := make([]float64, len(y)), make([]float64, len(y)), make([]float64, len(y))
	for k := range s.Knots {
		// The other rows at a knot are summed as a prefix plus a suffix. Subtracting this row from the total
		// would lose them to cancellation if its weight were much larger.
		var weight, sum float64
		for _, i := range s.rows(k) {
			weights[i], sums[i], weight, sum = weight, sum, weight+s.weights[i], sum+s.weights[i]*y[i]
		}
		weight, sum = 0, 0
		for _, i := range slices.Backward(s.rows(k)) {
			others := before[k].merge(after[k])
			if rest := weights[i] + weight; rest > 0 {
				others = others.merge(observation((sums[i]+sum)/rest, s.ridge/rest))
			}
			predictions[i], _, _, _ = others.read(s.Cubic)
			weight, sum = weight+s.weights[i], sum+s.weights[i]*y[i]
		}
	}
	return predictions
}

// Determinant returns the sum of the logarithms of the innovation variances, with which each row is predicted
// from those before it. It omits the first one or two knots, which only determine the trend. It also returns
// a lower estimate of the system's condition number.
func (s *Smoother) Determinant(ctx context.Context) (logDet, condition float64) {
	before, after := s.sweep(ctx, make([]float64, len(s.Knots)))
	condition, logUnit := 1, math.Log(s.kernelUnit)
	for k := range s.Knots {
		if _, _, variance, ok := before[k].read(s.Cubic); ok {
			logDet += math.Log(variance+s.noise(k)) + logUnit
		}
		if _, _, variance, ok := before[k].merge(after[k]).read(s.Cubic); ok {
			const typicalValue = 1.0 / 16 // of the kernel, across the rows
			condition = max(condition, typicalValue/(variance+s.noise(k)))
		}
		if rows := s.rows(k); len(rows) > 1 {
			logDet += float64(len(rows)-1)*math.Log(s.ridge*s.kernelUnit) + math.Log(s.totals[k])
			for _, i := range rows {
				logDet -= math.Log(s.weights[i])
			}
		}
	}
	return logDet, min(condition, math.MaxFloat64)
}

// Uncertainty returns a function that gives, at any point, the variance of the fit's error under the Gaussian
// process, and the noise gain. The gain is the derivative of the variance with respect to a noise variance
// added to every row, so complex-step differentiation gives both at once.
func (s *Smoother) Uncertainty() func(x float64) (variance, gain float64) {
	const step = 1e-150
	at := func(k int) summary[complex128] {
		squares := 0.0
		for _, i := range s.rows(k) {
			squares += (s.weights[i] / s.totals[k]) * (s.weights[i] / s.totals[k])
		}
		return observation(0, complex(s.noise(k), step*squares))
	}
	gaps := make([]complex128, len(s.gaps))
	for k, gap := range s.gaps {
		gaps[k] = complex(gap, 0)
	}
	before, after := sweep(context.Background(), s.Cubic, gaps, at)
	return func(x float64) (float64, float64) {
		from := func(side []summary[complex128], k int) summary[complex128] {
			if k < 0 || k == len(s.Knots) {
				return summary[complex128]{}
			}
			distance := (x - s.Knots[k]) / s.unit
			return side[k].merge(at(k)).move(s.Cubic, complex(distance, 0), complex(math.Abs(distance), 0))
		}
		next, _ := slices.BinarySearch(s.Knots, x)
		_, _, variance, _ := from(before, next-1).merge(from(after, next)).read(s.Cubic)
		return max(real(variance), 0) * s.kernelUnit, imag(variance) / step
	}
}
