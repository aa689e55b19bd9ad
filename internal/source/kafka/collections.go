package kafka

func filter[T any](items []T, keep func(T) bool) (kept []T) {
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// groupBy takes each run of one key at once, since a topic's partitions are usually together.
func groupBy[T any, K comparable](items []T, keyOf func(T) K) map[K][]T {
	groups := map[K][]T{}
	for len(items) > 0 {
		key, run := keyOf(items[0]), 1
		for run < len(items) && keyOf(items[run]) == key {
			run++
		}
		groups[key], items = append(groups[key], items[:run]...), items[run:]
	}
	return groups
}
