package outbox

import (
	"context"
	"slices"

	"github.com/fanline/fanline/internal/domain"
)

// Handler does the work of one kind of fact. Its methods must be safe to repeat. None is given a change whose owner is
// known to be erased, but for Purge.
type Handler interface {
	// Apply stores changes, with all that their sender's next read depends on, and fills in each step's result. The steps
	// are all live or all history, and those of one fact are in order.
	Apply(ctx context.Context, steps []Step, history bool) error
	// FollowUp does what follows from a record's applied changes, on a worker.
	FollowUp(ctx context.Context, job *Job, changes []domain.Change) error
	// Purge removes the facts that changes name, whose owner is erased.
	Purge(ctx context.Context, changes []domain.Change) error
}

// TaskHandler runs one kind of task. It must be safe to repeat.
type TaskHandler func(ctx context.Context, job *Job) error

// Handle registers the handler of a kind of fact.
func (o *Outbox) Handle(kind domain.FactKind, h Handler) { o.handlers[kind] = h }

// HandleTasks registers the handler of a kind of task.
func (o *Outbox) HandleTasks(kind domain.TaskKind, h TaskHandler) { o.tasks[kind] = h }

// Step is one change on its way to the store.
type Step struct {
	domain.Change
	Origin domain.RecordID // of the record that first accepted it
	Result *Result
}

// Result is what one change did, and the state that was stored afterwards.
type Result struct {
	Outcome    domain.Outcome
	Post       *domain.Post
	Relation   domain.RelationState
	Preference domain.PreferenceState
	Account    domain.Account // for the outcome OfErased, the erased account
	// Brief, if the handler sets it, is all that its FollowUp needs of a live change. It travels with the job, so it must
	// hold no user's content.
	Brief *domain.Change
}

// Job is a worker's attempt at a record.
type Job struct {
	*domain.Record
	// IsPart says that the record's work was split, and that this job is the one for Part.
	IsPart bool
	Part   int
	// Briefed says that the record's one change is the Brief from its Result.
	Briefed bool
	// Done, if a handler sets it, is called when the attempt turns out to have ended all of the record's work.
	Done func()

	store Store
	split bool
}

// Split has the follow-up called again for each of the store's ranges, on whichever workers are free.
func (j *Job) Split() { j.split = true }

// Checkpoint returns what Save last stored for this job, in this attempt or an earlier one.
func (j *Job) Checkpoint(ctx context.Context) ([]byte, error) {
	checkpoints, err := j.store.Checkpoints(ctx, j.ID)
	return checkpoints[j.Part].Cursor, domain.Wrap("read a checkpoint", err)
}

// Save stores how far the job has come.
func (j *Job) Save(ctx context.Context, cursor []byte) error {
	return domain.Wrap("save a checkpoint", j.store.SaveCheckpoint(ctx, j.ID, j.Part, domain.Checkpoint{Cursor: cursor}))
}

// byKind calls do with the handler of each kind of fact among items, and the items of that kind in their order.
func byKind[T interface{ Fact() domain.Fact }](o *Outbox, items []T, do func(Handler, []T) error) error {
	for len(items) > 0 {
		kind := items[0].Fact().FactKind()
		same, others := items, []T(nil)
		if other := func(item T) bool { return item.Fact().FactKind() != kind }; slices.ContainsFunc(items, other) {
			same = slices.DeleteFunc(slices.Clone(items), other)
			others = slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !other(item) })
		}
		if err := do(o.handlers[kind], same); err != nil {
			return err
		}
		items = others
	}
	return nil
}
