package scenario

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
	FanoutPage       Metric = "fanoutPage"
	FanoutWhole      Metric = "fanoutWhole"
	PostVisible      Metric = "postVisible"
	OrdinaryVisible  Metric = "ordinaryVisible"
	CelebrityVisible Metric = "celebrityVisible"
)

// Metrics returns every metric, in the order of reports.
func Metrics() []Metric {
	return []Metric{
		PostAck, DeleteAck, FollowAck, TimelineRead, OrdinaryRead, HeavyRead,
		FanoutPage, FanoutWhole, PostVisible, OrdinaryVisible, CelebrityVisible,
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
		FanoutPage:       "fan-out page",
		FanoutWhole:      "whole fan-out",
		PostVisible:      "post-to-visible",
		OrdinaryVisible:  "ordinary post-to-visible",
		CelebrityVisible: "celebrity post-to-visible",
	}[m]
}
