### `gpubundle survey`: the description of a site's nodes.

survey_a_site_file = a site file
survey_see_more = to see more, give a bundle and `--registry`, or run `gpubundle survey --local` on a GPU node
