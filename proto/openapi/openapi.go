// Package openapi holds the REST API's OpenAPI 3 document. make generate writes it from the .proto files, by way of
// convert and describe.jq.
package openapi

import (
	_ "embed"
	"io"
	"net/http"
)

//go:embed openapi.json
var document string

// Serve answers with the document.
func Serve(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	_, _ = io.WriteString(w, document) // the caller has gone
}
