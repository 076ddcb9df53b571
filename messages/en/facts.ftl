### Why something that we wait for is not ready. A state is as `kubectl get pods` shows it.

facts_pod_state = pod { $pod } is { $state }
facts_pod_state_on_node = pod { $pod } on { $node } is { $state }
