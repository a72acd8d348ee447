module github.com/minnorm/minnorm/internal/openblas

go 1.24.0

require (
	github.com/minnorm/minnorm v0.0.0-00010101000000-000000000000
	gonum.org/v1/gonum v0.17.0
	gonum.org/v1/netlib v0.0.0-20230729102104-8b8060e7531f
)

require golang.org/x/sys v0.41.0 // indirect

replace github.com/minnorm/minnorm => ../..
