package project

import (
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/tools/go/packages"
)

const (
	module = "github.com/weir/weir/"
	root   = "../../.."
)

var loadOnce = sync.OnceValues(func() ([]*packages.Package, error) {
	return packages.Load(&packages.Config{Dir: root, Mode: packages.NeedName | packages.NeedImports | packages.NeedDeps}, "./...")
})

// public returns the packages that other modules can import.
func public(t *testing.T) []*packages.Package {
	t.Helper()
	all, err := loadOnce()
	require.NoError(t, err)
	return slices.DeleteFunc(slices.Clone(all), func(p *packages.Package) bool {
		return p.Name == "main" || strings.Contains(p.PkgPath, "/internal/") || p.PkgPath == module+"bench"
	})
}

// layers ranks the top folders. A package may depend, even through internal
// packages, only on its own folder and on lower ranks.
var layers = map[string]int{
	"column": 1, "table": 2, "operator": 3,
	"status": 4, "merge": 4, "timeseries": 4, "reactive": 4, "dag": 4,
	"rank": 4, "query": 5,
	"pipeline": 5, "cluster": 6, "service": 7, "connector": 8,
	"live": 5,
}

// confined lists heavy dependencies, and the only public packages that may bring them in.
var confined = map[string][]string{
	"github.com/apache/arrow/go/v17/parquet":       nil,
	"github.com/apache/arrow/go/v17/arrow/flight":  nil,
	"github.com/apache/arrow/go/v17/arrow/compute": nil,
	"github.com/apache/arrow-go/v18":               {"table/arrow18"},
	"github.com/parquet-go":                        {"table/parquetio", "pipeline", "service"},
	"google.golang.org/grpc":                       nil,
	"github.com/apache/arrow/go/v17/arrow/cdata":   nil,
	"github.com/nats-io/nats.go":                   {"cluster", "service"},
	"github.com/nats-io/nats-server":               {"service"},
	"github.com/prometheus":                        {"cluster", "cluster/metrics", "service"},
	"github.com/twmb/franz-go":                     {"connector/kafka"},
	"github.com/eclipse/paho.golang":               {"connector/mqtt"},
	"github.com/jackc":                             {"connector/postgres"},
	"gonum.org/v1/plot":                            nil,
	"github.com/stretchr/testify":                  nil,
}

func TestImportsRunDown(t *testing.T) {
	folder := func(path string) string { return strings.Split(strings.TrimPrefix(path, module), "/")[0] }
	for _, p := range public(t) {
		name := strings.TrimPrefix(p.PkgPath, module)
		require.Contains(t, layers, folder(name), "%s is in no layer", name)
		for dependency := range packages.Postorder([]*packages.Package{p}) {
			path := dependency.PkgPath
			if other := folder(path); strings.HasPrefix(path, module) && other != folder(name) && layers[other] >= layers[folder(name)] {
				t.Errorf("%s depends on %s, which is not below it", name, path)
			}
			for prefix, allowed := range confined {
				viaService := strings.HasPrefix(name, "connector/") && slices.Contains(allowed, "service")
				if strings.HasPrefix(path, prefix) && !slices.Contains(allowed, name) && !viaService {
					t.Errorf("%s depends on %s", name, path)
				}
			}
		}
	}
}

func TestTheModelSharesNoCodeWithTheEngines(t *testing.T) {
	all, err := loadOnce()
	require.NoError(t, err)
	model := all[slices.IndexFunc(all, func(p *packages.Package) bool { return p.PkgPath == module+"internal/testing/model" })]
	for path := range model.Imports {
		require.NotContains(t, path, module)
	}
}
