### `install --render`: the folder of files to apply by hand.

render_done = Rendered; the registry and the cluster were not changed. README.txt has the commands
render_readme_drivers = Then, for the driver of each OS:
render_a_file = a file
render_other_component = `--render` writes only the GPU Operator, and this bundle also has { $name }
render_other_component_hint = install it without `--render`, or get its chart with `gpubundle extract`
render_without_cluster = rendering with no knowledge of the nodes: { $reason }
