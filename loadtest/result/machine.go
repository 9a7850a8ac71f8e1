package result

import (
	"cmp"
	"context"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/shirou/gopsutil/v4/cpu"
	"github.com/shirou/gopsutil/v4/mem"
)

// ThisMachine describes the machine that the program runs on, as far as it will say.
func ThisMachine(ctx context.Context) Hardware {
	h := Hardware{OS: runtime.GOOS, Arch: runtime.GOARCH, Cores: runtime.GOMAXPROCS(0)}
	if cpus, err := cpu.InfoWithContext(ctx); err == nil && len(cpus) > 0 {
		h.CPU = cpus[0].ModelName
	}
	if memory, err := mem.VirtualMemoryWithContext(ctx); err == nil {
		h.MemoryBytes = memory.Total
	}
	return h
}

// ThisBuild identifies the running program.
func ThisBuild(ctx context.Context) Build {
	b := Build{Go: runtime.Version()}
	if info, ok := debug.ReadBuildInfo(); ok {
		b.Version = info.Main.Version
		for _, setting := range info.Settings {
			switch setting.Key {
			case "vcs.revision":
				b.Commit = setting.Value
			case "vcs.modified":
				b.Modified = setting.Value == "true"
			}
		}
	}
	// `go run` stamps no commit, but then the source is still where it was compiled from.
	if _, source, _, ok := runtime.Caller(0); b.Commit == "" && ok && filepath.IsAbs(source) {
		git := func(args ...string) string {
			command := exec.CommandContext(ctx, "git", args...)
			command.Dir = filepath.Dir(source)
			out, _ := command.Output() // outside a checkout the commit stays unknown
			return strings.TrimSpace(string(out))
		}
		if git("ls-files", filepath.Base(source)) != "" {
			b.Commit, b.Modified = git("rev-parse", "HEAD"), git("--no-optional-locks", "status", "--porcelain") != ""
		}
	}
	return b
}

// StoreName returns the usual spelling of a store that a server reports.
func StoreName(store string) string {
	return cmp.Or(map[string]string{"pebble": "Pebble", "cassandra": "Apache Cassandra", "scylladb": "ScyllaDB"}[store], store)
}
