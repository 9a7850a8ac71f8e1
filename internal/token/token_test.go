package token_test

import (
	"bytes"
	"encoding/base64"
	"errors"
	"testing"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/token"
)

func sealer(secret byte, kind string) token.Sealer[[]byte] {
	return token.NewSealer[[]byte](bytes.Repeat([]byte{secret}, 32), kind)
}

func seal(t testing.TB, state []byte, scope ...string) string {
	t.Helper()
	sealed, err := sealer(1, "list").Seal(state, scope...)
	if err != nil {
		t.Fatal(err)
	}
	return sealed
}

func refused(_ []byte, err error) bool {
	refusal, ok := errors.AsType[*domain.Error](err)
	return ok && refusal.Reason == "INVALID_PAGE_TOKEN"
}

func TestATokenOpensOnlyWithItsSecretKindAndScope(t *testing.T) {
	sealed := seal(t, []byte("a hidden post"), "ab", "c")
	if state, err := sealer(1, "list").Open(sealed, "ab", "c"); err != nil || string(state) != "a hidden post" {
		t.Fatalf("got %q, %v", state, err)
	}
	for other, ok := range map[string]bool{
		"secret":       refused(sealer(2, "list").Open(sealed, "ab", "c")),
		"kind":         refused(sealer(1, "feed").Open(sealed, "ab", "c")),
		"scope":        refused(sealer(1, "list").Open(sealed, "ab")),
		"split of ids": refused(sealer(1, "list").Open(sealed, "a", "bc")),
	} {
		if !ok {
			t.Errorf("the token opens with another %s", other)
		}
	}
	if raw, _ := base64.RawURLEncoding.DecodeString(sealed); bytes.Contains(raw, []byte("hidden")) {
		t.Error("the token shows its state")
	}
}

func FuzzOnlyAnUndamagedTokenOpens(f *testing.F) {
	f.Add([]byte("state"), uint(0), byte(1), "AAAA")
	f.Add([]byte{}, uint(54), byte(3), "%%%")
	f.Fuzz(func(t *testing.T, state []byte, at uint, flip byte, junk string) {
		state = state[:min(len(state), 4096)]
		opener, sealed := sealer(1, "list"), seal(t, state, "u1")
		if got, err := opener.Open(sealed, "u1"); err != nil || !bytes.Equal(got, state) {
			t.Fatalf("got %q, %v", got, err)
		}
		at %= uint(len(sealed))
		damaged := []byte(sealed)
		damaged[at] ^= max(flip, 1)
		for _, bad := range []string{string(damaged), sealed[:at], junk} {
			if bad != "" && !refused(opener.Open(bad, "u1")) {
				t.Fatalf("%q opens", bad)
			}
		}
	})
}
