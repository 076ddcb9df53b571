### Serving a bundle as a registry and a package repository.

serve_bad_address = write an IP address and a port, such as 0.0.0.0:8080
serve_cannot_listen = cannot listen on { $address }: { $error }
serve_cannot_listen_hint = choose another address with `--listen`
serve_started = Serving until Ctrl-C. Nodes need this registry again whenever they have dropped an image
serve_package_source = For { $os } hosts, with { $key_url } saved as { $key_file }:

## Clients such as containerd show these to their users.

serve_read_only = this registry is a bundle, and read-only: use `install --no-push`
serve_not_in_bundle = it is not in the bundle
