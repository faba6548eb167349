package main

import (
	"errors"
	"math"
	"strconv"
	"strings"
)

// byteSize is a flag such as 500MB or 1.5GiB.
type byteSize int64

func (s *byteSize) String() string { return strconv.FormatInt(int64(*s), 10) }
func (s *byteSize) Type() string   { return "size" }

func (s *byteSize) Set(text string) error {
	units := map[string]float64{
		"": 1, "k": 1e3, "m": 1e6, "g": 1e9, "t": 1e12,
		"ki": 1 << 10, "mi": 1 << 20, "gi": 1 << 30, "ti": 1 << 40,
	}
	text = strings.TrimSuffix(strings.ToLower(text), "b")
	number := strings.TrimRight(text, "kmgti")
	n, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if n *= units[text[len(number):]]; err == nil && n >= 1 && n < math.MaxInt64 {
		*s = byteSize(n)
		return nil
	}
	return errors.New("want a size such as 500MB or 2GiB")
}
