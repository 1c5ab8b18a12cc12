description: Cortex-M4 in unicorn; needs nothing but pip
kind: unicorn
board: sim
cpu: cortex-m4
