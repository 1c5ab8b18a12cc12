"""One module for each value of a target's `kind`. `tflm_host` defines `TflmHostTarget`."""
