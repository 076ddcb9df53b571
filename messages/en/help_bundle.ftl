### The help of inspect, diff, verify, extract, keygen and sign, and of the flags that open a bundle.

help_bundle_key = Refuse the bundle unless this public key's owner signed it
help_bundle_base = An earlier bundle that has what this delta leaves out (repeatable)
help_inspect_bundle = A bundle or its lock; the contents are not checked, as `verify` does
help_inspect_format = What to print
help_inspect_format_cyclonedx = A CycloneDX 1.6 bill of materials, in JSON
help_inspect_format_html = One page for a change board, with advisories and privileges
help_inspect_examples =
    Examples:
      gpubundle inspect bundle.tar
      gpubundle inspect bundle.tar --format html > review.html
help_diff_old = A bundle or its lock
help_diff_new = Another
help_diff_examples =
    Example:
      gpubundle diff old.tar.lock new.tar
help_verify_bundle = The bundle, or any of its parts
help_verify_examples =
    Examples:
      gpubundle verify /media/usb/bundle.tar
      gpubundle verify bundle.tar.001 --key gpubundle.pub
help_extract_bundle = The bundle
help_extract_dir = The folder to write to; it is created if need be
help_extract_packages_url = Where the site will serve DIR/packages, for the ConfigMap
help_extract_examples =
    Example:
      gpubundle extract bundle.tar files/
help_keygen_output = The name of both files, before .key and .pub
help_keygen_examples =
    Example:
      gpubundle keygen -o release     # writes release.key and release.pub
help_sign_bundle = The bundle, which is signed in place
help_sign_key = The private key
help_sign_examples =
    Example:
      gpubundle sign bundle.tar --sign-key gpubundle.key
