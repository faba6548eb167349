package timeseries

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/encoding/cell"
	"github.com/weir/weir/table"
)

// Exceptions gives some trading days, such as "2026-11-27", hours of their own, or none
// for a holiday. A date need not be one of Config.Days.
type Exceptions map[string][]string

// ExceptionsOf reads exceptions from a table, such as that of a CSV file. It has a column
// "date", and perhaps "hours", or "open" and "close". A row without those is a holiday.
// Several spans can share a cell, or have a row each.
func ExceptionsOf(rows table.Rows) (Exceptions, error) {
	names := rows.Schema().Names()
	find := func(want string) int {
		return slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, want) })
	}
	dateAt, hoursAt := find("date"), []int{find("hours")}
	if dateAt < 0 {
		return nil, errors.New(`there is no column "date": the first line must name the columns, as in date,hours`)
	}
	if hoursAt[0] < 0 {
		hoursAt = []int{find("open"), find("close")}
	}
	exceptions, n := Exceptions{}, 0
	for b := range rows.Batches() {
		for row := range b.Len() {
			n++
			date, err := dateIn(b.Columns()[dateAt], row)
			if err != nil {
				return nil, fmt.Errorf("row %d: %w", n, err)
			}
			hours, err := hoursIn(b, row, hoursAt)
			if err != nil {
				return nil, fmt.Errorf("row %d: %w", n, err)
			}
			before, known := exceptions[date]
			if known && (len(before) == 0) != (len(hours) == 0) {
				return nil, fmt.Errorf("row %d: %s is given both as a holiday and with hours", n, date)
			}
			exceptions[date] = append(before, hours...)
		}
	}
	return exceptions, nil
}

func textIn(v *column.Vector, row int) string {
	if v.IsNull(row) {
		return ""
	}
	return strings.TrimSpace(v.Text(row))
}

func dateIn(v *column.Vector, row int) (string, error) {
	text := textIn(v, row)
	if compact, err := time.Parse("20060102", text); err == nil {
		return compact.Format(time.DateOnly), nil
	}
	nanos, ok := cell.ParseTime(text)
	if !ok || nanos%int64(day) != 0 {
		return "", fmt.Errorf("%.80q is not a date such as 2026-11-26", text)
	}
	return time.Unix(0, nanos).UTC().Format(time.DateOnly), nil
}

// hoursIn returns the spans of a row, from a column of them or from two of their ends.
func hoursIn(b table.Batch, row int, at []int) ([]string, error) {
	if slices.Contains(at, -1) {
		// Taking a half day for a holiday would send all of its rows outside.
		for c, v := range b.Columns() {
			if v.Type().IsText() && !strings.EqualFold(b.Schema().Field(c).Name, "date") && clockText.MatchString(textIn(v, row)) {
				return nil, fmt.Errorf(`the column %q has a time of day, but there is no column "hours", nor "open" and "close"`, b.Schema().Field(c).Name)
			}
		}
		return nil, nil
	}
	var ends []string
	for _, c := range at {
		ends = append(ends, textIn(b.Columns()[c], row))
	}
	text := strings.Join(ends, "-")
	if rest := strings.Trim(openingText.ReplaceAllString(text, ""), " ,;|-[]"); rest != "" && !strings.EqualFold(text, "closed") {
		return nil, fmt.Errorf("%.80q is not a span of hours such as 09:30-13:00; leave it empty for a holiday", text)
	}
	return openingText.FindAllString(text, -1), nil
}
