package server_test

import (
	"maps"

	"github.com/fanline/fanline/client"
	"github.com/fanline/fanline/internal/domain"
	pb "github.com/fanline/fanline/proto/fanline/v1"
)

func modelListNames() []string { return []string{"l1", "l2"} }

func (r *modelRun) emptyList(user, list string) {
	maps.DeleteFunc(r.facts.Preferences, func(key domain.PreferenceKey, _ domain.PreferenceState) bool {
		return key.User == user && key.List == list
	})
}

// prefer changes a list, a member or a followed topic, by a direct call or by two events that disagree.
func (r *modelRun) prefer() (err error) {
	d := &pb.EventData{User: r.user(), List: modelListNames()[r.random.IntN(4)/3], Target: anyOf(r, r.users...), Topic: anyOf(r, r.topics()...), Exclusive: r.oneIn(2)}
	kind, on := anyOf(r, domain.Lists, domain.ListMembers, domain.ListMembers, domain.ListMembers, domain.FollowedTopics), !r.oneIn(5)
	if r.gone(d.User, d.Target) {
		return nil
	}
	list := r.facts.Preferences[domain.NewPreferenceKey(domain.Lists, d.User, d.List, "", "")]
	listed := list.Active()
	if kind == domain.ListMembers && !listed && !r.oneIn(4) {
		kind, on = domain.Lists, true
	}
	r.facts.Preferences[domain.NewPreferenceKey(kind, d.User, d.List, d.Target, d.Topic)] = domain.PreferenceState{Known: true, Undone: !on, Exclusive: d.Exclusive}

	c, member, topic := r.node.Client, &pb.ListMemberRequest{User: d.User, List: d.List, Target: d.Target}, &pb.TopicRequest{User: d.User, Topic: d.Topic}
	switch {
	case r.oneIn(3), kind == domain.ListMembers && !listed: // only an event may bring a member before their list
		types := map[domain.PreferenceKind]map[bool]string{
			domain.Lists:          {true: client.ListUpdated, false: client.ListDeleted},
			domain.ListMembers:    {true: client.ListMemberAdded, false: client.ListMemberRemoved},
			domain.FollowedTopics: {true: client.TopicFollowed, false: client.TopicUnfollowed},
		}[kind]
		return r.sendInAnyOrder(&pb.Event{EventType: types[!on], Data: d}, &pb.Event{EventType: types[on], Data: d})
	case kind == domain.Lists && on:
		if list.Undone { // only an event brings a deleted list's members back
			r.emptyList(d.User, d.List)
		}
		_, err = c.PutList(r.ctx, &pb.PutListRequest{User: d.User, List: d.List, Exclusive: d.Exclusive})
	case kind == domain.Lists:
		r.emptyList(d.User, d.List)
		_, err = c.DeleteList(r.ctx, &pb.DeleteListRequest{User: d.User, List: d.List})
	case kind == domain.ListMembers && on:
		_, err = c.AddListMember(r.ctx, member)
	case kind == domain.ListMembers:
		_, err = c.RemoveListMember(r.ctx, member)
	case on:
		_, err = c.FollowTopic(r.ctx, topic)
	default:
		_, err = c.UnfollowTopic(r.ctx, topic)
	}
	return err
}
