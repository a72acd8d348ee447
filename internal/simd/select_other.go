//go:build purego || !amd64

package simd

func nativeTiers() []tier { return nil }
