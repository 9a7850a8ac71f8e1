package fanlinev1

import "google.golang.org/protobuf/encoding/protowire"

// GetMalformed returns why Fanline's JSON decoder could not read the event, as apijson.Fault does. It is for the
// importer, and no part of the API.
func (x *Event) GetMalformed() (cause string) {
	if unknown := x.ProtoReflect().GetUnknown(); len(unknown) > 0 && unknown[0] == 7<<3|byte(protowire.BytesType) {
		cause, _ = protowire.ConsumeString(unknown[1:])
	}
	return cause
}
