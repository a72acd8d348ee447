package faults

import (
	"math"
	"math/big"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm"
)

// exactLeftOut refits without row i in exact arithmetic, and predicts there.
func exactLeftOut(k minnorm.Kernel, x *mat.Dense, y mat.Vector, ridge float64, i int) float64 {
	rows, targets := exactRows(x), exactVector(y)
	var others [][]*big.Float
	var rest, values []*big.Float
	for j, row := range rows {
		if j != i {
			others, rest = append(others, row), append(rest, targets[j])
			values = append(values, exactKernel(k, row, rows[i]))
		}
	}
	g := pairs(others, func(x, z []*big.Float) *big.Float { return exactKernel(k, x, z) })
	return rounded(dot(values, solve(g, ridge, rest)))
}

// Must answer. The targets are one column of a table, and the path starts at zero.
func TestWeightedRidgePathOnAColumnOfATable(t *testing.T) {
	defer func() {
		if r := recover(); r != nil {
			t.Errorf("panic: %v", r)
		}
	}()
	all := mat.NewDense(3, 2, []float64{0, 1, 1, 3, 2, 2})
	x, y := all.Slice(0, 3, 0, 1).(*mat.Dense), all.Slice(0, 3, 1, 2).(*mat.Dense)
	k, weights := minnorm.GaussianKernel{Gamma: 1}, vector(1, 2, 1)
	path, err := minnorm.RidgePath(t.Context(), k, x, y, []float64{0, 1}, &minnorm.InterpolantOptions{RowWeights: weights})
	if err != nil {
		t.Fatal(err)
	}
	want := 0.0
	for i := range 3 {
		miss := exactLeftOut(k, x, y.ColView(0), 0, i) - y.At(i, 0)
		want += miss * miss * weights.AtVec(i) / 4
	}
	if got := path[0].LeaveOneOut[0]; !(math.Abs(got-want) <= 1e-9*want) {
		t.Errorf("the leave-one-out error is %v, want %v", got, want)
	}
}

// May refuse. Two of the prices are equal.
func TestLeaveOneOutBesideARepeatedPrice(t *testing.T) {
	x, y := column(290000, 290000, 320000), vector(3, 4, 3)
	k := minnorm.PolynomialKernel{Coef: []float64{1, 3, 3, 1}}
	g, err := minnorm.NewGramFactor(t.Context(), k, x, &minnorm.InterpolantOptions{Ridge: 0.01})
	if refused(t, err) {
		return
	}
	got, err := g.LeaveOneOut(t.Context(), y)
	if refused(t, err) {
		return
	}
	for i := range 3 {
		if want := exactLeftOut(k, x, y, 0.01, i); !(math.Abs(got.At(i, 0)-want) <= 0.01*(1+math.Abs(want))) {
			t.Errorf("row %d is predicted as %.6g; a refit without it gives %.6g", i, got.At(i, 0), want)
		}
	}
}

// May refuse. A repeated row with two targets makes the coefficients huge, but not the function.
func TestNormWithARepeatedRowAndASmallRidge(t *testing.T) {
	const ridge = 1e-9
	k, o := minnorm.GaussianKernel{Gamma: 1}, &minnorm.InterpolantOptions{Ridge: ridge, RowWeights: vector(2, 1, 1)}
	f, err := minnorm.NewKernelInterpolant(t.Context(), k, column(1, 0, 1), vector(-4, 1, 4), o)
	if refused(t, err) {
		return
	}
	g := exactGram(k, column(1, 1, 0, 1)) // a weight of 2 is the row given twice
	a := solve(g, ridge, exactVector(vector(-4, -4, 1, 4)))
	want := math.Sqrt(rounded(dot(a, times(g, a))))
	if got := f.Norms()[0]; !(math.Abs(got-want) <= 0.01*want) {
		t.Errorf("the norm is %.6g, want %.6g; Residual is %.3g", got, want, f.Residual())
	}
}

// May refuse. The columns are the times at which a job started and ended. An interpolant
// returns the target itself at a training row, so its noise gain there is 1.
func TestNoiseGainOnTwoTimestamps(t *testing.T) {
	x := mat.NewDense(4, 2, []float64{
		1700000000, 1700001380,
		1700086400, 1700088020,
		1700172800, 1700174600,
		1700259200, 1700259860,
	})
	g, err := minnorm.NewGramFactor(t.Context(), minnorm.PolynomialKernel{Coef: []float64{1, 2, 1}}, x, nil)
	if refused(t, err) {
		return
	}
	gains, err := g.NoiseGain(t.Context(), x)
	if refused(t, err) {
		return
	}
	for i := range 4 {
		if got := gains.AtVec(i); !(math.Abs(got-1) <= 0.05) {
			t.Errorf("the gain at row %d is %.4g, want 1; Rank is %d", i, got, g.Rank())
		}
	}
}

// May refuse. At a knot the variance is Ridge times the row's leverage. The knots are a day
// apart, so the leverage is within about 10·Ridge/86400³ of 1.
func TestSplineVarianceOnDailyTimestamps(t *testing.T) {
	const ridge = 1
	x := table(12, 1, func(i, _ int) float64 { return 1.7e9 + 86400*float64(i) })
	o := &minnorm.InterpolantOptions{Ridge: ridge}
	g, err := minnorm.NewGramFactor(t.Context(), minnorm.SplineKernel{Power: 3}, x, o)
	if refused(t, err) {
		return
	}
	got, err := g.Variance(t.Context(), x)
	if refused(t, err) {
		return
	}
	for i := range 12 {
		if !(math.Abs(got.AtVec(i)-ridge) <= 0.1*ridge) {
			t.Errorf("the variance at knot %d is %.4g, want %v", i, got.AtVec(i), ridge)
		}
	}
}

// May refuse. MarginRows are those where y·f(x) is 1.
func TestMarginRowsOfTheMaxNormClassifier(t *testing.T) {
	x := mat.NewDense(6, 2, []float64{4000, 0.09, 7000, 0.08, 3000, 0.08, 3000, 0.02, 7000, 0.05, 3000, 0.01})
	y := vector(-1, -1, -1, 1, -1, 1)
	c, err := minnorm.NewMinLqClassifier(t.Context(), math.Inf(1), x, y, &minnorm.MarginOptions{Intercept: true})
	if refused(t, err) {
		return
	}
	values := times(exactRows(x), exactVector(c.Weights()))
	for _, i := range c.MarginRows() {
		if v := y.AtVec(i) * rounded(add(values[i], exact(c.Intercept()))); !(math.Abs(v-1) <= 1e-3) {
			t.Errorf("row %d is listed, but y·f is %.4g there; its Dual is %.3g", i, v, c.Dual().AtVec(i))
		}
	}
}

// Must answer. The two rows at 1 contradict each other, and cost 2·Cost at least. The
// constant −1 costs no more, and has no norm.
func TestSoftKernelClassifierOnContradictoryRows(t *testing.T) {
	x, y := column(1, 1, 0, 0), vector(1, -1, -1, -1)
	o := &minnorm.MarginOptions{Cost: 10, Intercept: true}
	c, err := minnorm.NewKernelClassifier(t.Context(), minnorm.GaussianKernel{Gamma: 1}, x, y, o)
	if err != nil {
		t.Fatal(err)
	}
	got, err := c.Decision(t.Context(), x)
	if err != nil {
		t.Fatal(err)
	}
	if off := distance(got, vector(-1, -1, -1, -1)); !(off <= 1e-3) {
		t.Errorf("the decisions are %v, want −1", got.RawVector().Data)
	}
}

// Must answer. The rows are standard normal, and the labels are noise. Dual must prove the
// objective in exact arithmetic.
func TestQuadraticKernelClassifierOnOverlappingClasses(t *testing.T) {
	const cost = 10
	x, k := normal(13, 100, 1, 1), minnorm.PolynomialKernel{Coef: []float64{1, 2, 1}}
	y := perRow(normal(14, 100, 1, 1), func(_ int, row []float64) float64 { return sign(row[0]) })
	c, err := minnorm.NewKernelClassifier(t.Context(), k, x, y, &minnorm.MarginOptions{Cost: cost})
	if err != nil {
		t.Fatal(err)
	}
	g, a := exactGram(k, x), exactVector(c.Coefficients())
	values := times(g, a)
	upper, alpha := rounded(dot(a, values))/2, c.Dual()
	for i, v := range values {
		upper += cost * max(1-y.AtVec(i)*rounded(v), 0)
		alpha.SetVec(i, min(max(alpha.AtVec(i), 0), cost))
	}
	lower := mat.Sum(alpha)
	alpha.MulElemVec(alpha, y)
	lower -= rounded(dot(exactVector(alpha), times(g, exactVector(alpha)))) / 2
	if !(upper-lower <= 1e-6*upper) {
		t.Errorf("the objective is %v, and Dual proves only %v", upper, lower)
	}
}

// Must answer. A plane passes through the three rows, with both weights −0.0011.
// Their ninth power is too small for the penalty to move them.
func TestPenaltyOfOrderTenOnSmallTargets(t *testing.T) {
	x, y := mat.NewDense(3, 2, []float64{0, 5, 4, 1, -2, -3}), vector(-0.006, -0.006, 0.005)
	f, err := minnorm.NewMinLqInterpolant(t.Context(), 10, x, y, &minnorm.PursuitOptions{Penalty: 0.001, Intercept: true})
	if err != nil {
		t.Fatal(err)
	}
	if want := vector(-0.0011, -0.0011); !(distance(f.Weights(), want) <= 1e-4) {
		t.Errorf("the weights are %v, want %v", f.Weights().RawVector().Data, want.RawVector().Data)
	}
}

// May refuse. The coefficients are near 1e-370, which float64 cannot hold.
func TestSplineWhoseCoefficientsUnderflow(t *testing.T) {
	x, y := column(0, 1e90, 2e90, 3e90), vector(0, 1e-100, 0, 2e-100)
	f, err := minnorm.NewKernelInterpolant(t.Context(), minnorm.SplineKernel{Power: 3}, x, y, nil)
	if refused(t, err, minnorm.ErrNotFinite) {
		return
	}
	got, err := f.Predict(t.Context(), x)
	if refused(t, err, minnorm.ErrNotFinite) {
		return
	}
	if off := distance(got, y); !(off <= 1e-4) {
		t.Errorf("the spline misses its knots by %.3g of y, and Residual is %.3g", off, f.Residual())
	}
}

// May refuse. Under so small a Cost every row is inside the margin, so each multiplier is Cost,
// and θⱼ = sign(vⱼ)·|Cost·vⱼ|^(1/(q − 1)) with v = Xᵀy. The weights are tiny, but they classify.
func TestSoftClassifierNearOrderOne(t *testing.T) {
	const q, cost = 1.1, 0.001
	x := normal(17, 20, 3, 1)
	y := perRow(x, func(_ int, row []float64) float64 { return sign(row[0] + row[1]) })
	c, err := minnorm.NewMinLqClassifier(t.Context(), q, x, y, &minnorm.MarginOptions{Cost: cost})
	if refused(t, err) {
		return
	}
	want := roundedVector(times(exactRows(x.T()), exactVector(y)))
	for j, v := range want.RawVector().Data {
		want.SetVec(j, sign(v)*math.Pow(cost*math.Abs(v), 1/(q-1)))
	}
	if !(distance(c.Weights(), want) <= 0.01) {
		t.Errorf("the weights are %.3g, want %.3g", c.Weights().RawVector().Data, want.RawVector().Data)
	}
	got, err := c.Predict(x)
	if err != nil {
		t.Fatal(err)
	}
	for i := range 20 {
		if class := sign(mat.Dot(x.RowView(i), want)); got.AtVec(i) != class {
			t.Errorf("row %d is put in class %v, want %v", i, got.AtVec(i), class)
		}
	}
}
