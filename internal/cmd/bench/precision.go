package main

import (
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm"
)

const mixedRows = 8000

// inDouble fits with too little memory for mixed precision.
func inDouble(k minnorm.Kernel, x, y mat.Matrix) contender {
	n, d := x.Dims()
	c := ourFit(minnorm.WithCompute(ctx, minnorm.Compute{MaxBytes: 5*int64(n*n) + 16*int64(n*d)}), k, x, y)
	c.name = "our float64 path"
	return c
}

// nearlyRepeated makes a row almost that before it, which is beyond float32.
func nearlyRepeated(x, y mat.Matrix, row int) (*mat.Dense, *mat.Dense) {
	images, labels := mat.DenseCopyOf(x), mat.DenseCopyOf(y)
	images.SetRow(row, images.RawRowView(row-1))
	images.Set(row, 0, 1e-3)
	labels.SetRow(row, labels.RawRowView(row-1))
	return images, labels
}

func (b *bench) precision() {
	x, y := b.oddDigits(mixedRows)
	alone := ourFit(minnorm.WithCompute(ctx, minnorm.Compute{Workers: 1}), digitKernel, x, y)
	alone.name = "one worker"
	printTimeHeader()
	b.compare("Fit, n = 8000", ourFit(ctx, digitKernel, x, y), inDouble(digitKernel, x, y), alone)
	for _, row := range []int{mixedRows/2 - 200, mixedRows - 1} {
		x, y := nearlyRepeated(x, y, row)
		b.compare(fmt.Sprintf("The same, ill-conditioned from row %d", row), ourFit(ctx, digitKernel, x, y),
			inDouble(digitKernel, x, y))
	}
}

// otherKernels shows that no kernel's map holds a fit back.
func (b *bench) otherKernels() {
	printTimeHeader()
	for _, d := range []int{20, 784} {
		x, y := gaussian(mixedRows, d), gaussian(mixedRows, 1)
		for _, k := range []minnorm.Kernel{
			minnorm.GaussianKernel{}, minnorm.LaplaceKernel{}, minnorm.ExpKernel{}, minnorm.NTK{},
		} {
			name := kernelName(k)
			b.compare(fmt.Sprintf("%s, n = 8000, d = %d", name, d), ourFit(ctx, k, x, y),
				b.peer.contender("SciPy "+name, []mat.Matrix{x, y}))
		}
	}
}
