// Package apitest tests package minnorm from outside, as a user would call it.
// Its benchmarks are for profiling; internal/cmd/bench races the peers.
package apitest
