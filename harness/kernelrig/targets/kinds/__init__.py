"""One module a kind of target, named as the `kind` key names it. Each defines `Target`."""
