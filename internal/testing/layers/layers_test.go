package layers

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"
)

// imports returns what each package's code imports, tests apart. The module's own packages start with "./".
func imports(t *testing.T) map[string][]string {
	all, root := map[string][]string{}, os.DirFS("../../..")
	err := fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && name != "." && strings.HasPrefix(entry.Name(), ".") {
			return fs.SkipDir
		}
		if err != nil || !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path.Join("../../..", name), nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		for _, spec := range file.Imports {
			imported := strings.Replace(strings.Trim(spec.Path.Value, `"`), "github.com/fanline/fanline", ".", 1)
			all["./"+path.Dir(name)] = append(all["./"+path.Dir(name)], imported)
		}
		return nil
	})
	if err != nil || len(all["./timeline"]) == 0 {
		t.Fatalf("reading the tree: %v", err)
	}
	return all
}

func TestImportsPointOneWay(t *testing.T) {
	const (
		adapters = `^\./internal/(store/(pebblestore|cqlstore|redisstate)|queue/(mem|redis)queue)$`
		core     = `^\./(fanout|timeline|followcache|services/(posts|relations|accounts|events)|internal/(domain|outbox|sampling|store|queue|token|telemetry/stats|testing/model))`
	)
	for _, rule := range []struct{ name, from, to, except string }{
		{"the domain imports nothing of ours", `^\./internal/domain$`, `^\./`, ""},
		{"internal knows no service", `^\./internal/`, `^\./services`, `^\./internal/testing/`},
		{"the outbox knows nothing of timelines", `^\./internal/outbox$`, `^\./(fanout|timeline|followcache|internal/sampling)`, ""},
		{"the write side does not know the read side", `^\./fanout$`, `^\./(timeline|services|loadtest)`, ""},
		{"the read side does not know the write side", `^\./timeline$`, `^\./(fanout|services)`, ""},
		{"the model shares only the domain and the keep rule", `^\./internal/testing/model$`, `^\./(fanout|timeline|followcache|services|internal/(store|outbox))`, ""},
		{"only the server picks adapters", ``, adapters, `^\./(services/server|loadtest/(bench|baseline))`},
		{"only adapters use drivers", ``, `gocql|go-redis/v9$|cockroachdb/pebble`, adapters + `|^\./(services/server|loadtest/(bench|baseline))`},
		{"protobuf stops at the API", core, `^\./proto|^google\.golang\.org/`, ""},
		{"the client needs nothing of the server", `^\./client$`, `^\./(fanout|timeline|followcache|services|internal/(store|queue|outbox))`, ""},
		{"the load generator drives the service from outside", `^\./loadtest`, `^\./(timeline|services/(server|api)$|internal/(outbox|store/))`, `^\./loadtest/(bench|baseline|hotshard)`},
		{"no server can trim by rows", `^\./(services|fanout|timeline|internal/store)`, `^\./loadtest/baseline`, ""},
		{"the peers' baselines stay out of the binary", ``, `^\./loadtest/bench|jackc/pgx`, `^\./loadtest/bench`},
	} {
		from, to, except := regexp.MustCompile(rule.from), regexp.MustCompile(rule.to), regexp.MustCompile(rule.except)
		for pkg, imported := range imports(t) {
			for _, target := range imported {
				if from.MatchString(pkg) && to.MatchString(target) && (rule.except == "" || !except.MatchString(pkg)) {
					t.Errorf("%s, but %s imports %s", rule.name, pkg, target)
				}
			}
		}
	}
}
