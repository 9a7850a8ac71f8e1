package client

import (
	"time"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/status"
)

// Reason returns the stable reason that the server gave for err, which may be wrapped. It is empty for an error
// that did not come from the server. Use status.Code for the gRPC code.
func Reason(err error) string {
	return detail[errdetails.ErrorInfo](err).GetReason()
}

// Field returns the request field that the server named as the cause of err, if it named one.
func Field(err error) string {
	return detail[errdetails.ErrorInfo](err).GetMetadata()["field"]
}

// RetryDelay returns how long the server asked the caller to wait after err, or 0.
func RetryDelay(err error) time.Duration {
	return max(0, detail[errdetails.RetryInfo](err).GetRetryDelay().AsDuration())
}

func detail[T errdetails.ErrorInfo | errdetails.RetryInfo](err error) *T {
	for _, d := range status.Convert(err).Details() {
		if found, ok := d.(*T); ok {
			return found
		}
	}
	return nil
}
