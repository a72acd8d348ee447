package isometry

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/sample"
)

// On all the corners of a square, 1, x₁ and x₂ are orthonormal. So Θ is diagonal,
// with α₀ and α₁/d.
func TestTheCornersOfASquare(t *testing.T) {
	corners := mat.NewDense(4, 2, []float64{1, 1, 1, -1, -1, 1, -1, -1})
	lemma, least, err := Measure(t.Context(), corners, []float64{3, 5}, false)
	if err != nil || least.Rank != 3 || math.Abs(least.Value-2.5) > 1e-14 {
		t.Fatalf("got %+v and %v", least, err)
	}
	theta, err := lemma.Theta(t.Context())
	if err != nil || !mat.EqualApprox(theta, mat.NewDiagDense(3, []float64{3, 2.5, 2.5}), 1e-14) {
		t.Errorf("Θ is %v, with %v", theta, err)
	}
}

func TestPhiIsPsiTimesLambda(t *testing.T) {
	x := mat.NewDense(3, 2, []float64{0.5, -1, 2, 0.25, -1.5, 3})
	lemma, _, err := Measure(t.Context(), x, []float64{1, 2, 3, 4}, false)
	if err != nil {
		t.Fatal(err)
	}
	proof, err := lemma.Under(sample.Uniform(), 2)
	if err != nil {
		t.Fatal(err)
	}
	phi, err1 := lemma.Phi(t.Context())
	psi, err2 := proof.Psi(t.Context())
	lambda, err3 := proof.Lambda(t.Context())
	if err1 != nil || err2 != nil || err3 != nil {
		t.Fatal(err1, err2, err3)
	}
	var product mat.Dense
	product.Mul(psi, lambda)
	if !mat.EqualApprox(&product, phi, 1e-13) || mat.EqualApprox(psi, phi, 0.1) {
		t.Errorf("ΨΛ is\n%v\nand Φ\n%v", mat.Formatted(&product), mat.Formatted(phi))
	}
}
