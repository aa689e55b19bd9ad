//go:build race

package incidents

// sliceSize is smaller under the race detector, which makes a poll many times slower.
const sliceSize = 15
