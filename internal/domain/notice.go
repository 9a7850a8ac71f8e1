package domain

// Notice tells the other processes of a cluster about something that they keep in memory.
type Notice struct {
	// Posts and Accounts have been written, or may have been, so cached copies of them are void.
	Posts    []PostKey `cbor:"1,keyasint,omitempty"`
	Accounts []string  `cbor:"2,keyasint,omitempty"`
	// Pulled are authors whose feeds are merged in at read time, and have a new entry.
	Pulled []string `cbor:"3,keyasint,omitempty"`
	// Feeds may have a new entry.
	Feeds []Subject `cbor:"5,keyasint,omitempty"`
	// Read says that a reader is active.
	Read LastRead `cbor:"4,keyasint,omitzero"`
}

// LastRead is about when a reader last read their timeline.
type LastRead struct {
	Reader string `cbor:"1,keyasint,omitempty"`
	At     Micros `cbor:"2,keyasint,omitempty"`
}
