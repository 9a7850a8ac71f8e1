package domain

import (
	"fmt"
	"time"
)

// ErrorKind says what a caller should do about an Error.
type ErrorKind int

// The kinds of Error.
const (
	Invalid     ErrorKind = iota // fix the request
	NotFound                     // there is no such thing
	Conflict                     // the identity is taken
	Refused                      // the state forbids it for good
	Expired                      // start again
	Overloaded                   // retry after RetryAfter
	Unavailable                  // retry
)

// Error is a failure whose text is fit for the caller. Every other error is logged and never shown.
type Error struct {
	Kind       ErrorKind
	Reason     string // stable, for programs
	Field      string // the request field at fault, if any
	Message    string
	RetryAfter time.Duration
}

func (e *Error) Error() string {
	if e.Field == "" {
		return e.Message
	}
	return e.Field + ": " + e.Message
}

// InvalidField reports a bad request field.
func InvalidField(reason, field, message string) *Error {
	return &Error{Kind: Invalid, Reason: reason, Field: field, Message: message}
}

// Overload asks the caller to come back in a second.
func Overload(reason, message string) *Error {
	return &Error{Kind: Overloaded, Reason: reason, Message: message, RetryAfter: time.Second}
}

// AccountErased refuses a write that concerns an erased account.
func AccountErased(id string) *Error {
	return &Error{Kind: Refused, Reason: "ACCOUNT_ERASED", Message: fmt.Sprintf("account %q is erased", id)}
}

// PostNotFound reports a post that is unknown, deleted, or not for the viewer's eyes.
func PostNotFound(key PostKey) *Error {
	return &Error{Kind: NotFound, Reason: "POST_NOT_FOUND", Message: fmt.Sprintf("%q has no post %q", key.Author, key.ID)}
}

// ListNotFound reports a list that was never made, or is deleted.
func ListNotFound(user, list string) *Error {
	return &Error{Kind: NotFound, Reason: "LIST_NOT_FOUND", Message: fmt.Sprintf("%q has no list %q", user, list)}
}

// Wrap says what was being done when err occurred. It returns nil for nil.
func Wrap(doing string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", doing, err)
}
