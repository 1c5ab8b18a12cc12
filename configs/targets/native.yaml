description: the runner as a process of this host
kind: native
board: host
cpu: host
