package model

// Events returns what an events step sends, diverts and rejects, for rows whose last
// value is their status or their op in a changelog.
func Events(rows []Row) (sent, deletes, rejected []Row) {
	for _, row := range rows {
		switch row[len(row)-1] {
		case "NEW", "UPDATE", "+I", "+U":
			sent = append(sent, row[:len(row)-1])
		case "DELETE", "-U", "-D":
			deletes = append(deletes, row)
		default:
			rejected = append(rejected, row)
		}
	}
	return sent, deletes, rejected
}
