"""Runs a recorded step with today's code, in memory. `step.run_step` needs neither the wire nor a database."""
