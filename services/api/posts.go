package api

import (
	"cmp"
	"context"

	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/fanline/fanline/internal/domain"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
	"github.com/fanline/fanline/services/posts"
)

func (s *service) CreatePost(ctx context.Context, r *fanlinev1.CreatePostRequest) (*fanlinev1.Post, error) {
	createdAt, err := microsOf("createdAt", r.GetCreatedAt())
	visibility, badVisibility := visibilityIn(r.GetVisibility())
	err = cmp.Or(domain.CheckID("user", r.GetUser()), checkOptionalID("id", r.GetId()), checkOptionalID("requestId", r.GetRequestId()),
		checkVersion(r.GetVersion()), err, badVisibility)
	if err != nil {
		return nil, err
	}
	post, err := s.Posts.Create(ctx, domain.Post{
		PostKey: domain.PostKey{Author: r.GetUser(), ID: r.GetId()}, Stamp: domain.Stamp{Version: r.GetVersion()},
		Text: r.GetText(), Attributes: r.GetAttributes(), CreatedAt: createdAt,
		Visibility: visibility, Audience: r.GetAudience(), Topics: r.GetTopics(), Language: r.GetLanguage(),
		ReplyTo: keyOf(r.GetReplyTo()), RepostOf: keyOf(r.GetRepostOf()), QuoteOf: keyOf(r.GetQuoteOf()),
	}, r.GetRequestId())
	return postOf(post), err
}

func (s *service) GetPost(ctx context.Context, r *fanlinev1.GetPostRequest) (*fanlinev1.Post, error) {
	key, err := postKey(r.GetUser(), r.GetId())
	if err = cmp.Or(err, checkOptionalID("viewer", r.GetViewer())); err != nil {
		return nil, err
	}
	var post *domain.Post
	switch {
	case !r.GetUnfiltered():
		var found []*domain.Post
		if found, err = s.Timelines.Visible(ctx, r.GetViewer(), key); err == nil {
			if post = found[0]; post == nil {
				err = domain.PostNotFound(key)
			}
		}
	case r.GetViewer() != "":
		err = domain.InvalidField("CONFLICTING_FIELD", "unfiltered", "returns what is stored, so it takes no viewer")
	default:
		post, err = s.Posts.Get(ctx, key)
	}
	return postOf(post), err
}

func (s *service) UpdatePost(ctx context.Context, r *fanlinev1.UpdatePostRequest) (*fanlinev1.Post, error) {
	key, err := postKey(r.GetUser(), r.GetId())
	visibility, badVisibility := visibilityIn(r.GetVisibility())
	audience, badAudience := replacement("audience", r.GetAudience(), r.GetClearAudience())
	topics, badTopics := replacement("topics", r.GetTopics(), r.GetClearTopics())
	if err = cmp.Or(err, checkVersion(r.GetVersion()), badVisibility, badAudience, badTopics); err != nil {
		return nil, err
	}
	post, err := s.Posts.Update(ctx, key, posts.Patch{
		Text: r.Text, Attributes: r.Attributes, Hidden: r.Hidden, Version: r.Version,
		Visibility: visibility, Audience: audience, Topics: topics, Language: r.Language,
	})
	return postOf(post), err
}

// replacement returns nil for a list that a patch leaves alone.
func replacement(field string, ids []string, cleared bool) (*[]string, error) {
	switch {
	case cleared && len(ids) > 0:
		return nil, domain.InvalidField("CONFLICTING_FIELD", field, "cannot be both set and cleared")
	case cleared || len(ids) > 0:
		return &ids, nil
	}
	return nil, nil
}

func (s *service) DeletePost(ctx context.Context, r *fanlinev1.DeletePostRequest) (*emptypb.Empty, error) {
	key, err := postKey(r.GetUser(), r.GetId())
	if err = cmp.Or(err, checkVersion(r.GetVersion())); err != nil {
		return nil, err
	}
	return &emptypb.Empty{}, s.Posts.Delete(ctx, key, r.Version)
}
