package faults

import (
	"context"
	"math"
	"math/big"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm"
)

// This file is arithmetic with 460 digits, for the expected values.

const bits = 1536

func exact(v float64) *big.Float     { return new(big.Float).SetPrec(bits).SetFloat64(v) }
func add(a, b *big.Float) *big.Float { return new(big.Float).Add(a, b) }
func sub(a, b *big.Float) *big.Float { return new(big.Float).Sub(a, b) }
func mul(a, b *big.Float) *big.Float { return new(big.Float).Mul(a, b) }
func quo(a, b *big.Float) *big.Float { return new(big.Float).Quo(a, b) }

func rounded(a *big.Float) float64 {
	v, _ := a.Float64()
	return v
}

func exactVector(v mat.Vector) []*big.Float {
	entries := make([]*big.Float, v.Len())
	for i := range entries {
		entries[i] = exact(v.AtVec(i))
	}
	return entries
}

func exactRows(x mat.Matrix) [][]*big.Float {
	n, _ := x.Dims()
	rows := make([][]*big.Float, n)
	for i := range rows {
		rows[i] = exactVector(vector(mat.Row(nil, i, x)...))
	}
	return rows
}

func roundedVector(v []*big.Float) *mat.VecDense {
	entries := make([]float64, len(v))
	for i := range v {
		entries[i] = rounded(v[i])
	}
	return vector(entries...)
}

func dot(a, b []*big.Float) *big.Float {
	sum := exact(0)
	for i := range a {
		sum.Add(sum, mul(a[i], b[i]))
	}
	return sum
}

// times returns the product of a matrix and a vector.
func times(rows [][]*big.Float, v []*big.Float) []*big.Float {
	product := make([]*big.Float, len(rows))
	for i, row := range rows {
		product[i] = dot(row, v)
	}
	return product
}

// exp sums the series at v/2³², and squares the sum 32 times.
func exp(v *big.Float) *big.Float {
	if rounded(v) < -1e4 {
		return exact(0)
	}
	small, term, sum := new(big.Float).SetMantExp(v, -32), exact(1), exact(1)
	for i := 1.0; i <= 16; i++ {
		term = quo(mul(term, small), exact(i))
		sum.Add(sum, term)
	}
	for range 32 {
		sum = mul(sum, sum)
	}
	return sum
}

// exactKernel evaluates the documented formula of k, whose fields must be set.
func exactKernel(k minnorm.Kernel, x, z []*big.Float) *big.Float {
	inner := quo(dot(x, z), exact(float64(len(x))))
	switch k := k.(type) {
	case minnorm.LinearKernel:
		return inner
	case minnorm.PolynomialKernel:
		sum := exact(0)
		for i := len(k.Coef) - 1; i >= 0; i-- {
			sum = add(mul(sum, inner), exact(k.Coef[i]))
		}
		return sum
	case minnorm.ExpKernel:
		return exp(mul(exact(k.Scale), inner))
	case minnorm.GaussianKernel:
		square := sub(add(dot(x, x), dot(z, z)), mul(exact(2), dot(x, z)))
		return exp(mul(exact(-k.Gamma), square))
	case minnorm.LaplaceKernel:
		square := sub(add(dot(x, x), dot(z, z)), mul(exact(2), dot(x, z)))
		return exp(mul(exact(-k.Gamma), new(big.Float).Sqrt(square)))
	case minnorm.MaternKernel: // of ν = 3/2
		square := sub(add(dot(x, x), dot(z, z)), mul(exact(2), dot(x, z)))
		s := mul(exact(k.Gamma), new(big.Float).Sqrt(mul(exact(3), square)))
		return mul(add(exact(1), s), exp(new(big.Float).Neg(s)))
	case minnorm.SplineKernel: // of power 1 or 3
		square := sub(add(dot(x, x), dot(z, z)), mul(exact(2), dot(x, z)))
		return mul(new(big.Float).Sqrt(square), map[int]*big.Float{1: exact(-1), 3: square}[k.Power])
	}
	panic("no exact formula for this kernel")
}

// pairs returns the symmetric matrix of f over the rows.
func pairs(rows [][]*big.Float, f func(x, z []*big.Float) *big.Float) [][]*big.Float {
	g := make([][]*big.Float, len(rows))
	for i := range rows {
		g[i] = make([]*big.Float, len(rows))
		for j := range i + 1 {
			g[i][j] = f(rows[i], rows[j])
			g[j][i] = g[i][j]
		}
	}
	return g
}

func exactGram(k minnorm.Kernel, x mat.Matrix) [][]*big.Float {
	return pairs(exactRows(x), func(x, z []*big.Float) *big.Float { return exactKernel(k, x, z) })
}

// solve returns (g + ridge·I)⁻¹b, for a positive definite sum.
func solve(g [][]*big.Float, ridge float64, b []*big.Float) []*big.Float {
	n := len(b)
	a := make([][]*big.Float, n)
	for i := range a {
		a[i] = append(append(a[i], g[i]...), b[i])
		a[i][i] = add(a[i][i], exact(ridge))
	}
	for p := range n {
		for i := p + 1; i < n; i++ {
			factor := quo(a[i][p], a[p][p])
			for j := p; j <= n; j++ {
				a[i][j] = sub(a[i][j], mul(factor, a[p][j]))
			}
		}
	}
	v := make([]*big.Float, n)
	for i := n - 1; i >= 0; i-- {
		v[i] = quo(sub(a[i][n], dot(a[i][i+1:n], v[i+1:])), a[i][i])
	}
	return v
}

// exactLinearFit returns the θ of least norm that minimises
// ‖Xθ − y‖² + d·ridge·‖θ‖², and Xθ. Without a ridge, x must have full rank.
func exactLinearFit(x *mat.Dense, y mat.Vector, ridge float64) (weights, fitted *mat.VecDense) {
	rows, columns := exactRows(x), exactRows(x.T())
	ridge *= float64(len(columns))
	var theta []*big.Float
	if len(rows) <= len(columns) {
		theta = times(columns, solve(pairs(rows, dot), ridge, exactVector(y)))
	} else {
		theta = solve(pairs(columns, dot), ridge, times(columns, exactVector(y)))
	}
	return roundedVector(theta), roundedVector(times(rows, theta))
}

// exactKernelFit returns K(K + ridge·I)⁻¹y.
func exactKernelFit(k minnorm.Kernel, x *mat.Dense, y mat.Vector, ridge float64) *mat.VecDense {
	g := exactGram(k, x)
	return roundedVector(times(g, solve(g, ridge, exactVector(y))))
}

func isPolynomial(k minnorm.Kernel) bool {
	_, polynomial := k.(minnorm.PolynomialKernel)
	return polynomial || k == minnorm.Kernel(minnorm.LinearKernel{})
}

// classifierValues returns a classifier's values on its rows, and its squared norm. They come from
// its coefficients, in exact arithmetic. A polynomial kernel's coefficients may cancel beyond use,
// so there they come from Decision and Margin, which the dual must then bear out.
func classifierValues(c *minnorm.KernelClassifier, k minnorm.Kernel, x *mat.Dense) ([]*big.Float, float64) {
	if isPolynomial(k) {
		values, err := c.Decision(context.Background(), x)
		if err != nil {
			panic(err)
		}
		return exactVector(values), 1 / c.Margin() / c.Margin()
	}
	a := exactVector(c.Coefficients())
	values := times(exactGram(k, x), a)
	square := rounded(dot(a, values))
	for i, v := range values {
		values[i] = add(v, exact(c.Intercept()))
	}
	return values, square
}

// marginBounds returns the margin that a classifier really has, and the bound that its Dual
// really proves. The best margin lies between them.
func marginBounds(
	c *minnorm.KernelClassifier, k minnorm.Kernel, x *mat.Dense, y *mat.VecDense,
) (reached, bound float64) {
	values, square := classifierValues(c, k, x)
	margins, signed := roundedVector(values), c.Dual()
	margins.MulElemVec(margins, y)
	signed.MulElemVec(signed, y)
	eta := exactVector(signed)
	return mat.Min(margins) / math.Sqrt(square), math.Sqrt(rounded(dot(eta, times(exactGram(k, x), eta))))
}

// cancels reports whether some mixture of the rows is zero, by the first phase of
// the simplex method under Bland's rule.
func cancels(rows [][]*big.Float) bool {
	n, tiny := len(rows), exact(0x1p-800)
	// An equation for each column, and one for the weights' sum. The right side is last.
	var equations [][]*big.Float
	for j := range rows[0] {
		equation, largest := make([]*big.Float, n+1), 0x1p-1000
		for _, row := range rows {
			largest = max(largest, math.Abs(rounded(row[j])))
		}
		for i, row := range rows {
			equation[i] = quo(row[j], exact(largest))
		}
		equation[n] = exact(0)
		equations = append(equations, equation)
	}
	equations = append(equations, slices.Repeat([]*big.Float{exact(1)}, n+1))
	basis := make([]int, len(equations)) // from n on, the artificial variables
	for e := range basis {
		basis[e] = n + e
	}
	unmet := func(i int) *big.Float {
		sum := exact(0)
		for e, equation := range equations {
			if basis[e] >= n {
				sum = add(sum, equation[i])
			}
		}
		return sum
	}
	for entering := 0; entering < n; entering++ {
		if unmet(entering).Cmp(tiny) <= 0 {
			continue
		}
		leaving, least := -1, exact(math.Inf(1))
		for e, equation := range equations {
			if equation[entering].Cmp(tiny) > 0 {
				ratio := quo(equation[n], equation[entering])
				if order := ratio.Cmp(least); order < 0 || order == 0 && basis[e] < basis[leaving] {
					leaving, least = e, ratio
				}
			}
		}
		eliminate(equations, leaving, entering, tiny)
		basis[leaving], entering = entering, -1
	}
	return unmet(n).Cmp(tiny) <= 0
}

// eliminate makes a column a unit vector, and clears what rounding leaves of zeros.
func eliminate(equations [][]*big.Float, row, col int, tiny *big.Float) {
	pivot := equations[row][col]
	for i, v := range equations[row] {
		equations[row][i] = quo(v, pivot)
	}
	for e, equation := range equations {
		factor := equation[col]
		for i := 0; i < len(equation) && e != row; i++ {
			equation[i] = sub(equation[i], mul(factor, equations[row][i]))
			if new(big.Float).Abs(equation[i]).Cmp(tiny) <= 0 {
				equation[i] = exact(0)
			}
		}
	}
}

// exactSoftMargin returns the least objective of a kernel classifier with a cost, to twelve digits, and
// its α. It follows the central path of the dual, max Σα − ½αᵀQα with 0 ≤ α ≤ cost, by Newton's method.
func exactSoftMargin(gram [][]*big.Float, labels mat.Vector, cost float64, intercept bool) (float64, []*big.Float) {
	return exactWeightedMargin(gram, labels, slices.Repeat([]float64{cost}, len(gram)), intercept)
}

// exactWeightedMargin takes a cost for each row, which may be 0 or +Inf.
func exactWeightedMargin(
	gram [][]*big.Float, labels mat.Vector, costs []float64, intercept bool,
) (float64, []*big.Float) {
	n, y := len(gram), exactVector(labels)
	each := func(f func(i int) *big.Float) (v []*big.Float) {
		for i := range n {
			v = append(v, f(i))
		}
		return v
	}
	constant := func(v float64) []*big.Float { return each(func(int) *big.Float { return exact(v) }) }
	q := make([][]*big.Float, n)
	for i := range q {
		q[i] = each(func(j int) *big.Float { return mul(mul(y[i], y[j]), gram[i][j]) })
	}
	c := each(func(i int) *big.Float { return exact(min(max(costs[i], 1e-90), asHard)) })
	alpha := each(func(i int) *big.Float { return quo(c[i], exact(2)) })
	slack, hinge, b := constant(1), constant(1), exact(0)
	for unmet := 1.0; ; {
		room, values := each(func(i int) *big.Float { return sub(c[i], alpha[i]) }), times(q, alpha)
		gap := rounded(add(dot(alpha, slack), dot(room, hinge)))
		objective := rounded(sub(dot(alpha, constant(1)), quo(dot(alpha, values), exact(2))))
		if unmet == 0 && gap <= 1e-13*objective {
			return objective, alpha
		}
		mu, system := exact(gap/float64(20*n)), make([][]*big.Float, n)
		if unmet > 0 {
			mu = exact(gap / float64(2*n))
		}
		for i := range system {
			system[i] = slices.Clone(q[i])
			system[i][i] = add(q[i][i], add(quo(slack[i], alpha[i]), quo(hinge[i], room[i])))
		}
		step := solve(system, 0, each(func(i int) *big.Float {
			return add(sub(sub(exact(1), values[i]), mul(b, y[i])), sub(quo(mu, alpha[i]), quo(mu, room[i])))
		}))
		shift := exact(0)
		if intercept {
			byIntercept := solve(system, 0, y)
			shift = quo(add(dot(y, step), dot(y, alpha)), dot(y, byIntercept))
			step = each(func(i int) *big.Float { return sub(step[i], mul(shift, byIntercept[i])) })
		}
		back := each(func(i int) *big.Float { return new(big.Float).Neg(step[i]) })
		follow := func(dual, primal, step []*big.Float) []*big.Float {
			return each(func(i int) *big.Float { return sub(quo(sub(mu, mul(dual[i], step[i])), primal[i]), dual[i]) })
		}
		moves := [][2][]*big.Float{
			{alpha, step}, {room, back}, {slack, follow(slack, alpha, step)}, {hinge, follow(hinge, room, back)},
		}
		length := 1.0
		for _, move := range moves {
			for i, change := range move[1] {
				if change.Sign() < 0 {
					length = min(length, -0.9*rounded(quo(move[0][i], change)))
				}
			}
		}
		for _, move := range moves {
			for i, change := range move[1] {
				move[0][i] = add(move[0][i], mul(exact(length), change))
			}
		}
		b, unmet = add(b, mul(exact(length), shift)), unmet*(1-length)
	}
}
