### Ways of using the GPUs that do not go together.

features_needs_open_modules = `{ $flag }` needs the open kernel modules
features_needs_open_modules_hint = leave out `--kernel-modules proprietary`

features_replicas_out_of_range = `--time-slicing` takes from 1 to { $most }
features_replicas_out_of_range_hint = 1 turns it off

features_sidecar_without_driver = `--gds` and `--gdrcopy` run beside the operator's driver, and the driver is on the hosts
features_sidecar_without_driver_hint = install them on the hosts too, and leave these flags out

# A finding says that the chart is too old for this.
features_open_modules = open kernel modules
