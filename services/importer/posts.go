package importer

import (
	"context"
	"errors"
	"io"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/fanline/fanline/client"
	"github.com/fanline/fanline/internal/domain"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
	"github.com/fanline/fanline/services/importer/posttable"
)

// PostCounts sum up a table of posts.
type PostCounts struct {
	// EventCounts are of the rows that meet --where.
	*EventCounts
	// Layout says in one line how the file was read.
	Layout string
	// LeftOut counts the other rows.
	LeftOut int64
}

// postFile is a checked table of posts.
type postFile struct {
	table    *posttable.File
	examples []string
	tally
}

func checkPosts(ctx context.Context, text io.Reader, in *source, o Options) (checked, error) {
	table, err := posttable.Check(text, func() (io.Reader, error) { return in.open(ctx, "finding authors") }, o.Table, o.Posts)
	if err != nil {
		return nil, err
	}
	f := &postFile{table: table}
	for _, count := range table.Counts {
		f.counts.Read += count
	}
	// Only now are the first rows' dates and references known.
	if text, err = in.open(ctx, "checking"); err != nil {
		return nil, err
	}
	for row, err := range table.Posts(text) {
		if err != nil {
			return nil, err
		}
		if f.examples = append(f.examples, sentence(postEvent(&row.Post))); len(f.examples) == maxExamples {
			break
		}
	}
	return f, nil
}

// postEvent has no version and no time of change, so that it loses to every live change.
func postEvent(p *domain.Post) *fanlinev1.Event {
	ref := func(key *domain.PostKey) *fanlinev1.PostRef {
		if key == nil {
			return nil
		}
		return &fanlinev1.PostRef{Author: key.Author, Id: key.ID}
	}
	return &fanlinev1.Event{EventType: client.PostCreated, Data: &fanlinev1.EventData{
		Author: p.Author, Id: p.ID, Text: &p.Text, CreatedAt: timestamppb.New(time.UnixMicro(int64(p.CreatedAt))),
		Visibility: fanlinev1.Visibility_PUBLIC + fanlinev1.Visibility(p.Visibility), Audience: p.Audience, Topics: p.Topics, Language: p.Language,
		ReplyTo: ref(p.ReplyTo), RepostOf: ref(p.RepostOf), QuoteOf: ref(p.QuoteOf),
	}}
}

func (f *postFile) summary() Summary {
	return Summary{Posts: &PostCounts{&f.counts, f.table.Layout, f.table.LeftOut}}
}

func (f *postFile) preview() Preview { return Preview{f.summary(), f.examples} }

func (f *postFile) close() {}

// send stores the narrowest posts first, so that a wider row for the same post cannot show it meanwhile.
func (f *postFile) send(ctx context.Context, c *client.Client, in *source) (Summary, error) {
	for _, turn := range []struct {
		phase
		visibility domain.Visibility
	}{{directPosts, domain.Direct}, {followersPosts, domain.FollowersOnly}, {posts, domain.Public}} {
		if f.table.Counts[turn.visibility] == 0 {
			continue
		}
		text, err := in.open(ctx, turn.String())
		if err != nil {
			return f.summary(), err
		}
		out := startLanes(ctx, maxBatchEvents, func(ctx context.Context, batch []numberedEvent) error { return f.store(ctx, c, batch) })
		if err := errors.Join(f.reread(text, turn.visibility, out), out.finish()); err != nil {
			return f.summary(), err
		}
	}
	return f.summary(), nil
}

// reread queues the posts of one visibility.
func (f *postFile) reread(text io.Reader, visibility domain.Visibility, out *lanes[numberedEvent]) error {
	left := f.table.Counts[visibility]
	for row, err := range f.table.Posts(text) {
		if err != nil {
			return err
		}
		if row.Visibility != visibility {
			continue
		}
		if left--; left < 0 {
			return errChanged
		}
		if event := postEvent(&row.Post); !out.add(row.Author, numberedEvent{row.Line, event}, proto.Size(event)) {
			return nil
		}
	}
	if left > 0 {
		return errChanged
	}
	return nil
}
