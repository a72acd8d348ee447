//go:build purego || !(amd64 || arm64)

package simd

func nativeTiers() []tier { return nil }
