package pebblestore

import (
	"slices"

	"github.com/fxamacker/cbor/v2"

	"github.com/fanline/fanline/internal/feed"
	"github.com/fanline/fanline/internal/store"
)

// shelf mirrors a shelf's unfinished records in memory, so that finding them never walks over tombstones.
type shelf struct {
	open  map[feed.RecordID]openRecord
	order []feed.RecordID // oldest first; all but the first may have finished
	kept  int
}

type openRecord struct {
	store.Pending
	// record is kept while there is room, which spares its worker reading it back.
	record *feed.Record
	bytes  int
	// checkpointed says that the record may have a checkpoint.
	checkpointed bool
}

// keptBytes bounds the encoded size of the records that a shelf keeps.
const keptBytes = 16 << 20

func (sh *shelf) add(r *feed.Record, checkpointed bool) {
	sh.open[r.ID] = openRecord{Pending: store.PendingOf(r), checkpointed: checkpointed}
	sh.order = append(sh.order, r.ID)
}

func (sh *shelf) finished(id feed.RecordID) bool {
	_, open := sh.open[id]
	return !open
}

func (sh *shelf) remove(id feed.RecordID) {
	sh.kept -= sh.open[id].bytes
	delete(sh.open, id)
	for len(sh.order) > 0 && sh.finished(sh.order[0]) {
		sh.order = sh.order[1:]
	}
	if len(sh.order) > 2*len(sh.open)+1024 {
		sh.order = slices.DeleteFunc(sh.order, sh.finished)
	}
}

func (s *Store) loadShelves() error {
	for i := range s.shelves {
		s.shelves[i].open = map[feed.RecordID]openRecord{}
	}
	return s.walk([]byte{outboxSpace}, []byte{outboxSpace + 1}, func(key, value []byte) (bool, error) {
		var r feed.Record
		if err := cbor.Unmarshal(value, &r); err != nil {
			return false, err
		}
		s.shelves[key[1]].add(&r, true)
		return true, nil
	})
}

// amend changes what is known of a record, and reports whether it is unfinished.
func (s *Store) amend(on store.Shelf, id feed.RecordID, change func(*shelf, *openRecord)) bool {
	s.shelvesMu.Lock()
	defer s.shelvesMu.Unlock()
	open, found := s.shelves[on].open[id]
	if found {
		change(&s.shelves[on], &open)
		s.shelves[on].open[id] = open
	}
	return found
}

func (s *Store) opened(on store.Shelf, id feed.RecordID) openRecord {
	s.shelvesMu.Lock()
	defer s.shelvesMu.Unlock()
	return s.shelves[on].open[id]
}

func (s *Store) forget(on store.Shelf, records ...*feed.Record) {
	s.shelvesMu.Lock()
	defer s.shelvesMu.Unlock()
	for _, r := range records {
		s.shelves[on].remove(r.ID)
	}
}
