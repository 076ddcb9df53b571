### The lock.

lock_format_unknown = it has lock format { $format }, and this gpubundle reads formats 1 and 2
lock_format_unknown_hint = use the gpubundle inside the bundle: `tar -xf BUNDLE gpubundle`
lock_component_name = its lock has an invalid or repeated component `{ $name }`
