### What the diagnosis of a cluster says, besides its findings.

diagnose_workload_has_no_pod = { $workload } has no pod
diagnose_pod_state = pod { $pod } is { $state } { $message }
diagnose_image_in_object = { $image } (in { $kind } { $name })

## Reading a support archive.

diagnose_archive_format = this gpubundle reads support archives of format { $format }
diagnose_archive_format_hint = update gpubundle
diagnose_archive_damaged = its last section, `facts`, is cut short or damaged
diagnose_archive_damaged_hint = copy it again, or delete its first line to have it read as a plain log

## What `survey` could not see. Each follows the words "Not seen:".

diagnose_unseen_gpu_nodes = which nodes have GPUs, so all that may are described
diagnose_unseen_model = the GPU model, on { $nodes }
diagnose_unseen_os = the OS, on { $nodes }
diagnose_unseen_kernels = kernels that are installed and not yet booted, on { $nodes }
diagnose_unseen_kubernetes = Kubernetes and its runtime
