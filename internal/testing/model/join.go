package model

import "slices"

// Join is SQL's join of two tables. kind is inner, left, full, semi or anti. Each result
// is a left row and a right one, either of which is nil where there is none.
func Join(kind string, left, right []Row, matches func(l, r Row) bool) (pairs [][2]Row) {
	for _, l := range left {
		found := 0
		for _, r := range right {
			if !matches(l, r) {
				continue
			}
			found++
			if kind != "semi" && kind != "anti" {
				pairs = append(pairs, [2]Row{l, r})
			}
		}
		if found > 0 && kind == "semi" || found == 0 && kind != "semi" && kind != "inner" {
			pairs = append(pairs, [2]Row{l, nil})
		}
	}
	for _, r := range right {
		if kind == "full" && !slices.ContainsFunc(left, func(l Row) bool { return matches(l, r) }) {
			pairs = append(pairs, [2]Row{nil, r})
		}
	}
	return pairs
}
