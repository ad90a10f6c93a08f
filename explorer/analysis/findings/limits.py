"""Where a finding begins. The checks and the quick screening of a fleet share these."""

LONG_CONTEXT = 100_000
"""Characters of text, about 25,000 tokens."""
REJECTED_CONTEXT = 20_000
"""The same, once a provider has said that the context is too long."""

FAILING_REPEATS = 3
"""Of a call that fails in the same way."""
REPEATS = 4
"""Of a call with the same result, which may also be polling."""
SURE_REPEATS = 6
"""From here on it is a loop even if the run has ended, or if only the state shows it."""
