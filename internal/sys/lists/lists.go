// Package lists has the few helpers for slices that the standard library lacks.
package lists

import (
	"iter"
	"slices"
)

// Each yields the items of a call that returns a list, or its error.
func Each[T any](items []T, err error) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		if err != nil {
			yield(*new(T), err)
			return
		}
		for _, item := range items {
			if !yield(item, nil) {
				return
			}
		}
	}
}

// Union returns a list with those of more that it lacks, but no empty text. It changes neither list.
func Union(list []string, more ...string) []string {
	list = slices.Clip(list)
	for _, item := range more {
		if item != "" && !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}
