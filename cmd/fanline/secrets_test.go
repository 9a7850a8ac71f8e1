//go:build unix

package main

import (
	"net/http"
	"strings"
	"testing"
)

func TestEachKeyHasItsScopeAndSeveralWorkAtOnce(t *testing.T) {
	t.Parallel()
	at := invoke("serve").with("FANLINE_LOG_LEVEL=debug", "FANLINE_API_KEY="+adminKey, "FANLINE_ADMIN_KEYS=next-s3cr3t",
		"FANLINE_WRITE_KEYS=old-s3cr3t, new-s3cr3t", "FANLINE_READ_KEYS=read-s3cr3t\n").serve(t)
	const ok, denied, unknown = http.StatusOK, http.StatusForbidden, http.StatusUnauthorized
	for key, want := range map[string][3]int{
		adminKey: {ok, ok, ok}, "next-s3cr3t": {ok, ok, ok},
		"old-s3cr3t": {ok, ok, denied}, "new-s3cr3t": {ok, ok, denied},
		"read-s3cr3t":  {ok, denied, denied},
		"other-s3cr3t": {unknown, unknown, unknown}, "": {unknown, unknown, unknown},
	} {
		got := [3]int{
			httpStatus(t, nil, "GET", "http://"+at.HTTP+"/v1/users/a/timeline", key),
			httpStatus(t, nil, "PUT", "http://"+at.HTTP+"/v1/users/a/follows/b", key),
			httpStatus(t, nil, "GET", "http://"+at.HTTP+"/v1/admin/export", key),
		}
		if got != want {
			t.Errorf("key %q: read, write and export gave %v, want %v", key, got, want)
		}
	}
}

func TestHelpShowsNoSecretFromTheEnvironment(t *testing.T) {
	t.Parallel()
	for _, command := range []string{"serve", "migrate", "loadtest run"} {
		invoke(strings.Fields(command)...).with("--help", "FANLINE_API_KEY=s3cr3t", "FANLINE_ADMIN_KEYS=s3cr3t", "FANLINE_WRITE_KEYS=s3cr3t", "FANLINE_READ_KEYS=s3cr3t",
			"FANLINE_SCYLLA_PASSWORD=s3cr3t", "FANLINE_REDIS=redis://:s3cr3t@127.0.0.1").run(t).prints(t, "$FANLINE_")
	}
}

// Each is refused before anything is dialled.
func TestABadSettingIsNamedWithoutItsSecret(t *testing.T) {
	t.Parallel()
	node := invoke("serve").with("FANLINE_API_KEY="+adminKey, "FANLINE_SCYLLA=127.0.0.1:0", "FANLINE_REDIS=redis://:s3cr3t@127.0.0.1:0")
	for setting, want := range map[string]string{
		"FANLINE_API_KEY=":                                   "a cluster node needs an API key",
		"FANLINE_READ_KEYS=two s3cr3t":                       "check the read keys",
		"FANLINE_SCYLLA=user:s3cr3t@127.0.0.1:0":             "FANLINE_SCYLLA_PASSWORD",
		"FANLINE_SCYLLA_PASSWORD=s3cr3t":                     "go together",
		"FANLINE_TLS_KEY=key.pem":                            "go together",
		"FANLINE_REDIS=":                                     "both --scylla and --redis",
		"FANLINE_REDIS=redis://:s3cr3t/x@127.0.0.1:0":        "percent-encode",
		"FANLINE_REDIS=redis://127.0.0.1:0#s3cr3t@127.0.0.1": "percent-encode",
		"FANLINE_REDIS=redis+sentinel://:s3cr3t@127.0.0.1:0": "master_name",
	} {
		node.with(setting).run(t).fails(t, want)
	}
}
