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
	"github.com/fanline/fanline/loadtest/target"
)

type capacityValidateCmd struct {
	Accounts   int           `default:"1000" help:"The size of the workload to calibrate on. The predicted one is ten times that."`
	Graph      string        `placeholder:"FILE" help:"Predict a workload on this edge list instead."`
	Columns    string        `placeholder:"A,B" help:"Its follower and followee columns, if they cannot be detected."`
	Scylla     string        `placeholder:"HOSTS" help:"Test a throwaway cluster on these CQL servers, in place of embedded servers."`
	Redis      string        `placeholder:"URL" help:"The Redis to use with them."`
	Seed       uint64        `default:"1" help:"The seed of both workloads."`
	Step       time.Duration `default:"4s" help:"The length of each measurement. The predicted workload's are three times that."`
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
		Target: func() (target.Target, error) {
			return loadtestTargetFlags{Scylla: cmd.Scylla, Redis: cmd.Redis, Workers: 1, ReplicationFactor: 1}.target(string(program), true)
		},
		GraphFile: cmd.Graph, Columns: cmd.Columns, Accounts: cmd.Accounts, Seed: cmd.Seed, Step: cmd.Step, Saturation: cmd.Saturation, Progress: progress.show,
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
