### What all commands that work on a cluster may say.

cluster_bad_name = use up to 63 lower-case letters, digits and hyphens
cluster_heading = Cluster { $server } ({ $version }, { $nodes })
cluster_nothing_installed = gpubundle has installed nothing in namespace { $namespace }
cluster_nothing_installed_hint = check `-n`; `gpubundle install` adopts a release that was installed by hand
cluster_repo_key_damaged_hint = delete it, and a new key is made
cluster_nodes_stay_cordoned = these nodes stay cordoned until an `install` or `rollback` ends well, or until `uninstall`: { $nodes }
cluster_interrupted = interrupted
cluster_interrupted_hint = run the same command again: it goes on from here
cluster_bundle_lost = Secret { $name } is missing or damaged
cluster_bundle_lost_hint = run `gpubundle install { $bundle }` again
