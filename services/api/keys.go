package api

import (
	"crypto/sha256"
	"strings"

	"google.golang.org/grpc/codes"

	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

// Scope is what a key may do. Each includes those before it.
type Scope int

// The scopes.
const (
	ReadScope Scope = iota + 1
	WriteScope
	AdminScope
)

func (s Scope) String() string {
	return [...]string{ReadScope: "read", WriteScope: "write", AdminScope: "admin"}[s]
}

// Keys holds the accepted API keys by their hashes, so that the time of a look-up tells nothing about them.
type Keys map[[sha256.Size]byte]Scope

// Add accepts keys with a scope.
func (k Keys) Add(scope Scope, keys ...string) {
	for _, key := range keys {
		sum := sha256.Sum256([]byte(key))
		k[sum] = max(k[sum], scope)
	}
}

// Authenticate returns the scope of the key in an Authorization header, or a status error.
func (k Keys) Authenticate(header string) (Scope, error) {
	scheme, key, _ := strings.Cut(header, " ")
	if scope := k[sha256.Sum256([]byte(strings.TrimSpace(key)))]; scope != 0 && strings.EqualFold(scheme, "Bearer") {
		return scope, nil
	}
	return 0, statusOf(codes.Unauthenticated, "INVALID_API_KEY", "", "send a valid API key as Authorization: Bearer KEY").Err()
}

// scopeFor returns the scope that a method needs.
func scopeFor(fullMethod string) Scope {
	service, method, _ := strings.Cut(fullMethod[1:], "/")
	if fullMethod == fanlinev1.AdminService_GetStats_FullMethodName {
		return ReadScope
	}
	if service != fanlinev1.FanlineService_ServiceDesc.ServiceName {
		return AdminScope
	}
	for _, verb := range [...]string{"Get", "List", "Count", "Explain"} {
		if strings.HasPrefix(method, verb) {
			return ReadScope
		}
	}
	return WriteScope
}
