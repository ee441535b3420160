"""What the tests share: oracles that use none of the package's code, guarded memory, and child processes."""
