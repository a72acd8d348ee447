package predict

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/kern"
	"github.com/minnorm/minnorm/internal/poly"
	"github.com/minnorm/minnorm/internal/sample"
)

type linear struct{}

func (linear) Eval(x, z []float64) float64 { return floats.Dot(x, z) / float64(len(x)) }

func (linear) Coefficient(i int) float64 { return poly.Coefficient([]float64{0, 1}, i) }

// Least squares on d of n rows has the gain d/(n − d) in the limit, whatever the law.
func TestEveryLawGivesTheGainOfLeastSquares(t *testing.T) {
	const n, d = 8000, 2000
	k := kern.Linear.With()
	k.Given = linear{}
	for _, law := range []sample.Law{sample.Sphere(), sample.Rademacher(), sample.Gaussian(), sample.Uniform()} {
		s, err := Setting{Kernel: k, Terms: []float64{0, 1}, N: n}.Under(law)
		if err != nil {
			t.Fatal(err)
		}
		bias, gain, err := s.At(d)
		if err != nil || bias > 1e-6 || math.Abs(gain-1.0/3) > 1.0/d {
			t.Errorf("under %s, the bias is %v and the gain %v, with %v", law.Name, bias, gain, err)
		}
	}
}
