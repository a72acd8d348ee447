package faults

import (
	"cmp"
	"errors"
	"math"
	"math/big"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm"
)

func (p problem) leastMargin(values []*big.Float, intercept float64) float64 {
	least := math.Inf(1)
	for i, v := range values {
		least = min(least, p.labels.AtVec(i)*rounded(add(v, exact(intercept))))
	}
	return least
}

// judgeCertificate holds a claim that rows are inseparable to an exact program.
func (p problem) judgeCertificate(err error, rows [][]*big.Float, intercept bool) error {
	var proof *minnorm.NotSeparableError
	if !errors.As(err, &proof) {
		return err
	}
	for i := range rows {
		if intercept {
			rows[i] = append(rows[i], exact(1))
		}
		for j, v := range rows[i] {
			rows[i][j] = mul(v, exact(p.labels.AtVec(i)))
		}
	}
	var support [][]*big.Float
	for i, row := range rows {
		if proof.Certificate.AtVec(i) > 0 {
			support = append(support, row)
		}
	}
	if cancels(support) || cancels(rows) {
		return nil
	}
	return err
}

type linearClassifier interface {
	Weights() *mat.VecDense
	Dual() *mat.VecDense
	Intercept() float64
	Margin() float64
	Gap() float64
}

func judgeLinearClassifier(norm float64) judge {
	return func(t *testing.T, p problem) (err error) {
		var c linearClassifier
		o, dualNorm := &minnorm.MarginOptions{Intercept: p.rng.IntN(2) == 0}, norm/(norm-1)
		if norm == 1 {
			c, err = minnorm.NewMinL1Classifier(t.Context(), p.x, p.labels, o)
		} else {
			c, err = minnorm.NewMinL2Classifier(t.Context(), p.x, p.labels, o)
		}
		if err != nil {
			return p.judgeCertificate(err, exactRows(p.x), o.Intercept)
		}
		signed := c.Dual()
		signed.MulElemVec(signed, p.labels)
		bound := mat.Norm(roundedVector(times(exactRows(p.x.T()), exactVector(signed))), dualNorm)
		least := p.leastMargin(times(exactRows(p.x), exactVector(c.Weights())), c.Intercept())
		return cmp.Or(
			within("a row's shortfall", 1-least, 1e-11),
			within("the gap", math.Abs(1-c.Margin()/bound), min(c.Gap(), 1e-4)+1e-12),
		)
	}
}

func judgeKernelClassifier(t *testing.T, p problem) error {
	k, intercept := []minnorm.Kernel{p.polynomial(), p.other()}[p.rng.IntN(2)], p.rng.IntN(2) == 0
	c, err := minnorm.NewKernelClassifier(t.Context(), k, p.x, p.labels, &minnorm.MarginOptions{Intercept: intercept})
	if err != nil {
		err = p.judgeCertificate(err, exactGram(k, p.x), intercept)
		return p.excuseClassifier(err, k, &minnorm.MarginOptions{Intercept: intercept})
	}
	reached, bound := marginBounds(c, k, p.x, p.labels)
	gap := max(1-reached/bound, math.Abs(1-c.Margin()/bound))
	return cmp.Or(within("Gap", c.Gap(), 1e-4), within("the gap", gap, 2*c.Gap()+1e-11))
}
