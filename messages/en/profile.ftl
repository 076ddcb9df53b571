### Profiles and site files.

profile_syntax_hint = a profile is TOML, with text in quotes; `gpubundle profiles h20` prints an example

profile_unknown = unknown profile `{ $name }`
profile_unknown_hint = did you mean `{ $suggestion }`? `gpubundle profiles` lists them; a file's name must end in `.toml`

profile_driver_for_other_os = the driver is for { $driver_os }, but the OS is { $os }
profile_driver_for_other_os_hint = give the driver's version alone, or the same OS in both

## The table of `gpubundle profiles`

profile_column_name = NAME
profile_column_operator = OPERATOR
profile_column_driver = DRIVER
profile_column_description = DESCRIPTION

## Site files

site_syntax_hint = each line of a site file is `key = value`, with commas between several values

site_empty = it describes no site
site_empty_hint = write one with `gpubundle survey -o FILE`
