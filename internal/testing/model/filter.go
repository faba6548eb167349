package model

import "slices"

// Filter returns what a filter sends and rejects, for rows whose last value is
// their status.
func Filter(rows []Row, rowKey []int, passes func(Row) bool) (sent, rejected []Row) {
	live, lastSent := map[string]bool{}, map[string]Row{}
	send := func(row Row, status string) { sent = append(sent, append(slices.Clone(row[:len(row)-1]), status)) }
	for _, row := range rows {
		key, status := Key(row, rowKey), row[len(row)-1]
		if status != "NEW" && status != "UPDATE" && (status != "DELETE" || !live[key]) {
			rejected = append(rejected, row)
			continue
		}
		before := lastSent[key]
		live[key], lastSent[key] = status != "DELETE", nil
		if live[key] && passes(row) {
			lastSent[key] = row
		}
		switch {
		case before == nil && lastSent[key] != nil:
			send(row, "NEW")
		case lastSent[key] != nil:
			send(row, "UPDATE")
		case before != nil:
			send(before, "DELETE")
		}
	}
	return sent, rejected
}
