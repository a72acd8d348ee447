package theorytest

import (
	"errors"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/combin"

	"github.com/minnorm/minnorm"
)

func newIsometry(t *testing.T, law minnorm.Law, n, d, degree int) *minnorm.RestrictedLowerIsometry {
	s, err := minnorm.RegressionModel{Law: law}.Sample(n, d, rand.NewPCG(1, 2))
	if err != nil {
		t.Fatal(err)
	}
	r, err := minnorm.NewRestrictedLowerIsometry(t.Context(), minnorm.ExpKernel{}, s.X, degree)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// With four rows for each feature, λ_min falls a hundredfold over these d, while
// d^ι·λ_min stays within a factor of two of its level. The levels are NumPy's.
func TestScaledEigenvalueStaysLevel(t *testing.T) {
	skipUnlessLong(t)
	dimensions := [][]int{{10, 60, 999}, {5, 20, 43}, {8, 11, 16}}
	for law, levels := range map[minnorm.Law][]float64{
		minnorm.GaussianLaw{}:     {0.254, 0.237, 0.167},
		minnorm.UniformLaw{}:      {0.252, 0.193, 0.062},
		minnorm.StudentLaw{Nu: 5}: {0.252, 0.210, 0.123},
		minnorm.RademacherLaw{}:   {0.253, 0.269, 0.338},
	} {
		for i, level := range levels {
			var scaled float64
			for _, d := range dimensions[i] {
				degree := i + 1
				scaled = newIsometry(t, law, 4*combin.Binomial(d+degree, degree), d, degree).Scaled
				if !(level/2 < scaled && scaled < 2*level) {
					t.Errorf("%T, ι = %d, d = %d: d^ι·λ_min is %.3f, and its level %.3f", law, degree, d, scaled, level)
				}
			}
			if math.Abs(scaled-level) > 0.03 {
				t.Errorf("%T, ι = %d: d^ι·λ_min ends at %.3f, want %.3f", law, i+1, scaled, level)
			}
		}
	}
}

func TestMatrixIdentities(t *testing.T) {
	const n, d, degree = 40, 4, 3
	for _, law := range []minnorm.Law{
		minnorm.GaussianLaw{}, minnorm.UniformLaw{}, minnorm.StudentLaw{Nu: 7}, minnorm.RademacherLaw{},
	} {
		r, ctx := newIsometry(t, law, n, d, degree), t.Context()
		kernel, err1 := r.FilteredKernel(ctx)
		theta, err2 := r.Theta(ctx)
		phi, err3 := r.Phi(ctx)
		psi, err4 := r.Psi(ctx, law)
		lambda, err5 := r.Lambda(ctx, law)
		if err := errors.Join(err1, err2, err3, err4, err5); err != nil {
			t.Fatal(err)
		}
		var outer, inner mat.SymDense
		var factored mat.Dense
		outer.SymOuterK(1.0/n, phi)
		inner.SymOuterK(1.0/n, phi.T())
		factored.Mul(psi, lambda)
		if !mat.EqualApprox(&outer, kernel, 1e-13) || !mat.EqualApprox(&inner, theta, 1e-13) ||
			!mat.EqualApprox(&factored, phi, 1e-13) {
			t.Errorf("under %T, one of K = ΦΦᵀ/n, Θ = ΦᵀΦ/n and Φ = ΨΛ fails", law)
		}
	}
}

func TestFewTriplesAreDependent(t *testing.T) {
	for degree := 1; degree <= 3; degree++ {
		for _, d := range []int{20, 100, 500} {
			share, err := newIsometry(t, nil, 1, d, degree).ThirdMomentShare(minnorm.GaussianLaw{})
			if err != nil || share > math.Pow(9/float64(d), float64(degree)) {
				t.Errorf("ι = %d, d = %d: the share is %g, %v", degree, d, share, err)
			}
			// At ι = 2, the triples are (xᵢxⱼ, xⱼxₖ, xₖxᵢ) and (xᵢ, xⱼ, xᵢxⱼ), in any order.
			size, p := float64(d), float64(combin.Binomial(d+2, 2))
			want := size * (size - 1) * (size + 1) / (p * (p - 1) * (p - 2))
			if degree == 2 && math.Abs(share/want-1) > 1e-12 {
				t.Errorf("d = %d: the share is %g, want %g", d, share, want)
			}
		}
	}
}

// The last feature is x_d^ι, and the Hermite polynomials have E[q⁴] = 3, 15 and 93.
func TestSmallBallExceedsItsBound(t *testing.T) {
	for i, fourth := range []float64{3, 15, 93} {
		r := newIsometry(t, nil, 5000, 3, i+1)
		direction := mat.NewVecDense(r.Features, nil)
		direction.SetVec(r.Features-1, 1)
		probability, bound, err := r.SmallBall(t.Context(), minnorm.GaussianLaw{}, direction, 0.25)
		if err != nil || probability < bound || math.Abs(bound-9.0/16/fourth) > 1e-14 {
			t.Errorf("ι = %d: the probability is %.3f and the bound %.3f, %v", i+1, probability, bound, err)
		}
	}
}
