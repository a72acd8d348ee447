//go:build purego || !(amd64 || arm64)

package simd

func nativeTiers() []tier { return nil }

func dot64(x, y []float64) float64 { return dot(x, y) }
