apiVersion: v2
name: fanline
description: Fanline's API nodes and workers, on a ScyllaDB and a Redis that you run.
type: application
version: 0.1.0
