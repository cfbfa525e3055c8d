"""More cases, most of them after public reports, and controls that look alike."""

from tests.one_run.holders.case import Case

MORE_REPORTS = [
    Case("pickled-plans", "planned_save.py", "lock-wait"),
    Case("collecting-hook", "hooked_sampler.py", "garbage-collection"),
    Case("sqlite-dashboard", "tracked_in_sqlite.py", "lock-wait", "dashboard.py runs.db"),
    Case("relayed-pipe", "relayed_frames.py", "lock-wait", "ship_log.py"),
    Case("tracking-server", "tracked_by_http.py", "lock-wait", "tracking_server.py 100"),
    Case("replay-actor", "replay_thread.py", "lock-wait"),
    Case("replay-evaluator", "replay_process.py", "lock-wait"),
    Case("populated-segments", "populating_thread.py", "lock-wait"),
    Case("tiled-fallback", "tiled_decoder.py", "gpu-memory", "hold_memory.py 2"),
    Case("context-probes", "varying_workspace.py", "driver-lock", "probe_contexts.py"),
    Case("snapshot-thread", "snapshot_thread.py", "copy-contention"),
    Case("control-prefetcher", "prefetching_thread.py", None),
    Case("control-other-database", "tracked_in_sqlite.py", None, "dashboard.py other.db"),
    Case("control-quick-server", "tracked_by_http.py", None, "tracking_server.py 0"),
    Case("control-whole-picture", "tiled_decoder.py", None, "hold_memory.py 7"),
]
