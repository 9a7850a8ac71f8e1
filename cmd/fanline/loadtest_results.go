package main

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"

	"github.com/fanline/fanline/loadtest/report"
	"github.com/fanline/fanline/loadtest/result"
	"github.com/fanline/fanline/loadtest/scenario"
)

type loadtestCompareCmd struct {
	A    string `arg:"" help:"The baseline: a result.json, or its directory."`
	B    string `arg:"" help:"The result to compare with it."`
	HTML string `name:"html" placeholder:"FILE" help:"Write the comparison as a web page too."`
}

func (cmd *loadtestCompareCmd) Run() error {
	if report.IsResultFile(cmd.HTML) {
		return fmt.Errorf("--html: %s is part of an earlier result; name another file", cmd.HTML)
	}
	a, err := result.Read(cmd.A)
	if err != nil {
		return err
	}
	b, err := result.Read(cmd.B)
	if err != nil {
		return err
	}
	p, err := report.Compare(a, b, cmd.A, cmd.B)
	if err != nil {
		return err
	}
	if err := p.WriteText(os.Stdout); err != nil || cmd.HTML == "" {
		return err
	}
	return p.SaveHTML(cmd.HTML)
}

type loadtestReportCmd struct {
	Result string `arg:"" help:"A result.json, or its directory."`
	Out    string `placeholder:"DIR" help:"Write result.json, report.html and chart.svg here too."`
}

func (cmd *loadtestReportCmd) Run() error {
	r, err := result.Read(cmd.Result)
	if err != nil {
		return err
	}
	if cmd.Out != "" {
		// Drawing a result's own report again, beside it, loses nothing.
		if there, err := result.Read(filepath.Join(cmd.Out, result.FileName)); err != nil || !reflect.DeepEqual(there, r) {
			if err := report.CheckHoldsNoResult(cmd.Out); err != nil {
				return err
			}
		}
	}
	if err := report.New(r).WriteText(os.Stdout); err != nil || cmd.Out == "" {
		return err
	}
	return report.Save(r, cmd.Out)
}

type loadtestShowCmd struct {
	Scenario string `arg:"" enum:"steady,celebrity,long-tail,saturate" help:"One of ${enum}."`
}

func (cmd *loadtestShowCmd) Run() error {
	text, err := scenario.Source(cmd.Scenario)
	if err != nil {
		return err
	}
	_, err = os.Stdout.Write(text)
	return err
}
