### How far the GPU Operator's install has come. An operand is one of its pods, such as `driver`.

## A node's stage, in a table or a line of progress.

readiness_stage_ready = ready
readiness_stage_ready_with_gpus = ready, { $gpus }
readiness_stage_node_not_ready = node not Ready
readiness_stage_waiting_for_operator = waiting for the operator
readiness_stage_operand = { $operand } ({ $state })
readiness_stage_no_pod = { $operand } (no pod yet)
readiness_stage_upgrade = driver ({ $state })
readiness_stage_mig = MIG { $state }
readiness_stage_no_allocatable_gpu = no allocatable GPU yet

## What holds a node up.

readiness_node_not_ready = node { $node } is not Ready
readiness_node_not_labelled = the operator has not labelled node { $node }
readiness_no_pod = node { $node } has no { $operand } pod
readiness_no_pod_of_daemon_set = node { $node } has no { $operand } pod, although DaemonSet { $daemon_set } exists
readiness_node_labelled = node { $node } is labelled { $label }={ $value }
readiness_no_allocatable_gpu = node { $node } has no allocatable GPU

## What holds a Deployment or a DaemonSet up.

readiness_workload_absent = { $workload } does not exist
readiness_not_rolled_out = { $workload } has not rolled out to all its pods
readiness_old_image = the operator has not moved { $workload } to { $image }

## What holds the whole install up.

readiness_no_gpu_node_known = no GPU node is known: NFD has not labelled every node
readiness_no_gpu_node = there is no GPU node: NFD found no NVIDIA device on any node that is open to the operator
readiness_policy_not_ready = the ClusterPolicy is not ready
readiness_with_policy_error = { $reason } ({ $error })
