package apijson_test

import (
	"testing"

	"github.com/fanline/fanline/services/api/apijson"
)

func TestARequestToFollowIsNotTakenForAFollow(t *testing.T) {
	for field, refused := range map[string]bool{
		`"status":"pending"`: true, `"follow_state": "Requested"`: true, `"isAccepted":false`: true, `"pending":1`: true,
		`"status":"accepted"`: false, `"pending":false`: false, `"note":"pending"`: false,
	} {
		for _, kind := range []string{"Followed", "Unfollowed"} {
			event := apijson.UnmarshalEvent([]byte(`{"eventType":"` + kind + `","data":{"user":"a","target":"b",` + field + `}}`))
			if fault := apijson.Fault(event); (fault != "") != (refused && kind == "Followed") {
				t.Errorf("%s with %s: %q", kind, field, fault)
			}
		}
	}
}
