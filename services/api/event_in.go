package api

import (
	"cmp"
	"errors"
	"fmt"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/fanline/fanline/internal/domain"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
	"github.com/fanline/fanline/services/api/apijson"
)

// changeOf checks an event and returns the state that it carries. Only imported history may set a post's sort time,
// the hash of the request that created it, and the post that a deleted one replied to.
func changeOf(e *fanlinev1.Event, history bool) (domain.Change, error) {
	if fault := apijson.Fault(e); fault != "" {
		return domain.Change{}, errors.New(fault)
	}
	stamp, err := stampIn(e)
	if err != nil {
		return domain.Change{}, err
	}
	data := e.GetData()
	switch e.GetEventType() {
	case "PostCreated", "PostUpdated":
		post, err := postIn(data, stamp, history)
		unstamped := !history && stamp == domain.Stamp{} && e.GetEventType() == "PostCreated"
		return domain.Change{Post: post, Unstamped: unstamped}, cmp.Or(inData(err), checkAllKnown(e))
	case "PostDeleted":
		key, err := keyIn(data)
		post := &domain.Post{PostKey: key, Stamp: stamp, Deleted: true, ReplyTo: keyOf(data.GetReplyTo())}
		if !history || post.Check() != nil {
			post.ReplyTo = nil
		}
		return domain.Change{Post: post}, inData(err)
	case "UserUpdated":
		account, err := accountIn(data, stamp)
		// An export leaves out the flags that were never set.
		if exported := history && e.GetSource() == ownSource; err == nil && data.Private == nil && data.Hidden == nil && !exported {
			err = errors.New("private, hidden: a UserUpdated must name at least one of them")
		}
		if data.GetVisibility() != 0 || len(data.GetAudience()) > 0 {
			err = apijson.IgnoredAudience("visibility, audience")
		}
		return domain.Change{Account: account}, cmp.Or(checkAllKnown(e), inData(err))
	case "UserErased":
		return domain.Change{Account: &domain.Account{ID: data.GetUser(), Stamp: stamp, State: domain.Erasing}}, domain.CheckID("data.user", data.GetUser())
	case "MarkerMoved":
		marker, err := markerIn("data.", data.GetUser(), data.GetCursor(), data.GetRewind())
		marker.Stamp = stamp
		return domain.Change{Preference: &marker}, err
	}
	for kind, names := range preferenceEvents() {
		if made := e.GetEventType() == names.made || kind == domain.Lists && e.GetEventType() == "ListCreated"; made || e.GetEventType() == names.undone {
			key := domain.NewPreferenceKey(kind, data.GetUser(), data.GetList(), data.GetTarget(), data.GetTopic())
			state := domain.PreferenceState{Stamp: stamp, Known: true, Undone: !made, Exclusive: made && kind == domain.Lists && data.GetExclusive()}
			return domain.Change{Preference: &domain.Preference{PreferenceKey: key, PreferenceState: state}}, key.Check("data.")
		}
	}
	for kind, names := range relationEvents() {
		if active := e.GetEventType() == names.made; active || e.GetEventType() == names.undone {
			key := domain.RelationKey{Kind: kind, User: data.GetUser(), Target: data.GetTarget()}
			state := domain.NewRelationState(kind, stamp, active, data.GetFavorite(), data.GetHideReposts())
			if active && kind == domain.Mutes {
				var expires domain.Micros
				expires, err = microsOf("data.expiresAt", data.GetExpiresAt())
				state = state.Until(expires)
			}
			return domain.Change{Relation: &domain.Relation{RelationKey: key, RelationState: state}}, cmp.Or(key.Check("data."), err)
		}
	}
	return domain.Change{}, fmt.Errorf("eventType: %.64q is none of PostCreated, PostUpdated, PostDeleted, Followed, Unfollowed, "+
		"Muted, Unmuted, Blocked, Unblocked, UserUpdated, UserErased, ListUpdated, ListDeleted, ListMemberAdded, ListMemberRemoved, "+
		"TopicFollowed, TopicUnfollowed and MarkerMoved", e.GetEventType())
}

func inData(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("data.%w", err)
}

func keyIn(data *fanlinev1.EventData) (domain.PostKey, error) {
	key := domain.PostKey{Author: data.GetAuthor(), ID: data.GetId()}
	return key, key.Check("")
}

// hidingIn returns the flags that an invalid event turns on, and the visibility that it narrows to.
// They apply all the same: a sender that does not read
// the results would otherwise believe that something is hidden while it is still shown.
func hidingIn(e *fanlinev1.Event, history bool) (domain.Change, bool) {
	data := e.GetData()
	stamp, _ := stampIn(e)
	on := func(flag bool) domain.Flag {
		if flag {
			return domain.NameFlag(&flag, stamp)
		}
		return domain.Flag{}
	}
	switch e.GetEventType() {
	case "PostCreated", "PostUpdated":
		key, err := keyIn(data)
		createdAt, _ := microsOf("", data.GetCreatedAt())
		post := &domain.Post{PostKey: key, Stamp: stamp, CreatedAt: cmp.Or(createdAt, stamp.UpdatedAt), Imported: history}
		post.SetTakedown(on(data.GetHidden()))
		post.Visibility, _ = visibilityIn(data.GetVisibility())
		post.ReplyTo, post.RepostOf, post.QuoteOf = keyOf(data.GetReplyTo()), keyOf(data.GetRepostOf()), keyOf(data.GetQuoteOf())
		if post.Check() != nil {
			post.ReplyTo, post.RepostOf, post.QuoteOf = nil, nil, nil
		}
		return domain.Change{Post: post, FlagOnly: true}, err == nil && (post.Hidden || post.Visibility != domain.Public)
	case "UserUpdated":
		account := &domain.Account{ID: data.GetUser(), Stamp: stamp}
		account.SetFlags(on(data.GetPrivate()), on(data.GetHidden()))
		return domain.Change{Account: account}, domain.CheckID("", account.ID) == nil && (account.Private || account.Hidden)
	}
	return domain.Change{}, false
}

// checkAllKnown refuses a field from a newer gRPC client. It has no name here, so it may be one that says who may see.
func checkAllKnown(e *fanlinev1.Event) error {
	return cmp.Or(checkKnown(e), inData(checkKnown(e.GetData())))
}

// stampIn reads an event's stamp or a flag's. With an error it returns the part that is valid.
func stampIn(m interface {
	GetVersion() int64
	GetUpdatedAt() *timestamppb.Timestamp
}) (domain.Stamp, error) {
	updatedAt, err := microsOf("updatedAt", m.GetUpdatedAt())
	return domain.Stamp{Version: max(m.GetVersion(), 0), UpdatedAt: updatedAt}, cmp.Or(checkVersion(m.GetVersion()), err)
}

func flagIn(on *bool, asOf *fanlinev1.Stamp, stamp domain.Stamp) (flag domain.Flag, err error) {
	if asOf != nil {
		stamp, err = stampIn(asOf)
	}
	return domain.NameFlag(on, stamp), err
}

func accountIn(data *fanlinev1.EventData, stamp domain.Stamp) (*domain.Account, error) {
	if err := domain.CheckID("user", data.GetUser()); err != nil {
		return nil, err
	}
	private, badPrivate := flagIn(data.Private, data.GetPrivateAsOf(), stamp)
	hidden, badHidden := flagIn(data.Hidden, data.GetHiddenAsOf(), stamp)
	account := &domain.Account{ID: data.GetUser(), Stamp: stamp.Max(private.Stamp).Max(hidden.Stamp)}
	account.SetFlags(private, hidden)
	return account, cmp.Or(badPrivate, badHidden)
}

func postIn(data *fanlinev1.EventData, stamp domain.Stamp, history bool) (*domain.Post, error) {
	key, err := keyIn(data)
	if err != nil {
		return nil, err
	}
	if data.Private != nil {
		return nil, apijson.IgnoredAudience("private")
	}
	createdAt, badCreatedAt := microsOf("createdAt", data.GetCreatedAt())
	sortTime, badSortTime := microsOf("sortTime", data.GetSortTime())
	request, badRequest := data.GetRequestHash(), checkOptionalID("requestHash", data.GetRequestHash())
	if !history {
		sortTime, badSortTime, request, badRequest = 0, nil, "", nil
	}
	visibility, badVisibility := visibilityIn(data.GetVisibility())
	post := &domain.Post{
		Visibility: visibility, Audience: data.GetAudience(), Topics: data.GetTopics(), Language: data.GetLanguage(),
		PostKey: key, Stamp: stamp, Text: data.GetText(), Attributes: data.GetAttributes(), Imported: history,
		CreatedAt: cmp.Or(createdAt, stamp.UpdatedAt), SortTime: sortTime, Request: request,
		ReplyTo: keyOf(data.GetReplyTo()), RepostOf: keyOf(data.GetRepostOf()), QuoteOf: keyOf(data.GetQuoteOf()),
	}
	takedown, badTakedown := flagIn(data.Hidden, data.GetHiddenAsOf(), stamp)
	post.SetTakedown(takedown)
	return post, cmp.Or(badCreatedAt, badSortTime, badRequest, badTakedown, badVisibility, post.Check())
}
