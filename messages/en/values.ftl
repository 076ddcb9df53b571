### Helm values, from files and from `--set`.

values_invalid_hint = mend that line
values_not_a_map = it does not hold Helm values
values_not_a_map_hint = the top level must be `key: value` lines
values_secret =
    { $count ->
        [one] the value `{ $keys }` looks like a secret, and values are stored in the bundle
       *[other] the values `{ $keys }` look like secrets, and values are stored in the bundle
    }
values_secret_hint = leave secrets out here, and give them to `install -f` inside the air gap. If they come from an earlier lock, pack with `--since`, not `--locked`, and add `{ $flags }`
values_set_empty_key = a key is empty
values_set_index = an index must be from 0 to { $limit }
values_set_too_deep = a key has more than { $limit } parts
values_set_no_value = `{ $key }` has no value
values_set_no_value_after = the key that follows `{ $previous }` has no value
values_set_open_list = the list for `{ $key }` has no closing brace
values_set_hint = write KEY=VALUE, and a comma inside a value as `\,`
