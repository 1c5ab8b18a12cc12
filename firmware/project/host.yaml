# These sources as a program of this computer, to try before any board: kernelrig run -t host.yaml
format: 1
build:
  - [cmake, -S, ., -B, build]
  - [cmake, --build, build]
start: [build/runner]
