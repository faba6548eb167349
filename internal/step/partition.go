package step

import (
	"fmt"
	"slices"
)

// Within helps to implement operator.Partitioner. It returns by if all of its columns are in key, the setting that an
// operator keeps its state by, and otherwise says which one is not.
func Within(by []string, setting string, key []string) ([]string, error) {
	if len(by) == 0 {
		return nil, fmt.Errorf("its input no longer has the partition key, so rows that share %s %v may be in different partitions", setting, key)
	}
	for _, name := range by {
		if !slices.Contains(key, name) {
			return nil, fmt.Errorf("%s %v does not include the partition column %q, so rows that belong together may be in different partitions", setting, key, name)
		}
	}
	return by, nil
}
