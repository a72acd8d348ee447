package apitest

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/integrate/quad"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/combin"

	"github.com/minnorm/minnorm"
)

// geometric is a caller's own series, 1/(1 − ratio·t).
type geometric struct{ ratio float64 }

func (g geometric) Eval(x, z []float64) float64 { return 1 / (1 - g.ratio*meanProduct(x, z)) }
func (g geometric) Coefficient(i int) float64   { return math.Pow(g.ratio, float64(i)) }

var (
	sphere, cube    = minnorm.SphereLaw{}, minnorm.RademacherLaw{}
	spectralKernels = []minnorm.Kernel{
		minnorm.LinearKernel{}, minnorm.ExpKernel{}, minnorm.PolynomialKernel{Coef: []float64{1, 0, 2, 3}},
		minnorm.CosineKernel{Coef: []float64{0, 1, 1}},
		minnorm.GaussianKernel{}, &minnorm.GaussianKernel{Gamma: 0.3}, minnorm.GaussianKernel{Gamma: 100},
		minnorm.LaplaceKernel{}, minnorm.LaplaceKernel{Gamma: 4}, minnorm.LaplaceKernel{Gamma: 1e-4},
		minnorm.MaternKernel{}, minnorm.MaternKernel{Nu: 0.5}, minnorm.MaternKernel{Nu: 4.5, Gamma: 2},
		minnorm.NTK{}, minnorm.NTK{Bias: true}, minnorm.NTK{Bias: true}.Series(),
		minnorm.DeepNTK{}, minnorm.DeepNTK{Depth: 4, WeightVariance: 1.5, BiasVariance: 0.3},
		geometric{0.5}, geometric{0.99},
	}
)

// atAngle evaluates a kernel on two rows of length √d.
func atAngle(k minnorm.Kernel, d int, theta float64) float64 {
	x, z := make([]float64, d), make([]float64, d)
	x[0] = math.Sqrt(float64(d))
	z[0], z[1] = x[0]*math.Cos(theta), x[0]*math.Sin(theta)
	return k.Eval(x, z)
}

// On the whole hypercube, the Gram matrix has just the kernel's eigenvalues.
func TestSpectrumOnASmallHypercube(t *testing.T) {
	const d = 6
	corners := generate(1<<d, d, func(i, j int) float64 { return float64(i>>j&1*2 - 1) })
	for _, k := range append(spectralKernels, minnorm.DeepNTK{Depth: 60, WeightVariance: 1, BiasVariance: 1}) {
		var (
			eigen mat.EigenSym
			got   []float64
		)
		eigen.Factorize(must(minnorm.Gram(ctx, k, corners)), false)
		for _, e := range must(minnorm.NewKernelSpectrum(k, cube, d)).Degrees {
			got = append(got, slices.Repeat([]float64{e.Eigenvalue * (1 << d)}, int(e.Multiplicity))...)
		}
		got = append(got, make([]float64, 1<<d-len(got))...)
		slices.Sort(got)
		wantMatrix(t, fmt.Sprintf("%#v", k), vector(got...), vector(eigen.Values(nil)...), 1e-12)
	}
}

// The first harmonics are 1, t and (d·t² − 1)/(d − 1) on both spaces.
func TestLowDegreesMatchDirectSums(t *testing.T) {
	for _, d := range []int{3, 10, 31, 32, 60, 65, 200} {
		size := float64(d)
		for _, k := range spectralKernels {
			onSphere := must(minnorm.NewKernelSpectrum(k, sphere, int64(d)))
			onCube := must(minnorm.NewKernelSpectrum(k, cube, int64(d)))
			angles, weights := make([]float64, 300), make([]float64, 300)
			quad.Legendre{}.FixedLocations(angles, weights, 0, math.Pi)
			for i, theta := range angles {
				weights[i] *= math.Pow(math.Sin(theta), size-2)
			}
			wantEigenvalues(t, k, d, onSphere, angles, weights)
			angles, weights = nil, nil
			for flips := 0.0; flips <= size; flips++ {
				angles = append(angles, math.Acos(1-2*flips/size))
				weights = append(weights, combin.GeneralizedBinomial(size, flips))
			}
			wantEigenvalues(t, k, d, onCube, angles, weights)
		}
	}
}

func wantEigenvalues(t *testing.T, k minnorm.Kernel, d int, s minnorm.KernelSpectrum, angles, weights []float64) {
	t.Helper()
	want, total, top := make([]float64, 3), s.Rest, atAngle(k, d, 0)
	for i, theta := range angles {
		c := math.Cos(theta)
		floats.AddScaled(want, weights[i]/floats.Sum(weights)*atAngle(k, d, theta),
			[]float64{1, c, (float64(d)*c*c - 1) / float64(d-1)})
	}
	for degree, e := range s.Degrees {
		if total += e.Mass; degree < len(want) {
			wantNear(t, fmt.Sprintf("μ%d of %#v at d = %d", degree, k, d), e.Eigenvalue, want[degree], 1e-12*top)
		}
	}
	wantNear(t, fmt.Sprintf("the whole mass of %#v at d = %d", k, d), total, top, 1e-11*top)
}

// The NTK's masses follow from the coefficients of the step and of relu.
func TestNTKSpectrumMatchesItsClosedForm(t *testing.T) {
	for _, d := range []float64{3, 5, 7, 20, 31, 32, 100, 5000} {
		s := must(minnorm.NewKernelSpectrum(minnorm.NTK{}, sphere, int64(d)))
		upper, _ := math.Lgamma(d / 2)
		lower, _ := math.Lgamma((d + 1) / 2)
		first := math.Exp(upper-lower) / (2 * math.SqrtPi)
		a, b := []float64{0.5, first}, []float64{first, 0.5 / d}
		for degree, e := range s.Degrees {
			k := float64(degree)
			a, b = append(a, a[degree]*k/(k+d)), append(b, b[degree]*math.Abs(k-1)/(k+d+1))
			down := k / (2*k + d - 2)
			want := e.Multiplicity *
				((1-down)*a[degree+1]*a[degree+1] + down*math.Pow(a[max(degree-1, 0)], 2) + d*b[degree]*b[degree]/2)
			// Quadrature's rounding grows with the root of the multiplicity.
			tol := 1e-10*want + 2e-16*math.Sqrt(min(e.Multiplicity, 1e15))
			wantNear(t, fmt.Sprintf("m%d at d = %v", degree, d), e.Mass, want, tol)
		}
	}
}

// As d → ∞, the masses are the Taylor coefficients.
func TestSpectrumAtAHugeDimension(t *testing.T) {
	for _, k := range []minnorm.SeriesKernel{
		minnorm.ExpKernel{}, minnorm.NTK{}.Series(), minnorm.NTK{Bias: true}.Series(),
	} {
		for _, law := range []minnorm.Law{sphere, &cube} {
			for degree, e := range must(minnorm.NewKernelSpectrum(k, law, 1e9)).Degrees[:40] {
				wantNear(t, "a mass", e.Mass, k.Coefficient(degree), 1e-5*e.Mass)
			}
		}
	}
}

func TestIntegralTargets(t *testing.T) {
	const d = 4
	x := []float64{1, -1, -1, 1}
	mean := func(k minnorm.Kernel, rho minnorm.Target, nodes, weights []float64) (sum float64) {
		for _, at := range combin.Cartesian(slices.Repeat([]int{len(nodes)}, d)) {
			z, weight := make([]float64, d), 1.0
			for j, i := range at {
				z[j], weight = nodes[i], weight*weights[i]/floats.Sum(weights)
			}
			sum += weight * k.Eval(x, z) * rho.Eval(z)
		}
		return sum
	}
	rho, exp := minnorm.Monomials{0.5, 2, -3}, minnorm.ExpKernel{Scale: 1.5}
	wantNear(t, "f* on the hypercube", must(minnorm.IntegralTarget(minnorm.NTK{}, cube, d, rho)).Eval(x),
		mean(minnorm.NTK{}, rho, []float64{-1, 1}, []float64{1, 1}), 1e-13)
	nodes, weights := make([]float64, 10), make([]float64, 10)
	quad.Hermite{}.FixedLocations(nodes, weights, math.Inf(-1), math.Inf(1))
	floats.Scale(math.Sqrt2, nodes)
	for _, rho := range []minnorm.Target{rho, minnorm.Tilt{0.3, -0.2}} {
		wantNear(t, "f* under the Gaussian law",
			must(minnorm.IntegralTarget(exp, nil, d, rho)).Eval(x), mean(exp, rho, nodes, weights), 1e-11)
	}
	wantError(t, errorOf(minnorm.IntegralTarget(exp, minnorm.UniformLaw{}, d, rho)), minnorm.ErrArgument, "SphereLaw")
	wantError(t, errorOf(minnorm.IntegralTarget(exp, sphere, d, nil)), minnorm.ErrArgument, "Monomials")
}
