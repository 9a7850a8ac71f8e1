package server

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/fanline/fanline/services/api"
)

// loadKeys returns the accepted keys and, if the server keeps its own, the file that holds it.
func loadKeys(c Config) (keys api.Keys, file string, err error) {
	keys = api.Keys{}
	for scope, given := range map[api.Scope][]string{api.AdminScope: c.AdminKeys, api.WriteScope: c.WriteKeys, api.ReadScope: c.ReadKeys} {
		for _, key := range given {
			key = strings.TrimSpace(key) // a secret made from a file ends in a newline
			if key == "" || strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r > '~' }) {
				return nil, "", fmt.Errorf("an API key must be printable ASCII without spaces, and not empty: check the %v keys", scope)
			}
			keys.Add(scope, key)
		}
	}
	if len(keys) > 0 {
		return keys, "", nil
	}
	if c.Cluster != nil {
		return nil, "", errors.New("a cluster node needs an API key: set FANLINE_API_KEY to a long random string, the same on every node")
	}
	file = filepath.Join(c.DataDir, "api-key")
	saved, err := os.ReadFile(file)
	key := strings.TrimSpace(string(saved))
	if key == "" && (err == nil || errors.Is(err, fs.ErrNotExist)) {
		key = rand.Text()
		if err = os.MkdirAll(c.DataDir, 0o700); err == nil {
			err = os.WriteFile(file, []byte(key+"\n"), 0o600)
		}
	}
	if err != nil {
		return nil, "", fmt.Errorf("keep an API key in --data-dir: %w", err)
	}
	keys.Add(api.AdminScope, key)
	return keys, file, nil
}
