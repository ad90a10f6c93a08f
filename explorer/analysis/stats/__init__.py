"""Runs, failures and times by node, calls and errors by tool, and tokens by model.

`counting` reads a thread once, and hands its rows to `runs` and `messages`. Each gives `Fact`s, which `totals` adds up.
"""
