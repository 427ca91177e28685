"""Many series, each fitted on its own: on all cores or on a cluster, with the results streamed to disk."""
