"""The library. The commands and the screen use nothing below it but `display`."""
