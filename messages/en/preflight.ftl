### The checks of a cluster before an install.

preflight_no_model = no GPU model is known
preflight_not_probed = the probe did not run
preflight_no_gpu = it has no GPU
preflight_no_efivars = efivars is not mounted
preflight_no_probe = --no-probe was given
