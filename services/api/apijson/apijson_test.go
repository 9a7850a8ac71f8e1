package apijson_test

import (
	"encoding/json"
	"errors"
	"testing"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/fanline/fanline/internal/domain"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
	"github.com/fanline/fanline/services/api/apijson"
)

// accepted fails the test for an error that a caller could not be shown.
func accepted(t *testing.T, err error) bool {
	t.Helper()
	if refusal, ok := errors.AsType[*domain.Error](err); err != nil && (!ok || refusal.Reason == "") {
		t.Fatalf("an error without a reason: %v", err)
	}
	return err == nil
}

func TestTimesAndNumbersAreReadAsAppsWriteThem(t *testing.T) {
	want := &fanlinev1.Event{Version: 1<<63 - 1, UpdatedAt: &timestamppb.Timestamp{Seconds: 3600}}
	for _, text := range []string{
		`{"version":9223372036854775807,"updatedAt":"1970-01-01T01:00:00Z"}`,
		`{"version":"9223372036854775807","updated_at":"1970-01-01 03:00:00+02:00","source":null,"malformed":"mine"}`,
	} {
		if got := apijson.UnmarshalEvent([]byte(text)); !proto.Equal(got, want) {
			t.Errorf("%s gave %v", text, got)
		}
	}
}

// Posts have an encoder of their own, which must keep up with the message.
func FuzzAPostIsWrittenAsProtobufReadsIt(f *testing.F) {
	f.Add("a \"quote\", a \\, \n\t\x00\x7f and 名前", int64(1<<63-1))
	f.Fuzz(func(t *testing.T, text string, version int64) {
		if text += "."; !utf8.ValidString(text) || version == 0 {
			return
		}
		at, ref := &timestamppb.Timestamp{Seconds: 1, Nanos: 1000}, &fanlinev1.PostRef{Author: text, Id: "p"}
		post := &fanlinev1.Post{
			Author: text, Id: text, Text: text, CreatedAt: at, SortTime: at, UpdatedAt: at,
			ReplyTo: ref, RepostOf: ref, QuoteOf: ref, Hidden: true, Version: version,
			Visibility: fanlinev1.Visibility_DIRECT, Audience: []string{text, "b"}, Topics: []string{text}, Language: text,
		}
		unset := post.ProtoReflect().Descriptor().Fields().Len()
		post.ProtoReflect().Range(func(protoreflect.FieldDescriptor, protoreflect.Value) bool { unset--; return true })
		if unset != 1 {
			t.Fatal("this post must set every field but attributes")
		}
		item := &fanlinev1.Item{Post: post, Original: post, Parent: post, Cursor: text, Reason: fanlinev1.Item_TOPIC, RepostedBy: []string{text, "b"}}
		page, read := &fanlinev1.Page{Items: []*fanlinev1.Item{item}, KeepProbability: 0.25}, new(fanlinev1.Page)
		if err := protojson.Unmarshal(apijson.Append(nil, page), read); err != nil || !proto.Equal(read, page) {
			t.Fatalf("got %v, %v", read, err)
		}
	})
}

func FuzzABodyIsReadOrRefusedWithAReason(f *testing.F) {
	for _, seed := range []string{
		`{"id":"p1","text":"\ud83d\ude42","attributes":{"n":1e400},"createdAt":"2026-03-01T10:00:00Z","replyTo":{"author":"a","id":"b"},"version":1}`,
		`{"events":[{"eventType":"Followed"},7,null]}`, `{"text":"\ud800"}`, `null`, `[`, ``,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		for _, request := range []proto.Message{new(fanlinev1.CreatePostRequest), new(fanlinev1.UpdatePostRequest), new(fanlinev1.EventBatch), new(fanlinev1.RebuildRequest)} {
			if accepted(t, apijson.Unmarshal(body, request)) && !json.Valid(body) {
				t.Fatalf("%q is not JSON, and was read as %v", body, request)
			}
		}
	})
}

func FuzzAnEventSurvivesBeingWrittenAgain(f *testing.F) {
	f.Add([]byte(`{"entityId":"p1","version":5,"updatedAt":"2026-03-01T10:15:00Z","eventType":"PostUpdated","more":[],` +
		`"data":{"author":"u2","id":"p1","text":"","attributes":{"b": 1,"a":2},"quoteOf":{"author":"a","id":"b"}}}`))
	f.Add([]byte(`{"data":{"user":7}}`))
	f.Fuzz(func(t *testing.T, line []byte) {
		event := apijson.UnmarshalEvent(line)
		if apijson.Fault(event) != "" {
			return
		}
		// A zone can take a time out of the years that RFC 3339 has; the API refuses those later.
		for _, at := range []*timestamppb.Timestamp{event.GetUpdatedAt(), event.GetData().GetCreatedAt(), event.GetData().GetSortTime()} {
			if at != nil && !at.IsValid() {
				return
			}
		}
		if again := apijson.UnmarshalEvent(apijson.Append(nil, event)); !proto.Equal(again, event) {
			t.Fatalf("%v became %v", event, again)
		}
	})
}

func TestAQueryIsAsStrictAsABody(t *testing.T) {
	got := new(fanlinev1.GetTimelineRequest)
	want := &fanlinev1.GetTimelineRequest{PageSize: 7, PageToken: "a b&", ExcludeReplies: true, Unsampled: true}
	if err := apijson.UnmarshalQuery("page_size=7&pageToken=a+b%26&excludeReplies=True&excludeReposts=0&unsampled=1", got); err != nil || !proto.Equal(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
	for query, field := range map[string]string{
		"pageSize=1&pageSize=2": "pageSize", "pageSize=1&page_size=2": "page_size", "pageSize=ten": "pageSize", "pageSize=": "pageSize",
		"pageSize=4294967297": "pageSize", "unsampled=yes": "unsampled", "cursor=x": "cursor", "pageToken=%zz": "query",
	} {
		refusal, ok := errors.AsType[*domain.Error](apijson.UnmarshalQuery(query, new(fanlinev1.GetTimelineRequest)))
		if !ok || refusal.Field != field {
			t.Errorf("%s: got %v, want a refusal of %s", query, refusal, field)
		}
	}
}

func FuzzAQueryIsReadOrRefusedWithAReason(f *testing.F) {
	for _, seed := range []string{"pageSize=5&unsampled=true&pageToken=x", "version=&attributes=", "createdAt=1&users=a", "=;%"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, query string) {
		for _, request := range []proto.Message{new(fanlinev1.GetTimelineRequest), new(fanlinev1.CreatePostRequest), new(fanlinev1.RebuildRequest)} {
			accepted(t, apijson.UnmarshalQuery(query, request))
		}
	})
}
