package metric

import "math"

// A Warp is a smooth increasing function of one column. With z = (x − Centre)/Scale, it is
//
//	Linear·z + Σ Height·asinh((z − At)/Width),
//
// where the sum is over the Bends.
type Warp struct {
	Centre, Scale, Linear float64
	Bends                 []Bend
}

// A Bend stretches the values near At, and is logarithmic far from it.
type Bend struct{ At, Width, Height float64 }

// Value returns the bend's term at a standardised value.
func (b Bend) Value(z float64) float64 { return b.Height * math.Asinh((z-b.At)/b.Width) }

// Standard returns the standardised value z = (x − Centre)/Scale.
func (w Warp) Standard(x float64) float64 { return (x/2 - w.Centre/2) / w.Scale * 2 } // halved to avoid overflow

// At returns the warped value.
func (w Warp) At(x float64) float64 {
	z := w.Standard(x)
	sum := w.Linear * z
	for _, b := range w.Bends {
		sum += b.Value(z)
	}
	return sum
}

// Slope returns the derivative of At.
func (w Warp) Slope(x float64) float64 {
	z, sum := w.Standard(x), w.Linear
	for _, b := range w.Bends {
		sum += b.Height / math.Hypot(z-b.At, b.Width)
	}
	return sum / w.Scale
}
