### The logins with which we push and the nodes pull.

login_is_token = the stored login is a token that nodes cannot use; if they need one, give `--pull-username` and `--pull-password-file`
login_stays = the nodes go on pulling as { $username }; to change that, give `--pull-username` and `--pull-password-file`
login_is_the_pushing_one = the nodes will pull as { $username }, the login that pushes; for a read-only one, give `--pull-username` and `--pull-password-file`
