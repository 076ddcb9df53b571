### What runs in our pods.

agent_parent_ended = process { $parent } has ended
agent_cannot_run = cannot run { $program }

# It completes "it is not ... that gpubundle wrote".
agent_probe_file_kind = a probe's answer
