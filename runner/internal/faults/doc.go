// Package faults holds only a test: a seeded campaign in which each run of a fake client meets one fault of the rig.
// It loads the host on purpose, so it has the build tag `faults` and runs by itself, as `./task test:faults`.
package faults
