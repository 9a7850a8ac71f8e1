package hotshard

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"time"

	"github.com/fanline/fanline/loadtest/baseline"
	"github.com/fanline/fanline/loadtest/dbstats"
	"github.com/fanline/fanline/loadtest/latency"
	"github.com/fanline/fanline/loadtest/result"
)

const experimentName = "hot-shard"

// Result is one seed's run. It is small enough to publish whole.
type Result struct {
	Experiment string          `json:"experiment"`
	Started    time.Time       `json:"started"`
	Seconds    float64         `json:"seconds"`
	Build      result.Build    `json:"build"`
	Hardware   result.Hardware `json:"hardware"`
	Store      string          `json:"store"`
	Design     Design          `json:"design"`
	// Unfinished says what stopped the run, if anything did.
	Unfinished string     `json:"unfinished,omitempty"`
	Trims      []TrimTime `json:"trimTimes"`
	// Points are the arms and the sweep. Inflows are the steps beside one lossless reader, from none.
	Points  []Point `json:"points"`
	Inflows []Point `json:"inflows"`
}

// TrimTime is the median time of one trim by rows on an idle database.
type TrimTime struct {
	DeadRows int     `json:"deadRows"`
	Millis   float64 `json:"ms"`
	Failure  string  `json:"failure,omitempty"`
}

// Point is one stretch of load.
type Point struct {
	Arm   string `json:"arm"`
	Heavy int    `json:"heavyFollowers"`
	// Inflow is the rows a second offered to one more reader, and InflowWritten those that the database took.
	Inflow        float64 `json:"inflow,omitempty"`
	InflowWritten float64 `json:"inflowWritten,omitempty"`

	// Posts are behind Whole, which runs from accepting a post until its last row is stored. The Undelivered among them
	// count at the request limit.
	Posts       int64       `json:"posts"`
	Undelivered int64       `json:"undelivered"`
	Whole       Percentiles `json:"wholePost"`
	Ack         Percentiles `json:"postAck"`
	Read        Percentiles `json:"timelineRead"`

	RowsWritten int64 `json:"rowsWritten"`
	// RowsDropped is of the HeavyOffered rows, by the server's counter.
	RowsDropped  int64 `json:"rowsDropped"`
	HeavyOffered int64 `json:"heavyOffered"`
	Seen         *Seen `json:"seenByOneHeavyFollower,omitempty"`

	Trims       *baseline.TrimCounts `json:"trimsByRows,omitempty"`
	Database    *dbstats.Strain      `json:"database,omitempty"`
	MachineBusy float64              `json:"machineBusy"`
	SendLagP99  float64              `json:"sendLagP99Ms"`
	// Doubts are reasons to trust the point less.
	Doubts []string `json:"doubts,omitempty"`
}

// Seen is what a heavy follower's own page said.
type Seen struct {
	Posts           int     `json:"posts"`
	KeepProbability float64 `json:"keepProbability"`
}

// Percentiles are in milliseconds.
type Percentiles struct {
	P50 float64 `json:"p50Ms"`
	P90 float64 `json:"p90Ms"`
	P99 float64 `json:"p99Ms"`
	Max float64 `json:"maxMs"`
}

func summarise(h latency.Histogram) Percentiles {
	t := result.NewTiming(h)
	return Percentiles{P50: t.P50, P90: t.P90, P99: t.P99, Max: t.Max}
}

// Label names the point.
func (p Point) Label() string {
	if p.Arm == Control {
		return p.Arm
	}
	return fmt.Sprintf("%s, %d heavy", p.Arm, p.Heavy)
}

// Overloaded reports whether the database fell so far behind that trims were left out.
func (p Point) Overloaded() bool { return p.Trims != nil && p.Trims.LeftOut > 0 }

// doublesAt returns the first of Inflows from which every P99 is twice that with no inflow, or -1.
func (r *Result) doublesAt() int {
	at := -1
	for i := len(r.Inflows) - 1; i > 0 && r.Inflows[i].Whole.P99 >= 2*r.Inflows[0].Whole.P99; i-- {
		at = i
	}
	return at
}

// ErrOtherResult says that a file is not this experiment's.
var ErrOtherResult = errors.New("is not a result of fanline loadtest hot-shard")

// Runs is the results of one design, such as with several seeds. Its file is a JSON array.
type Runs []*Result

// Write writes the file.
func (runs Runs) Write(w io.Writer) error {
	out := json.NewEncoder(w)
	out.SetIndent("", " ")
	return out.Encode(runs)
}

// ReadAll reads files, or the one in each directory.
func ReadAll(paths []string) (runs Runs, err error) {
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			path = filepath.Join(path, result.FileName)
		}
		text, err := os.ReadFile(path)
		if err != nil {
			return nil, fmt.Errorf("read the result: %w", err)
		}
		if !bytes.HasPrefix(bytes.TrimSpace(text), []byte("[")) {
			return nil, fmt.Errorf("%s %w", path, ErrOtherResult)
		}
		var more []Result
		if err = json.Unmarshal(text, &more); err == nil && len(more) == 0 {
			err = ErrOtherResult
		}
		for i := 0; err == nil && i < len(more); i++ {
			err, runs = more[i].check(runs), append(runs, &more[i])
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	return runs, nil
}

func (r *Result) check(earlier Runs) error {
	design, first := r.Design, append(slices.Clip(earlier), r)[0]
	design.Seed = first.Design.Seed
	switch {
	case r.Experiment != experimentName:
		return ErrOtherResult
	case slices.ContainsFunc(earlier, func(e *Result) bool { return e.Started.Equal(r.Started) && e.Design.Seed == r.Design.Seed }):
		return errors.New("it holds a run that has been given already")
	case len(r.Points) == 0 || slices.ContainsFunc(slices.Concat(r.Points, r.Inflows), func(p Point) bool { return !slices.Contains(Arms(), p.Arm) || p.Whole.P99 <= 0 }):
		return errors.New("it lacks a point, or a point lacks its arm or its P99")
	case design.Degree < 1 || design.Degree >= design.Accounts || design.Accounts > 1e5 || design.Posts*design.Duration.Std().Seconds() > 1e6 ||
		slices.ContainsFunc(r.Points, func(p Point) bool { return p.Heavy < 0 || p.Heavy > 100 }):
		return errors.New("its sizes are none that the experiment runs")
	case !reflect.DeepEqual(design, first.Design) || r.Store != first.Store || r.Hardware.Cores != first.Hardware.Cores:
		return errors.New("it differs from the first result in more than its seed")
	}
	return nil
}
