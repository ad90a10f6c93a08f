"""What every action shares: rehearse, show, ask, run."""
