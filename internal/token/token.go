// Package token seals paging state into opaque strings. A token is encrypted, because a position can name a post that
// its holder may not see, and authenticated together with its scope, so that it is good only for the list that it came
// from. The key lives in the store, so any node can open it, before or after a restart.
package token

import (
	"crypto/cipher"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"strings"

	"github.com/fxamacker/cbor/v2"
	"golang.org/x/crypto/chacha20poly1305"

	"github.com/fanline/fanline/internal/domain"
)

// maxLength is far above any real token, and bounds the work that a forged one can cause.
const maxLength = 32 << 10

// Sealer seals and opens tokens that hold a T.
type Sealer[T any] struct {
	aead cipher.AEAD
	kind string
}

// NewSealer returns a sealer for one kind of token. secret is a store's 32 bytes; any other length panics.
func NewSealer[T any](secret []byte, kind string) Sealer[T] {
	aead, err := chacha20poly1305.NewX(secret)
	if err != nil {
		panic(fmt.Sprintf("token secret: %v", err))
	}
	return Sealer[T]{aead: aead, kind: kind}
}

// Seal returns the token for state within a scope, such as the reader's id.
func (s Sealer[T]) Seal(state T, scope ...string) (string, error) {
	plain, err := cbor.Marshal(state)
	if err != nil {
		return "", fmt.Errorf("encode a %s token: %w", s.kind, err)
	}
	nonce := make([]byte, s.aead.NonceSize(), s.aead.NonceSize()+len(plain)+s.aead.Overhead())
	_, _ = rand.Read(nonce) // never fails
	return base64.RawURLEncoding.EncodeToString(s.aead.Seal(nonce, nonce, plain, s.label(scope))), nil
}

// Open returns the state in a token. The empty token holds the zero T.
func (s Sealer[T]) Open(token string, scope ...string) (T, error) {
	var state T
	if token == "" {
		return state, nil
	}
	if len(token) <= maxLength {
		sealed, err := base64.RawURLEncoding.Strict().DecodeString(token)
		if n := s.aead.NonceSize(); err == nil && len(sealed) > n {
			plain, err := s.aead.Open(nil, sealed[:n], sealed[n:], s.label(scope))
			if err == nil && cbor.Unmarshal(plain, &state) == nil {
				return state, nil
			}
		}
	}
	return state, domain.InvalidField("INVALID_PAGE_TOKEN", "pageToken", "is damaged, or belongs to another user or list")
}

func (s Sealer[T]) label(scope []string) []byte {
	return []byte(s.kind + "\x00" + strings.Join(scope, "\x00"))
}
