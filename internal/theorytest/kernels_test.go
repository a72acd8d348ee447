package theorytest

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm"
)

// On 20 points, the largest error of an entry is about 2.7/√m.
func TestFiniteNetworkTendsToTheNTK(t *testing.T) {
	const n, d = 20, 10
	for _, width := range []int{100, 1000, 10_000} {
		sim := simulate(t, 150, func(ctx context.Context, rng *rand.Rand) (map[string]float64, error) {
			s, err1 := minnorm.RegressionModel{}.Sample(n, d, rng)
			network, err2 := minnorm.NewFiniteNTK(width, d, rng)
			if err := errors.Join(err1, err2); err != nil {
				return nil, err
			}
			finite, err1 := minnorm.Gram(ctx, network, s.X)
			limit, err2 := minnorm.Gram(ctx, minnorm.NTK{}, s.X)
			if err := errors.Join(err1, err2); err != nil {
				return nil, err
			}
			var miss mat.Dense
			miss.Sub(finite, limit)
			return map[string]float64{"√m·error": math.Sqrt(float64(width)) * max(mat.Max(&miss), -mat.Min(&miss))}, nil
		})
		if err := confirm(sim.Estimate("√m·error"), 2.7, 0.08, 0.25); err != nil {
			t.Errorf("width %d: %v", width, err)
		}
	}
}

// The error in operator norm is about 1.45/√d. Without the ½ in Constant, it is 0.5.
func TestKernelIsCloseToItsLinearisation(t *testing.T) {
	for _, d := range []int{100, 400} {
		s, err1 := minnorm.RegressionModel{Law: minnorm.SphereLaw{}}.Sample(d, d, rand.NewPCG(1, 2))
		l, err2 := minnorm.ImplicitRidge(minnorm.ExpKernel{}, mat.NewVecDense(d, slices.Repeat([]float64{1}, d)))
		if err := errors.Join(err1, err2); err != nil {
			t.Fatal(err)
		}
		gram, err := minnorm.Gram(t.Context(), minnorm.ExpKernel{}, s.X)
		if err != nil {
			t.Fatal(err)
		}
		gram.SymRankK(gram, -l.Slope/float64(d), s.X)
		for i := range d {
			gram.SetSym(i, i, gram.At(i, i)-l.Diagonal)
			for j := range i + 1 {
				gram.SetSym(i, j, gram.At(i, j)-l.Constant)
			}
		}
		var eigen mat.EigenSym
		eigen.Factorize(gram, false)
		values := eigen.Values(nil)
		miss := max(-values[0], values[d-1])
		if miss > 2/math.Sqrt(float64(d)) || math.Abs(l.Ridge-(math.E-2)) > 1e-15 {
			t.Errorf("at d = %d, %+v misses by %.3f", d, l, miss)
		}
	}
}
