### Where the driver gets its packages at a site.

package_source_url_secret = `--packages-url` cannot hold a login or a token, because it is stored in plain text
package_source_url_secret_hint = allow anonymous reading
package_source_mirror = the site's mirror
package_source_service = the bundle's packages in Service { $service }
package_source_index_too_large = the package index is too large for a Secret
package_source_index_too_large_hint = serve the folder that `extract` writes, and give `--packages-url`
