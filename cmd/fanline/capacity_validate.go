package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/fanline/fanline/loadtest/capacity/validation"
	"github.com/fanline/fanline/loadtest/report"
	"github.com/fanline/fanline/loadtest/result"
)

type capacityValidateCmd struct {
	Accounts   int           `default:"3000" help:"The size of the workload to calibrate on. The predicted one is five times that."`
	Seed       uint64        `default:"1" help:"The seed of both workloads."`
	Step       time.Duration `default:"5s" help:"The length of each measurement."`
	Saturation bool          `default:"true" negatable:"" help:"Test the saturation rate too, which needs a quiet machine."`
	Out        string        `placeholder:"DIR" help:"Keep the load tests' results here, for --result."`
	reportFlags
}

func (cmd *capacityValidateCmd) Run(ctx context.Context, std streams, program executable) error {
	if cmd.Out != "" {
		if err := os.MkdirAll(cmd.Out, 0o755); err != nil {
			return fmt.Errorf("--out: %w", err)
		}
		earlier, err := os.ReadDir(cmd.Out)
		for i := 0; err == nil && i < len(earlier); i++ {
			if earlier[i].IsDir() {
				err = report.CheckHoldsNoResult(filepath.Join(cmd.Out, earlier[i].Name()))
			}
		}
		if err != nil {
			return err
		}
	}
	progress := &loadtestProgress{out: std.err, terminal: std.terminal}
	r, err := validation.Run(ctx, validation.Options{
		Program: string(program), Accounts: cmd.Accounts, Seed: cmd.Seed, Step: cmd.Step, Saturation: cmd.Saturation, Progress: progress.show,
	})
	progress.end()
	if err != nil {
		return err
	}
	if err := cmd.write(std.out, r); err != nil {
		return err
	}
	if cmd.Out != "" {
		for _, measured := range r.Results {
			if err := report.FilesOf(measured).Save(filepath.Join(cmd.Out, measured.Scenario.Name)); err != nil {
				return err
			}
		}
	}
	if !r.Passed() {
		return verdictError(result.Failed)
	}
	return nil
}
