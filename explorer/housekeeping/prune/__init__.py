"""Reduces threads that are done, and old enough, to what their final state needs, or any to their last checkpoints.

`needed` and `recent` find the checkpoints that must stay, and `prunable` the rows that may go. `plan` chooses the
threads, `delete` removes their rows, and `vacuum` gives the space back to the disk.
"""
