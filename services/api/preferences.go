package api

import (
	"cmp"
	"context"
	"slices"

	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/fanline/fanline/internal/domain"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

func (s *service) prefer(ctx context.Context, key domain.PreferenceKey, state domain.PreferenceState, version *int64) (domain.PreferenceState, error) {
	if err := cmp.Or(key.Check(""), checkVersion(*cmp.Or(version, new(int64)))); err != nil {
		return state, err
	}
	state.Known = true
	return s.Preferences.Set(ctx, domain.Preference{PreferenceKey: key, PreferenceState: state}, version)
}

func (s *service) preferred(ctx context.Context, kind domain.PreferenceKind, user string) ([]domain.Preference, error) {
	if err := domain.CheckID("user", user); err != nil {
		return nil, err
	}
	return s.Preferences.In(ctx, domain.PreferenceGroup{Kind: kind, User: user})
}

func listKey(user, list string) domain.PreferenceKey {
	return domain.NewPreferenceKey(domain.Lists, user, list, "", "")
}

func listOf(key domain.PreferenceKey, state domain.PreferenceState, err error) (*fanlinev1.List, error) {
	if err == nil && !state.Active() {
		err = domain.ListNotFound(key.User, key.Name)
	}
	return &fanlinev1.List{User: key.User, Id: key.Name, Exclusive: state.Exclusive, Version: state.Version, UpdatedAt: timestamp(state.UpdatedAt)}, err
}

func (s *service) PutList(ctx context.Context, r *fanlinev1.PutListRequest) (*fanlinev1.List, error) {
	key := listKey(r.GetUser(), r.GetList())
	state, err := s.prefer(ctx, key, domain.PreferenceState{Exclusive: r.GetExclusive()}, r.Version)
	return listOf(key, state, err)
}

func (s *service) GetList(ctx context.Context, r *fanlinev1.GetListRequest) (*fanlinev1.List, error) {
	key := listKey(r.GetUser(), r.GetList())
	if err := key.Check(""); err != nil {
		return nil, err
	}
	state, err := s.Preferences.Get(ctx, key)
	return listOf(key, state, err)
}

func (s *service) DeleteList(ctx context.Context, r *fanlinev1.DeleteListRequest) (*emptypb.Empty, error) {
	_, err := s.prefer(ctx, listKey(r.GetUser(), r.GetList()), domain.PreferenceState{Undone: true}, r.Version)
	return &emptypb.Empty{}, err
}

func (s *service) ListLists(ctx context.Context, r *fanlinev1.GetUserRequest) (*fanlinev1.Lists, error) {
	all, err := s.preferred(ctx, domain.Lists, r.GetUser())
	out := &fanlinev1.Lists{Lists: make([]*fanlinev1.List, len(all))}
	for i, p := range all {
		out.Lists[i], _ = listOf(p.PreferenceKey, p.PreferenceState, nil) // each of them holds
	}
	return out, err
}

func (s *service) setMember(ctx context.Context, r *fanlinev1.ListMemberRequest, undone bool) (*fanlinev1.ListMember, error) {
	key := domain.NewPreferenceKey(domain.ListMembers, r.GetUser(), r.GetList(), r.GetTarget(), "")
	state, err := s.prefer(ctx, key, domain.PreferenceState{Undone: undone}, r.Version)
	return &fanlinev1.ListMember{User: key.User, List: key.List, Target: key.Name, Member: state.Active()}, err
}

func (s *service) AddListMember(ctx context.Context, r *fanlinev1.ListMemberRequest) (*fanlinev1.ListMember, error) {
	return s.setMember(ctx, r, false)
}

func (s *service) RemoveListMember(ctx context.Context, r *fanlinev1.ListMemberRequest) (*fanlinev1.ListMember, error) {
	return s.setMember(ctx, r, true)
}

func (s *service) ListListMembers(ctx context.Context, r *fanlinev1.ListListMembersRequest) (*fanlinev1.UserList, error) {
	size, badSize := sizeOf("pageSize", r.GetPageSize(), 100, 1000)
	after, err := s.memberTokens.Open(r.GetPageToken(), r.GetUser(), r.GetList())
	if err = cmp.Or(listKey(r.GetUser(), r.GetList()).Check(""), badSize, err); err != nil {
		return nil, err
	}
	all, err := s.Preferences.In(ctx, domain.PreferenceGroup{Kind: domain.ListMembers, User: r.GetUser(), List: r.GetList()})
	ids := slices.DeleteFunc(domain.ActiveNames(all), func(id string) bool { return id <= after })
	if err != nil || len(ids) <= size {
		return usersOf(ids, ""), err
	}
	next, err := s.memberTokens.Seal(ids[size-1], r.GetUser(), r.GetList())
	return usersOf(ids[:size], next), err
}

func (s *service) setTopic(ctx context.Context, r *fanlinev1.TopicRequest, undone bool) (*fanlinev1.FollowedTopic, error) {
	key := domain.NewPreferenceKey(domain.FollowedTopics, r.GetUser(), "", "", r.GetTopic())
	state, err := s.prefer(ctx, key, domain.PreferenceState{Undone: undone}, r.Version)
	return &fanlinev1.FollowedTopic{User: key.User, Topic: key.Name, Following: state.Active()}, err
}

func (s *service) FollowTopic(ctx context.Context, r *fanlinev1.TopicRequest) (*fanlinev1.FollowedTopic, error) {
	return s.setTopic(ctx, r, false)
}

func (s *service) UnfollowTopic(ctx context.Context, r *fanlinev1.TopicRequest) (*fanlinev1.FollowedTopic, error) {
	return s.setTopic(ctx, r, true)
}

func (s *service) ListTopics(ctx context.Context, r *fanlinev1.GetUserRequest) (*fanlinev1.Topics, error) {
	all, err := s.preferred(ctx, domain.FollowedTopics, r.GetUser())
	out := &fanlinev1.Topics{}
	for _, p := range all {
		out.Topics = append(out.Topics, &fanlinev1.TopicRef{Id: p.Name})
	}
	return out, err
}

// markerIn checks a move of a marker. prefix goes before the fields' names.
func markerIn(prefix, user, cursor string, rewind bool) (p domain.Preference, err error) {
	p.PreferenceKey, p.Known, p.Rewind = domain.NewPreferenceKey(domain.Marker, user, "", "", ""), true, rewind
	if p.Place, err = domain.ParseCursor(prefix+"cursor", cursor); cursor == "" {
		err = domain.InvalidField("INVALID_CURSOR", prefix+"cursor", "is required")
	}
	return p, cmp.Or(p.Check(prefix), err)
}

func (s *service) SetMarker(ctx context.Context, r *fanlinev1.SetMarkerRequest) (*fanlinev1.Marker, error) {
	marker, err := markerIn("", r.GetUser(), r.GetCursor(), r.GetRewind())
	if err != nil {
		return nil, err
	}
	state, err := s.Preferences.Set(ctx, marker, nil)
	return &fanlinev1.Marker{Cursor: state.Place.String()}, err
}

func (s *service) GetMarker(ctx context.Context, r *fanlinev1.GetUserRequest) (*fanlinev1.Marker, error) {
	found, err := s.preferred(ctx, domain.Marker, r.GetUser())
	if len(found) == 0 {
		return &fanlinev1.Marker{}, err
	}
	return &fanlinev1.Marker{Cursor: found[0].Place.String()}, err
}
