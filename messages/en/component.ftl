### component

component_not_rolled_out = { $workload } has not rolled out
component_kind_unknown = component { $name } is of the kind `{ $kind }`, which this gpubundle cannot install
component_kind_unknown_hint = use the gpubundle inside the bundle: `tar -xf BUNDLE gpubundle`
component_release_up_to_date = Helm release { $release } is up to date
