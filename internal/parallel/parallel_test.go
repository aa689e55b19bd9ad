package parallel_test

import (
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"sourcebacklog/internal/parallel"
)

func TestEveryIndexRunsOnceAndAsManyAtOnceAsTheLimitAllows(t *testing.T) {
	for _, c := range []struct{ n, limit, rounds int }{{0, 4, 0}, {1, 4, 1}, {4, 4, 1}, {5, 4, 2}, {7, 1, 7}, {100, 10, 10}} {
		synctest.Test(t, func(t *testing.T) {
			calls, began := make([]atomic.Int64, c.n), time.Now()
			parallel.For(c.n, c.limit, func(i int) {
				calls[i].Add(1)
				time.Sleep(time.Second)
			})
			if rounds := int(time.Since(began) / time.Second); rounds != c.rounds {
				t.Errorf("%+v took %d rounds", c, rounds)
			}
			for i := range calls {
				if n := calls[i].Load(); n != 1 {
					t.Errorf("%+v: index %d ran %d times", c, i, n)
				}
			}
		})
	}
}

func TestResultsKeepTheOrderOfTheItemsWhicheverEndsFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		errOdd := errors.New("odd")
		results, errs := parallel.Collect([]int{4, 3, 2}, 3, func(n int) ([]int, error) {
			time.Sleep(time.Duration(n) * time.Second)
			return []int{n, -n}, []error{nil, errOdd}[n%2]
		})
		if !slices.Equal(results, []int{4, -4, 3, -3, 2, -2}) || !slices.Equal(errs, []error{errOdd}) {
			t.Errorf("got %v and %v", results, errs)
		}
	})
}
