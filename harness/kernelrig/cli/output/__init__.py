"""What the commands print. A command imports these only when it runs, so that --help is quick."""
