// Package faults is the fault suite. It has only tests, which run on Linux.
//
// Real fanline processes take load from clients that write every change into a ledger, with the moments at which it
// was sent and acknowledged. Meanwhile the suite kills, pauses and starves those processes and their servers. Each
// page that is served is checked against the ledger at once, and everything that is stored is checked after the drain.
//
// FANLINE_TEST_FAULTS turns it on: short injects each kind of fault once, and full is `make faults`.
// docs/guarantees.md lists the variables that choose the seed, the deployments, and the number and kinds of faults.
package faults
