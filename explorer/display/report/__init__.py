"""One document that explains a thread. `sections` says what is in it, and `markdown` and `page` write it out."""
