# The tests of injected failures, of limits, and the soak.
