"""Stand-alone programs, each run in a process of its own. They do not import kernelrig."""
