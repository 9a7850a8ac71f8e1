package simulation

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/fanline/fanline/loadtest/cost"
	"github.com/fanline/fanline/loadtest/hotshard"
	"github.com/fanline/fanline/loadtest/page"
	"github.com/fanline/fanline/loadtest/workload"
)

// CheckHotShard simulates each point of the hot-shard experiment, on one shard with the machine's cores.
//
// The costs of a write and of a trim come from their own measurements. Four more inputs are fitted, each to the point
// that depends on it most. Every other point is a prediction.
func CheckHotShard(ctx context.Context, runs hotshard.Runs) (*Check, error) {
	first := runs[0]
	d, c := first.Design, Bluesky().Cluster
	c.Shards, c.Replicas, c.Workers, c.Cores, c.Tombstones = 1, 1, 1, float64(max(1, first.Hardware.Cores)), d.Age.Std().Seconds()
	var inflow, busy, dead, trimTime []float64
	for _, r := range runs {
		for _, p := range r.Inflows {
			inflow, busy = append(inflow, p.InflowWritten), append(busy, p.MachineBusy*c.Cores)
		}
		for _, t := range r.Trims {
			if t.Failure == "" {
				dead, trimTime = append(dead, float64(t.DeadRows)), append(trimTime, t.Millis/1000)
			}
		}
	}
	_, c.Service = stat.LinearRegression(inflow, busy, nil, false)
	_, perDeadRow := stat.LinearRegression(dead, trimTime, nil, false)
	// The knee is the first point at which the node is nearly full, so that how full it is decides P99.
	control := slices.IndexFunc(first.Points, func(p hotshard.Point) bool { return p.Arm == hotshard.Control })
	overload, knee := slices.IndexFunc(first.Points, func(p hotshard.Point) bool { return p.Arm == hotshard.Classic }), -1
	lightest := slices.IndexFunc(first.Points, func(p hotshard.Point) bool { return p.Arm == hotshard.Classic && p.Heavy == 1 })
	for i, p := range first.Points {
		if i != overload && p.Arm == hotshard.Classic && p.MachineBusy > 0.9 && (knee < 0 || p.Heavy < first.Points[knee].Heavy) {
			knee = i
		}
	}
	if !(c.Service > 0 && perDeadRow > 0) || min(control, overload, knee, lightest) < 0 {
		return nil, errors.New("the check needs a whole run of hot-shard, without --quick, in which the sweep fills the machine")
	}
	c.RowTrim.Cost, c.RowTrim.DeadRow = slices.Min(trimTime)/c.Service, perDeadRow/c.Service

	check, loads := &Check{Store: first.Store, Hardware: first.Hardware}, make([]load, len(first.Points))
	for i, p := range first.Points {
		g := d.Graph(p.Heavy)
		loads[i] = replayedLoad(g, workload.NewPopulation(g, 0, d.Seed), d.Phase("load", d.Duration))
		arm := Arm{Name: p.Label(), Classic: p.Arm != hotshard.Fanline, RowTrims: hotshard.TrimsByRows(p.Arm), Settings: cost.Settings{FollowLimit: d.LimitOf(p.Arm)}}
		check.Arms = append(check.Arms, CheckedArm{Measured: Outcome{Arm: arm, WholeP99: runs.P99(p)}})
	}
	for range 4 {
		for _, pair := range []struct {
			point     int
			input     *float64
			low, high float64
		}{{overload, &c.Slice, 1e-4, 1}, {knee, &c.Post, 1, 1e3}, {lightest, &c.Overtaken, 16, 0.1}, {control, &c.WriteMean, 1e-5, 0.1}} {
			check.Arms[pair.point].Fitted = true
			if err := fit(ctx, loads[pair.point], &c, pair.input, pair.low, pair.high, check.Arms[pair.point].Measured, d.Seed); err != nil {
				return nil, err
			}
		}
	}
	for i := range check.Arms {
		o, err := typical(ctx, loads[i], c, check.Arms[i].Measured.Arm, d.Seed)
		if check.Arms[i].Simulated, check.Arms[i].Cluster = o, c; err != nil {
			return nil, err
		}
	}
	check.Method = fmt.Sprintf("Measured on their own: a write takes %s, and a trim by rows costs %s writes and %s for each dead row. "+
		"Fitted: a slice of %s to the main classic arm, a post's own cost of %s writes to the first point that fills the machine, "+
		"%s trims overtaken to one heavy follower, and a round trip of %s to the control.",
		page.Seconds(c.Service), page.Significant(c.RowTrim.Cost), page.Significant(c.RowTrim.DeadRow), page.Seconds(c.Slice), page.Significant(c.Post),
		page.Significant(c.Overtaken), page.Seconds(c.WriteMean))
	if len(runs) < 3 {
		check.Method += " One run is too noisy to fit well. Run three seeds, merge them with `fanline loadtest report A B C --out DIR`, and check that."
	}
	return check, nil
}
