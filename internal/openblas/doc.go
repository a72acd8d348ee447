// Package openblas shows, in its test and its benchmark, that a program which
// registers OpenBLAS gets it on minnorm's hot path. It is a module of its own,
// as it needs cgo:
//
//	CGO_LDFLAGS=-lopenblas OPENBLAS_NUM_THREADS=1 go test -bench .
package openblas
