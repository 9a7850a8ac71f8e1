package api

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

// Scope is what a key may do. Each includes those before it.
type Scope fanlinev1.Scope

// The scopes.
const (
	ReadScope  = Scope(fanlinev1.Scope_READ)
	WriteScope = Scope(fanlinev1.Scope_WRITE)
	AdminScope = Scope(fanlinev1.Scope_ADMIN)
)

func (s Scope) String() string { return strings.ToLower(fanlinev1.Scope(s).String()) }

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

// authorize refuses a call unless its key has the scope needed. No key may make a call that declares no scope.
func (k Keys) authorize(ctx context.Context, need Scope) error {
	scope, err := k.Authenticate(strings.Join(metadata.ValueFromIncomingContext(ctx, "authorization"), ","))
	switch {
	case err != nil:
		return err
	case need == 0:
		return statusOf(codes.PermissionDenied, "SCOPE", "", "this call declares no scope, so no key may make it").Err()
	case scope < need:
		return statusOf(codes.PermissionDenied, "SCOPE", "", fmt.Sprintf("this call needs a key with scope %v, and this one has %v", need, scope)).Err()
	}
	return nil
}

// scopeFor returns the scope option of a method, named as /package.Service/Method, or 0 if it has none.
func scopeFor(fullMethod string) Scope {
	method, err := protoregistry.GlobalFiles.FindDescriptorByName(protoreflect.FullName(strings.Replace(fullMethod[1:], "/", ".", 1)))
	if err != nil {
		return 0
	}
	return Scope(proto.GetExtension(method.Options(), fanlinev1.E_Scope).(fanlinev1.Scope))
}
