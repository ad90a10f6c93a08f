"""The screen. It holds no meaning of its own: it shows `history` and drives `runner`."""
