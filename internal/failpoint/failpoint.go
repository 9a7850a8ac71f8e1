// Package failpoint names the hand-offs at which the fault suite kills a process. Only a build with the tag faults
// acts on them; in any other, Pass does nothing.
package failpoint

// Point is a hand-off between two steps of a write.
type Point string

// The hand-offs, in the order in which a write meets them.
const (
	Recorded       Point = "recorded"        // the outbox has the change, and nothing else does
	PostStored     Point = "post-stored"     // the post is stored, but is not in its author's timeline
	RelationStored Point = "relation-stored" // the relation is stored, but not backfilled
	Applied        Point = "applied"         // the change is applied, but neither dispatched nor acknowledged
	Received       Point = "received"        // a worker holds the job
	Split          Point = "split"           // a large post is marked shared, but its ranges are not dispatched
	PageWritten    Point = "page-written"    // rows are stored, but not checkpointed
	Recounted      Point = "recounted"       // counts are stored, but not published
	Erasing        Point = "erasing"         // an erased account's posts are purged, but not its relations
	Worked         Point = "worked"          // the work is done, but the record is not finished
	Finished       Point = "finished"        // the record is finished, but the job is not acknowledged
	Upgrading      Point = "upgrading"       // a store is partly in the new format
)
