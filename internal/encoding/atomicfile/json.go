package atomicfile

import "encoding/json"

// WriteJSON replaces a file by a value's JSON.
func WriteJSON(path string, value any) error {
	f, err := Create(path)
	if err != nil {
		return err
	}
	defer f.Close() //nolint:errcheck // it only discards what was not committed
	if err := json.NewEncoder(f).Encode(value); err != nil {
		return err
	}
	return f.Commit()
}
