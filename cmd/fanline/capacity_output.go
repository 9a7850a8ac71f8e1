package main

import (
	"encoding/json"
	"fmt"
	"io"

	"github.com/fanline/fanline/loadtest/page"
)

// reportFlags choose the forms of a plan or a simulation.
type reportFlags struct {
	JSON bool   `name:"json" help:"Print JSON in place of text."`
	HTML string `name:"html" placeholder:"FILE" help:"Write a web page with charts too."`
}

func (f reportFlags) write(out io.Writer, report interface{ Page() page.Page }) (err error) {
	if f.JSON {
		encoder := json.NewEncoder(out)
		encoder.SetIndent("", "  ")
		err = encoder.Encode(report)
	} else {
		err = report.Page().WriteText(out)
	}
	if err != nil || f.HTML == "" {
		return err
	}
	if err := report.Page().SaveHTML(f.HTML); err != nil {
		return fmt.Errorf("--html: %w", err)
	}
	return nil
}
