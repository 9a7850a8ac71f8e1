package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"

	"github.com/fanline/fanline/loadtest"
	"github.com/fanline/fanline/loadtest/hotshard"
	"github.com/fanline/fanline/loadtest/report"
	"github.com/fanline/fanline/loadtest/result"
	"github.com/fanline/fanline/loadtest/scenario"
)

type loadtestCmd struct {
	Start    loadtestRunCmd      `cmd:"" name:"run" default:"withargs" help:"Run a scenario. The word run may be left out."`
	HotShard loadtestHotShardCmd `cmd:"" help:"Make one database node a hot shard, and measure what cures it."`
	Compare  loadtestCompareCmd  `cmd:"" help:"Set two results side by side, with their run-to-run spread."`
	Report   loadtestReportCmd   `cmd:"" help:"Report a saved result again."`
	Show     loadtestShowCmd     `cmd:"" help:"Print a built-in scenario's file, to start your own from."`
}

// Help follows the summary in --help.
func (*loadtestCmd) Help() string {
	return "With no arguments it runs the steady scenario on its own embedded server, within a minute. " +
		"The other scenarios are celebrity, long-tail and saturate. For --graph, --duration, --out and the other flags, " +
		"see `fanline loadtest run --help`.\n\nIt exits with 2 if a threshold is not met, 3 if the run is invalid, and 4 if a timeline is wrong."
}

type loadtestRunCmd struct {
	loadtestScenarioFlags
	Graph   string `placeholder:"FILE" help:"Use this edge list instead of a synthetic graph."`
	Columns string `placeholder:"A,B" help:"The edge list's follower and followee columns, if they cannot be detected."`
	Repeat  int    `default:"1" placeholder:"N" help:"Run each arm this many times, to learn the spread."`
	Out     string `placeholder:"DIR" help:"Where to write result.json, report.html and chart.svg (a new directory under loadtest-out if not given). It must not hold an earlier result."`
	loadtestTargetFlags
}

func (cmd *loadtestRunCmd) Run(ctx context.Context, std streams, program executable) (err error) {
	o := loadtest.Options{GraphFile: cmd.Graph, Columns: cmd.Columns, REST: cmd.Protocol == "rest", Repeats: cmd.Repeat}
	if o.Scenario, err = cmd.scenario(); err != nil {
		return err
	}
	switch {
	case cmd.Repeat < 1 || cmd.Repeat > 100:
		return errors.New("--repeat must be from 1 to 100")
	case cmd.Graph != "" && cmd.Scale != nil:
		return errors.New("--scale sizes a synthetic graph, so it cannot go with --graph")
	}
	if o.Target, err = cmd.target(string(program), false); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, o.Target.Close()) }()
	out, err := newResultDir(cmd.Out)
	if err != nil {
		return err
	}
	defer out.removeIfUnused()

	progress := &loadtestProgress{out: std.err, terminal: std.terminal}
	o.Progress = progress.show
	r, err := loadtest.Run(ctx, o)
	progress.end()
	if r == nil {
		return err
	}
	if err := out.publish(std.out, report.FilesOf(r)); err != nil {
		return err
	}
	if err != nil || r.Verdict == result.Passed {
		return err
	}
	return verdictError(r.Verdict)
}

// verdictError gives each way of not passing its own exit code. Any other error is 1.
type verdictError result.Verdict

func (e verdictError) Error() string {
	return map[result.Verdict]string{
		result.Failed:  "a threshold was not met",
		result.Invalid: "the run is invalid, for the reasons at the top of the report",
		result.Wrong:   "served timelines differ from the facts",
	}[result.Verdict(e)]
}

func (e verdictError) ExitCode() int {
	return map[result.Verdict]int{result.Failed: 2, result.Invalid: 3, result.Wrong: 4}[result.Verdict(e)]
}

type loadtestCompareCmd struct {
	A    string `arg:"" help:"The baseline: a result.json, or its directory."`
	B    string `arg:"" help:"The result to compare with it."`
	HTML string `name:"html" placeholder:"FILE" help:"Write the comparison as a web page too."`
}

func (cmd *loadtestCompareCmd) Run() error {
	if report.IsResultFile(cmd.HTML) {
		return fmt.Errorf("--html: %s is part of an earlier result; name another file", cmd.HTML)
	}
	for _, path := range []string{cmd.A, cmd.B} {
		if _, err := hotshard.ReadAll([]string{path}); err == nil {
			return fmt.Errorf("%s is a result of hot-shard, which compares its own arms; `fanline loadtest report A B` reports several as one", path)
		}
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
	Result []string `arg:"" help:"A result.json, or its directory. Several of hot-shard are reported as one, with their range."`
	Out    string   `placeholder:"DIR" help:"Write result.json, report.html and chart.svg here too."`
}

func (cmd *loadtestReportCmd) Run() error {
	runs, err := hotshard.ReadAll(cmd.Result)
	switch {
	case err == nil:
		return cmd.reportHotShard(runs)
	case len(cmd.Result) > 1 || !errors.Is(err, hotshard.ErrOtherResult):
		return err
	}
	r, err := result.Read(cmd.Result[0])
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
	return report.FilesOf(r).Save(cmd.Out)
}

func (cmd *loadtestReportCmd) reportHotShard(runs hotshard.Runs) error {
	if cmd.Out == "" {
		return runs.Page().WriteText(os.Stdout)
	}
	out, err := newResultDir(cmd.Out)
	if err != nil {
		return err
	}
	return out.publish(os.Stdout, hotShardFiles(runs))
}

type loadtestShowCmd struct {
	Scenario string `arg:"" enum:"steady,feeds,celebrity,long-tail,saturate" help:"One of ${enum}."`
}

func (cmd *loadtestShowCmd) Run() error {
	text, err := scenario.Source(cmd.Scenario)
	if err != nil {
		return err
	}
	_, err = os.Stdout.Write(text)
	return err
}
