//go:build !race

package incidents

// sliceSize is the services that a plain `go test` runs.
const sliceSize = 150
