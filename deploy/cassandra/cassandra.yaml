# Template for one local node. deploy/local fills in the @NAMES@ and appends
# the commit-log settings.
cluster_name: fanline-local
partitioner: org.apache.cassandra.dht.Murmur3Partitioner
endpoint_snitch: SimpleSnitch # datacenter1, rack1: the names that ScyllaDB uses
storage_compatibility_mode: NONE

listen_address: @HOST@
rpc_address: @HOST@
storage_port: @STORAGE_PORT@
native_transport_port: @CQL_PORT@
start_native_transport: true
seed_provider:
  - class_name: org.apache.cassandra.locator.SimpleSeedProvider
    parameters:
      - seeds: "@SEEDS@"

# Fixed tokens let all nodes start at once, with nothing to stream.
num_tokens: 1
initial_token: "@TOKEN@"
auto_bootstrap: false

# ScyllaDB refuses larger IN lists. Without these, a query that breaks its caps
# would pass every local test. They take effect through GuardedQueryHandler.java.
partition_keys_in_select_fail_threshold: 100
in_select_cartesian_product_fail_threshold: 100

# The nodes share a few cores with the tests, so the usual 2 to 5 s would expire
# on a healthy cluster. These stay under the Go driver's 11 s, so that a client
# sees the server's error rather than its own time-out.
read_request_timeout: 10s
write_request_timeout: 10s
counter_write_request_timeout: 10s
range_request_timeout: 10s
request_timeout: 10s
cas_contention_timeout: 5s
slow_query_log_timeout: 0ms

# Rows held off the heap are not copied by the collector, which shortens pauses.
memtable_allocation_type: offheap_objects
memtable:
  configurations:
    default:
      class_name: TrieMemtable

# Fanline reads many small partitions, which the trie index and a cache of
# uncompressed chunks make several times cheaper.
sstable:
  selected_format: bti
file_cache_enabled: true
key_cache_size: 0MiB
# A flushed file gets its table's compression at once, and not only when it is
# compacted, so that a short run shows the sizes of a long one.
flush_compression: table

# The commit log must be memory-mapped and uncompressed: see commitlog_settings
# in deploy/local.
commitlog_disk_access_mode: mmap
commitlog_total_space: 1024MiB
# A write holds its slot while it waits for the commit log.
concurrent_writes: 128

auto_snapshot: false
key_cache_save_period: 0s
counter_cache_save_period: 0s
internode_compression: none
