package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/fanline/fanline/loadtest/capacity"
	"github.com/fanline/fanline/loadtest/graph"
	"github.com/fanline/fanline/loadtest/page"
	"github.com/fanline/fanline/loadtest/result"
)

type capacityCmd struct {
	Plan  capacityPlanCmd     `cmd:"" default:"withargs" help:"Recommend settings and machines. The word plan may be left out."`
	Check capacityValidateCmd `cmd:"" name:"validate" help:"Test the planner's predictions on throwaway servers, in about six minutes."`
}

// Help follows the summary in --help.
func (*capacityCmd) Help() string {
	return "Start with `fanline capacity --users 3M`. For --graph, --result, --posts-per-day and the other flags, see `fanline capacity plan --help`."
}

type capacityPlanCmd struct {
	Users      *quantity `group:"Population" placeholder:"N" help:"This many users, such as 3M, with Bluesky's shape or that of --graph."`
	Largest    quantity  `group:"Population" placeholder:"N" help:"Without --graph: add one account with this many followers."`
	Graph      string    `group:"Population" placeholder:"FILE" help:"Your own edge list. With --users, it is grown to that size."`
	Columns    string    `group:"Population" placeholder:"A,B" help:"Its follower and followee columns, if they cannot be detected."`
	Authors    string    `group:"Population" placeholder:"FILE" help:"With --graph: a table of ids, and the posts of each over some period."`
	AuthorBias float64   `group:"Population" default:"0.25" help:"Without --authors, an account posts in proportion to (followers + 1) to this power."`

	PostsPerDay    *quantity `group:"Workload" placeholder:"N" help:"Posts and reposts a day (one for every two users if not given)."`
	FollowsPerDay  *quantity `group:"Workload" placeholder:"N" help:"Follows and unfollows a day (one for every five users if not given)."`
	PeakFactor     *quantity `group:"Workload" placeholder:"X" help:"The busiest second's posts and follows, over the mean (3 if not given)."`
	Active         *quantity `group:"Workload" placeholder:"SHARE" help:"The share of users who read within --idle-after (0.5 if not given)."`
	Reads          *quantity `group:"Workload" placeholder:"N" help:"Home timeline pages a second, at peak (from five a user a day if not given)."`
	Refreshes      quantity  `group:"Workload" placeholder:"N" help:"Refreshes and badges a second, at peak."`
	ListReads      quantity  `group:"Workload" placeholder:"N" help:"Pages of lists a second, at peak."`
	TopicReads     quantity  `group:"Workload" placeholder:"N" help:"Pages of topics, threads and profiles a second, at peak."`
	Streams        quantity  `group:"Workload" placeholder:"N" help:"Streams open at peak."`
	TopicsPerPost  quantity  `group:"Workload" placeholder:"N" help:"A post's mean number of topics, counting one more for a reply."`
	Days           quantity  `group:"Workload" default:"365" help:"Days of posts to store."`
	TextBytes      quantity  `group:"Workload" default:"140" help:"A post's mean text and attributes, in bytes."`
	PageSize       int       `group:"Workload" default:"50" help:"Items asked for in a page."`
	TimelineLength quantity  `group:"Workload" default:"${timelineLength}" help:"The servers' timeline length, in entries."`

	Database          string   `group:"Machines" default:"scylladb" enum:"scylladb,cassandra" help:"scylladb or cassandra."`
	ReplicationFactor int      `group:"Machines" default:"3" help:"Copies of each row."`
	NodeVCPUs         int      `group:"Machines" name:"node-vcpus" default:"16" help:"The vCPUs of a database node, or of an embedded server."`
	NodeDisk          string   `group:"Machines" default:"3TB" help:"Its disk."`
	ProcessVCPUs      int      `group:"Machines" name:"process-vcpus" default:"4" help:"The vCPUs of a worker or an API process."`
	CacheMiB          quantity `group:"Machines" name:"cache-mib" default:"4096" help:"The servers' cache, in MiB."`
	NodePrice         quantity `group:"Machines" placeholder:"AMOUNT" help:"What a node costs a month, in your currency."`
	ProcessPrice      quantity `group:"Machines" placeholder:"AMOUNT" help:"What a worker or an API process costs a month."`

	P99            time.Duration `group:"Targets" name:"p99" default:"100ms" help:"The P99 of timeline reads."`
	PushTarget     time.Duration `group:"Targets" default:"10s" help:"The longest that one post's fan-out may take."`
	MaxSampled     quantity      `group:"Targets" default:"0.01" help:"The greatest share of readers that may be sampled."`
	MinSaving      quantity      `group:"Targets" default:"0.1" help:"The share of the expense that more loss, or more pull, must save to be recommended."`
	FollowLimits   []quantity    `group:"Targets" default:"10000,5000,2000,1000" help:"The candidates, in follows, besides lossless."`
	PullThresholds []quantity    `group:"Targets" default:"0,100000,10000" help:"The candidates, in followers; 0 always pushes."`

	Result        []string          `group:"Costs" sep:"none" placeholder:"PATH" help:"A result.json of fanline loadtest, its directory, or the --out of validate. May be repeated."`
	MeasuredVCPUs uint16            `group:"Costs" name:"measured-vcpus" placeholder:"N" help:"All vCPUs of the database behind those results."`
	Assume        map[string]string `group:"Costs" placeholder:"NAME=VALUE" help:"Set a cost from the plan's last table. May be repeated."`

	reportFlags
}

func (cmd *capacityPlanCmd) Run(ctx context.Context, std streams) error {
	disk, err := humanize.ParseBytes(cmd.NodeDisk)
	if err != nil || disk < 1e9 {
		return fmt.Errorf("--node-disk: %q is not a size of at least 1GB with its unit, such as 500GB or 3TB", cmd.NodeDisk)
	}
	costs, err := cmd.costs()
	if err != nil {
		return err
	}
	population, warnings, err := cmd.population(ctx)
	if err == nil && cmd.Graph != "" && cmd.Users != nil {
		population, err = population.Resized(float64(*cmd.Users))
	}
	if err != nil {
		return err
	}
	var guessed, guesses []string
	if cmd.Authors == "" {
		guessed = append(guessed, "--authors")
	}
	given := func(flag *quantity, name string, otherwise float64) float64 {
		if flag != nil {
			return float64(*flag)
		}
		guessed, guesses = append(guessed, name), append(guesses, name+" "+page.Significant(otherwise))
		return otherwise
	}
	peak := given(cmd.PeakFactor, "--peak-factor", 3)
	w := capacity.Workload{
		PostsPerDay:   given(cmd.PostsPerDay, "--posts-per-day", max(1, population.Users/2)),
		FollowsPerDay: given(cmd.FollowsPerDay, "--follows-per-day", population.Users/5),
		Reads:         given(cmd.Reads, "--reads", population.Users*5/86400*peak),
		Active:        given(cmd.Active, "--active", 0.5),

		Refreshes: float64(cmd.Refreshes), ListReads: float64(cmd.ListReads), TopicReads: float64(cmd.TopicReads), Streams: float64(cmd.Streams), TopicsPerPost: float64(cmd.TopicsPerPost),
		PeakFactor: peak, Days: float64(cmd.Days), TextBytes: int(cmd.TextBytes), PageSize: cmd.PageSize, TimelineLength: int(cmd.TimelineLength), CacheMiB: float64(cmd.CacheMiB),
		Replicas: cmd.ReplicationFactor, NodeVCPUs: cmd.NodeVCPUs, NodeDisk: float64(disk), ProcessVCPUs: cmd.ProcessVCPUs, NodePrice: float64(cmd.NodePrice), ProcessPrice: float64(cmd.ProcessPrice),
		FollowLimits: wholeNumbers(cmd.FollowLimits), PullThresholds: wholeNumbers(cmd.PullThresholds), PushTarget: cmd.PushTarget, MaxSampled: float64(cmd.MaxSampled), MinSaving: float64(cmd.MinSaving),
	}
	w.NotGiven = guessed
	plan, err := capacity.New(population, w, costs)
	if err != nil {
		return err
	}
	if plan.Warnings = warnings; len(guesses) > 0 {
		plan.Notes = append(plan.Notes, "These were not given, and are guesses: "+strings.Join(guesses, ", ")+".")
	}
	return cmd.write(std.out, plan)
}

func (cmd *capacityPlanCmd) costs() (*capacity.Costs, error) {
	if cmd.P99 <= 0 {
		return nil, errors.New("--p99 must be a time over 0, such as 100ms")
	}
	evidence := capacity.Evidence{DatabaseVCPUs: int(cmd.MeasuredVCPUs), Replicas: cmd.ReplicationFactor}
	for _, path := range cmd.Result {
		files, _ := fs.Glob(os.DirFS(path), "*/result.json") // as validate leaves them; the pattern is well formed
		if own, _ := fs.Glob(os.DirFS(path), "result.json"); len(own) > 0 || len(files) == 0 {
			files = []string{""}
		}
		for _, file := range files {
			r, err := result.Read(filepath.Join(path, file))
			if err != nil {
				return nil, fmt.Errorf("--result: %w", err)
			}
			evidence.Results = append(evidence.Results, r)
		}
	}
	costs := capacity.Assume(cmd.Database, cmd.P99)
	assume := func() error {
		for _, name := range slices.Sorted(maps.Keys(cmd.Assume)) {
			value, err := parseQuantity(cmd.Assume[name])
			if err = cmp.Or(err, costs.Set(name, value)); err != nil {
				return fmt.Errorf("--assume %s: %w", name, err)
			}
		}
		return nil
	}
	// Before, so that a load test's work is priced as the plan's is, and after, so that the caller has the last word.
	if err := assume(); err != nil {
		return nil, err
	}
	costs.Calibrate(evidence)
	return costs, assume()
}

func (cmd *capacityPlanCmd) population(ctx context.Context) (p *capacity.Population, warnings []string, err error) {
	switch {
	case cmd.Users == nil && cmd.Graph == "":
		return nil, nil, errors.New("give --users, such as --users 3M, or --graph with an edge list, or both")
	case cmd.Graph == "" && cmd.Authors+cmd.Columns != "":
		return nil, nil, errors.New("--authors and --columns need --graph")
	case cmd.Graph != "" && cmd.Largest != 0:
		return nil, nil, errors.New("--largest cannot go with --graph, which has its own largest account")
	case !(math.Abs(cmd.AuthorBias) <= 2):
		return nil, nil, errors.New("--author-bias must be a power from -2 to 2")
	case cmd.Graph == "":
		p, err = capacity.OfUsers(float64(*cmd.Users), float64(cmd.Largest), cmd.AuthorBias)
		return p, nil, err
	}
	g, err := graph.ReadFile(ctx, cmd.Graph, cmd.Columns)
	if err != nil {
		return nil, nil, fmt.Errorf("--graph: %w", err)
	}
	if cmd.Authors == "" {
		p, err = capacity.OfGraph(g, capacity.BiasedWeights(g, cmd.AuthorBias))
		return p, []string{"Who posts is assumed from follower counts, and every rate of writes rests on that. --authors gives the real shares."}, err
	}
	f, err := os.Open(cmd.Authors)
	if err != nil {
		return nil, nil, fmt.Errorf("--authors: %w", err)
	}
	defer f.Close()
	weights, unknown, err := g.ReadPosts(f)
	if err == nil {
		p, err = capacity.OfGraph(g, weights)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("--authors %s: %w", cmd.Authors, err)
	}
	if unknown > 0 {
		warnings = []string{fmt.Sprintf("%.3g%% of the posts in --authors are by accounts that are not in the graph. Their share went to the others.", 100*unknown)}
	}
	return p, warnings, nil
}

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
