module github.com/minnorm/minnorm

go 1.24.0

require (
	golang.org/x/sys v0.41.0
	gonum.org/v1/gonum v0.17.0
)

require (
	golang.org/x/exp v0.0.0-20260209203927-2842357ff358 // indirect
	golang.org/x/mod v0.33.0 // indirect
	golang.org/x/sync v0.19.0 // indirect
	golang.org/x/tools v0.42.0 // indirect
)

tool golang.org/x/exp/cmd/apidiff
