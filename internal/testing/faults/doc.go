// Package faults is the fault suite. It has only tests, which run on Linux.
//
// Real fanline processes take load from clients that write every change into a ledger, with the moments at which it
// was sent and acknowledged. Meanwhile the suite kills, pauses and starves those processes and their servers. Each
// page that is served is checked against the ledger at once, and everything that is stored is checked after the drain.
//
// FANLINE_TEST_FAULTS turns it on: short injects each kind of fault once, and full is `make faults`.
// FANLINE_TEST_FAULTS_SEED replaces the seed, which fixes the order of the faults and the clients' choices but not how
// they interleave. FANLINE_TEST_FAULTS_CLUSTER names the directory of a three-node deploy/local cluster to use, and to
// harm, in place of a throwaway one. FANLINE_TEST_FAULTS_BINARY names a fanline already built with the tag faults.
package faults
