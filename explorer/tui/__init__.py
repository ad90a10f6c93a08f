"""The screen. It shows what `api` reads, in `display`'s words, and has no rules about threads of its own."""
