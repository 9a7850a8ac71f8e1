package pebblestore

import (
	"slices"

	"github.com/fxamacker/cbor/v2"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/store"
)

// section mirrors a section's unfinished records in memory, so that finding them never walks over tombstones.
type section struct {
	open  map[domain.RecordID]openRecord
	order []domain.RecordID // oldest first; all but the first may have finished
	kept  int
}

type openRecord struct {
	store.Pending
	// record is kept while there is room, which spares its worker reading it back.
	record *domain.Record
	bytes  int
	// checkpointed says that the record may have a checkpoint.
	checkpointed bool
}

// keptBytes bounds the encoded size of the records that a section keeps.
const keptBytes = 16 << 20

func (sh *section) add(r *domain.Record, checkpointed bool) {
	sh.open[r.ID] = openRecord{Pending: store.PendingOf(r), checkpointed: checkpointed}
	sh.order = append(sh.order, r.ID)
}

func (sh *section) finished(id domain.RecordID) bool {
	_, open := sh.open[id]
	return !open
}

func (sh *section) remove(id domain.RecordID) {
	sh.kept -= sh.open[id].bytes
	delete(sh.open, id)
	for len(sh.order) > 0 && sh.finished(sh.order[0]) {
		sh.order = sh.order[1:]
	}
	if len(sh.order) > 2*len(sh.open)+1024 {
		sh.order = slices.DeleteFunc(sh.order, sh.finished)
	}
}

func (s *Store) loadSections() error {
	for i := range s.sections {
		s.sections[i].open = map[domain.RecordID]openRecord{}
	}
	return s.walk([]byte{outboxSpace}, []byte{outboxSpace + 1}, func(key, value []byte) (bool, error) {
		var r domain.Record
		if err := cbor.Unmarshal(value, &r); err != nil {
			return false, err
		}
		s.sections[key[1]].add(&r, true)
		return true, nil
	})
}

// amend changes what is known of a record, and reports whether it is unfinished.
func (s *Store) amend(on store.Section, id domain.RecordID, change func(*section, *openRecord)) bool {
	s.sectionsMu.Lock()
	defer s.sectionsMu.Unlock()
	open, found := s.sections[on].open[id]
	if found {
		change(&s.sections[on], &open)
		s.sections[on].open[id] = open
	}
	return found
}

func (s *Store) opened(on store.Section, id domain.RecordID) openRecord {
	s.sectionsMu.Lock()
	defer s.sectionsMu.Unlock()
	return s.sections[on].open[id]
}

func (s *Store) forget(on store.Section, records ...*domain.Record) {
	s.sectionsMu.Lock()
	defer s.sectionsMu.Unlock()
	for _, r := range records {
		s.sections[on].remove(r.ID)
	}
}
