// Package parallel runs independent pieces of work at once. It is for work in which each piece keeps its own error.
package parallel

import (
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
)

// CPUs is the limit for work that never waits.
func CPUs() int { return runtime.GOMAXPROCS(0) }

// For calls do with each index below n, at most limit at once and starting them in order, and returns when all are done.
// Its goroutines take one index after another, because growing a new stack can cost more than a small piece of work.
func For(n, limit int, do func(i int)) {
	var taken atomic.Int64
	work := func() {
		for i := int(taken.Add(1)); i <= n; i = int(taken.Add(1)) {
			do(i - 1)
		}
	}
	var others sync.WaitGroup
	for range min(n, limit) - 1 {
		others.Go(work)
	}
	work()
	others.Wait()
}

// Each calls do for every item, as For does.
func Each[T any](items []T, limit int, do func(T)) {
	For(len(items), limit, func(i int) { do(items[i]) })
}

// Do runs all the functions at once.
func Do(functions ...func()) { Each(functions, len(functions), func(f func()) { f() }) }

// Map returns the result of do for every item, in the items' order.
func Map[T, R any](items []T, limit int, do func(T) R) []R {
	results := make([]R, len(items))
	For(len(items), limit, func(i int) { results[i] = do(items[i]) })
	return results
}

// Collect calls list for every item, and joins the results in the items' order. It leaves out nil errors.
func Collect[T, R any](items []T, limit int, list func(T) ([]R, error)) ([]R, []error) {
	results, errs := make([][]R, len(items)), make([]error, len(items))
	For(len(items), limit, func(i int) { results[i], errs[i] = list(items[i]) })
	return slices.Concat(results...), slices.DeleteFunc(errs, func(err error) bool { return err == nil })
}
