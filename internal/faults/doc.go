// Package faults tests minnorm on raw data, against arithmetic in math/big.
//
// Each test makes one of two demands. "Must answer" is for problems that a
// stable float64 method solves. "May refuse" is for those that it may not: a
// clear error passes, and a wrong answer or a false certificate fails.
package faults
