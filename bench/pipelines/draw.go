package main

import (
	"math/rand/v2"
	"slices"
	"strconv"
)

// A kind of step draws its settings and adds itself to the job, or reports that it does not fit there.
type kind struct {
	name       string
	draw       func(*rand.Rand, *job) bool
	aggregates bool // it drops its input's columns
}

var kinds = odds[kind]{
	{34, kind{"window", drawWindow, true}},
	{22, kind{"reactive", drawReactive, false}},
	{13, kind{"filter", drawFilter, false}},
	{7, kind{"select", drawSelect, false}},
	{8, kind{"market", drawMarket, true}},
	{7, kind{"lookup", drawLookup, false}},
	{7, kind{"asof", drawAsOf, false}},
	{7, kind{"join", drawJoin, false}},
	{7, kind{"windowJoin", drawWindowJoin, false}},
	// These fit only at the end of a chain.
	{8, kind{"top", drawTop, false}},
	{8, kind{"crossSection", drawCrossSection, false}},
	// These fit only at the start of a chain on a sorted feed, so each is in about one job in sixteen.
	{12, kind{"dedup", drawDedup, false}},
	{12, kind{"merge", drawMerge, false}},
	{24, kind{"union", drawUnion, false}},
}

// draw returns a seed's job. The feed and the length of the chain are drawn once, and chains until one fits.
func draw(seed uint64) *job {
	r := rand.New(rand.NewPCG(seed, 0))
	f := drawFeed(r)
	f.seed = seed
	chain := make([]kind, pick(r, odds[int]{{45, 1}, {35, 2}, {20, 3}}))
	for {
		for i := range chain {
			chain[i] = pick(r, kinds)
		}
		j := newJob(strconv.FormatUint(seed, 10), f)
		j.chain = chain
		if j.drawSteps(r) {
			return j
		}
	}
}

func (j *job) drawSteps(r *rand.Rand) bool {
	for i, k := range j.chain {
		later := j.chain[i+1:]
		repeats := slices.ContainsFunc(later, func(other kind) bool { return other.name == k.name })
		j.last, j.narrow = len(later) == 0, slices.ContainsFunc(later, func(other kind) bool { return other.aggregates })
		if repeats && !k.aggregates || !k.draw(r, j) {
			return false
		}
	}
	return true
}

// odds are values, each with its weight.
type odds[T any] []struct {
	weight int
	value  T
}

func pick[T any](r *rand.Rand, choices odds[T]) T {
	total := 0
	for _, c := range choices {
		total += c.weight
	}
	n := r.IntN(total)
	for n >= choices[0].weight {
		n, choices = n-choices[0].weight, choices[1:]
	}
	return choices[0].value
}

// pickSome returns n different values.
func pickSome[T comparable](r *rand.Rand, choices odds[T], n int) (picked []T) {
	for len(picked) < n {
		if value := pick(r, choices); !slices.Contains(picked, value) {
			picked = append(picked, value)
		}
	}
	return picked
}

func oneOf[T any](r *rand.Rand, values ...T) T { return values[r.IntN(len(values))] }

func chance(r *rand.Rand, percent int) bool { return r.IntN(100) < percent }

// must is for what can fail only by a mistake in this package.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
