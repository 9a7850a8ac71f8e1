// Command convert reads Swagger 2 on its standard input and writes OpenAPI 3.0. It is a step of make generate, and no
// part of the fanline binary.
package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"

	"github.com/getkin/kin-openapi/openapi2"
	"github.com/getkin/kin-openapi/openapi2conv"
)

func main() {
	if err := convert(os.Stdin, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "convert:", err)
		os.Exit(1)
	}
}

func convert(in io.Reader, out io.Writer) error {
	var swagger openapi2.T
	if err := json.NewDecoder(in).Decode(&swagger); err != nil {
		return fmt.Errorf("reading Swagger 2: %w", err)
	}
	document, err := openapi2conv.ToV3(&swagger)
	if err != nil {
		return fmt.Errorf("converting to OpenAPI 3: %w", err)
	}
	return json.NewEncoder(out).Encode(document)
}
