package scenario

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Threshold is a bound that a run must stay under: `timelineRead.p99<50ms` or `errors<0.1%`.
type Threshold struct {
	// Metric is empty in a bound on errors.
	Metric Metric
	// Quantile is 0.99 for p99 and 1 for max.
	Quantile float64
	Limit    time.Duration
	// ErrorShare is the bound on errors, as a share of requests and probes.
	ErrorShare float64

	text string
}

// ParseThreshold reads a threshold. Spaces are ignored.
func ParseThreshold(text string) (Threshold, error) {
	t := Threshold{text: strings.Join(strings.Fields(text), "")}
	fail := func(problem string) (Threshold, error) {
		return Threshold{}, fmt.Errorf("threshold %q: %s", text, problem)
	}
	subject, bound, ok := strings.Cut(t.text, "<")
	if !ok {
		return fail("write it as timelineRead.p99<50ms or errors<0.1%")
	}
	if subject == "errors" {
		number, isPercent := strings.CutSuffix(bound, "%")
		percent, err := strconv.ParseFloat(number, 64)
		if t.ErrorShare = percent / 100; !isPercent || err != nil || !(t.ErrorShare > 0 && t.ErrorShare <= 1) {
			return fail("the bound on errors must be a percentage over 0, such as 0.1%")
		}
		return t, nil
	}

	metric, statistic, _ := strings.Cut(subject, ".")
	if t.Metric = Metric(metric); !slices.Contains(Metrics(), t.Metric) {
		return fail(fmt.Sprintf("the metric must be errors or one of %v", Metrics()))
	}
	if statistic == "max" {
		statistic = "p100"
	}
	number, isPercentile := strings.CutPrefix(statistic, "p")
	percentile, err := strconv.ParseFloat(number, 64)
	if t.Quantile = percentile / 100; !isPercentile || err != nil || !(t.Quantile > 0 && t.Quantile <= 1) {
		return fail("follow the metric with a percentile, such as .p99 or .p99.9, or with .max")
	}
	if t.Limit, err = time.ParseDuration(bound); err != nil || t.Limit <= 0 {
		return fail("the bound must be a duration over 0, such as 50ms")
	}
	return t, nil
}

func (t Threshold) String() string { return t.text }

// MarshalText implements encoding.TextMarshaler.
func (t Threshold) MarshalText() ([]byte, error) { return []byte(t.text), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (t *Threshold) UnmarshalText(text []byte) (err error) {
	*t, err = ParseThreshold(string(text))
	return err
}

// Metric names something that is timed, in results and in thresholds.
type Metric string

// What a run times.
const (
	PostAck          Metric = "postAck"
	DeleteAck        Metric = "deleteAck"
	FollowAck        Metric = "followAck"
	TimelineRead     Metric = "timelineRead"
	OrdinaryRead     Metric = "ordinaryRead"
	HeavyRead        Metric = "heavyRead"
	ListRead         Metric = "listRead"
	TopicRead        Metric = "topicRead"
	ThreadRead       Metric = "threadRead"
	FanoutPage       Metric = "fanoutPage"
	FanoutWhole      Metric = "fanoutWhole"
	PostVisible      Metric = "postVisible"
	OrdinaryVisible  Metric = "ordinaryVisible"
	CelebrityVisible Metric = "celebrityVisible"
	PostStream       Metric = "postStream"
)

// Metrics returns every metric, in the order of reports.
func Metrics() []Metric {
	return []Metric{
		PostAck, DeleteAck, FollowAck, TimelineRead, OrdinaryRead, HeavyRead, ListRead, TopicRead, ThreadRead,
		FanoutPage, FanoutWhole, PostVisible, OrdinaryVisible, CelebrityVisible, PostStream,
	}
}

// Label returns the metric's name in words.
func (m Metric) Label() string {
	return map[Metric]string{
		PostAck:          "post acknowledgement",
		DeleteAck:        "delete",
		FollowAck:        "follow or unfollow",
		TimelineRead:     "timeline read",
		OrdinaryRead:     "ordinary reader's read",
		HeavyRead:        "heavy reader's read",
		ListRead:         "list read",
		TopicRead:        "topic read",
		ThreadRead:       "thread read",
		FanoutPage:       "fan-out page",
		FanoutWhole:      "whole fan-out",
		PostVisible:      "post-to-visible",
		OrdinaryVisible:  "ordinary post-to-visible",
		CelebrityVisible: "celebrity post-to-visible",
		PostStream:       "post-to-stream",
	}[m]
}
